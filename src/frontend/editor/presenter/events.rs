//! What each of a chat's events means for the editor.

use super::{FRAME, Presenter};
use crate::chat::{Chat, Purpose};
use crate::frontend::editor::assist::Cue;
use crate::frontend::editor::messages::Op;
use crate::host::News;
use crate::protocol::{ChatId, Entry, Event, Level, Notice, Outcome, commands};
use crate::text::document::strays;
use crate::text::{clip, count};
use serde_json::{Value, json};
use std::time::Duration;
use tokio::time::Instant;

/// Lets the engine's own requests, which follow such events at once, reach the editor before a redraw does.
const COURTESY: Duration = Duration::from_millis(4);

impl Presenter {
    pub(super) fn hear(&mut self, news: News) {
        match news {
            News::Event(chat, event) => self.take(&chat, event),
            News::Moved => self.follow_host(),
        }
    }

    fn take(&mut self, chat: &Chat, event: Event) {
        let id = chat.id();
        let is_current = id == self.current();
        let now = Instant::now();
        self.draw_by((now + COURTESY).max(self.last_frame + FRAME));
        let view = self.view(id);
        view.transcript.apply(&event);
        match event {
            Event::Text { .. } | Event::Reasoning { .. } if !view.is_speaking => {
                view.is_speaking = true;
                if is_current {
                    self.draw_by(now);
                }
            }
            Event::Opened { chat: stored_id, entries } => {
                view.id = stored_id;
                self.retitle(chat);
                self.history(chat.project()).recall_chat(&entries);
                self.draw_by(now);
            }
            Event::Logged(entry) => self.take_entry(chat, &entry),
            Event::Profile(profile) if is_current => _ = self.assist.send(Cue::Lensing(profile.code_lens)),
            Event::Remark(notice) => self.tell(chat, &notice),
            Event::RunStarted => {
                self.fire_finished(id);
                self.fire(id, "MisarRunStarted", json!({}));
            }
            Event::RunFinished { outcome } => view.finished = Some(outcome),
            Event::FileEdited { path } => {
                self.fire(id, "MisarFileEdited", json!({"path": strays::name_of(&path)}))
            }
            Event::Idle { .. } if !self.host.is_busy(id) => self.rest(chat),
            // The set-up starts by itself, and its slow steps count as running too.
            Event::Progress { .. } => _ = self.view(id).busy_since.get_or_insert(now),
            Event::Asked(question) => self.ask(chat, question),
            Event::Answered { question } => self.withdraw(id, question),
            // A short command left in the input would spoil the next message, and Up brings it back.
            Event::Unsent { text } if commands::is_short(&text) => {}
            Event::Unsent { text } => {
                self.settle(&text);
                self.for_user(chat, Op::Input { text, keep: true });
            }
            Event::Draft { text } => self.for_user(chat, Op::Draft { text }),
            Event::Jump(place) => {
                self.for_user(chat, Op::Jump { path: place.file, line: place.line, column: 1 })
            }
            Event::Locations { title, items, opens } => {
                self.for_user(chat, Op::SetQuickfix { title, items });
                if opens {
                    self.for_user(chat, Op::OpenQuickfix);
                }
            }
            Event::Paused { at: None } => self.ops.push(Op::Paused { at: None }),
            Event::Paused { at } => self.for_user(chat, Op::Paused { at }),
            _ => {}
        }
    }

    fn take_entry(&mut self, chat: &Chat, entry: &Entry) {
        match entry {
            Entry::User(message) => {
                self.view(chat.id()).is_speaking = false;
                self.settle(&message.text);
                self.retitle(chat);
            }
            Entry::Assistant(_) => self.view(chat.id()).is_speaking = false,
            Entry::Named { .. } => self.retitle(chat),
            Entry::Notice(notice) => self.tell(chat, notice),
            _ => {}
        }
    }

    fn retitle(&mut self, chat: &Chat) {
        let view = self.view(chat.id());
        view.title = chat.title();
        view.is_named = chat.log().state().name.is_some();
    }

