//! The agent: an actor that takes commands, runs one job at a time and emits events.
//! It does not know which frontend is attached, and its loop never waits on slow work.

pub mod job;

use crate::chat::inbox::Inbox;
use crate::chat::opening::{self as chats, Start};
use crate::commands::usage as accounts;
use crate::commands::{self, Slash};
use crate::config::{Config, Sources, writing};
use crate::debug::Debugger;
use crate::gate::{Gate, Grants};
use crate::log::{ChatLog, Frontend, Store};
use crate::mcp::Hub;
use crate::protocol::{
    Command, Editor, Event, Level, Link, Mode, ModelChoice, Named, Outcome, Persona, Prompt, Refusal, Signals,
};
use crate::rest::Gates;
use crate::symbols::Index;
use crate::vault::Vault;
use crate::workspace::Workspace;
use anyhow::Result;
use job::Job;
use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;

pub struct Handle {
    pub commands: mpsc::UnboundedSender<Command>,
    pub events: mpsc::UnboundedReceiver<Event>,
    pub workspace: Arc<Workspace>,
    pub symbols: Arc<Index>,
    pub store: Arc<Store>,
    pub state: std::path::PathBuf,
    pub hub: Arc<Hub>,
    pub vault: Arc<Vault>,
    task: JoinHandle<()>,
}

impl Handle {
    /// Returns once every child process is gone, or the engine has had time enough.
    pub async fn quit(self) {
        let _ = self.commands.send(Command::Quit);
        let _ = tokio::time::timeout(std::time::Duration::from_millis(1500), self.task).await;
    }
}

struct Engine {
    sources: Sources,
    link: Arc<Link>,
    workspace: Arc<Workspace>,
    symbols: Arc<Index>,
    store: Arc<Store>,
    chat: Arc<ChatLog>,
    grants: Arc<Mutex<Grants>>,
    /// The provider that a reopened chat stays with, where the settings now name another.
    kept_model: Option<ModelChoice>,
    /// Which chat to open, until that is done. It waits for settings that can be read.
    start: Option<Start>,
    inbox: Inbox,
    hub: Arc<Hub>,
    vault: Arc<Vault>,
    debugger: Arc<Debugger>,
    gates: Gates,
    job: Option<(Signals, JoinHandle<Result<job::Ended>>)>,
    job_is_unprompted: bool,
    handled: u64,
    outcome: Outcome,
    warned: HashSet<String>,
}

pub fn start(sources: Sources, editor: Option<Arc<dyn Editor>>, start: Start) -> Handle {
    let (commands, incoming) = mpsc::unbounded_channel();
    let (outgoing, events) = mpsc::unbounded_channel();
    let link = Arc::new(Link::new(outgoing));
    let frontend = if editor.is_some() { Frontend::Editor } else { Frontend::Headless };
    let store = Arc::new(Store::new(&sources.state, &sources.folders.root, frontend, link.clone()));
    let workspace = Arc::new(Workspace {
        folders: sources.folders.clone(),
        editor,
        staged: Mutex::default(),
        last_reload: Mutex::default(),
    });
    let (state, hub) =
        (sources.state.clone(), Arc::new(Hub::new(sources.folders.home.clone(), link.clone())));
    let symbols = Arc::new(Index::new(workspace.clone()));
    let vault = Arc::new(Vault::new(sources.folders.clone()));
    let (gates, gate_requests) = mpsc::unbounded_channel();
    let engine = Engine {
        chat: Arc::new(store.create()),
        inbox: Inbox::new(link.clone()),
        workspace: workspace.clone(),
        symbols: symbols.clone(),
        store: store.clone(),
        start: Some(start),
        hub: hub.clone(),
        vault: vault.clone(),
        debugger: Arc::new(Debugger::new(link.clone())),
        gates,
        sources,
        link,
        grants: Arc::default(),
        kept_model: None,
        job: None,
        job_is_unprompted: false,
        handled: 0,
        outcome: Outcome::Finished,
        warned: HashSet::new(),
    };
    Handle {
        commands,
        events,
        workspace,
        symbols,
        store,
        state,
        hub,
        vault,
        task: tokio::spawn(engine.serve(incoming, gate_requests)),
    }
}

