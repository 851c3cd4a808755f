//! One run without an editor: the answer on stdout, progress on stderr.

mod remedy;
mod terminal;

use crate::chat::Start;
use crate::config::Sources;
use crate::host::{Host, News};
use crate::log::Frontend;
use crate::platform::process::{Interrupts, termination};
use crate::project::Ports;
use crate::protocol::{
    Answer, Capabilities, Entry, Event, Level, Notice, Outcome, Prompt, Question, QuestionKind,
};
use crate::text::document::strays;
use crate::text::{clip, count};
use crate::view::{Line, parts};
use std::io::{IsTerminal, Write};
use terminal::Terminal;
use tokio::sync::mpsc;

struct Printer {
    terminal: Terminal,
    json: bool,
    verbose: bool,
    detailed: bool,
    /// A person is reading stdout, so text is shown as it comes. A pipe gets the final answer alone.
    live: bool,
    mid_line: bool,
}

/// How the run is shown, and whether the host goes on serving after it.
#[derive(Clone, Copy, Default)]
pub struct Manner {
    pub json: bool,
    pub verbose: bool,
    pub stays: bool,
}

pub async fn run(sources: Sources, start: Start, prompt: Prompt, manner: Manner) -> anyhow::Result<Outcome> {
    let Manner { json, verbose, stays } = manner;
    crate::logging::start(&sources.state, verbose);
    let ended_by_signal = if stays { Outcome::Finished } else { Outcome::Stopped };
    let ports = Ports { frontend: Frontend::Headless, capabilities: Capabilities::default(), editor: None };
    let mut host = Host::new(sources, ports, start);
    let live = std::io::stdout().is_terminal();
    let mut printer =
        Printer { terminal: Terminal::new(), json, verbose, detailed: true, live, mid_line: false };
    let (answers, mut answered) = mpsc::unbounded_channel();
    host.submit(prompt);
    let mut interrupts = Interrupts::listen()?;
    let mut termination = std::pin::pin!(termination());
    let outcome = loop {
        let event = tokio::select! {
            news = host.next() => match news {
                News::Event(chat, event) if host.current().is_some_and(|current| current.id() == chat.id()) => event,
                _ => continue,
            },
            Some((question, answer)) = answered.recv() => {
                host.answer(question, &answer);
                continue;
            }
            () = interrupts.next() => {
                if stays {
                    break ended_by_signal;
                }
                host.stop();
                continue;
            }
            () = &mut termination => break ended_by_signal,
        };
        if printer.print(&event).is_err() {
            // Whoever read the output has gone.
            break Outcome::Failed;
        }
        match event {
            Event::Idle { outcome, .. } if !stays || outcome != Outcome::Finished => break outcome,
            Event::Asked(question) => printer.ask(&question, answers.clone()),
            _ => {}
        }
    };
    host.quit().await;
    Ok(outcome)
}

