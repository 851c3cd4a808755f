//! The task that takes one chat's commands in order, and runs one submission at a time.

use crate::afterwards;
use crate::agent::Agent;
use crate::agent::native::Native;
use crate::chat::{Chat, Purpose, Roster};
use crate::commands::{self, Call, Destination, Ended, Timing};
use crate::protocol::{self, Command, Event, Level, Outcome, Prompt, Signals};
use anyhow::Result;
use futures_util::future::OptionFuture;
use std::sync::Arc;
use tokio::sync::mpsc;
use tokio::task::{JoinHandle, JoinSet};

/// What a chat tells the host.
pub enum Report {
    Left {
        from: Arc<Chat>,
        to: Destination,
    },
    /// A slash command is carried out or queued, so what is sent next cannot overtake it.
    Taken(Arc<Chat>),
}

/// The host's end. Dropping it ends the chat.
pub struct Actor {
    chat: Arc<Chat>,
    commands: mpsc::UnboundedSender<Command>,
    task: JoinHandle<()>,
    submitted: u64,
    is_busy: bool,
}

impl Actor {
    pub fn spawn(chat: Arc<Chat>, roster: Arc<Roster>, reports: mpsc::UnboundedSender<Report>) -> Self {
        let (commands, incoming) = mpsc::unbounded_channel();
        let worker = Worker {
            chat: chat.clone(),
            roster,
            agent: Arc::new(Native),
            reports,
            running: None,
            beside: JoinSet::new(),
            signals_beside: Signals::default(),
            handled: 0,
            outcome: Outcome::Finished,
            has_refreshed: false,
        };
        Self { chat, commands, task: tokio::spawn(worker.serve(incoming)), submitted: 0, is_busy: false }
    }

    pub fn chat(&self) -> &Arc<Chat> {
        &self.chat
    }

    pub fn tell(&mut self, command: Command) {
        if matches!(command, Command::Submit(_)) {
            self.submitted += 1;
            self.is_busy = true;
        }
        let _ = self.commands.send(command);
    }

    pub fn is_busy(&self) -> bool {
        self.is_busy
    }

    /// Counts it as busy until it next says that it is idle.
    pub fn await_idle(&mut self) {
        self.is_busy = true;
    }

    pub fn note_idle(&mut self, handled: u64) {
        self.is_busy = handled < self.submitted;
    }

    pub async fn end(self) {
        drop(self.commands);
        let _ = self.task.await;
    }
}

struct Worker {
    chat: Arc<Chat>,
    roster: Arc<Roster>,
    agent: Arc<dyn Agent>,
    reports: mpsc::UnboundedSender<Report>,
    running: Option<Running>,
    /// Commands that only show something.
    beside: JoinSet<Result<Ended>>,
    signals_beside: Signals,
    handled: u64,
    outcome: Outcome,
    has_refreshed: bool,
}

struct Running {
    signals: Signals,
    task: JoinHandle<Result<Ended>>,
    /// Misar began it, not the user.
    is_unprompted: bool,
}

impl Worker {
    async fn serve(mut self, mut commands: mpsc::UnboundedReceiver<Command>) {
        loop {
            let run = OptionFuture::from(self.running.as_mut().map(|running| &mut running.task));
            tokio::select! {
                command = commands.recv() => match command {
                    Some(Command::Submit(prompt)) => self.take(*prompt).await,
                    Some(Command::Refresh) => self.refresh().await,
                    Some(Command::Stop) => {
                        self.stop();
                        continue;
                    }
                    None => break,
                },
                Some(ended) = run => self.finish_run(ended.unwrap_or_else(|panic| Err(panic.into()))),
                Some(ended) = self.beside.join_next() => self.settle(ended.unwrap_or_else(|panic| Err(panic.into()))),
            }
            self.advance();
        }
        self.signals_beside.end_all();
        if let Some(running) = self.running {
            running.signals.end_all();
            let _ = running.task.await;
        }
        self.chat.debugger().end();
    }

    /// The first time, this also offers the set-up to a user who has no model.
    async fn refresh(&mut self) {
        match self.chat.start_run(Signals::default()).await {
            Ok(run) => {
                let is_first = !std::mem::replace(&mut self.has_refreshed, true) && self.handled == 0;
                if is_first && !run.config().is_set_up() && run.config().trust.doubt().is_none() {
                    self.chat.enqueue(Prompt {
                        text: "/setup".to_owned(),
                        unprompted: true,
                        ..Prompt::default()
                    });
                }
            }
            Err(error) => self.settle(Err(error)),
        }
    }

