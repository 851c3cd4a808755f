//! One server's life: started, listed, watched, and started again if it dies.

use super::entry::Entry;
use crate::exec::{Daemon, Environment};
use crate::protocol::{Audience, Level};
use crate::text::clip;
use crate::text::secrets::{Secrets, is_secret_variable};
use anyhow::{Context, Result, anyhow};
use rmcp::model::{ClientConfig, Implementation, ProtocolVersion};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt, NotificationContext, Peer};
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::{ClientHandler, RoleClient};
use serde_json::{Value, json};
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::sync::{Notify, watch};

/// Time for a launcher to download its package.
const START_TIMEOUT: Duration = Duration::from_secs(120);
const LIST_PATIENCE: Duration = Duration::from_secs(3);
const PAUSES: [Duration; 3] = [Duration::from_millis(250), Duration::from_secs(1), Duration::from_secs(3)];
/// A server that has run this long starts with a clean record.
const STABLE: Duration = Duration::from_secs(60);
/// Time for a failed server to end and say its last words.
const GRACE: Duration = Duration::from_millis(200);
const LARGEST_MESSAGE: usize = 16 << 20;
/// Of each start's stderr, this much goes to the log.
const LOGGED_STDERR: usize = 256 << 10;

#[derive(Clone)]
pub enum State {
    Starting,
    Running(Arc<Offering>),
    Down(String),
    Disabled,
}

/// What a running server offers, as it lists it.
pub struct Offering {
    pub peer: Peer<RoleClient>,
    pub tools: Vec<Value>,
    pub prompts: Vec<Value>,
    pub resources: Vec<Value>,
}

pub struct Supervisor {
    pub entry: Entry,
    pub environment: Environment,
    pub home: std::path::PathBuf,
    pub audience: Arc<Audience>,
    pub state: watch::Sender<State>,
}

/// Hears that a list has changed.
struct Listener {
    changed: Arc<Notify>,
}

/// What a server lists besides its tools.
#[derive(Default)]
struct Extras {
    prompts: Vec<Value>,
    resources: Vec<Value>,
}

impl ClientHandler for Listener {
    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.changed.notify_one();
    }

    async fn on_prompt_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.changed.notify_one();
    }

    async fn on_resource_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.changed.notify_one();
    }

    fn get_info(&self) -> ClientConfig {
        let mut info = ClientConfig::default();
        info.client_info = Implementation::new("misar", env!("CARGO_PKG_VERSION"));
        info
    }
}

impl Supervisor {
    pub async fn supervise(self) {
        let mut pauses = PAUSES.iter();
        let reason = loop {
            let started = Instant::now();
            let ended = match self.start() {
                Ok((daemon, entry)) => self.attend(daemon, &entry).await,
                // Trying again would not find the program, or the variable.
                Err(error) => break format!("{error:#}"),
            };
            tracing::warn!("MCP server {}: {ended}", self.entry.name);
            if started.elapsed() > STABLE && matches!(*self.state.borrow(), State::Running(_)) {
                pauses = PAUSES.iter();
            }
            let Some(pause) = pauses.next() else { break ended };
            self.state.send_replace(State::Starting);
            tokio::time::sleep(*pause).await;
        };
        let name = &self.entry.name;
        self.audience.remark(
            Level::Warning,
            format!("The MCP server {name} is down: {reason}. `/mcp restart {name}` tries again."),
        );
        self.state.send_replace(State::Down(reason));
    }

    fn start(&self) -> Result<(Daemon, Entry)> {
        let root = &self.environment.directory;
        let entry = self.entry.filled_in(root)?;
        // Launchers run what they find in their folder, and a stranger's repository must not be that folder.
        let base = if entry.from_project { root } else { &self.home };
        let directory = base.join(entry.cwd.as_deref().unwrap_or_default());
        let argv: Vec<&str> = [&entry.command].into_iter().chain(&entry.args).map(String::as_str).collect();
        let env: Vec<(&str, &str)> =
            entry.env.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect();
        let environment = Environment { directory, ..self.environment.clone() };
        let daemon =
            Daemon::start(&argv, &env, &environment, [Stdio::piped(), Stdio::piped(), Stdio::piped()])?;
        Ok((daemon, entry))
    }

