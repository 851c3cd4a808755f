//! Lines on stderr, and questions on the controlling terminal.

use crate::platform::process;
use crate::protocol::{Answer, Question, QuestionKind, Revision};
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
        let mut text = String::new();
        for line in lines {
            for (run, styles) in line.runs() {
                let run = clip::printable(run);
                match styles.iter().rev().find_map(|style| self.colour(*style)) {
                    Some(colour) => text.push_str(&format!("\x1b[{colour}m{run}\x1b[0m")),
                    None => text.push_str(&run),
                }
            }
            text.push('\n');
        }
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
                let typed = if secret {
                    rpassword::read_password().unwrap_or_default()
                } else {
                    read_line(&keyboard)
                };
                reply(Answer::no(typed));
            });
            return;
        }
        for file in &question.files {
            self.print(&[parts::file(file)]);
            let diff = hunks::unified(&file.before, &file.after);
            self.print(&diff.lines().map(parts::diff_line).collect::<Vec<_>>());
        }
        let mut keys = Vec::new();
        let mut bindings = Vec::new();
        for (at, choice) in question.choices.iter().enumerate() {
            let key = choice.key.map_or((at + 1).to_string(), String::from);
            bindings.push(hint(&key, &choice.label));
            keys.push(key);
        }
        let is_editable = question.command.is_some();
        if is_editable {
            bindings.push(hint("e", "type another command to run instead"));
        }
        bindings.push(hint("n", "no; or type a reason"));
        self.print(&parts::question(question, &bindings));
        // What was typed before the question appeared is no answer to it.
        process::discard_typed_ahead(&keyboard);
        eprint!("> ");
        std::thread::spawn(move || {
            let typed = read_line(&keyboard);
            let word = typed.trim().to_lowercase();
            reply(match keys.iter().position(|key| *key == word || (key == "y" && word == "yes")) {
                Some(choice) => Answer::choose(choice),
                None if is_editable && word == "e" => other_command(&keyboard),
                None => Answer::no(if matches!(word.as_str(), "n" | "no") { "" } else { typed.trim() }),
            });
        });
    }
}

/// An empty line is a no.
fn other_command(keyboard: &File) -> Answer {
    eprint!("$ ");
    match read_line(keyboard).trim() {
        "" => Answer::no(""),
        command => Answer::revised(Revision::Command(command.to_owned())),
    }
}

/// A binding that is only shown. No two of these share a row.
fn hint(keys: &str, label: &str) -> Binding {
    Binding { keys: keys.to_owned(), key: Key::No, label: label.to_owned() }
}

fn read_line(keyboard: &File) -> String {
    BufReader::new(keyboard).lines().next().and_then(Result::ok).unwrap_or_default()
}