    fn stop(&mut self) {
        self.chat.inbox().hand_back();
        std::mem::take(&mut self.signals_beside).end_all();
        if let Some(running) = &self.running {
            running.signals.escalate();
        }
    }

    async fn take(&mut self, prompt: Prompt) {
        self.handled += 1;
        self.outcome = Outcome::Finished;
        if protocol::commands::split(&prompt.text).is_none() {
            return self.chat.enqueue(prompt);
        }
        match commands::spelled_out(&self.chat, &prompt.text).await {
            Ok(text) => self.take_command(Prompt { text, ..prompt }).await,
            Err(error) => {
                // Opening the chat would clear the error from the screen.
                let _ = self.chat.ensure_open().await;
                self.chat.link().emit(Event::Unsent { text: prompt.text });
                self.settle(Err(error));
            }
        }
        if self.chat.purpose() == Purpose::Conversation {
            let _ = self.reports.send(Report::Taken(self.chat.clone()));
        }
    }

    async fn take_command(&mut self, prompt: Prompt) {
        // The user knows what they want better than the set-up does.
        if let Some(running) = self.running.as_ref().filter(|running| running.is_unprompted) {
            running.signals.stop.cancel();
        }
        match commands::timing(&self.chat, &prompt.text) {
            Timing::InTurn => self.chat.enqueue(prompt),
            Timing::Interrupting => {
                self.chat.inbox().hand_back();
                if let Some(running) = &self.running {
                    running.signals.stop.cancel();
                }
                self.chat.enqueue(prompt);
            }
            Timing::AtOnce => {
                let ended = perform(self.call(prompt)).await;
                self.settle(ended);
            }
            Timing::Beside => {
                self.beside
                    .spawn(perform(Call { signals: self.signals_beside.clone(), ..self.call(prompt) }));
            }
        }
    }

    fn call(&self, prompt: Prompt) -> Call {
        Call::new(self.chat.clone(), self.roster.clone(), self.agent.clone(), prompt)
    }

    /// Starts the next submission if none is running.
    fn advance(&mut self) {
        if self.running.is_some() {
            return;
        }
        if self.chat.log().state().stage().is_none() {
            self.chat.debugger().end();
        }
        if let Some(prompt) = self.chat.inbox().next() {
            self.chat.set_running(true);
            let is_unprompted = prompt.unprompted;
            let call = self.call(prompt);
            let signals = call.signals.clone();
            self.running =
                Some(Running { signals, task: tokio::spawn(perform_in_turn(call)), is_unprompted });
        } else if self.beside.is_empty() {
            self.chat.link().emit(Event::Idle { handled: self.handled, outcome: self.outcome });
        }
    }

    fn finish_run(&mut self, ended: Result<Ended>) {
        self.running = None;
        self.chat.set_running(false);
        self.settle(ended);
        if !matches!(self.outcome, Outcome::Finished | Outcome::Stopped) {
            self.chat.inbox().hand_back();
        }
    }

    fn settle(&mut self, ended: Result<Ended>) {
        match ended {
            Ok(Ended::Ran(outcome)) => self.outcome = outcome,
            Ok(Ended::Left(to)) => _ = self.reports.send(Report::Left { from: self.chat.clone(), to }),
            Err(error) => {
                self.outcome = Outcome::of_error(&error);
                self.chat.link().remark(Level::Error, format!("{error:#}"));
            }
        }
    }
}

async fn perform_in_turn(call: Call) -> Result<Ended> {
    let chat = call.chat.clone();
    let head = afterwards::head(&chat);
    let ended = perform(call).await;
    afterwards::conclude(&chat, head).await;
    ended
}

async fn perform(call: Call) -> Result<Ended> {
    let chat = call.chat.clone();
    let typed = (!call.prompt.unprompted).then(|| call.prompt.text.clone());
    let ended = commands::perform(call).await;
    // A run reports its own failures, so an error here means that the text got nowhere.
    if ended.is_err()
        && let Some(text) = typed
    {
        chat.link().emit(Event::Unsent { text });
    }
    ended
}
