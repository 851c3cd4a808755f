//! All the chats and projects of one process. It routes what a frontend sends, and never waits on slow work.

mod actor;

use crate::chat::{Chat, Opening, Purpose, Roster, Start};
use crate::commands::{self, Destination};
use crate::config::{Sources, writing};
use crate::project::{Ports, Project};
use crate::protocol::{self, Answer, ChatId, Command, Event, Prompt, Saving};
use crate::workspace::paths;
use actor::{Actor, Report};
use serde_json::Value;
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::mpsc;

/// Beyond these, the chats that have been idle for longest are closed. `/resume` still has them.
const MOST_IDLE: usize = 16;
const TIME_TO_END: Duration = Duration::from_millis(1500);

pub struct Host {
    /// Those of the first project, from which every other's are made.
    sources: Sources,
    ports: Ports,
    /// What the first chat is to be.
    start: Option<Start>,
    projects: HashMap<PathBuf, Arc<Project>>,
    /// The one whose current chat the user is talking to.
    project: Arc<Project>,
    roster: Arc<Roster>,
    actors: BTreeMap<ChatId, Actor>,
    last_id: u64,
    /// By project: what was sent after a slash command that is not taken yet, and may lead to another chat.
    held: HashMap<PathBuf, VecDeque<Command>>,
    /// Answers wait for those commands too: a yes must not overtake a stricter mode.
    held_answers: Vec<(u64, Answer)>,
    events: Channel<(ChatId, Event)>,
    reports: Channel<Report>,
}

struct Channel<T> {
    sender: mpsc::UnboundedSender<T>,
    receiver: mpsc::UnboundedReceiver<T>,
}

impl<T> Channel<T> {
    fn new() -> Self {
        let (sender, receiver) = mpsc::unbounded_channel();
        Self { sender, receiver }
    }
}

pub enum News {
    Event(Arc<Chat>, Event),
    /// Another chat may be current now.
    Moved,
}

/// What frontends tell it.
impl Host {
    pub fn new(sources: Sources, ports: Ports, start: Start) -> Self {
        if let Err(error) = writing::prepare_home(&sources.folders.home) {
            tracing::warn!("cannot prepare ~/.misar: {error:#}");
        }
        let project = Arc::new(Project::new(sources.clone(), &ports));
        Self {
            sources,
            ports,
            start: Some(start),
            projects: HashMap::from([(project.root().to_owned(), project.clone())]),
            project,
            roster: Arc::default(),
            actors: BTreeMap::new(),
            last_id: 0,
            held: HashMap::new(),
            held_answers: Vec::new(),
            events: Channel::new(),
            reports: Channel::new(),
        }
    }

    /// The editor's option tables, the weaker first. Together they are one level of the settings.
    pub fn set_editor_options(&mut self, options: Vec<Value>) {
        for project in self.projects.values() {
            project.set_editor_options(options.clone());
        }
        self.sources.editor = options;
    }

    /// The project that a working directory belongs to.
    pub fn project_at(&mut self, directory: &Path) -> Arc<Project> {
        let directory = paths::resolved(directory);
        // A folder without a mark is a project from the first chat in it on, with all that lies below.
        let in_use = |folder: &&Path| {
            self.roster.current_in(folder).is_some_and(|chat| chat.project().folders().is_project())
        };
        let marked = paths::marked_root(&directory, &self.sources.folders.home);
        let root = marked.or_else(|| directory.ancestors().find(in_use)).unwrap_or(&directory);
        self.projects.retain(|own, project| own == root || Arc::strong_count(project) > 1);
        let make = || Arc::new(Project::new(self.sources.for_project(root, &directory), &self.ports));
        self.projects.entry(root.to_owned()).or_insert_with(make).clone()
    }

    /// From here on, the user talks to this project's current chat.
    pub fn turn_to(&mut self, project: Arc<Project>) {
        self.project = project;
    }

    /// Opens the current chat if there is none, and has it read the settings.
    pub fn refresh(&mut self) {
        self.send(self.project.clone(), Command::Refresh);
    }

    pub fn submit(&mut self, prompt: Prompt) {
        if commands::runs_apart(&prompt.text) && self.ports.capabilities.buffers {
            let model = self.current().and_then(|chat| chat.model_switch());
            let edit = self.open(self.project.clone(), Purpose::InlineEdit, Opening::Blank(model));
            self.tell(edit.id(), Command::Submit(Box::new(prompt)));
        } else {
            self.send(self.project.clone(), Command::Submit(Box::new(prompt)));
        }
    }

    /// Stops the current chat and all inline edits.
    pub fn stop(&mut self) {
        for edit in self.inline_edits() {
            self.tell(edit.id(), Command::Stop);
        }
        if self.current().is_some() {
            self.send(self.project.clone(), Command::Stop);
        }
    }

    pub fn answer(&mut self, question: u64, answer: &Answer) {
        if !self.held.is_empty() {
            return self.held_answers.push((question, answer.clone()));
        }
        for actor in self.actors.values() {
            actor.chat().link().answer(question, answer);
        }
    }

    /// What the user saves while a program runs is theirs.
    pub fn note_save(&self, path: &Path, stage: Saving) {
        let path = paths::resolved(path);
        for project in self.projects.values() {
            project.ledger().note_save(&path, stage);
        }
    }