impl Engine {
    async fn serve(
        mut self,
        mut commands: mpsc::UnboundedReceiver<Command>,
        mut gate_requests: mpsc::UnboundedReceiver<oneshot::Sender<Result<Gate>>>,
    ) {
        if let Err(error) = writing::prepare_home(&self.sources.folders.home) {
            tracing::warn!("cannot prepare ~/.misar: {error:#}");
        }
        loop {
            tokio::select! {
                command = commands.recv() => match command {
                    None | Some(Command::Quit) => break,
                    Some(command) => self.obey(command),
                },
                Some(reply) = gate_requests.recv() => {
                    // What comes over REST is no part of the chat, so its gate tells the frontend nothing.
                    let link = Arc::new(Link::unheard());
                    let _ = reply.send(self.gate().map(|gate| Gate { link, ..gate }));
                }
                Some(ended) = async { Some(self.job.as_mut().map(|(_, task)| task)?.await) } => {
                    self.finish(ended.unwrap_or_else(|panic| Err(panic.into())));
                }
            }
        }
        if let Some((signals, task)) = self.job {
            signals.stop.cancel();
            signals.kill.cancel();
            let _ = task.await;
        }
    }

    fn obey(&mut self, command: Command) {
        match command {
            Command::Configure(options) => {
                self.sources.editor = options;
                let opening = self.start.is_some();
                match self.gate() {
                    Ok(gate)
                        if opening && !gate.config.is_set_up() && gate.config.trust.doubt().is_none() =>
                    {
                        self.queue(Prompt {
                            text: "/setup".to_owned(),
                            unprompted: true,
                            ..Prompt::default()
                        })
                    }
                    Ok(_) => {}
                    Err(error) => self.fail(&error),
                }
                self.advance();
            }
            Command::Submit(prompt) => {
                self.handled += 1;
                self.outcome = Outcome::Finished;
                let text = prompt.text.clone();
                if let Err(error) = self.submit(*prompt) {
                    self.fail(&error);
                    self.link.emit(Event::Unsent { text });
                }
                self.advance();
            }
            Command::Answer { question, answer } => self.link.answer(question, answer),
            Command::Stop | Command::Quit => {
                self.inbox.hand_back();
                self.job.iter().for_each(|(signals, _)| signals.escalate());
            }
        }
    }

    /// Does at once what needs no waiting, and queues the rest.
    fn submit(&mut self, mut prompt: Prompt) -> Result<()> {
        if let Some((Slash::Other, _)) = commands::parse(&prompt.text) {
            let config = self.gate()?.config;
            let triggers: Vec<&str> = config.skills.iter().map(|skill| skill.trigger.as_str()).collect();
            prompt.text = commands::spelled_out(&prompt.text, &triggers)?;
        }
        let text = prompt.text.clone();
        let command = commands::parse(&text);
        if self.job_is_unprompted && command.is_some() {
            // The user knows what they want better than the set-up does.
            self.job.iter().for_each(|(signals, _)| signals.stop.cancel());
        }
        match command {
            Some((Slash::Help, _)) => {
                // Help is most needed when the settings are broken.
                let skills = self.gate().map(|gate| gate.config.skills.clone()).unwrap_or_default();
                self.link.emit(Event::Report { text: commands::help(&skills) });
            }
            Some((Slash::Cost, _)) => {
                let spent = self.gate()?.chat.state().spent;
                self.link.emit(Event::Report { text: accounts::cost(spent) });
            }
            Some((Slash::Mode, name)) if !name.is_empty() => {
                self.gate()?.switch_mode(Mode::named(name).map_err(Refusal)?)
            }
            Some((Slash::Persona, name)) if !name.is_empty() => {
                self.gate()?.switch_persona(Persona::named(name).map_err(Refusal)?)
            }
            Some((Slash::Enter(mode), rest)) => {
                self.gate()?.switch_mode(mode);
                prompt.text = rest.to_owned();
                self.queue(prompt);
            }
            Some((Slash::New | Slash::Resume | Slash::Rewind, _)) => self.interrupt_with(prompt),
            Some((Slash::Cancel(name), _)) if self.chat.state().is_in(name) => self.interrupt_with(prompt),
            _ => self.queue(prompt),
        }
        Ok(())
    }

    fn interrupt_with(&self, prompt: Prompt) {
        self.inbox.hand_back();
        self.job.iter().for_each(|(signals, _)| signals.stop.cancel());
        self.queue(prompt);
    }

    fn queue(&self, prompt: Prompt) {
        if !(prompt.text.trim().is_empty() && prompt.piped.is_empty()) {
            self.inbox.push(prompt, self.job.is_some());
            self.link.dismiss_offer();
        }
    }

