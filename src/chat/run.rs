//! One submission's work in a chat, with the settings as they were when it began.

use super::secrets::KnownSecrets;
use super::{Chat, Purpose};
use crate::config::Config;
use crate::exec::Environment;
use crate::log::ChatLog;
use crate::mcp::{Hub, Route};
use crate::policy::Policy;
use crate::project::Project;
use crate::protocol::{
    Answer, Capabilities, Choice, Decision, Entry, Event, Link, Mode, Persona, Question, Signals,
};
use crate::skills::{Skill, SkillPermissions};
use crate::symbols::Index;
use crate::tools::{Context, Needs};
use crate::workflows::{Rights, phase_at};
use crate::workspace::Workspace;
use anyhow::{Context as _, Result};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// The longest that a first request waits for servers' tools.
const START_PATIENCE: Duration = Duration::from_secs(15);

pub struct Run {
    chat: Arc<Chat>,
    config: Arc<Config>,
    link: Arc<Link>,
    signals: Signals,
    environment: Environment,
    shell: String,
    skill_permissions: Mutex<SkillPermissions>,
    /// What has been touched since skills were last matched against it.
    touched: Mutex<Vec<Touch>>,
    /// The files that run unasked, by the folder that was looked at. They hold until a program runs.
    start_up_files: Mutex<BTreeMap<PathBuf, Vec<PathBuf>>>,
    pub(super) known_secrets: KnownSecrets,
}

/// One call or message: its files, from the project's root, and its commands.
#[derive(Default)]
pub struct Touch {
    pub paths: Vec<String>,
    pub commands: Vec<String>,
}

impl Touch {
    pub fn fits(&self, skill: &Skill) -> bool {
        self.paths.iter().any(|path| skill.fits_path(path))
            || self.commands.iter().any(|command| skill.fits_command(command))
    }
}

/// Its parts.
impl Run {
    pub(super) fn new(chat: Arc<Chat>, config: Arc<Config>, signals: Signals) -> Self {
        Self {
            link: chat.link.clone(),
            environment: config.environment(),
            shell: config.shell(),
            skill_permissions: Mutex::default(),
            touched: Mutex::default(),
            start_up_files: Mutex::default(),
            known_secrets: KnownSecrets::default(),
            chat,
            config,
            signals,
        }
    }

    /// The same for work that is no part of the chat, which tells the frontend nothing.
    pub fn unheard(self) -> Self {
        Self { link: Arc::new(Link::unheard()), ..self }
    }

    pub(super) fn is_heard(&self) -> bool {
        Arc::ptr_eq(&self.link, &self.chat.link)
    }

    pub(super) fn shared_chat(&self) -> Arc<Chat> {
        self.chat.clone()
    }

    pub fn chat(&self) -> &Chat {
        &self.chat
    }

    pub fn project(&self) -> &Project {
        self.chat.project()
    }

    pub fn log(&self) -> &ChatLog {
        self.chat.log()
    }

    pub fn workspace(&self) -> &Workspace {
        self.chat.workspace()
    }

    pub fn symbols(&self) -> &Arc<Index> {
        self.project().symbols()
    }

    pub fn mcp(&self) -> &Hub {
        self.project().mcp()
    }

    pub fn capabilities(&self) -> Capabilities {
        self.project().capabilities()
    }

    pub fn config(&self) -> &Config {
        &self.config
    }

    pub fn link(&self) -> &Link {
        &self.link
    }

    pub fn signals(&self) -> &Signals {
        &self.signals
    }

    pub fn environment(&self) -> &Environment {
        &self.environment
    }

    pub fn is_stopped(&self) -> bool {
        self.signals.stop.is_cancelled()
    }

    /// What a tool may look at.
    pub fn context(&self) -> Context<'_> {
        Context {
            workspace: self.workspace(),
            symbols: self.symbols(),
            policy: Arc::new(self.policy()),
            chat: self.log(),
            environment: &self.environment,
            shell: &self.shell,
            signals: &self.signals,
            foreseen: &[],
            launch_file: self.config.trust.launch_file(),
        }
    }
}

/// What it may do.
impl Run {
    pub fn mode(&self) -> Mode {
        match self.chosen_mode() {
            Mode::Default if self.chat.grants().accepts_edits => Mode::AcceptEdits,
            mode => mode,
        }
    }

    fn chosen_mode(&self) -> Mode {
        self.log().state().mode.unwrap_or(self.config.settings.permission_mode)
    }

    pub fn switch_mode(&self, mode: Mode) {
        self.chat.grants().accepts_edits = false;
        if mode != self.chosen_mode() {
            self.log().append(Entry::Mode { mode: Some(mode) });
        }
        self.announce();
    }

