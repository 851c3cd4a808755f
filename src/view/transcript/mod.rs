//! The chat as lines. Settled lines are laid out once; only a short live tail is ever laid out again.

mod backlog;
#[cfg(test)]
mod tests;

use super::markdown::Markdown;
use super::{Line, Style, afterwards, keys, parts};
use crate::protocol::{Entry, Event, Level, Named, Notice, Overview, Profile, Question, QuestionKind, Reply};
use backlog::Backlog;
use std::sync::Arc;

#[derive(Default)]
pub struct Transcript {
    pub profile: Profile,
    /// The answer keys are its own question's, and not another's.
    pub has_keys: bool,
    /// What comes before `settled` in a reopened chat. It is drawn afterwards, from the bottom up.
    backlog: Backlog,
    settled: Vec<Line>,
    last: Kind,
    reply: Option<Streaming>,
    running: Vec<RunningCall>,
    retry: Option<String>,
    progress: String,
    question: Option<Arc<Question>>,
    /// What is left of it, if it is a review of unreviewed changes.
    remaining: Option<Overview>,
    queued: Vec<String>,
    /// How many settled lines the frontend has, and what it shows after them.
    drawn: usize,
    drawn_tail: Vec<Line>,
    /// It may hold lines beyond those.
    overhang: bool,
}

#[derive(Default, Clone, Copy, PartialEq)]
enum Kind {
    #[default]
    Other,
    User,
    Call,
}

struct RunningCall {
    id: String,
    label: String,
    output: String,
}

#[derive(Default)]
struct Streaming {
    /// Where its lines start.
    from: usize,
    markdown: Markdown,
    reasoning: String,
    unfinished_line: String,
    has_text: bool,
    drafting: Option<Line>,
}

/// Lines that replace everything from the row `from` on.
pub struct Frame {
    pub from: usize,
    pub lines: Vec<Line>,
    /// They go above all that is there, and replace nothing.
    pub above: bool,
}

impl Transcript {
    pub fn apply(&mut self, event: &Event) {
        match event {
            Event::Opened { entries, .. } => {
                let profile = self.profile.clone();
                let queued = std::mem::take(&mut self.queued);
                *self = Self { profile, queued, overhang: true, ..Self::default() };
                self.backlog.entries.clone_from(entries);
                for entry in self.backlog.take_last() {
                    self.enter(&entry);
                }
            }
            Event::Logged(entry) => self.enter(entry),
            Event::Profile(profile) => self.profile = profile.clone(),
            Event::Text { text } => self.stream(text),
            Event::Reasoning { text } => self.streaming().reasoning.push_str(text),
            Event::Drafting { tool, bytes } => {
                self.streaming().drafting = Some(parts::drafting(tool, *bytes))
            }
            Event::Retracted => self.discard_reply(),
            Event::Retrying { reason } => {
                self.discard_reply();
                self.retry = Some(reason.clone());
            }
            Event::Tool { id, label, output } => {
                self.introduce_agent();
                match self.running.iter_mut().find(|call| call.id == *id) {
                    Some(call) => {
                        call.label.clone_from(label);
                        call.output.clone_from(output);
                    }
                    None => self.running.push(RunningCall {
                        id: id.clone(),
                        label: label.clone(),
                        output: output.clone(),
                    }),
                }
            }
            Event::Asked(question) if !question.kind.is_dialog() => self.question = Some(question.clone()),
            Event::Progress { text } => {
                self.progress.clone_from(text);
                self.retry = None;
            }
            Event::Answered { question } => {
                if self.question.take_if(|open| open.id == *question).is_some() {
                    self.remaining = None;
                }
            }
            Event::Remaining(overview) => self.remaining = Some(overview.clone()),
            Event::Unreviewed { files } => self.interject(parts::notice(&afterwards::reminder(*files))),
            Event::Queued { messages } => self.queued.clone_from(messages),
            Event::Report { text } => self.interject(Markdown::lines(text)),
            Event::Remark(notice) => self.interject(parts::notice(notice)),
            _ => {}
        }
    }

