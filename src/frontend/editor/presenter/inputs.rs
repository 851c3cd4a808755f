//! Turns what the user does into orders for the host.

use super::{FRAME, Incoming, Presenter, Submission, Window};
use crate::frontend::editor::afterwards::signs;
use crate::frontend::editor::assist::Cue;
use crate::frontend::editor::messages::{Input, Op, Press, Report};
use crate::frontend::editor::reviewer::ReviewInput;
use crate::frontend::editor::{menu, navigation};
use crate::protocol::{Answer, Level, Prompt, Revision, commands};
use crate::text::count;
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use tokio::sync::oneshot;
use tokio::time::Instant;

impl Presenter {
    pub(super) fn receive(&mut self, Incoming { message, reply }: Incoming) {
        if message.get("report").is_some() {
            match serde_json::from_value(message) {
                Ok(report) => self.pass_on(report),
                Err(error) => tracing::error!("an unreadable report: {error}"),
            }
            return;
        }
        // The shim has counted it, readable or not.
        self.submitted += u64::from(message["type"] == "submit");
        match serde_json::from_value(message) {
            Ok(input) => self.obey(input, reply),
            Err(error) => self.remark(Level::Error, format!("The editor sent something unreadable: {error}")),
        }
    }

    fn pass_on(&mut self, report: Report) {
        if let Report::Options { options } = &report {
            self.host.set_editor_options(serde_json::from_str(options).unwrap_or_default());
            self.has_new_options = true;
        }
        let _ = self.assist.send(Cue::Report(report));
    }

    fn obey(&mut self, input: Input, reply: Option<oneshot::Sender<Value>>) {
        let project = self.host.project().clone();
        match input {
            Input::Hello { .. } | Input::Quit => {}
            Input::Used { directory, in_chat, opens } => {
                if self.move_window(directory) || !in_chat {
                    self.host.turn_to(self.window.project.clone());
                }
                if opens && (std::mem::take(&mut self.has_new_options) || self.host.current().is_none()) {
                    self.host.refresh();
                }
                if self.host.project().root() != project.root() {
                    self.follow_host();
                }
            }
            Input::Moved { directory, visible } => {
                if self.move_window(directory) {
                    self.host.turn_to(self.window.project.clone());
                    if visible && self.host.current().is_none() {
                        self.host.refresh();
                    }
                    self.follow_host();
                }
            }
            Input::Submit(prompt) => self.submit(*prompt),
            Input::Stop => self.host.stop(),
            Input::Press(press) => self.press(press),
            Input::Picked { question, choice } => {
                self.host.answer(question, &Answer { choice, ..Answer::default() })
            }
            Input::Entered { question, text } => self.host.answer(question, &Answer::no(text)),
            Input::Revised { question, file: None, text } => {
                self.host.answer(question, &Answer::revised(Revision::Command(text)))
            }
            Input::Revised { question, file: Some(file), text } => {
                _ = self.reviewer.send(ReviewInput::Revised { question, file, text })
            }
            Input::Changed { buffer } => {
                let _ = self.reviewer.send(ReviewInput::Refresh(buffer));
                let _ = self.signs.send(signs::Cue::Changed(buffer));
            }
            Input::SwapFile { path, unsaved } => self.warn_of_swap_file(&path, unsaved),
            Input::Saving { path, stage } => self.host.note_save(&path, stage),
            Input::Redraw => {
                self.view(self.shown).transcript.forget_drawing();
                self.draw_by(Instant::now());
            }
            Input::Activate { row, column } => self.activate(row, column),
            Input::Yank { row } => self.yank(row),
            Input::Recall { older, text } => {
                if let Some(text) = self.history(&project).step(older, text) {
                    self.now(Op::Input { text, keep: false });
                }
            }
            Input::Complete { text } => _ = self.menu.send(menu::Query { project, text, reply }),
        }
    }

    /// Gives whether the window is in another project now.
    fn move_window(&mut self, directory: PathBuf) -> bool {
        if directory == self.window.directory {
            return false;
        }
        let project = self.host.project_at(&directory);
        let is_another = !Arc::ptr_eq(&project, &self.window.project);
        if is_another {
            let _ = self.assist.send(Cue::Project(project.clone()));
        }
        self.window = Window { directory, project };
        is_another
    }

    fn submit(&mut self, prompt: Prompt) {
        let project = self.host.project().clone();
        self.history(&project).add(&prompt.text);
        if !commands::is_short(&prompt.text) {
            self.unstored.push(Submission { number: self.submitted, text: prompt.text.clone() });
        }
        self.host.submit(prompt);
        self.note_busy_chats();
        // Not at once, so that the frame has the message in it.
        self.draw_by(Instant::now() + FRAME);
    }

    fn warn_of_swap_file(&mut self, path: &Path, holds_unsaved_work: bool) {
        let name = self.host.project().workspace().name(path);
        let text = if holds_unsaved_work {
            format!(
                "{name} has a swap file with unsaved work, from a crash or another editor. \
                 Opening it with :edit offers to recover that; do so before the file changes."
            )
        } else {
            format!("{name} has a swap file, so it may be open in another editor.")
        };
        self.remark(Level::Warning, text);
    }

    fn activate(&mut self, row: usize, column: usize) {
        let Some(view) = self.views.get(&self.shown) else { return };
        let Some(line) = view.transcript.line(row) else { return };
        match line.answer_at(column).zip(view.question.as_ref()) {
            Some((key, question)) => {
                let question = question.id;
                self.press(Press {
                    question,
                    key,
                    comment: None,
                    buffer: 0,
                    row: 0,
                    visible: (0, 0),
                    moves: 0,
                });
            }
            None => {
                let jump = navigation::jump(line, column, self.host.project().workspace());
                self.now(jump.unwrap_or(Op::ToggleFold));
            }
        }
    }

    fn yank(&mut self, row: usize) {
        let block = self.views.get(&self.shown).and_then(|view| view.transcript.code_block(row));
        let mut text = "There is no code block here.".to_owned();
        if let Some(lines) = block {
            text = format!("Yanked {} of code.", count(lines.len(), "line"));
            self.ops.push(Op::Register { lines: lines.into_iter().map(String::from).collect() });
        }
        self.now(Op::Notify { text, level: Level::Info, always: true });
    }
}
