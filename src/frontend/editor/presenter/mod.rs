//! Turns the engine's events into frames for the shim.

mod inputs;

use super::messages::{Input, Launch, Map, Op, Report, Status};
use super::navigation::History;
use super::shim::Shim;
use super::{menu, reviewer};
use crate::chat::opening::Start;
use crate::config::Sources;
use crate::host;
use crate::protocol::{Command, Entry, Event, Level, Notice, Question, QuestionKind};
use crate::text::clip;
use crate::text::document::strays;
use crate::view::Style;
use crate::view::bar::{self, Activity};
use crate::view::keys::{self};
use crate::view::transcript::Transcript;
use anyhow::{Result, bail};
use futures_util::FutureExt;
use futures_util::future::OptionFuture;
use serde_json::{Value, json};
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::{mpsc, oneshot};
use tokio::time::Instant;

const FRAME: Duration = Duration::from_millis(30);
/// Lets the engine's own requests, which follow such events at once, reach the editor before a redraw does.
const COURTESY: Duration = Duration::from_millis(4);
/// The most lines in one frame, which bounds how long the editor is held up.
const FRAME_LINES: usize = 250;
const STALE: &str = "The host was built before the plugin's last update. :MisarInstall builds it anew.";
const LONGEST_BLOCK: Duration = Duration::from_millis(200);

pub struct Incoming {
    pub message: Value,
    /// Set when the editor waits for an answer.
    pub reply: Option<oneshot::Sender<Value>>,
}

impl Incoming {
    /// The editor is blocked until it has the answer, so none is better than a late one.
    pub fn request(
        inputs: &mpsc::UnboundedSender<Self>,
        message: Value,
    ) -> impl Future<Output = Value> + use<> {
        let (reply, answer) = oneshot::channel();
        let _ = inputs.send(Self { message, reply: Some(reply) });
        async {
            tokio::time::timeout(LONGEST_BLOCK, answer).await.ok().and_then(Result::ok).unwrap_or_default()
        }
    }
}

struct Presenter {
    engine: host::Handle,
    reviewer: mpsc::UnboundedSender<reviewer::ReviewInput>,
    completer: mpsc::UnboundedSender<menu::Query>,
    assist: mpsc::UnboundedSender<Report>,
    transcript: Transcript,
    history: History,
    /// Submissions, by number, that are in no log yet.
    unstored: Vec<(u64, String)>,
    question: Option<Arc<Question>>,
    status: Status,
    busy_since: Option<Instant>,
    /// `MisarRunFinished` waits for this, so that its handlers see the state after the run.
    finished: Option<Op>,
    /// Whether the reply in progress has shown anything yet.
    speaking: bool,
    ops: Vec<Op>,
    due: Option<Instant>,
    last_frame: Instant,
    drawn_status: Option<Status>,
    drawn_bar: String,
}

pub async fn serve(
    shim: Shim,
    mut incoming: mpsc::UnboundedReceiver<Incoming>,
    closed: impl Future<Output = ()>,
) -> Result<()> {
    let Some(first) = incoming.recv().await else { return Ok(()) };
    let Input::Hello { launch, plugin, chat } = serde_json::from_value(first.message)? else {
        bail!("the shim did not say hello")
    };
    let launch: Launch = serde_json::from_str(&launch)?;
    let sources = Sources::here(launch.flags)?;
    crate::logging::start(&sources.state, launch.verbose);
    let engine = host::start(
        sources.clone(),
        Some(Arc::new(shim.clone())),
        if chat.is_empty() { launch.start } else { Start::Again(chat) },
    );
    let mut presenter = Presenter::new(engine, &shim, sources);

    let mut ending = std::pin::pin!(async {
        tokio::select! { () = closed => {}, () = crate::exec::termination() => {} }
    });
    let mut staleness = Some(tokio::task::spawn_blocking(move || super::plugin::is_newer(&plugin)));
    let mut drawing = Some(shim.draw(vec![Op::Highlights { links: Style::LINKS }]).boxed_local());
    loop {
        let due = presenter.due.filter(|_| drawing.is_none());
        // A timer, even an expired one, would cost a millisecond.
        if due.is_some_and(|due| due <= Instant::now()) {
            let ops = presenter.frame();
            drawing = (!ops.is_empty()).then(|| shim.draw(ops).boxed_local());
            continue;
        }
        tokio::select! {
            biased;
            () = &mut ending => break,
            Some(()) = OptionFuture::from(drawing.as_mut()) => drawing = None,
            Some(incoming) = incoming.recv() => match incoming.message["type"] == "quit" {
                true => break,
                false => presenter.receive(incoming),
            },
            // Opening the chat clears the remarks before it.
            Some(is_stale) = OptionFuture::from(staleness.as_mut()), if presenter.drawn_status.as_ref().is_some_and(|status| !status.chat.is_empty()) => {
                staleness = None;
                if is_stale.unwrap_or_default() {
                    presenter.show(Event::Remark(Notice { level: Level::Warning, text: STALE.to_owned() }));
                }
            }
            Some(event) = presenter.engine.events.recv() => {
                presenter.show(event);
                // What has already happened belongs in the same frame.
                for _ in 0..FRAME_LINES {
                    let Ok(event) = presenter.engine.events.try_recv() else { break };
                    presenter.show(event);
                }
            }
            Some(()) = async { tokio::time::sleep_until(due?).await; Some(()) } => {}
        }
    }
    presenter.engine.quit().await;
    Ok(())
}