    fn enter(&mut self, entry: &Entry) {
        let note = |text: String| parts::notice(&Notice { level: Level::Info, text });
        match entry {
            Entry::User(message) => self.settle(Kind::User, parts::message(message)),
            Entry::Assistant(reply) => self.finish_reply(reply),
            Entry::ToolResult(result) => {
                self.running.retain(|call| call.id != result.id);
                if self.profile.detailed_progress || !result.is_routine() {
                    self.introduce_agent();
                    self.settle(Kind::Call, parts::result(result));
                }
            }
            Entry::Phase(stage) => {
                self.introduce_agent();
                self.settle(Kind::Other, parts::phases(stage));
            }
            Entry::Notice(notice) => {
                self.discard_reply();
                self.settle(Kind::Other, parts::notice(notice));
            }
            Entry::Mode { mode: Some(mode) } => self.interject(note(format!("Mode: {}", mode.name()))),
            Entry::Model { choice: Some(choice) } => {
                self.interject(note(format!("Model: {}:{}", choice.provider, choice.model)))
            }
            Entry::Named { name } => self.interject(note(format!("Name: {name}"))),
            Entry::Persona { persona: Some(persona) } => {
                self.interject(note(format!("Persona: {}", persona.name())))
            }
            _ => {}
        }
    }

    fn needs_gap(&self, kind: Kind) -> bool {
        self.settled.last().is_some_and(|line| !line.text.is_empty())
            && (kind, self.last) != (Kind::Call, Kind::Call)
    }

    fn settle(&mut self, kind: Kind, lines: Vec<Line>) {
        if self.needs_gap(kind) {
            self.settled.push(Line::default());
        }
        self.settled.extend(lines);
        self.last = kind;
    }

    /// Adds lines that belong to no reply. While one streams, they go above it.
    fn interject(&mut self, lines: Vec<Line>) {
        let from = self.reply.as_ref().map_or(self.settled.len(), |reply| reply.from);
        let streamed = self.cut(from);
        let last = self.last;
        self.settle(if last == Kind::User { last } else { Kind::Other }, lines);
        if let Some(reply) = &mut self.reply {
            if streamed.first().is_some_and(|line| !line.text.is_empty()) {
                self.settled.push(Line::default());
            }
            reply.from = self.settled.len();
            self.settled.extend(streamed);
        }
    }

    fn cut(&mut self, from: usize) -> Vec<Line> {
        if from < self.drawn {
            self.drawn = from;
            self.drawn_tail = Vec::new();
            self.overhang = true;
        }
        self.settled.split_off(from)
    }

    fn introduce_agent(&mut self) {
        if self.last == Kind::User {
            self.settle(Kind::Other, vec![Line::styled("## Misar", Style::Agent), Line::default()]);
        }
    }

    fn streaming(&mut self) -> &mut Streaming {
        self.retry = None;
        self.introduce_agent();
        self.reply.get_or_insert_with(|| Streaming { from: self.settled.len(), ..Streaming::default() })
    }

    fn discard_reply(&mut self) {
        self.retry = None;
        if let Some(reply) = self.reply.take() {
            self.cut(reply.from);
        }
    }

    fn settle_reasoning(&mut self) {
        let reasoning = std::mem::take(&mut self.streaming().reasoning);
        if !reasoning.trim().is_empty() {
            self.settle(Kind::Call, parts::reasoning(&reasoning));
        }
    }

    fn stream(&mut self, mut text: &str) {
        if !self.streaming().has_text {
            text = text.trim_start_matches(['\r', '\n']);
            if text.is_empty() {
                return;
            }
            self.settle_reasoning();
            self.settle(Kind::Other, Vec::new());
        }
        let Some(reply) = &mut self.reply else { return };
        reply.has_text = true;
        for piece in text.split_inclusive('\n') {
            reply.unfinished_line.push_str(piece);
            if piece.ends_with('\n') {
                self.settled.push(reply.markdown.line(reply.unfinished_line.trim_end_matches(['\r', '\n'])));
                reply.unfinished_line.clear();
            }
        }
    }

    fn finish_reply(&mut self, reply: &Reply) {
        if self.reply.is_none() && !(reply.text.is_empty() && reply.reasoning.is_empty()) {
            self.streaming().reasoning.clone_from(&reply.reasoning);
            self.stream(&reply.text);
        }
        if self.reply.as_ref().is_some_and(|streaming| !streaming.unfinished_line.is_empty()) {
            self.stream("\n");
        }
        if self.reply.is_some() {
            self.settle_reasoning();
        }
        self.reply = None;
        self.retry = None;
    }

