//! The MCP client: the running servers, and the one flat list of their tools.

pub mod content;
pub mod entry;
mod server;

pub use server::{Offering, State};

use crate::exec::Environment;
use crate::protocol::Audience;
use crate::text::{digest, suggestion};
use anyhow::{Context, Result, bail};
use entry::Entry;
use rmcp::model::ClientRequest;
use rmcp::service::PeerRequestOptions;
use serde_json::{Value, json};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tokio::sync::watch;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

pub const PREFIX: &str = "mcp__";
const LONGEST_NAME: usize = 64;

pub struct Hub {
    servers: Mutex<BTreeMap<String, Slot>>,
    home: PathBuf,
    audience: Arc<Audience>,
}

struct Slot {
    entry: Entry,
    environment: Environment,
    /// Given over REST, and so in no file.
    added: bool,
    since: Instant,
    state: watch::Receiver<State>,
    /// Dropping it ends the server.
    _task: Option<AbortOnDropHandle<()>>,
}

/// A tool or prompt under the name that models and users know it by.
#[derive(Clone)]
pub struct Route {
    pub name: String,
    pub server: String,
    /// As the server lists it, with its own name.
    pub listing: Value,
}

/// The characters that every model API takes in a tool's name.
pub fn sanitised(name: &str) -> String {
    name.chars().map(|c| if c.is_ascii_alphanumeric() || matches!(c, '_' | '-') { c } else { '_' }).collect()
}

impl Hub {
    pub fn new(home: PathBuf, audience: Arc<Audience>) -> Self {
        Self { servers: Mutex::default(), home, audience }
    }

    /// Starts, restarts and stops servers so that they match the files.
    pub fn follow(&self, entries: &[Entry], environment: &Environment) {
        let mut servers = self.servers.lock().unwrap();
        servers.retain(|_, slot| slot.added || entries.contains(&slot.entry));
        for entry in entries {
            servers
                .entry(entry.name.clone())
                .or_insert_with(|| self.slot(entry.clone(), environment.clone(), false, entry.disabled));
        }
    }

    pub fn add(&self, entry: Entry, environment: Environment) {
        self.servers
            .lock()
            .unwrap()
            .insert(entry.name.clone(), self.slot(entry.clone(), environment, true, entry.disabled));
    }

    /// Stops a server and, unless `disabled`, starts it afresh.
    pub fn reset(&self, name: &str, disabled: bool) -> Result<()> {
        let mut servers = self.servers.lock().unwrap();
        let old = servers.remove(name).with_context(|| unknown(name, &servers))?;
        servers.insert(name.to_owned(), self.slot(old.entry, old.environment, old.added, disabled));
        Ok(())
    }

    fn slot(&self, entry: Entry, environment: Environment, added: bool, disabled: bool) -> Slot {
        let (sender, state) = watch::channel(if disabled { State::Disabled } else { State::Starting });
        let (home, audience) = (self.home.clone(), self.audience.clone());
        let supervisor = server::Supervisor {
            entry: entry.clone(),
            environment: environment.clone(),
            home,
            audience,
            state: sender,
        };
        let task = (!disabled).then(|| AbortOnDropHandle::new(tokio::spawn(supervisor.supervise())));
        Slot { entry, environment, added, since: Instant::now(), state, _task: task }
    }

    pub fn states(&self) -> Vec<(String, State)> {
        self.servers
            .lock()
            .unwrap()
            .iter()
            .map(|(name, slot)| (name.clone(), slot.state.borrow().clone()))
            .collect()
    }

    /// Waits for the servers that are starting, each until `patience` after it was added. Gives those
    /// that made it wait in vain.
    pub async fn settled(&self, patience: Duration) -> Vec<String> {
        let waits =
            |(name, slot): (&String, &Slot)| (name.clone(), slot.state.clone(), slot.since + patience);
        let mut servers: Vec<_> = self.servers.lock().unwrap().iter().map(waits).collect();
        servers.retain(|(.., deadline)| *deadline > Instant::now());
        let mut late = Vec::new();
        for (name, mut state, deadline) in servers {
            let started =
                tokio::time::timeout_at(deadline, state.wait_for(|state| !matches!(state, State::Starting)))
                    .await
                    .is_ok();
            late.extend((!started).then_some(name));
        }
        late
    }

    pub fn tools(&self) -> Vec<Route> {
        self.routes(|offering| &offering.tools)
    }

    pub fn prompts(&self) -> Vec<Route> {
        self.routes(|offering| &offering.prompts)
    }