impl Presenter {
    fn new(engine: host::Handle, shim: &Shim, sources: Sources) -> Self {
        let (mode, model, chat) = Default::default();
        Self {
            reviewer: reviewer::start(shim.clone(), engine.workspace.clone(), engine.commands.clone()),
            completer: menu::start(shim.clone(), &engine),
            assist: super::assist::start(shim.clone(), sources, &engine),
            history: History::new(engine.store.clone()),
            engine,
            transcript: Transcript::default(),
            unstored: Vec::new(),
            question: None,
            status: Status {
                state: Activity::Idle,
                mode,
                model,
                tokens: 0,
                cached: 0,
                cost: None,
                chat,
                question: None,
                submitted: 0,
                unstored: Vec::new(),
            },
            busy_since: None,
            finished: None,
            speaking: false,
            ops: Vec::new(),
            due: None,
            last_frame: Instant::now(),
            drawn_status: None,
            drawn_bar: String::new(),
        }
    }

    fn command(&self, command: Command) {
        let _ = self.engine.commands.send(command);
    }

    fn draw_by(&mut self, time: Instant) {
        self.due = Some(self.due.map_or(time, |due| due.min(time)));
    }

    fn now(&mut self, op: Op) {
        self.ops.push(op);
        self.draw_by(Instant::now());
    }

    fn show(&mut self, event: Event) {
        self.transcript.apply(&event);
        let now = Instant::now();
        let mut due = (now + COURTESY).max(self.last_frame + FRAME);
        match event {
            Event::Text { .. } | Event::Reasoning { .. } if !std::mem::replace(&mut self.speaking, true) => {
                due = now
            }
            Event::Opened { chat, entries } => {
                (self.status.chat, due) = (chat, now);
                self.history.recall_chat(&entries);
            }
            Event::Logged(entry) => {
                self.speaking &= !matches!(*entry, Entry::User(_) | Entry::Assistant(_));
                if let Entry::User(message) = &*entry {
                    self.settle(&message.text);
                }
                if let Entry::Notice(notice) = &*entry {
                    self.notify(notice.level, &notice.text);
                }
            }
            Event::Profile(profile) => {
                let _ = self.assist.send(Report::Lensing(profile.code_lens));
                (self.status.tokens, self.status.cached, self.status.cost) =
                    (profile.spent.context, profile.spent.total.cached, profile.spent.cost());
                (self.status.mode, self.status.model) = (profile.mode, profile.model);
            }
            Event::Remark(notice) => self.notify(notice.level, &notice.text),
            Event::RunStarted => {
                self.ops.extend(self.finished.take().into_iter().chain([fire("MisarRunStarted", json!({}))]))
            }
            Event::RunFinished { outcome } => {
                self.finished = Some(fire("MisarRunFinished", json!({"outcome": outcome})))
            }
            Event::FileEdited { path } => {
                self.ops.push(fire("MisarFileEdited", json!({"path": strays::name_of(&path)})))
            }
            Event::Idle { handled, .. } if handled == self.status.submitted => {
                (self.busy_since, due) = (None, now);
                self.unstored.clear();
                self.ops.extend(self.finished.take());
            }
            // The set-up starts by itself, and its slow steps count as running too.
            Event::Progress { .. } => _ = self.busy_since.get_or_insert(now),
            Event::Asked(question) => self.ask(question),
            Event::Answered { .. } => {
                self.question = None;
                let _ = self.reviewer.send(reviewer::ReviewInput::Close);
                self.now(Op::Question { keys: Vec::new(), notice: String::new() });
            }
            // A short command left in the input would spoil the next message, and Up brings it back.
            Event::Unsent { text } if crate::commands::is_short(&text) => {}
            Event::Unsent { text } => {
                self.settle(&text);
                self.ops.push(Op::Input { text, keep: true });
            }
            Event::Draft { text } => self.ops.push(Op::Draft { text }),
            Event::Jump(place) => self.ops.push(Op::Jump { path: place.file, line: place.line, column: 1 }),
            Event::Locations { title, items, opens } => {
                self.ops.push(Op::SetQuickfix { title, items });
                self.ops.extend(opens.then_some(Op::OpenQuickfix));
            }
            Event::Paused { at } => self.ops.push(Op::Paused { at }),
            _ => {}
        }
        self.draw_by(due);
    }

