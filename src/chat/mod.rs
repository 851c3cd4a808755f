//! One conversation in one project, and the runs that its submissions start.

mod grants;
mod inbox;
mod opening;
mod recording;
mod roster;
mod run;
mod secrets;
mod staging;

pub use inbox::Inbox;
pub use opening::{Opening, Start};
pub use roster::Roster;
pub use run::{Run, Touch};

use crate::changes::writer::Writer;
use crate::config::Config;
use crate::debug::Debugger;
use crate::log::ChatLog;
use crate::project::Project;
use crate::protocol::{ChatId, Denial, Entry, Event, Level, Link, ModelChoice, Prompt, Signals, ToolResult};
use crate::text::clip;
use crate::workspace::Workspace;
use anyhow::Result;
use grants::Grants;
use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use tokio::sync::mpsc;

const LONGEST_TITLE: usize = 60;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Purpose {
    Conversation,
    /// It makes one inline edit. It is not stored or listed, and ends with its run.
    InlineEdit,
}

pub struct Chat {
    id: ChatId,
    purpose: Purpose,
    project: Arc<Project>,
    log: ChatLog,
    link: Arc<Link>,
    inbox: Inbox,
    grants: Mutex<Grants>,
    /// The project as this chat sees it, with its staged edits.
    workspace: Workspace,
    debugger: Debugger,
    /// What to open, until that is done. It waits for settings that can be read.
    opening: tokio::sync::Mutex<Option<Opening>>,
    /// The provider that a reopened chat stays with, where the settings now name another.
    kept_model: Mutex<Option<ModelChoice>>,
    warned: Mutex<HashSet<String>>,
    is_running: AtomicBool,
    deciding: tokio::sync::Mutex<()>,
}

impl Chat {
    pub fn new(
        id: ChatId,
        purpose: Purpose,
        project: Arc<Project>,
        opening: Opening,
        events: mpsc::UnboundedSender<(ChatId, Event)>,
    ) -> Self {
        let link = Arc::new(Link::new(id, events));
        if purpose == Purpose::Conversation {
            project.audience().join(&link);
        }
        Self {
            id,
            purpose,
            log: ChatLog::new(project.store().create(), link.clone()),
            inbox: Inbox::new(link.clone()),
            grants: Mutex::default(),
            workspace: project.workspace().separate_view(),
            debugger: Debugger::new(link.clone()),
            opening: Some(opening).into(),
            kept_model: Mutex::default(),
            warned: Mutex::default(),
            is_running: AtomicBool::new(false),
            deciding: Default::default(),
            link,
            project,
        }
    }

    pub fn id(&self) -> ChatId {
        self.id
    }

    pub fn purpose(&self) -> Purpose {
        self.purpose
    }

    pub fn project(&self) -> &Arc<Project> {
        &self.project
    }

    pub fn log(&self) -> &ChatLog {
        &self.log
    }

    pub fn link(&self) -> &Link {
        &self.link
    }

    pub fn inbox(&self) -> &Inbox {
        &self.inbox
    }

    pub fn workspace(&self) -> &Workspace {
        &self.workspace
    }

    pub fn debugger(&self) -> &Debugger {
        &self.debugger
    }

    pub fn grants(&self) -> MutexGuard<'_, Grants> {
        self.grants.lock().unwrap()
    }

    /// Held while a frontend carries out a decision on unreviewed changes, which the next run must wait for.
    pub fn deciding(&self) -> &tokio::sync::Mutex<()> {
        &self.deciding
    }

    pub fn writer(&self) -> Writer<'_> {
        Writer { workspace: &self.workspace, chat: &self.log, ledger: self.project.ledger() }
    }

    /// Its name, or else the start of its first message.
    pub fn title(&self) -> String {
        let state = self.log.state();
        let title = state.name.as_deref().or_else(|| state.messages().next());
        clip::headline(title.unwrap_or("New chat"), LONGEST_TITLE)
    }

    /// Whether the user has put nothing in it.
    pub fn is_blank(&self) -> bool {
        let state = self.log.state();
        state.name.is_none() && state.messages().next().is_none()
    }

    pub fn is_running(&self) -> bool {
        self.is_running.load(Ordering::SeqCst)
    }

    pub fn set_running(&self, is_running: bool) {
        self.is_running.store(is_running, Ordering::SeqCst);
    }

    /// Queues a submission, which takes the place of an answer to any offer.
    pub fn enqueue(&self, prompt: Prompt) {
        if !(prompt.text.trim().is_empty() && prompt.piped.is_empty()) {
            self.inbox.push(prompt, self.is_running());
            self.link.dismiss_offer();
        }
    }

    /// The model that this chat has in place of the settings' own.
    pub fn model_switch(&self) -> Option<ModelChoice> {
        let state = self.log.state();
        // Where nothing is served, the user has chosen a model since the chat was opened.
        let kept = || self.kept_model.lock().unwrap().clone().filter(|_| state.served.is_some());
        state.model.clone().or_else(kept)
    }

    /// Reads the settings afresh, so that edits to them count from the next run on.
    pub async fn start_run(self: &Arc<Self>, signals: Signals) -> Result<Run> {
        self.ensure_open().await?;
        if self.log.state().served.is_none() {
            self.kept_model.lock().unwrap().take();
        }
        let config = self.project.config(self.model_switch()).await?;
        self.follow(&config);
        let run = Run::new(self.clone(), config, signals);
        if self.purpose == Purpose::Conversation {
            self.project.mcp().follow(&run.config().servers, run.environment());
        }
        run.announce();
        Ok(run)
    }

    fn follow(&self, config: &Config) {
        let is_kept = config.settings.session_retention_hours != Some(0.0);
        self.log.set_stored(is_kept && self.purpose == Purpose::Conversation);
        if self.purpose == Purpose::Conversation {
            let mut warned = self.warned.lock().unwrap();
            for warning in &config.warnings {
                if warned.insert(warning.clone()) {
                    self.link.remark(Level::Warning, warning);
                }
            }
        }
    }

    /// Gives every call that lacks a result this one, since servers refuse a call without.
    pub fn close_open_calls(&self, summary: &str, output: &str) {
        let calls = self.log.state().open_calls().to_vec();
        for call in calls {
            let label =
                crate::tools::parse(&call.name, &call.arguments).map_or(call.name, |parsed| parsed.label());
            let result = ToolResult::declined(Denial::Interrupted, summary, output);
            self.log.append(Entry::ToolResult(ToolResult { id: call.id, label, ..result }));
        }
    }

    /// Says how to go on with the workflow that is under way, if any.
    pub fn remind_of_workflow(&self) {
        if let Some(stage) = self.log.state().stage() {
            let name = &stage.workflow;
            let text = format!("`/{name}` or a message goes on from here; `/{name} cancel` leaves it.");
            self.link.remark(Level::Info, text);
        }
    }
}