    fn routes(&self, listed: fn(&Offering) -> &Vec<Value>) -> Vec<Route> {
        let mut routes: Vec<Route> = Vec::new();
        for (server, state) in self.states() {
            let State::Running(offering) = state else { continue };
            let mut names = HashSet::new();
            for listing in listed(&offering) {
                let own = listing["name"].as_str().unwrap_or_default();
                if names.insert(own) {
                    let name = format!("{PREFIX}{server}__{own}");
                    routes.push(Route { name, server: server.clone(), listing: listing.clone() });
                }
            }
        }
        // By valid name: how many come to it, and how many of those were spelt so from the start.
        let mut claims: HashMap<String, (usize, usize)> = HashMap::new();
        for route in &routes {
            let valid = sanitised(&route.name);
            let is_unchanged = valid == route.name;
            let (all, unchanged) = claims.entry(valid).or_default();
            (*all, *unchanged) = (*all + 1, *unchanged + usize::from(is_unchanged));
        }
        for route in &mut routes {
            let valid = sanitised(&route.name);
            // A name that is valid as it stands keeps it, so that a rule for it cannot come to mean another tool.
            let rivals = if valid == route.name { claims[&valid].1 } else { claims[&valid].0 };
            route.name = match valid.len() > LONGEST_NAME || rivals > 1 {
                true => format!("{valid:.55}_{:.8}", digest(format!("{}\0{}", route.server, route.name))),
                false => valid,
            };
        }
        routes
    }

    /// Each resource with its mention, `server:uri`.
    pub fn resources(&self) -> Vec<(String, Value)> {
        let of = |(server, state): (String, State)| match state {
            State::Running(offering) => offering
                .resources
                .iter()
                .map(|listing| {
                    (format!("{server}:{}", listing["uri"].as_str().unwrap_or_default()), listing.clone())
                })
                .collect(),
            _ => Vec::new(),
        };
        self.states().into_iter().flat_map(of).collect()
    }

    pub fn running(&self, server: &str) -> Result<Arc<Offering>> {
        let servers = self.servers.lock().unwrap();
        let state = servers.get(server).with_context(|| unknown(server, &servers))?.state.borrow().clone();
        match state {
            State::Running(offering) => Ok(offering),
            other => bail!("the MCP server {server} is {other}"),
        }
    }

    /// One request's result. Cancelling, or the timeout, tells the server to give up.
    pub async fn request(
        &self,
        server: &str,
        method: &str,
        params: Value,
        timeout: Duration,
        cancel: &CancellationToken,
    ) -> Result<Value> {
        let peer = self.running(server)?.peer.clone();
        let asked = async {
            let request: ClientRequest = serde_json::from_value(json!({"method": method, "params": params}))?;
            let mut handle = peer.send_cancellable_request(request, PeerRequestOptions::default()).await?;
            let cause = match cancel.run_until_cancelled(tokio::time::timeout(timeout, &mut handle.rx)).await
            {
                Some(Ok(answer)) => {
                    return Ok(serde_json::to_value(match answer {
                        Err(_) | Ok(Err(rmcp::ServiceError::TransportClosed)) => {
                            bail!("it ended before it answered")
                        }
                        Ok(Err(error)) if error.to_string().contains("maximum line length") => {
                            bail!("its answer is over 16 MiB")
                        }
                        Ok(answer) => answer?,
                    })?);
                }
                Some(Err(_)) => format!("it gave no answer in {} s", timeout.as_secs()),
                None => "the user stopped it".to_owned(),
            };
            // A server that no longer reads would hold up even this.
            let _ = tokio::time::timeout(Duration::from_secs(1), handle.cancel(Some(cause.clone()))).await;
            bail!(cause)
        };
        asked.await.with_context(|| format!("the MCP server {server} failed"))
    }
}

fn unknown(name: &str, servers: &BTreeMap<String, Slot>) -> String {
    format!("There is no MCP server `{name}`.{}", suggestion(name, servers.keys().map(String::as_str)))
}

impl std::fmt::Display for State {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Starting => write!(f, "starting"),
            Self::Running(_) => write!(f, "running"),
            Self::Down(reason) => write!(f, "down: {reason}"),
            Self::Disabled => write!(f, "disabled"),
        }
    }
}

impl Route {
    /// As a model is told of it.
    pub fn declaration(&self) -> Value {
        let mut parameters = self.listing["inputSchema"].as_object().cloned().unwrap_or_default();
        parameters.shift_remove("$schema");
        parameters.entry("type").or_insert("object".into());
        parameters.entry("properties").or_insert(json!({}));
        json!({"name": self.name, "description": crate::text::clip::start(self.description(), 4000), "parameters": parameters})
    }

    pub fn description(&self) -> &str {
        self.listing["description"].as_str().unwrap_or_default()
    }
}