    /// This text is safe now: in the log, or back in the input.
    fn settle(&mut self, text: &str) {
        self.unstored.iter().position(|(_, own)| own == text).map(|at| self.unstored.remove(at));
    }

    fn notify(&mut self, level: Level, text: &str) {
        self.ops.push(Op::Notify {
            text: format!("Misar: {}", clip::headline(text, 400)),
            level,
            always: false,
        });
    }

    fn ask(&mut self, question: Arc<Question>) {
        let prefix = self.transcript.profile.key_prefix.clone();
        self.now(fire("MisarQuestion", json!({"kind": question.kind, "title": question.title})));
        let title = clip::headline(&question.title, 200);
        let mut bindings = keys::whole(&question, &prefix);
        match question.kind {
            QuestionKind::Picker => {
                let items = question.choices.iter().map(|choice| choice.label.clone()).collect();
                self.ops.push(Op::Pick { question: question.id, title, items });
            }
            QuestionKind::Text | QuestionKind::Secret => {
                self.ops.push(Op::Enter {
                    question: question.id,
                    title,
                    secret: question.kind == QuestionKind::Secret,
                });
            }
            QuestionKind::Review => {
                bindings.extend(
                    keys::in_file(&prefix).into_iter().filter(|binding| binding.keys.starts_with(&prefix)),
                );
                self.ops.push(Op::Question {
                    keys: Map::all(question.id, &bindings, &prefix),
                    notice: String::new(),
                });
                let _ = self.reviewer.send(reviewer::ReviewInput::Open(question.clone(), prefix));
            }
            _ => {
                let notice = format!(" Misar: {title} :Misar shows it. ");
                self.ops.push(Op::Question { keys: Map::all(question.id, &bindings, &prefix), notice });
            }
        }
        self.question = Some(question);
    }

    fn frame(&mut self) -> Vec<Op> {
        let now = Instant::now();
        let mut ops: Vec<Op> = self.transcript.next_frame(FRAME_LINES).map(Op::from).into_iter().collect();
        if self.transcript.is_behind() {
            // Nothing is announced before the text that it is about.
            self.due = Some(now);

            return ops;
        }
        let is_news = !ops.is_empty();
        self.status.unstored = self.unstored.iter().map(|(number, _)| *number).collect();
        self.status.question = self.question.as_ref().map(|question| question.id);
        self.status.state = match (&self.question, self.busy_since) {
            (Some(_), _) => Activity::Waiting,
            (None, Some(_)) => Activity::Running,
            (None, None) => Activity::Idle,
        };
        let elapsed = self.busy_since.map_or(Duration::ZERO, |since| now - since);
        let text = bar::format(&self.transcript.profile, self.status.state, elapsed);
        if text != self.drawn_bar {
            self.drawn_bar.clone_from(&text);
            ops.push(Op::Bar { text });
        }
        if self.drawn_status.as_ref() != Some(&self.status) {
            ops.push(Op::Status(self.drawn_status.insert(self.status.clone()).clone()));
        }
        ops.append(&mut self.ops);
        (self.last_frame, self.due) =
            (now, (self.status.state == Activity::Running).then_some(now + bar::SPIN));
        // The end of a reopened chat is on screen before its past is drawn.
        if !is_news {
            ops.extend(self.transcript.earlier_frame(FRAME_LINES).map(Op::from));
        }
        if self.transcript.has_backlog() {
            self.due = Some(now);
        }
        ops
    }
}

fn fire(event: &'static str, data: Value) -> Op {
    Op::Fire { event, data }
}
