//! The engine's end of the line to its frontend.

use super::{Answer, Event, Level, Notice, Question, QuestionKind};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

/// The two strengths of Stop, for one job.
#[derive(Clone, Default)]
pub struct Signals {
    /// Ends the model's stream and answers questions with no.
    pub stop: CancellationToken,
    /// Ends the running tool too.
    pub kill: CancellationToken,
}

impl Signals {
    pub fn escalate(&self) {
        if self.stop.is_cancelled() {
            self.kill.cancel();
        }
        self.stop.cancel();
    }
}

pub struct Link {
    events: mpsc::UnboundedSender<Event>,
    /// The last question's id. Holding the lock is having the floor.
    floor: tokio::sync::Mutex<u64>,
    open: Mutex<Option<(Arc<Question>, oneshot::Sender<Answer>)>>,
    /// The time spent on answered questions, and when the open one was put.
    waits: Mutex<(Duration, Option<Instant>)>,
}

impl Link {
    pub fn new(events: mpsc::UnboundedSender<Event>) -> Self {
        Self { events, floor: Default::default(), open: Mutex::default(), waits: Mutex::default() }
    }

    /// For work that is no part of the chat.
    pub fn unheard() -> Self {
        Self::new(mpsc::unbounded_channel().0)
    }

    pub fn emit(&self, event: Event) {
        // A frontend that has gone is followed by the engine's own end.
        let _ = self.events.send(event);
    }

    pub fn remark(&self, level: Level, text: impl Into<String>) {
        self.emit(Event::Remark(Notice { level, text: text.into() }));
    }

    /// Waits for the answer. Questions are put one at a time.
    pub async fn ask(&self, question: Question, signals: &Signals) -> Answer {
        let mut floor = self.floor.lock().await;
        if signals.stop.is_cancelled() {
            return Answer::default();
        }
        *floor += 1;
        let question = Arc::new(Question { id: *floor, ..question });
        let (reply, answer) = oneshot::channel();
        *self.open.lock().unwrap() = Some((question.clone(), reply));
        self.emit(Event::Asked(question));
        self.waits.lock().unwrap().1 = Some(Instant::now());
        let answer = signals.stop.run_until_cancelled(answer).await.and_then(Result::ok);
        let waited = self.waited();
        *self.waits.lock().unwrap() = (waited, None);
        self.open.lock().unwrap().take();
        self.emit(Event::Answered { question: *floor });
        answer.unwrap_or_default()
    }

    /// How long questions have been open, all told.
    pub fn waited(&self) -> Duration {
        let (past, since) = *self.waits.lock().unwrap();
        past + since.map_or(Duration::ZERO, |since| since.elapsed())
    }

    /// An answer to a question that is no longer open is dropped.
    pub fn answer(&self, id: u64, answer: Answer) {
        let fits = |question: &Question| question.id == id && answer.choice < Some(question.choices.len());
        if let Some((_, reply)) = self.open.lock().unwrap().take_if(|(question, _)| fits(question)) {
            let _ = reply.send(answer);
        }
    }

    pub fn dismiss_offer(&self) {
        self.open.lock().unwrap().take_if(|(question, _)| question.kind == QuestionKind::Offer);
    }
}
