//! Turns the chats' events into frames for the shim.

mod chat_view;
mod events;
mod frames;
mod inputs;
mod questions;

use super::afterwards::signs;
use super::messages::{Input, Launch, Op, Status};
use super::navigation::History;
use super::shim::Shim;
use super::{assist, menu, reviewer};
use crate::chat::Start;
use crate::config::Sources;
use crate::host::{Host, News};
use crate::log::Frontend;
use crate::project::{Ports, Project};
use crate::protocol::{Answer, Capabilities, ChatId, Level, Question};
use crate::view::Style;
use anyhow::{Result, bail};
use chat_view::ChatView;
use futures_util::FutureExt;
use futures_util::future::OptionFuture;
use serde_json::Value;
use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::{mpsc, oneshot};
use tokio::time::Instant;

const FRAME: Duration = Duration::from_millis(30);
/// The most events that are taken in before the editor's messages get their turn.
const EVENTS_AT_ONCE: usize = 250;
const STALE: &str = "The host was built before the plugin's last update. :MisarInstall builds it anew.";
const LONGEST_BLOCK: Duration = Duration::from_millis(200);
const CAPABILITIES: Capabilities =
    Capabilities { buffers: true, drafts: true, navigation: true, attended: true, outlasts_runs: true };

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
    host: Host,
    reviewer: mpsc::UnboundedSender<reviewer::ReviewInput>,
    menu: mpsc::UnboundedSender<menu::Query>,
    assist: mpsc::UnboundedSender<assist::Cue>,
    signs: mpsc::UnboundedSender<signs::Cue>,
    window: Window,
    /// The editor's options have changed since a chat last read them.
    has_new_options: bool,
    /// The default id has a blank one, which is shown while the window's project has no chat.
    views: BTreeMap<ChatId, ChatView>,
    /// Whose transcript the shim has.
    shown: ChatId,
    /// The question that the answer keys are mapped for.
    on_screen: Option<Arc<Question>>,
    /// By project.
    histories: HashMap<PathBuf, History>,
    submitted: u64,
    /// The submissions that are in no log yet.
    unstored: Vec<Submission>,
    ops: Vec<Op>,
    due: Option<Instant>,
    last_frame: Instant,
    drawn: Drawn,
}

/// The window in which the user edits.
struct Window {
    directory: PathBuf,
    project: Arc<Project>,
}

struct Submission {
    number: u64,
    text: String,
}

/// What the shim was last sent.
#[derive(Default)]
struct Drawn {
    status: Option<Status>,
    bar: String,
    elsewhere: String,
    /// The chat and the revision that the signs are for, if it has unreviewed changes.
    unreviewed: Option<(ChatId, u64)>,
}

pub async fn serve(
    shim: Shim,
    mut incoming: mpsc::UnboundedReceiver<Incoming>,
    closed: impl Future<Output = ()>,
) -> Result<()> {
    let Some(first) = incoming.recv().await else { return Ok(()) };
    let Input::Hello { launch, plugin, chat, directory } = serde_json::from_value(first.message)? else {
        bail!("the shim did not say hello")
    };
    let launch: Launch = serde_json::from_str(&launch)?;
    let sources = Sources::at(&directory, launch.flags, crate::commands::names())?;
    crate::logging::start(&sources.state, launch.verbose);
    let ports = Ports {
        frontend: Frontend::Editor,
        capabilities: CAPABILITIES,
        editor: Some(Arc::new(shim.clone())),
    };
    let start = if chat.is_empty() { launch.start } else { Start::Again(chat) };
    let (answers, mut answered) = mpsc::unbounded_channel();
    let mut presenter = Presenter::new(Host::new(sources, ports, start), &shim, directory, answers);

    let mut ending = std::pin::pin!(async {
        tokio::select! { () = closed => {}, () = crate::platform::process::termination() => {} }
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
        // Opening a chat clears the remarks before it.
        let has_chat = presenter.drawn.status.as_ref().is_some_and(|status| !status.chat.is_empty());
        tokio::select! {
            biased;
            () = &mut ending => break,
            Some(()) = OptionFuture::from(drawing.as_mut()) => drawing = None,
            Some(incoming) = incoming.recv() => {
                if incoming.message["type"] == "quit" {
                    break;
                }
                presenter.receive(incoming);
            }
            Some((question, answer)) = answered.recv() => presenter.host.answer(question, &answer),
            Some(is_stale) = OptionFuture::from(staleness.as_mut()), if has_chat => {
                staleness = None;
                if is_stale.unwrap_or_default() {
                    presenter.remark(Level::Warning, STALE.to_owned());
                }
            }
            news = presenter.host.next() => presenter.hear_all(news),
            Some(()) = async { tokio::time::sleep_until(due?).await; Some(()) } => {}
        }
    }
    presenter.host.quit().await;
    Ok(())
}

impl Presenter {
    fn new(
        host: Host,
        shim: &Shim,
        directory: PathBuf,
        answers: mpsc::UnboundedSender<(u64, Answer)>,
    ) -> Self {
        let project = host.project().clone();
        Self {
            reviewer: reviewer::start(shim.clone(), project.workspace().clone(), answers),
            menu: menu::start(shim.clone()),
            assist: assist::start(shim.clone(), project.clone()),
            signs: signs::start(shim.clone()),
            window: Window { directory, project },
            has_new_options: false,
            views: BTreeMap::from([(ChatId::default(), ChatView::default())]),
            shown: ChatId::default(),
            on_screen: None,
            histories: HashMap::new(),
            submitted: 0,
            unstored: Vec::new(),
            ops: Vec::new(),
            due: None,
            last_frame: Instant::now(),
            drawn: Drawn::default(),
            host,
        }
    }

    /// What has already happened belongs in the same frame.
    fn hear_all(&mut self, first: News) {
        self.hear(first);
        for _ in 0..EVENTS_AT_ONCE {
            let Some(news) = self.host.next().now_or_never() else { break };
            self.hear(news);
        }
    }

    /// The chat that the user is talking to.
    fn current(&self) -> ChatId {
        self.host.current().map(|chat| chat.id()).unwrap_or_default()
    }

    fn view(&mut self, chat: ChatId) -> &mut ChatView {
        self.views.entry(chat).or_default()
    }

    fn history(&mut self, project: &Project) -> &mut History {
        self.histories
            .entry(project.root().to_owned())
            .or_insert_with(|| History::new(project.store().clone()))
    }

    fn draw_by(&mut self, time: Instant) {
        self.due = Some(self.due.map_or(time, |due| due.min(time)));
    }

    fn now(&mut self, op: Op) {
        self.ops.push(op);
        self.draw_by(Instant::now());
    }
}