    /// The chat is done with all that it was sent.
    fn rest(&mut self, chat: &Chat) {
        let is_current = chat.id() == self.current();
        let view = self.view(chat.id());
        view.busy_since = None;
        // The current chat has told of any other end already.
        let news = view.finished.filter(|outcome| !is_current || *outcome == Outcome::Finished);
        if let Some(outcome) = news.filter(|_| chat.purpose() == Purpose::Conversation) {
            let (level, words) = ending(outcome);
            let text = match chat.log().state().unreviewed.files.len() {
                files @ 1.. if is_current => {
                    format!("Misar {words}. {} unreviewed: :MisarReview", count(files, "file"))
                }
                _ => format!("Misar: \"{}\" {words}.", view.title),
            };
            self.ops.push(Op::Notify { text, level, always: !is_current });
        }
        self.fire_finished(chat.id());
        self.follow_host();
        if self.views.values().all(|view| view.busy_since.is_none()) {
            self.unstored.clear();
        }
    }

    pub(super) fn note_busy_chats(&mut self) {
        for chat in self.host.chats().into_iter().chain(self.host.inline_edits()) {
            if self.host.is_busy(chat.id()) {
                self.view(chat.id()).busy_since.get_or_insert_with(Instant::now);
            }
        }
    }

    /// Catches up with which chats are open, busy and current.
    pub(super) fn follow_host(&mut self) {
        self.note_busy_chats();
        let current = self.current();
        let deferred = std::mem::take(&mut self.view(current).deferred);
        self.ops.extend(deferred);
        let is_closed = |id: &ChatId| *id != ChatId::default() && !self.host.is_open(*id);
        for (_, closed) in self.views.extract_if(.., |id, _| is_closed(id)) {
            self.ops.extend(closed.deferred.into_iter().filter(|op| matches!(op, Op::Input { .. })));
        }
        self.give_floor();
        self.draw_by(Instant::now());
    }

    fn for_user(&mut self, chat: &Chat, op: Op) {
        if chat.id() == self.current() || chat.purpose() == Purpose::InlineEdit {
            self.ops.push(op);
        } else {
            self.view(chat.id()).deferred.push(op);
        }
    }

    /// This text is safe now: in the log, or back in the input.
    fn settle(&mut self, text: &str) {
        if let Some(at) = self.unstored.iter().position(|submission| submission.text == text) {
            self.unstored.remove(at);
        }
    }

    /// A hidden chat's notices wait in its transcript. An inline edit has none that the user could look at.
    fn tell(&mut self, chat: &Chat, notice: &Notice) {
        if chat.purpose() == Purpose::InlineEdit {
            self.remark(notice.level, notice.text.clone());
        } else if chat.id() == self.current() {
            self.echo(notice);
        }
    }

    /// Says something that belongs to no chat.
    pub(super) fn remark(&mut self, level: Level, text: String) {
        let notice = Notice { level, text };
        self.echo(&notice);
        self.view(self.current()).transcript.apply(&Event::Remark(notice));
        self.draw_by(Instant::now());
    }

    fn echo(&mut self, notice: &Notice) {
        let text = format!("Misar: {}", clip::headline(&notice.text, 400));
        self.ops.push(Op::Notify { text, level: notice.level, always: false });
    }

    fn fire_finished(&mut self, chat: ChatId) {
        if let Some(outcome) = self.view(chat).finished.take() {
            self.fire(chat, "MisarRunFinished", json!({"outcome": outcome}));
        }
    }

    pub(super) fn fire(&mut self, chat: ChatId, event: &'static str, mut data: Value) {
        data["chat"] = self.view(chat).id.as_str().into();
        self.ops.push(Op::Fire { event, data });
    }
}

fn ending(outcome: Outcome) -> (Level, &'static str) {
    match outcome {
        Outcome::Finished => (Level::Info, "has finished"),
        Outcome::Stopped => (Level::Info, "was stopped"),
        Outcome::Stalled => (Level::Warning, "has stalled"),
        Outcome::Limit => (Level::Warning, "has reached a limit"),
        Outcome::Failed | Outcome::Refused => (Level::Error, "has failed"),
    }
}