    /// The mode `acceptEdits`, as an answer grants it: a reopened chat does not have it.
    pub fn accept_edits_for_now(&self) {
        if self.chosen_mode().is_read_only() {
            self.log().append(Entry::Mode { mode: Some(Mode::Default) });
        }
        self.chat.grants().accepts_edits = true;
        self.announce();
    }

    pub fn switch_persona(&self, persona: Persona) {
        self.log().append(Entry::Persona { persona: Some(persona) });
        self.announce();
    }

    pub fn set_skill_permissions(&self, permissions: SkillPermissions) {
        *self.skill_permissions.lock().unwrap() = permissions;
    }

    /// A skill that has lifted the questions did so for its own work, not for the user's next message.
    pub fn end_unrestricted(&self) {
        let mut permissions = self.skill_permissions.lock().unwrap();
        if *permissions == SkillPermissions::Unrestricted {
            *permissions = SkillPermissions::Usual;
        }
    }

    /// A strict skill tightens the rest of any run that touches what it is for.
    pub fn heed_strict_skills(&self, touch: &Touch) {
        let tightens = |skill: &Skill| skill.permissions == SkillPermissions::Strict && touch.fits(skill);
        if self.config.skills.iter().any(tightens) {
            self.set_skill_permissions(SkillPermissions::Strict);
        }
    }

    pub fn note_touch(&self, touch: Touch) {
        self.touched.lock().unwrap().push(touch);
    }

    pub fn take_touches(&self) -> Vec<Touch> {
        std::mem::take(&mut self.touched.lock().unwrap())
    }

    pub fn knows_start_up_files(&self, folder: &Path) -> bool {
        self.start_up_files.lock().unwrap().contains_key(folder)
    }

    pub fn note_start_up_files(&self, folder: &Path, files: Vec<PathBuf>) {
        self.start_up_files.lock().unwrap().insert(folder.to_owned(), files);
    }

    pub fn forget_start_up_files(&self) {
        self.start_up_files.lock().unwrap().clear();
    }

    pub fn policy(&self) -> Policy {
        let skill = *self.skill_permissions.lock().unwrap();
        let mode = match self.mode() {
            mode if skill == SkillPermissions::Unrestricted && !mode.is_read_only() => {
                Mode::BypassPermissions
            }
            mode => mode,
        };
        Policy {
            strict: skill == SkillPermissions::Strict,
            run_unasked: self.start_up_files.lock().unwrap().values().flatten().cloned().collect(),
            ..self.config.policy(mode, &self.chat.grants().rules)
        }
    }

    /// Whether the tools that need this are on offer.
    pub fn offers(&self, needs: Needs) -> bool {
        match needs {
            Needs::Nothing => true,
            Needs::Lsp => self.workspace().has_lsp(),
            Needs::Debugger => {
                let phase = self.log().state().stage().and_then(phase_at);
                phase.is_some_and(|phase| phase.rights == Rights::Debug)
            }
        }
    }

    pub fn mcp_tools(&self) -> Vec<Route> {
        match self.chat.purpose() {
            Purpose::Conversation => self.mcp().tools(),
            Purpose::InlineEdit => Vec::new(),
        }
    }

    pub fn mcp_timeout(&self) -> Duration {
        Duration::from_secs(self.config.settings.mcp_timeout_seconds)
    }

    /// Gives the servers that have not started in time.
    pub async fn await_servers(&self) -> Vec<String> {
        let settled = self.mcp().settled(START_PATIENCE.min(self.mcp_timeout()));
        self.signals.stop.run_until_cancelled(settled).await.unwrap_or_default()
    }
}

/// What it tells and asks the user.
impl Run {
    /// Tells the frontend which settings are in force.
    pub fn announce(&self) {
        let mode = self.mode();
        let profile = self.config.profile(&self.log().state(), mode);
        self.link.emit(Event::Profile(profile));
    }

    pub async fn ask(&self, question: Question) -> Answer {
        self.link.ask(question, &self.signals).await
    }

    pub async fn choose<T>(&self, question: Question, options: Vec<(Choice, T)>) -> Decision<T> {
        self.link.choose(question, options, &self.signals).await
    }

    /// Asks a question that has one way to say yes.
    pub async fn confirm(&self, question: Question) -> bool {
        self.choose(question, vec![(Choice::new('y', "yes"), ())]).await.chosen().is_some()
    }

    pub async fn pick<T>(&self, title: &str, items: Vec<(String, T)>) -> Option<T> {
        self.link.pick(title, items, &self.signals).await
    }

    /// Does slow work with a line about it on screen, until the user stops it.
    pub async fn showing<T>(&self, text: &str, work: impl Future<Output = Result<T>>) -> Result<T> {
        self.link.emit(Event::Progress { text: text.to_owned() });
        let done = self.signals.stop.run_until_cancelled(work).await;
        self.link.emit(Event::Progress { text: String::new() });
        done.context("Stopped.")?
    }
}