    /// Starts the next job if none is running.
    fn advance(&mut self) {
        while self.job.is_none() {
            let Some(prompt) = self.inbox.next() else {
                return self.link.emit(Event::Idle { handled: self.handled, outcome: self.outcome });
            };
            match self.gate() {
                Ok(gate) => {
                    let signals = gate.signals.clone();
                    self.job_is_unprompted = prompt.unprompted;
                    let job = Job {
                        gate,
                        store: self.store.clone(),
                        inbox: self.inbox.clone(),
                        gates: self.gates.clone(),
                    };
                    self.job = Some((signals, tokio::spawn(job.perform(prompt))));
                }
                Err(error) => {
                    self.fail(&error);
                    self.link.emit(Event::Unsent { text: prompt.text });
                }
            }
        }
    }

    fn finish(&mut self, ended: Result<job::Ended>) {
        self.job = None;
        match ended {
            Ok(job::Ended::Ran(outcome)) => self.outcome = outcome,
            Ok(job::Ended::Switched(chat)) => {
                if let Err(error) =
                    self.gate().and_then(|gate| self.adopt(*chat, gate.config)).and_then(|()| self.gate())
                {
                    self.fail(&error);
                }
            }
            Ok(job::Ended::Reconfigured(again)) => {
                again.into_iter().for_each(|prompt| self.inbox.push_first(*prompt));
                let _ = self.gate().map_err(|error| self.fail(&error));
            }
            Err(error) => self.fail(&error),
        }
        if !matches!(self.outcome, Outcome::Finished | Outcome::Stopped) {
            self.inbox.hand_back();
        }
        self.advance();
    }

    fn fail(&mut self, error: &anyhow::Error) {
        self.outcome = Outcome::of_error(error);
        self.link.remark(Level::Error, format!("{error:#}"));
    }

    /// Reads the settings afresh, so that edits to them count from the next job on.
    fn gate(&mut self) -> Result<Gate> {
        let mut config = self.load_config()?;
        if let Some(start) = self.start.take() {
            self.adopt(chats::open(&self.store, start, &config.settings)?, config.clone())?;
            if self.switch().is_some() {
                config = self.load_config()?;
            }
        }
        self.chat.set_stored(config.settings.session_retention_hours != Some(0.0));
        for warning in config.warnings.iter().filter(|warning| self.warned.insert(warning.to_string())) {
            self.link.remark(Level::Warning, warning);
        }
        let gate = self.gate_with(config);
        if self.job.is_none() && gate.chat.state().stage().is_none() {
            self.debugger.end();
        }
        self.hub.follow(&gate.config.servers, &gate.environment);
        gate.announce();
        Ok(gate)
    }

    /// The model that this chat has in place of the settings' own.
    fn switch(&self) -> Option<ModelChoice> {
        let state = self.chat.state();
        state.model.clone().or(self.kept_model.clone())
    }

    fn load_config(&mut self) -> Result<Arc<Config>> {
        // The user has chosen a model since the chat was opened.
        if self.chat.state().served.is_none() {
            self.kept_model = None;
        }
        self.sources.switch = self.switch();
        Ok(Arc::new(Config::load(&self.sources)?))
    }

    fn gate_with(&self, config: Arc<Config>) -> Gate {
        Gate {
            link: self.link.clone(),
            workspace: self.workspace.clone(),
            symbols: self.symbols.clone(),
            chat: self.chat.clone(),
            grants: self.grants.clone(),
            signals: Signals::default(),
            environment: config.environment(),
            shell: config.shell(),
            hub: self.hub.clone(),
            debugger: self.debugger.clone(),
            permissions: Mutex::default(),
            touched: Mutex::default(),
            vault: self.vault.clone(),
            starring: Default::default(),
            run_unasked: Mutex::default(),
            config,
        }
    }

    fn adopt(&mut self, chat: ChatLog, mut config: Arc<Config>) -> Result<()> {
        if self.sources.switch.take().is_some() {
            config = Arc::new(Config::load(&self.sources)?);
        }
        self.chat = Arc::new(chat);
        self.grants = Arc::default();
        self.debugger.end();
        let gate = self.gate_with(config);
        gate.announce();
        self.chat.show();
        chats::settle(&gate);
        self.kept_model = chats::kept_model(&gate);
        Ok(())
    }
}
