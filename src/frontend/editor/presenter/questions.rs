//! Which of the open questions the answer keys are for. An inline edit goes first, then the current chat.

use super::Presenter;
use crate::chat::{Chat, Purpose};
use crate::frontend::editor::messages::{Map, Op, Press};
use crate::frontend::editor::reviewer::ReviewInput;
use crate::protocol::{Answer, ChatId, Level, Question, QuestionKind};
use crate::text::{clip, count};
use crate::view::keys::{self, Key};
use serde_json::json;
use std::sync::Arc;
use tokio::time::Instant;

const LONGEST_TITLE: usize = 200;

pub(super) struct Floor {
    pub chat: ChatId,
    pub question: Arc<Question>,
}

impl Presenter {
    pub(super) fn ask(&mut self, chat: &Chat, question: Arc<Question>) {
        self.fire(chat.id(), "MisarQuestion", json!({"kind": question.kind, "title": question.title}));
        self.draw_by(Instant::now());
        if question.kind.is_dialog() {
            self.ops.push(dialog(&question));
            self.view(chat.id()).dialog = Some(question);
            return;
        }
        if chat.id() != self.current() && chat.purpose() == Purpose::Conversation {
            let asking = clip::headline(&question.title, LONGEST_TITLE);
            let text = format!("Misar: \"{}\" asks: {asking}", self.view(chat.id()).title);
            self.ops.push(Op::Notify { text, level: Level::Info, always: true });
        }
        self.view(chat.id()).question = Some(question);
        self.give_floor();
    }

    pub(super) fn withdraw(&mut self, chat: ChatId, id: u64) {
        let view = self.view(chat);
        view.question.take_if(|question| question.id == id);
        view.dialog.take_if(|question| question.id == id);
        self.give_floor();
        let _ = self.reviewer.send(ReviewInput::Forget(id));
        self.draw_by(Instant::now());
    }

    pub(super) fn floor(&self) -> Option<Floor> {
        let edits = self.host.inline_edits().into_iter().map(|edit| edit.id());
        edits.chain([self.current()]).find_map(|chat| {
            let question = self.views.get(&chat)?.question.clone()?;
            Some(Floor { chat, question })
        })
    }

    pub(super) fn open_dialog(&self) -> Option<&Arc<Question>> {
        self.views.values().find_map(|view| view.dialog.as_ref())
    }

    /// Maps the keys for the question whose turn it is.
    pub(super) fn give_floor(&mut self) {
        let floor = self.floor();
        for (chat, view) in &mut self.views {
            view.transcript.has_keys = floor.as_ref().is_some_and(|floor| floor.chat == *chat);
        }
        if floor.as_ref().map(|floor| floor.question.id)
            == self.on_screen.as_ref().map(|question| question.id)
        {
            return;
        }
        if self.on_screen.take().is_some() {
            let _ = self.reviewer.send(ReviewInput::Close);
            self.now(Op::Question { keys: Vec::new(), notice: String::new() });
        }
        let Some(Floor { chat, question }) = floor else { return };
        let prefix = self.view(chat).transcript.profile.key_prefix.clone();
        let mut bindings = keys::whole(&question, &prefix);
        let mut notice = String::new();
        if question.kind == QuestionKind::Review {
            bindings.extend(
                keys::in_file(&prefix).into_iter().filter(|binding| binding.keys.starts_with(&prefix)),
            );
            let _ = self.reviewer.send(ReviewInput::Open(question.clone(), prefix.clone()));
        } else if let Some(chat) = self.host.current().filter(|_| question.kind == QuestionKind::Afterwards) {
            bindings = keys::afterwards_anywhere(&prefix);
            let _ =
                self.reviewer.send(ReviewInput::Walk { chat, question: question.id, prefix: prefix.clone() });
        } else {
            notice = format!(" Misar: {} :Misar shows it. ", clip::headline(&question.title, LONGEST_TITLE));
        }
        self.now(Op::Question { keys: Map::all(question.id, &bindings, &prefix), notice });
        self.on_screen = Some(question);
    }

    /// What to keep in view about the chats that ask and are not the current one.
    pub(super) fn asking_elsewhere(&self) -> String {
        let current = self.current();
        let others = self.host.chats().into_iter().filter(|chat| chat.id() != current);
        let views = others.filter_map(|chat| self.views.get(&chat.id()));
        let asking: Vec<_> = views.filter(|view| view.question.is_some()).collect();
        match asking[..] {
            [] => String::new(),
            [only] => format!(" \"{}\" is asking. :MisarChats ", clip::start(&only.title, 30)),
            _ => format!(" {} are asking. :MisarChats ", count(asking.len(), "other chat")),
        }
    }

    pub(super) fn press(&mut self, press: Press) {
        let mut open = self.on_screen.iter().chain(self.open_dialog());
        let Some(kind) = open.find(|question| question.id == press.question).map(|question| question.kind)
        else {
            // A reason that was typed while another question took the keys still answers its own.
            if let Some(reason) = press.comment.filter(|_| press.key == Key::NoBecause) {
                self.host.answer(press.question, &Answer::no(reason));
            }
            return;
        };
        match press.key {
            _ if kind == QuestionKind::Afterwards => _ = self.reviewer.send(ReviewInput::Press(press)),
            Key::NoBecause if press.comment.is_none() => self.now(Op::AskWhy { question: press.question }),
            _ if kind == QuestionKind::Review => _ = self.reviewer.send(ReviewInput::Press(press)),
            Key::Edit => {
                let command = self.on_screen.as_ref().and_then(|question| question.command.as_ref());
                if let Some(lines) = command.map(|command| command.split('\n').map(String::from).collect()) {
                    self.now(Op::EditCommand { question: press.question, lines });
                }
            }
            Key::Choose(choice) => self.host.answer(press.question, &Answer::choose(choice)),
            _ => self.host.answer(press.question, &Answer::no(press.comment.unwrap_or_default())),
        }
    }
}

fn dialog(question: &Question) -> Op {
    let title = clip::headline(&question.title, LONGEST_TITLE);
    if question.kind == QuestionKind::Picker {
        let items = question.choices.iter().map(|choice| choice.label.clone()).collect();
        return Op::Pick { question: question.id, title, items };
    }
    Op::Enter { question: question.id, title, secret: question.kind == QuestionKind::Secret }
}
