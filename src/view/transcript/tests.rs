//! However a transcript is cut into frames, a frontend ends up with the same lines.

use super::{Frame, Transcript};
use crate::protocol::{Entry, Event, Level, Message, Notice, Profile, Question, Reply, ToolResult};
use crate::view::Line;
use fastrand::Rng;
use std::sync::Arc;

const ALL: usize = 1 << 20;

/// A transcript, and the lines that a frontend has of it.
#[derive(Default)]
struct Screen {
    transcript: Transcript,
    lines: Vec<Line>,
}

impl Screen {
    fn after(events: &[Event]) -> Self {
        let mut screen = Self::default();
        for event in events {
            screen.transcript.apply(event);
        }
        screen.catch_up(ALL);
        screen
    }

    /// One turn of the presenter. Gives whether anything was drawn.
    fn draw(&mut self, limit: usize) -> bool {
        let frame = self.transcript.next_frame(limit).or_else(|| {
            if self.transcript.is_behind() { None } else { self.transcript.earlier_frame(limit) }
        });
        let Some(Frame { from, lines, above }) = frame else { return self.transcript.is_behind() };
        for (row, line) in lines.iter().enumerate() {
            assert!(row + line.folds < lines.len(), "the fold of `{}` is split", line.text);
        }
        let replaced = if above { 0..0 } else { from..self.lines.len() };
        self.lines.splice(replaced, lines);
        true
    }

    fn catch_up(&mut self, limit: usize) {
        while self.draw(limit) {}
    }

    fn texts(&self) -> Vec<&str> {
        self.lines.iter().map(|line| line.text.as_str()).collect()
    }
}

fn user(text: &str) -> Entry {
    Entry::User(Message { text: text.into(), ..Message::default() })
}

fn logged(entry: Entry) -> Event {
    Event::Logged(Arc::new(entry))
}

fn text(text: &str) -> Event {
    Event::Text { text: text.into() }
}

fn notice(text: &str) -> Notice {
    Notice { level: Level::Info, text: text.into() }
}

fn random_text(random: &mut Rng) -> String {
    let pieces = ["word ", "**bold** ", "\n", "\n", "  indented\n", "```\n", "é"];
    (0..random.usize(..12)).map(|_| pieces[random.usize(..pieces.len())]).collect()
}

fn random_entry(random: &mut Rng) -> Entry {
    let text = random_text(random);
    match random.usize(..8) {
        0 => user(&text),
        1 => Entry::Notice(notice(&text)),
        2 => Entry::Named { name: "name".into() },
        3 | 4 => Entry::Assistant(Reply { text, reasoning: random_text(random), ..Reply::default() }),
        _ => {
            let id = random.usize(..3).to_string();
            Entry::ToolResult(ToolResult {
                id,
                irreversible: random.bool(),
                ..ToolResult::done("done", text)
            })
        }
    }
}

fn random_event(random: &mut Rng) -> Event {
    let text = random_text(random);
    match random.usize(..24) {
        0 => Event::Reasoning { text },
        1 => Event::Drafting { tool: "edit".into(), bytes: random.usize(..5000) },
        2 => Event::Retracted,
        3 => Event::Retrying { reason: "busy".into() },
        4 => Event::Tool { id: random.usize(..3).to_string(), label: "Run".into(), output: text },
        5 => Event::Progress { text: if random.bool() { "Indexing" } else { "" }.into() },
        6 => Event::Asked(Arc::new(Question { title: "Run it?".into(), body: text, ..Question::default() })),
        7 => Event::Answered { question: 0 },
        8 => Event::Queued { messages: vec![text; random.usize(..3)] },
        9 => Event::Report { text },
        10 => Event::Remark(notice(&text)),
        11 => Event::Profile(Profile { detailed_progress: random.bool(), ..Profile::default() }),
        12..17 => Event::Text { text },
        _ => logged(random_entry(random)),
    }
}

fn random_past(random: &mut Rng) -> Vec<Arc<Entry>> {
    (0..random.usize(..200)).map(|_| Arc::new(random_entry(random))).collect()
}

#[test]
fn frames_add_up_to_a_fresh_layout() {
    for seed in 0..200 {
        let mut random = Rng::with_seed(seed);
        let events: Vec<Event> = (0..random.usize(..300)).map(|_| random_event(&mut random)).collect();
        let mut screen = Screen::default();

        for event in &events {
            screen.transcript.apply(event);
            if random.usize(..30) == 0 {
                screen.transcript.forget_drawing();
            }
            for _ in 0..random.usize(..3) {
                screen.draw(random.usize(1..20));
            }
        }
        screen.catch_up(random.usize(1..20));

        let fresh = Screen::after(&events);
        assert_eq!(screen.texts(), fresh.texts(), "seed {seed}");
        assert_eq!(screen.lines, fresh.lines, "seed {seed}");
        for (row, line) in screen.lines.iter().enumerate() {
            assert_eq!(screen.transcript.line(row), Some(line), "seed {seed}");
        }
    }
}

#[test]
fn a_reopened_chat_is_drawn_the_same_in_frames_of_any_size() {
    for seed in 0..100 {
        let mut random = Rng::with_seed(seed);
        let opened = Event::Opened { chat: String::new(), entries: random_past(&mut random) };
        let mut screen = Screen::after(&[logged(user("another chat"))]);

        screen.transcript.apply(&opened);
        while screen.draw(random.usize(1..40)) {
            if random.usize(..100) == 0 {
                screen.transcript.forget_drawing();
            }
        }

        assert_eq!(screen.texts(), Screen::after(&[opened]).texts(), "seed {seed}");
    }
}

#[test]
fn a_remark_goes_above_the_reply_that_streams() {
    let screen =
        Screen::after(&[logged(user("Hi")), text("one\ntw"), Event::Remark(notice("Saved")), text("o")]);

    assert_eq!(screen.texts(), ["## You", "", "Hi", "", "## Misar", "", "· Saved", "", "one", "two"]);
}

#[test]
fn a_retry_takes_back_what_was_streamed() {
    let screen =
        Screen::after(&[logged(user("Hi")), text("one\ntw"), Event::Retrying { reason: "Busy".into() }]);

    assert_eq!(screen.texts(), ["## You", "", "Hi", "", "## Misar", "", "! Busy"]);
}