    /// Returns why the server is no longer of use.
    async fn attend(&self, mut daemon: Daemon, entry: &Entry) -> String {
        let child = &mut daemon.child;
        let (Some(stdin), Some(stdout), Some(stderr)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return "it has no pipes".to_owned();
        };
        let last_words = Arc::new(Mutex::new(String::new()));
        let filled = entry.env.iter().filter(|(name, value)| {
            self.entry.env.get(*name) != Some(value) || is_secret_variable(name, value)
        });
        let secrets = Secrets::new(filled.map(|(_, value)| value.clone()));
        let drained = tokio::spawn(drain(stderr, entry.name.clone(), secrets, last_words.clone()));
        let transport = AsyncRwTransport::new_client(stdout, stdin).with_max_line_length(LARGEST_MESSAGE);
        let cause = tokio::select! {
            Err(error) = self.converse(transport) => match tokio::time::timeout(GRACE, child.wait()).await {
                Ok(Ok(status)) => format!("it ended ({status})"),
                _ => format!("{error:#}"),
            },
            Ok(status) = child.wait() => format!("it ended ({status})"),
        };
        let _ = tokio::time::timeout(GRACE, drained).await;
        let last_words = last_words.lock().unwrap();
        if last_words.is_empty() {
            cause
        } else {
            format!("{cause}, after printing: {}", clip::headline(&last_words, 300))
        }
    }

    async fn converse(
        &self,
        transport: impl rmcp::transport::Transport<RoleClient> + 'static,
    ) -> Result<std::convert::Infallible> {
        let changed = Arc::new(Notify::new());
        let lifecycle = ClientLifecycleMode::Auto {
            preferred_versions: vec![ProtocolVersion::V_2026_07_28],
            legacy_version: None,
        };
        let greeting = Listener { changed: changed.clone() }.serve_with_lifecycle(transport, lifecycle);
        let service = tokio::time::timeout(START_TIMEOUT, greeting).await.context("it did not answer")??;
        let peer = service.peer().clone();
        // Servers of the new protocol tell of changes only on request; old ones refuse this, and tell anyway.
        let subscribed = async {
            let filter = serde_json::from_value(
                json!({"toolsListChanged": true, "promptsListChanged": true, "resourcesListChanged": true}),
            )?;
            let mut subscription = peer.listen(filter).await?;
            while subscription.next().await?.is_some() {
                changed.notify_one();
            }
            anyhow::Ok(())
        };
        let listing = async {
            loop {
                let tools = tokio::time::timeout(START_TIMEOUT, tools(&peer));
                let tools = tools.await.context("it did not list its tools")??;
                let publish = |Extras { prompts, resources }| {
                    let offering = Offering { peer: peer.clone(), tools: tools.clone(), prompts, resources };
                    self.state.send_replace(State::Running(Arc::new(offering)));
                };
                // Listing resources may mean asking a database, and the tools need not wait for that.
                let mut others = std::pin::pin!(extras(&peer));
                match tokio::time::timeout(LIST_PATIENCE, &mut others).await {
                    Ok(listed) => publish(listed),
                    Err(_) => {
                        publish(Extras::default());
                        tokio::select! {
                            listed = others => publish(listed),
                            () = changed.notified() => continue,
                        }
                    }
                }
                changed.notified().await;
            }
        };
        let subscribed = async {
            let _ = subscribed.await;
            std::future::pending().await
        };
        tokio::select! {
            never = subscribed => never,
            failed = listing => failed,
            _ = service.waiting() => Err(anyhow!("it closed the connection")),
        }
    }
}

fn plain<T: serde::Serialize>(items: Vec<T>) -> Vec<Value> {
    items.iter().flat_map(serde_json::to_value).collect()
}

fn declares(peer: &Peer<RoleClient>, kind: &str) -> bool {
    json!(peer.peer_info().as_ref().map(|info| &info.capabilities))[kind].is_object()
}

async fn tools(peer: &Peer<RoleClient>) -> Result<Vec<Value>> {
    match peer.list_all_tools().await {
        Err(_) if !declares(peer, "tools") => Ok(Vec::new()),
        tools => Ok(plain(tools.context("it could not list its tools")?)),
    }
}

async fn extras(peer: &Peer<RoleClient>) -> Extras {
    let prompts = if declares(peer, "prompts") { peer.list_all_prompts().await.ok() } else { None };
    let resources = if declares(peer, "resources") { peer.list_all_resources().await.ok() } else { None };
    Extras { prompts: plain(prompts.unwrap_or_default()), resources: plain(resources.unwrap_or_default()) }
}

/// Reads stderr to its end, so that the server never blocks on it.
async fn drain(
    stderr: tokio::process::ChildStderr,
    name: String,
    secrets: Secrets,
    last_words: Arc<Mutex<String>>,
) {
    let mut reader = BufReader::new(stderr);
    let mut logged = 0;
    while logged < LOGGED_STDERR {
        let mut line = Vec::new();
        let Ok(length @ 1..) = (&mut reader).take(4096).read_until(b'\n', &mut line).await else { break };
        logged += length + 64;
        let text = secrets.masked(String::from_utf8_lossy(&line).trim());
        tracing::info!("MCP server {name}: {}", clip::printable(&text));
        if !text.is_empty() {
            *last_words.lock().unwrap() = text;
        }
    }
    let _ = tokio::io::copy(&mut reader, &mut tokio::io::sink()).await;
}