impl Printer {
    fn print(&mut self, event: &Event) -> std::io::Result<()> {
        if self.json {
            writeln!(std::io::stdout(), "{}", as_json(event)?)?;
        }
        match event {
            Event::Profile(profile) => {
                self.terminal.light = profile.light_theme;
                self.detailed = profile.detailed_progress;
            }
            Event::Remark(notice) => self.progress(&parts::notice(notice))?,
            Event::Retrying { reason } => {
                self.progress(&parts::notice(&Notice { level: Level::Warning, text: reason.clone() }))?
            }
            Event::Retracted if self.live => self.note("That was the model's thinking.".to_owned())?,
            Event::Logged(entry) => self.entry(entry)?,
            Event::Opened { chat, .. } if self.verbose => self.note(format!("Chat {chat}"))?,
            Event::Text { text } if self.live => self.answer(text)?,
            Event::Progress { text } => self.terminal.progress(text),
            Event::Report { text } => self.answer(&format!("{}\n", text.trim_end()))?,
            Event::Patch { text } if self.live || self.json => self.answer(text)?,
            Event::Patch { text } => std::io::stdout().write_all(&strays::encode(text))?,
            Event::Unreviewed { files } => {
                let files = count(*files, "file");
                self.note(format!("{files} changed without a review: `misar -c -p /diff` shows how."))?
            }
            Event::Locations { items, .. } => {
                for item in items {
                    self.answer(&format!("{}:{}: {}\n", item.file.display(), item.line, item.text))?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn entry(&mut self, entry: &Entry) -> std::io::Result<()> {
        match entry {
            Entry::Model { choice: Some(choice) } => {
                self.note(format!("Model: {}:{}", choice.provider, choice.model))
            }
            Entry::Notice(notice) => self.progress(&parts::notice(notice)),
            _ if self.json => Ok(()),
            Entry::Phase(stage) => self.progress(&parts::phases(stage)),
            Entry::Assistant(reply) if self.live || reply.text.trim().is_empty() => self.end_line(),
            Entry::Assistant(reply) if reply.calls.is_empty() => {
                self.answer(&reply.text)?;
                self.end_line()
            }
            Entry::Assistant(reply) => {
                self.progress(&reply.text.trim().lines().map(Line::plain).collect::<Vec<_>>())
            }
            Entry::ToolResult(result) if self.detailed || !result.is_routine() => {
                let mut lines = parts::result(result);
                let folded = if self.verbose { 0 } else { lines[0].folds };
                lines.drain(1..1 + folded);
                self.progress(&lines)
            }
            _ => Ok(()),
        }
    }

    fn answer(&mut self, text: &str) -> std::io::Result<()> {
        if self.json || text.is_empty() {
            return Ok(());
        }
        self.mid_line = !text.ends_with('\n');
        let mut stdout = std::io::stdout();
        stdout.write_all(if self.live { clip::printable(text) } else { text.into() }.as_bytes())?;
        stdout.flush()
    }

    fn end_line(&mut self) -> std::io::Result<()> {
        if self.mid_line { self.answer("\n") } else { Ok(()) }
    }

    fn progress(&mut self, lines: &[Line]) -> std::io::Result<()> {
        self.end_line()?;
        self.terminal.print(lines);
        Ok(())
    }

    fn note(&mut self, text: String) -> std::io::Result<()> {
        self.progress(&parts::notice(&Notice { level: Level::Info, text }))
    }

    fn ask(&mut self, question: &Question, answers: mpsc::UnboundedSender<(u64, Answer)>) {
        let id = question.id;
        let reply = move |answer| {
            let _ = answers.send((id, answer));
        };
        let remedy = remedy::worded(&question.remedy);
        if let Some(keyboard) = self.terminal.keyboard().filter(|_| !self.json) {
            return self.terminal.ask(keyboard, question, reply);
        }
        let title = &question.title;
        let _ = match question.kind {
            QuestionKind::Picker => {
                let labels = question.choices.iter().map(|choice| clip::printable(&choice.label));
                self.answer(&labels.map(|label| format!("{label}\n")).collect::<String>())
            }
            QuestionKind::Text | QuestionKind::Secret => {
                self.note(format!("There is no terminal to ask on ({title}). Use {remedy}."))
            }
            _ => {
                let reason = &question.reason;
                let why = if reason.is_empty() { String::new() } else { format!("{reason}, and ") };
                self.note(format!(
                    "{title} No: {why}there is no terminal to ask on. To allow it, use {remedy}."
                ))
            }
        };
        reply(Answer { unattended: true, ..Answer::default() });
    }
}

fn as_json(event: &Event) -> serde_json::Result<String> {
    let Event::Asked(question) = event else { return serde_json::to_string(event) };
    let mut fields = serde_json::to_value(event)?;
    fields["remedy"] = remedy::worded(&question.remedy).into();
    Ok(fields.to_string())
}