    /// Returns once every child process is gone, or the chats have had time enough.
    pub async fn quit(self) {
        let endings = futures_util::future::join_all(self.actors.into_values().map(Actor::end));
        let _ = tokio::time::timeout(TIME_TO_END, endings).await;
    }
}

/// What frontends learn from it.
impl Host {
    pub fn project(&self) -> &Arc<Project> {
        &self.project
    }

    pub fn current(&self) -> Option<Arc<Chat>> {
        self.roster.current_in(self.project.root())
    }

    pub fn chats(&self) -> Vec<Arc<Chat>> {
        self.roster.all()
    }

    /// The oldest first.
    pub fn inline_edits(&self) -> Vec<Arc<Chat>> {
        let chats = self.actors.values().map(Actor::chat);
        chats.filter(|chat| chat.purpose() == Purpose::InlineEdit).cloned().collect()
    }

    pub fn is_open(&self, chat: ChatId) -> bool {
        self.actors.contains_key(&chat)
    }

    /// Whether it has yet to be done with all that it was sent, going by the news so far.
    pub fn is_busy(&self, chat: ChatId) -> bool {
        self.actors.get(&chat).is_some_and(Actor::is_busy)
    }

    /// It is safe to drop before it returns.
    pub async fn next(&mut self) -> News {
        loop {
            let news = tokio::select! {
                // A chat that leads to another says so before it says that it is idle.
                biased;
                Some(report) = self.reports.receiver.recv() => Some(self.heed(report)),
                Some((chat, event)) = self.events.receiver.recv() => self.pass_on(chat, event),
            };
            if let Some(news) = news {
                return news;
            }
        }
    }
}

impl Host {
    fn heed(&mut self, report: Report) -> News {
        match report {
            Report::Left { from, to } => self.switch(&from, to),
            Report::Taken(chat) => {
                for command in self.held.remove(chat.project().root()).unwrap_or_default() {
                    self.send(chat.project().clone(), command);
                }
                for (question, answer) in std::mem::take(&mut self.held_answers) {
                    self.answer(question, &answer);
                }
            }
        }
        News::Moved
    }

    fn pass_on(&mut self, id: ChatId, event: Event) -> Option<News> {
        let actor = self.actors.get_mut(&id)?;
        let chat = actor.chat().clone();
        if let Event::Idle { handled, .. } = event {
            actor.note_idle(handled);
            self.close_spare_chats();
        }
        Some(News::Event(chat, event))
    }

    fn switch(&mut self, from: &Chat, to: Destination) {
        let was_current = self.current().is_some_and(|current| current.id() == from.id());
        let chat = match to {
            Destination::Open(chat) if self.is_open(chat.id()) => chat,
            Destination::Open(_) => return,
            Destination::New(opening) => self.open(from.project().clone(), Purpose::Conversation, opening),
        };
        self.roster.promote(chat.clone());
        if was_current {
            self.project = chat.project().clone();
        }
        self.tell(chat.id(), Command::Refresh);
        if let Some(actor) = self.actors.get_mut(&chat.id()) {
            actor.await_idle();
        }
    }

    /// To the project's current chat, which is opened if there is none.
    fn send(&mut self, project: Arc<Project>, command: Command) {
        if let Some(held) = self.held.get_mut(project.root()) {
            return held.push_back(command);
        }
        if matches!(&command, Command::Submit(prompt) if protocol::commands::split(&prompt.text).is_some()) {
            self.held.insert(project.root().to_owned(), VecDeque::new());
        }
        let chat = self.roster.current_in(project.root()).unwrap_or_else(|| {
            let opening = Opening::Find(self.start.take().unwrap_or_default());
            let chat = self.open(project, Purpose::Conversation, opening);
            self.roster.promote(chat.clone());
            chat
        });
        self.tell(chat.id(), command);
    }

    fn tell(&mut self, chat: ChatId, command: Command) {
        if let Some(actor) = self.actors.get_mut(&chat) {
            actor.tell(command);
        }
    }

    fn open(&mut self, project: Arc<Project>, purpose: Purpose, opening: Opening) -> Arc<Chat> {
        self.last_id += 1;
        let id = ChatId(self.last_id);
        let chat = Arc::new(Chat::new(id, purpose, project, opening, self.events.sender.clone()));
        self.actors.insert(id, Actor::spawn(chat.clone(), self.roster.clone(), self.reports.sender.clone()));
        chat
    }

    /// Closes the inline edits that are done, blank chats that have been left, and those over the limit.
    fn close_spare_chats(&mut self) {
        let is_left = |chat: &Arc<Chat>| {
            self.roster.current_in(chat.project().root()).is_none_or(|current| current.id() != chat.id())
        };
        let mut idle: Vec<Arc<Chat>> = self.chats().into_iter().chain(self.inline_edits()).collect();
        idle.retain(|chat| is_left(chat) && !self.is_busy(chat.id()) && !chat.is_running());
        let is_worthless = |chat: &Arc<Chat>| chat.purpose() == Purpose::InlineEdit || chat.is_blank();
        let (mut spare, kept): (Vec<_>, Vec<_>) = idle.into_iter().partition(is_worthless);
        spare.extend(kept.into_iter().rev().skip(MOST_IDLE));
        for chat in spare {
            self.roster.remove(chat.id());
            self.actors.remove(&chat.id());
        }
    }
}