    fn tail(&self) -> Vec<Line> {
        let mut tail = Vec::new();
        if let Some(reply) = &self.reply
            && !reply.unfinished_line.is_empty()
        {
            tail.push(reply.markdown.preview(&reply.unfinished_line));
        }
        let queued = self.queued.iter().map(|message| parts::queued(message)).collect();
        for (kind, block) in [
            (Kind::Call, self.work_lines()),
            (Kind::Other, self.retry_lines()),
            (Kind::Other, queued),
            (Kind::Other, self.question_lines()),
        ] {
            let needs_gap = tail.last().map_or(self.needs_gap(kind), |line| !line.text.is_empty());
            if needs_gap && !block.is_empty() {
                tail.push(Line::default());
            }
            tail.extend(block);
        }
        if tail.is_empty() && self.settled.is_empty() { parts::welcome() } else { tail }
    }

    /// What the model and the tools are busy with.
    fn work_lines(&self) -> Vec<Line> {
        let mut lines = Vec::new();
        if let Some(reply) = &self.reply {
            if !reply.has_text && !reply.reasoning.is_empty() {
                lines.extend(parts::thinking(&reply.reasoning));
            }
            lines.extend(reply.drafting.clone());
        }
        for call in &self.running {
            let output = if self.profile.detailed_progress { &call.output } else { "" };
            lines.extend(parts::running(&call.label, output, self.question.is_some()));
        }
        if !self.progress.is_empty() {
            lines.extend(parts::running(&self.progress, "", false));
        }
        lines
    }

    fn retry_lines(&self) -> Vec<Line> {
        let Some(reason) = &self.retry else { return Vec::new() };
        parts::notice(&Notice { level: Level::Warning, text: reason.clone() })
    }

    fn question_lines(&self) -> Vec<Line> {
        let Some(question) = &self.question else { return Vec::new() };
        if question.kind == QuestionKind::Afterwards {
            let bindings =
                if self.has_keys { keys::afterwards_anywhere(&self.profile.key_prefix) } else { Vec::new() };
            return self
                .remaining
                .iter()
                .flat_map(|overview| afterwards::listing(overview, &bindings))
                .collect();
        }
        let bindings =
            if self.has_keys { keys::whole(question, &self.profile.key_prefix) } else { Vec::new() };
        parts::question(question, &bindings)
    }

    /// What the frontend lacks, but no more than `limit` settled lines unless a fold would be split.
    pub fn next_frame(&mut self, limit: usize) -> Option<Frame> {
        let mut end = self.drawn;
        while end < self.settled.len().min(self.drawn + limit) {
            end += 1 + self.settled[end].folds;
        }
        let tail = if end == self.settled.len() { self.tail() } else { Vec::new() };
        let mut lines = [&self.settled[self.drawn..end], &tail].concat();
        let same = lines.iter().zip(&self.drawn_tail).take_while(|(new, old)| new == old).count();
        let changed = same < lines.len().max(self.drawn_tail.len()) || self.overhang;
        let frame = Frame {
            from: self.backlog.drawn + self.drawn + same,
            lines: lines.split_off(same),
            above: false,
        };
        self.drawn = end;
        self.drawn_tail = tail;
        self.overhang = false;
        changed.then_some(frame)
    }

    pub fn is_behind(&self) -> bool {
        self.drawn < self.settled.len()
    }

    /// For a frontend that has lost what it was sent, or has shown another chat meanwhile.
    pub fn forget_drawing(&mut self) {
        self.backlog.drawn = 0;
        self.drawn = 0;
        self.drawn_tail.clear();
        self.overhang = true;
        self.put_past_in_backlog();
    }

    /// The line that the frontend shows at this row, from 0.
    pub fn line(&self, row: usize) -> Option<&Line> {
        let Some(row) = row.checked_sub(self.backlog.drawn) else {
            return self.backlog.lines.get(self.backlog.drawn - 1 - row);
        };
        if row < self.drawn { self.settled.get(row) } else { self.drawn_tail.get(row - self.drawn) }
    }

    /// The code block at this row, or else the nearest one above it.
    pub fn code_block(&self, row: usize) -> Option<Vec<&str>> {
        let code = |row: &usize| self.line(*row).filter(|line| line.band == Some(Style::CodeBlock));
        let inside = (0..=row + 1).rev().find(|row| code(row).is_some())?;
        let start = (0..=inside).rev().take_while(|row| code(row).is_some()).last()?;
        Some((start..).map_while(|row| code(&row)).map(|line| line.text.as_str()).collect())
    }
}
