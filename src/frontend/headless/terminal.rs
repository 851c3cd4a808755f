//! Lines on stderr, and questions on the controlling terminal.

use crate::platform::process;
use crate::protocol::{Answer, Question, QuestionKind};
use crate::text::{clip, hunks};
use crate::view::keys::{Binding, Key};
use crate::view::{Line, Style, parts};
use std::fs::File;
use std::io::{BufRead, BufReader, IsTerminal, Write};

pub struct Terminal {
    pub light: bool,
    coloured: bool,
}

impl Terminal {
    pub fn new() -> Self {
        Self {
            light: false,
            coloured: std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none(),
        }
    }

    pub fn print(&self, lines: &[Line]) {
        let run = |(text, styles): (&str, Vec<Style>)| match styles
            .iter()
            .rev()
            .find_map(|style| self.colour(*style))
        {
            Some(colour) => format!("\x1b[{colour}m{}\x1b[0m", clip::printable(text)),
            None => clip::printable(text).into_owned(),
        };
        let text: String =
            lines.iter().flat_map(|line| line.runs().into_iter().map(run).chain(["\n".to_owned()])).collect();
        let _ = std::io::stderr().write_all(text.as_bytes());
    }

    /// A line that the next one replaces. A log file has no use for those.
    pub fn progress(&self, text: &str) {
        if std::io::stderr().is_terminal() {
            eprint!("\r\x1b[K{}", clip::printable(text));
        }
    }

    /// Bright colours on a dark background, and deep ones on a light.
    fn colour(&self, style: Style) -> Option<u8> {
        let deep = match style {
            Style::Failed | Style::Minus => 31,
            Style::Done | Style::Plus => 32,
            Style::Warning => 33,
            Style::Path | Style::Code => 34,
            Style::Question | Style::Key => 36,
            Style::Muted => return self.coloured.then_some(2),
            _ => return None,
        };
        self.coloured.then_some(if self.light { deep } else { deep + 60 })
    }

    /// Stdin may be a pipe while a person is watching all the same.
    pub fn keyboard(&self) -> Option<File> {
        if std::io::stderr().is_terminal() { process::controlling_terminal() } else { None }
    }

    /// Shows the question, and reads the answer on a thread of its own so that Ctrl-C still works.
    pub fn ask(&self, keyboard: File, question: &Question, reply: impl FnOnce(Answer) + Send + 'static) {
        if matches!(question.kind, QuestionKind::Text | QuestionKind::Secret) {
            eprint!("{}: ", clip::printable(&question.title));
            let secret = question.kind == QuestionKind::Secret;
            std::thread::spawn(move || {
                reply(Answer::no(if secret {
                    rpassword::read_password().unwrap_or_default()
                } else {
                    read_line(keyboard)
                }))
            });
            return;
        }
        for file in &question.files {
            self.print(&[parts::file(file)]);
            self.print(
                &hunks::unified(&file.before, &file.after).lines().map(parts::diff_line).collect::<Vec<_>>(),
            );
        }
        let keys: Vec<String> = question
            .choices
            .iter()
            .enumerate()
            .map(|(at, choice)| choice.key.map_or((at + 1).to_string(), String::from))
            .collect();
        let labels =
            question.choices.iter().map(|choice| choice.label.as_str()).chain(["no; or type a reason"]);
        let bind = |(keys, label): (&str, &str)| Binding {
            keys: keys.to_owned(),
            key: Key::No,
            label: label.to_owned(),
        };
        self.print(&parts::question(
            question,
            &keys.iter().map(String::as_str).chain(["n"]).zip(labels).map(bind).collect::<Vec<_>>(),
        ));
        // What was typed before the question appeared is no answer to it.
        process::discard_typed_ahead(&keyboard);
        eprint!("> ");
        std::thread::spawn(move || {
            let typed = read_line(keyboard);
            let word = typed.trim().to_lowercase();
            reply(match keys.iter().position(|key| *key == word || (key == "y" && word == "yes")) {
                Some(choice) => Answer::choose(choice),
                None => Answer::no(if matches!(word.as_str(), "n" | "no") { "" } else { typed.trim() }),
            });
        });
    }
}

fn read_line(keyboard: File) -> String {
    BufReader::new(keyboard).lines().next().and_then(Result::ok).unwrap_or_default()
}
