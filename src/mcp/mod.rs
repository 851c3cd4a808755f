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
use rmcp::ServiceError;
use rmcp::model::{ClientRequest, ServerResult};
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
        let slot = self.slot(entry.clone(), environment, true, entry.disabled);
        self.servers.lock().unwrap().insert(entry.name, slot);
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
        let supervisor = server::Supervisor {
            entry: entry.clone(),
            environment: environment.clone(),
            home: self.home.clone(),
            audience: self.audience.clone(),
            state: sender,
        };
        let task =
            if disabled { None } else { Some(AbortOnDropHandle::new(tokio::spawn(supervisor.supervise()))) };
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
        struct Wait {
            name: String,
            state: watch::Receiver<State>,
            deadline: Instant,
        }
        let wait = |(name, slot): (&String, &Slot)| Wait {
            name: name.clone(),
            state: slot.state.clone(),
            deadline: slot.since + patience,
        };
        let mut waits: Vec<Wait> = self.servers.lock().unwrap().iter().map(wait).collect();
        waits.retain(|wait| wait.deadline > Instant::now());
        let mut late = Vec::new();
        for Wait { name, mut state, deadline } in waits {
            let started = state.wait_for(|state| !matches!(state, State::Starting));
            if tokio::time::timeout_at(deadline, started).await.is_err() {
                late.push(name);
            }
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
        make_names_valid(&mut routes);
        routes
    }

    /// Each resource with its mention, `server:uri`.
    pub fn resources(&self) -> Vec<(String, Value)> {
        let mut resources = Vec::new();
        for (server, state) in self.states() {
            let State::Running(offering) = state else { continue };
            for listing in &offering.resources {
                let uri = listing["uri"].as_str().unwrap_or_default();
                resources.push((format!("{server}:{uri}"), listing.clone()));
            }
        }
        resources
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
            let answered = tokio::time::timeout(timeout, &mut handle.rx);
            let cause = match cancel.run_until_cancelled(answered).await {
                Some(Ok(answer)) => return result_of(answer.unwrap_or(Err(ServiceError::TransportClosed))),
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

fn result_of(answer: Result<ServerResult, ServiceError>) -> Result<Value> {
    match answer {
        Err(ServiceError::TransportClosed) => bail!("it ended before it answered"),
        // The library tells of this only in words.
        Err(error) if error.to_string().contains("maximum line length") => bail!("its answer is over 16 MiB"),
        answer => Ok(serde_json::to_value(answer?)?),
    }
}

/// Gives each route a name of its own that every model API takes.
fn make_names_valid(routes: &mut [Route]) {
    /// How many routes come to one valid name.
    #[derive(Default)]
    struct Claims {
        all: usize,
        /// Those that were spelt so from the start.
        unchanged: usize,
    }
    let mut claims: HashMap<String, Claims> = HashMap::new();
    for route in routes.iter() {
        let valid = sanitised(&route.name);
        let is_unchanged = valid == route.name;
        let claims = claims.entry(valid).or_default();
        claims.all += 1;
        claims.unchanged += usize::from(is_unchanged);
    }
    for route in routes {
        let valid = sanitised(&route.name);
        // A name that is valid as it stands keeps it, so that a rule for it cannot come to mean another tool.
        let rivals = if valid == route.name { claims[&valid].unchanged } else { claims[&valid].all };
        route.name = if valid.len() > LONGEST_NAME || rivals > 1 {
            format!("{valid:.55}_{:.8}", digest(format!("{}\0{}", route.server, route.name)))
        } else {
            valid
        };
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
        let description = crate::text::clip::start(self.description(), 4000);
        json!({"name": self.name, "description": description, "parameters": parameters})
    }

    pub fn description(&self) -> &str {
        self.listing["description"].as_str().unwrap_or_default()
    }
}
