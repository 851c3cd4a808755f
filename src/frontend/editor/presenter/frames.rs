//! What the shim is sent next: the transcript's new lines, the bar and the status.

use super::Presenter;
use crate::frontend::editor::afterwards::signs;
use crate::frontend::editor::messages::{Op, Status};
use crate::protocol::{ChatId, QuestionKind};
use crate::view::bar::{self, Activity, Bar};
use std::sync::Arc;
use std::time::Duration;
use tokio::time::Instant;

/// The most lines in one frame, which bounds how long the editor is held up.
const FRAME_LINES: usize = 250;

impl Presenter {
    pub(super) fn frame(&mut self) -> Vec<Op> {
        let now = Instant::now();
        let shown = self.to_show();
        if std::mem::replace(&mut self.shown, shown) != shown {
            self.view(shown).transcript.forget_drawing();
        }
        let transcript = &mut self.view(shown).transcript;
        let mut ops: Vec<Op> = transcript.next_frame(FRAME_LINES).map(Op::from).into_iter().collect();
        if transcript.is_behind() {
            // Nothing is announced before the text that it is about.
            self.due = Some(now);
            return ops;
        }
        let has_new_lines = !ops.is_empty();
        ops.extend(self.changed_indicators(now));
        ops.append(&mut self.ops);
        let view = self.view(shown);
        // The end of a reopened chat is on screen before its past is drawn.
        if !has_new_lines {
            ops.extend(view.transcript.earlier_frame(FRAME_LINES).map(Op::from));
        }
        self.due = if view.transcript.has_backlog() {
            Some(now)
        } else {
            (view.activity() == Activity::Running).then_some(now + bar::SPIN)
        };
        self.last_frame = now;
        ops
    }

    /// The current chat, unless an inline edit asks something that only its own transcript shows.
    fn to_show(&self) -> ChatId {
        let asking = self.floor().filter(|floor| floor.question.kind != QuestionKind::Review);
        asking.map_or_else(|| self.current(), |floor| floor.chat)
    }

    fn changed_indicators(&mut self, now: Instant) -> Vec<Op> {
        let mut ops = Vec::new();
        let text = self.bar(now);
        if text != self.drawn.bar {
            self.drawn.bar.clone_from(&text);
            ops.push(Op::Bar { text });
        }
        let notice = self.asking_elsewhere();
        if notice != self.drawn.elsewhere {
            self.drawn.elsewhere.clone_from(&notice);
            ops.push(Op::Elsewhere { notice });
        }
        self.cue_signs();
        let status = self.status();
        if self.drawn.status.as_ref() != Some(&status) {
            self.drawn.status = Some(status.clone());
            ops.push(Op::Status(status));
        }
        ops
    }

    fn cue_signs(&mut self) {
        let chat = self.host.current();
        let unreviewed = chat.as_ref().and_then(|chat| {
            let unreviewed = &chat.log().state().unreviewed;
            (!unreviewed.files.is_empty()).then_some((chat.id(), unreviewed.revision))
        });
        if std::mem::replace(&mut self.drawn.unreviewed, unreviewed) != unreviewed {
            let _ = self.signs.send(signs::Cue::Chat(chat.as_ref().map(Arc::downgrade).unwrap_or_default()));
        }
    }

    fn activity_of(&self, chat: ChatId) -> Activity {
        self.views.get(&chat).map_or(Activity::Idle, |view| view.activity())
    }

    fn bar(&self, now: Instant) -> String {
        let view = &self.views[&self.shown];
        let chats = self.host.chats();
        let others = || chats.iter().filter(|chat| chat.id() != self.shown);
        let count = |activity| others().filter(|chat| self.activity_of(chat.id()) == activity).count();
        let project = self.host.project();
        let is_ambiguous = project.root() != self.window.project.root()
            || chats.iter().any(|chat| chat.project().root() != project.root());
        bar::format(&Bar {
            profile: &view.transcript.profile,
            activity: view.activity(),
            elapsed: view.busy_since.map_or(Duration::ZERO, |since| now - since),
            name: view.is_named.then_some(&view.title),
            project: is_ambiguous.then(|| project.name()),
            others_running: count(Activity::Running),
            others_waiting: count(Activity::Waiting),
        })
    }

    fn status(&mut self) -> Status {
        let current = self.current();
        let chats = self.host.chats();
        let count = |activity| chats.iter().filter(|chat| self.activity_of(chat.id()) == activity).count();
        let running = count(Activity::Running);
        let waiting = count(Activity::Waiting);
        let covered = self.host.inline_edits().into_iter().map(|edit| edit.id()).chain([current]);
        let state = covered.map(|chat| self.activity_of(chat)).max().unwrap_or(Activity::Idle);
        let question = self.open_dialog().or(self.on_screen.as_ref()).map(|question| question.id);
        let unreviewed = self.host.current().map_or(0, |chat| chat.log().state().unreviewed.files.len());
        let submitted = self.submitted;
        let unstored = self.unstored.iter().map(|submission| submission.number).collect();
        let view = self.view(current);
        let profile = &view.transcript.profile;
        Status {
            state,
            mode: profile.mode,
            model: profile.model.clone(),
            tokens: profile.spent.context,
            cached: profile.spent.total.cached,
            cost: profile.spent.cost(),
            running,
            waiting,
            unreviewed,
            chat: view.id.clone(),
            question,
            submitted,
            unstored,
        }
    }
}
