//! Turns what the user does into commands for the engine.

use super::{FRAME, Incoming, Presenter};
use crate::frontend::editor::messages::{Input, Op, Press};
use crate::frontend::editor::{menu, navigation, reviewer};
use crate::protocol::{Answer, Command, Event, Level, Notice, QuestionKind};
use crate::text::count;
use crate::view::keys::Key;
use std::path::Path;
use tokio::time::Instant;

impl Presenter {
    pub(super) fn receive(&mut self, Incoming { message, reply }: Incoming) {
        if message.get("report").is_some() {
            return serde_json::from_value(message).map_or_else(
                |error| tracing::error!("an unreadable report: {error}"),
                |report| drop(self.assist.send(report)),
            );
        }
        let is_submission = message["type"] == "submit";
        self.status.submitted += u64::from(is_submission);
        let input = match serde_json::from_value(message) {
            Ok(input) => input,
            Err(error) => {
                self.show(Event::Remark(Notice {
                    level: Level::Error,
                    text: format!("The editor sent something unreadable: {error}"),
                }));
                // The shim has counted it, so the engine must too.
                if is_submission {
                    self.command(Command::Submit(Box::default()));
                }
                return;
            }
        };
        match input {
            Input::Hello { .. } | Input::Quit => {}
            Input::Configure { options } => {
                self.command(Command::Configure(serde_json::from_str(&options).unwrap_or_default()))
            }
            Input::Submit(prompt) => {
                self.history.add(&prompt.text);
                if !crate::commands::is_short(&prompt.text) {
                    self.unstored.push((self.status.submitted, prompt.text.clone()));
                }
                self.busy_since.get_or_insert_with(Instant::now);
                self.draw_by(Instant::now() + FRAME);
                self.command(Command::Submit(prompt));
            }
            Input::Stop => self.command(Command::Stop),
            Input::Press(press) => self.press(press),
            Input::Picked { question, choice } => {
                self.command(Command::Answer { question, answer: Answer { choice, ..Answer::default() } })
            }
            Input::Entered { question, text } => {
                self.command(Command::Answer { question, answer: Answer::no(text) })
            }
            Input::Changed { buffer } => drop(self.reviewer.send(reviewer::ReviewInput::Refresh(buffer))),
            Input::SwapFile { path, unsaved } => self.warn_of_swap_file(&path, unsaved),
            Input::Redraw => {
                self.transcript.forget_drawing();
                self.draw_by(Instant::now());
            }
            Input::Activate { row, column } => self.activate(row, column),
            Input::Yank { row } => {
                let lines: Option<Vec<String>> = self
                    .transcript
                    .code_block(row)
                    .map(|lines| lines.into_iter().map(String::from).collect());
                let text = lines.as_ref().map_or("There is no code block here.".to_owned(), |lines| {
                    format!("Yanked {} of code.", count(lines.len(), "line"))
                });
                self.ops.extend(lines.map(|lines| Op::Register { lines }));
                self.now(Op::Notify { text, level: Level::Info, always: true });
            }
            Input::Recall { older, text } => {
                if let Some(text) = self.history.step(older, text) {
                    self.now(Op::Input { text, keep: false });
                }
            }
            Input::Complete { text } => drop(self.completer.send(menu::Query { text, reply })),
        }
    }

    fn warn_of_swap_file(&mut self, path: &Path, holds_unsaved_work: bool) {
        let name = self.engine.workspace.name(path);
        let text = if holds_unsaved_work {
            format!(
                "{name} has a swap file with unsaved work, from a crash or another editor. \
                 Opening it with :edit offers to recover that; do so before the file changes."
            )
        } else {
            format!("{name} has a swap file, so it may be open in another editor.")
        };
        self.show(Event::Remark(Notice { level: Level::Warning, text }));
    }

    fn activate(&mut self, row: usize, column: usize) {
        let Some(line) = self.transcript.line(row) else { return };
        match line.answer_at(column).zip(self.status.question) {
            Some((key, question)) => self.press(Press {
                question,
                key,
                comment: None,
                buffer: 0,
                row: 0,
                visible: (0, 0),
                moves: 0,
            }),
            None => {
                self.now(navigation::jump(line, column, &self.engine.workspace).unwrap_or(Op::ToggleFold))
            }
        }
    }

    fn press(&mut self, press: Press) {
        let Some(question) = self.question.as_ref().filter(|question| question.id == press.question) else {
            return;
        };
        let answer = match press.key {
            Key::NoBecause if press.comment.is_none() => {
                return self.now(Op::AskWhy { question: question.id });
            }
            _ if question.kind == QuestionKind::Review => {
                return drop(self.reviewer.send(reviewer::ReviewInput::Press(press)));
            }
            Key::Choose(choice) => Answer::choose(choice),
            _ => Answer::no(press.comment.unwrap_or_default()),
        };
        self.command(Command::Answer { question: press.question, answer });
    }
}
