//! A chat's end of the line to the frontend.

use super::{Answer, ChatId, Choice, Decision, Event, Level, Notice, Question, QuestionKind};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

/// The two strengths of Stop, for one run.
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

    pub fn end_all(&self) {
        self.stop.cancel();
        self.kill.cancel();
    }
}

pub struct Link {
    chat: ChatId,
    events: mpsc::UnboundedSender<(ChatId, Event)>,
    /// Whoever holds it may put a question in the transcript.
    floor: tokio::sync::Mutex<()>,
    open: Mutex<Vec<Open>>,
    waits: Mutex<Waits>,
}

struct Open {
    question: Arc<Question>,
    reply: oneshot::Sender<Answer>,
}

#[derive(Default)]
struct Waits {
    /// The time spent on answered questions.
    past: Duration,
    /// When the open one was put.
    since: Option<Instant>,
}

impl Link {
    pub fn new(chat: ChatId, events: mpsc::UnboundedSender<(ChatId, Event)>) -> Self {
        Self { chat, events, floor: Default::default(), open: Mutex::default(), waits: Mutex::default() }
    }

    /// For work that is no part of a chat.
    pub fn unheard() -> Self {
        Self::new(ChatId::default(), mpsc::unbounded_channel().0)
    }

    pub fn emit(&self, event: Event) {
        // A frontend that has gone is followed by the engine's own end.
        let _ = self.events.send((self.chat, event));
    }

    pub fn remark(&self, level: Level, text: impl Into<String>) {
        self.emit(Event::Remark(Notice { level, text: text.into() }));
    }

    /// Waits for the answer. Questions are put one at a time, but a dialog that the user called up does not wait.
    pub async fn ask(&self, question: Question, signals: &Signals) -> Answer {
        if question.kind.is_dialog() {
            return self.put(question, signals).await;
        }
        let _floor = self.floor.lock().await;
        self.waits.lock().unwrap().since = Some(Instant::now());
        let answer = self.put(question, signals).await;
        let past = self.waited();
        *self.waits.lock().unwrap() = Waits { past, since: None };
        answer
    }

    async fn put(&self, question: Question, signals: &Signals) -> Answer {
        static LAST_ID: AtomicU64 = AtomicU64::new(0);
        if signals.stop.is_cancelled() {
            return Answer::default();
        }
        let id = LAST_ID.fetch_add(1, Ordering::Relaxed) + 1;
        let question = Arc::new(Question { id, ..question });
        let (reply, answer) = oneshot::channel();
        self.open.lock().unwrap().push(Open { question: question.clone(), reply });
        self.emit(Event::Asked(question));
        let answer = signals.stop.run_until_cancelled(answer).await.and_then(Result::ok);
        self.open.lock().unwrap().retain(|open| open.question.id != id);
        self.emit(Event::Answered { question: id });
        answer.unwrap_or_default()
    }

    /// Asks, with these as the question's choices.
    pub async fn choose<T>(
        &self,
        question: Question,
        options: Vec<(Choice, T)>,
        signals: &Signals,
    ) -> Decision<T> {
        let (choices, mut values): (Vec<Choice>, Vec<T>) = options.into_iter().unzip();
        let answer = self.ask(Question { choices, ..question }, signals).await;
        match answer.choice {
            Some(choice) => Decision::Yes(values.swap_remove(choice), answer),
            None => Decision::No(answer),
        }
    }

    pub async fn pick<T>(
        &self,
        title: &str,
        items: impl IntoIterator<Item = (String, T)>,
        signals: &Signals,
    ) -> Option<T> {
        let options = items.into_iter().map(|(label, value)| (Choice::item(label), value)).collect();
        self.choose(Question::picker(title), options, signals).await.chosen()
    }

    /// Whether a question in the transcript waits for its answer.
    pub fn is_asking(&self) -> bool {
        self.waits.lock().unwrap().since.is_some()
    }

    /// How long questions have been open, all told.
    pub fn waited(&self) -> Duration {
        let waits = self.waits.lock().unwrap();
        waits.past + waits.since.map_or(Duration::ZERO, |since| since.elapsed())
    }

    /// An answer to a question that is not open here is dropped.
    pub fn answer(&self, id: u64, answer: &Answer) {
        let fits =
            |open: &mut Open| open.question.id == id && answer.choice < Some(open.question.choices.len());
        for open in self.open.lock().unwrap().extract_if(.., fits) {
            let _ = open.reply.send(answer.clone());
        }
    }

    pub fn dismiss_offer(&self) {
        let yields =
            |open: &Open| matches!(open.question.kind, QuestionKind::Offer | QuestionKind::Afterwards);
        self.open.lock().unwrap().retain(|open| !yields(open));
    }
}

/// The chats of one project, for what concerns them all.
#[derive(Default)]
pub struct Audience {
    links: Mutex<Vec<Weak<Link>>>,
}

impl Audience {
    pub fn join(&self, link: &Arc<Link>) {
        let mut links = self.links.lock().unwrap();
        links.retain(|link| link.strong_count() > 0);
        links.push(Arc::downgrade(link));
    }

    pub fn remark(&self, level: Level, text: String) {
        for link in self.links.lock().unwrap().iter().filter_map(Weak::upgrade) {
            link.remark(level, &text);
        }
    }
}
