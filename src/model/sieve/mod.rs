//! Parting a reply's text, as it streams, into the answer, thinking and tool calls.
//!
//! Text is held back only while it may be the start of a tag. From the first call on, the rest is read when
//! the reply is whole, since a late `</think>` can still show that the call was only weighed.

mod calls;
mod printed;
mod quoting;
mod tags;
#[cfg(test)]
mod tests;

pub use printed::prints_a_call;

use super::Flaw;
use crate::protocol::ToolCall;
use crate::text::clip;
use calls::{Form, Reader};
use quoting::{Quote, Quoting, SpanEnd};
use serde_json::Value;
use tags::{Sighting, Tag};

/// How a reply that is nothing but calls can begin, without its white space and a list's bracket.
const BARE_STARTS: [&str; 7] =
    ["{\"name\"", "{\"type\"", "{\"id\"", "{\"function", "{\"tool_call", "{\"arguments\"", "{\"parameters\""];
const LONGEST_BARE_START: usize = 64;
const LONGEST_QUOTED_CALL: usize = 600;
/// Each return to a doubtful tag reads text again, so they are bounded to keep the work linear.
const MOST_RETURNS: u32 = 16;

#[derive(Debug, PartialEq)]
pub enum Piece {
    Text(String),
    Reasoning(String),
    /// All the text so far was reasoning: the chat template had opened the tag itself.
    Retraction,
}

#[derive(Default)]
pub struct Sieve<'a> {
    tools: &'a [Value],
    source: String,
    is_whole: bool,
    /// How far `source` has been read, and how far it has been handed on.
    read: usize,
    released: usize,
    pieces: Vec<Piece>,
    quoting: Quoting,
    /// The tag that will end the thought that is being read.
    thought_end: Option<&'static str>,
    has_thought: bool,
    has_answer: bool,
    /// The answer speaks of an opening tag, so a closing one belongs to that.
    mentions_thinking: bool,
    is_harmony: bool,
    /// A tag that counts unless the quotation before it is closed.
    doubtful: Option<usize>,
    /// The last such tag that was found to count.
    certain: Option<usize>,
    returns: u32,
    first_call: Option<usize>,
    calls: Vec<ToolCall>,
    flaw: Option<Flaw>,
}

/// What is known only once the reply is whole.
pub struct Remainder {
    pub pieces: Vec<Piece>,
    pub calls: Vec<ToolCall>,
    pub flaw: Option<Flaw>,
}

#[derive(PartialEq)]
enum Step {
    /// What is next is no markup.
    Literal,
    Taken,
    Wait,
}

impl<'a> Sieve<'a> {
    pub fn new(tools: &'a [Value]) -> Self {
        Self { tools, ..Self::default() }
    }

    pub fn feed(&mut self, text: &str) -> Vec<Piece> {
        self.source.push_str(text);
        self.scan();
        std::mem::take(&mut self.pieces)
    }

    /// How many bytes have been fed.
    pub fn size(&self) -> usize {
        self.source.len()
    }

    /// The size of the calls that are being written.
    pub fn drafting(&self) -> Option<usize> {
        Some(self.source.len() - self.first_call?)
    }

    pub fn finish(mut self) -> Remainder {
        self.is_whole = true;
        self.scan();
        if self.thought_end.is_some() && self.calls.is_empty() {
            self.flaw.get_or_insert(Flaw::StillThinking);
        }
        Remainder { pieces: self.pieces, calls: self.calls, flaw: self.flaw }
    }

    fn scan(&mut self) {
        loop {
            let Some(next) = self.source[self.read..].chars().next() else {
                if self.is_whole && self.settle_last_doubt() {
                    continue;
                }
                break;
            };
            match self.step(next) {
                Step::Literal => self.pass(next),
                Step::Taken => {}
                Step::Wait => break,
            }
        }
        self.release(self.doubtful.unwrap_or(self.read));
    }

    fn step(&mut self, next: char) -> Step {
        let is_first = !self.has_answer && self.thought_end.is_none() && self.first_call.is_none();
        if is_first && matches!(next, '{' | '[') {
            let step = self.bare_calls();
            if step != Step::Literal {
                return step;
            }
        }
        if !tags::may_start_with(next) {
            return Step::Literal;
        }
        let rest = &self.source[self.read..];
        let sighting = match self.thought_end {
            Some(end) => tags::sight_end(end, rest, self.is_whole),
            None => tags::sight(rest, self.is_whole),
        };
        match sighting {
            Sighting::Nothing => Step::Literal,
            Sighting::TooSoon => Step::Wait,
            Sighting::Tag(tag, length) if self.counts(tag, length) => self.obey(tag, length),
            Sighting::Tag(..) => Step::Literal,
        }
    }

    fn pass(&mut self, next: char) {
        if !self.has_answer
            && self.thought_end.is_none()
            && self.first_call.is_none()
            && !next.is_whitespace()
        {
            self.has_answer = true;
            if self.has_thought {
                self.released = self.read;
            }
        }
        let span_end = self.quoting.advance(&self.source[..self.read], next);
        self.read += next.len_utf8();
        self.weigh_doubt(span_end);
    }

    /// Whether the tag that is next is meant, rather than quoted or spoken of.
    fn counts(&mut self, tag: Tag, length: usize) -> bool {
        if self.certain == Some(self.read) {
            return true;
        }
        let span_end = self.quoting.count_ticks();
        self.weigh_doubt(span_end);
        let before = &self.source[..self.read];
        let after = &self.source[self.read + length..];
        let is_thinking = self.thought_end.is_some();
        // This decides whether a call runs, so only the plainest quotation excuses it.
        if tag == Tag::ThoughtEnd && self.first_call.is_some() && !is_thinking && !self.has_thought {
            return !(before.ends_with('`') && after.starts_with('`'));
        }
        if tags::is_word(before, after) || tags::is_in_quotes(tag, before, after) {
            self.mentions_thinking |= matches!(tag, Tag::Thought(_));
            return false;
        }
        // A stray backtick further up must not turn a quoted call inside out.
        if matches!(tag, Tag::Call(_)) && before.ends_with('`') {
            self.quoting.open_span();
        }
        match self.quoting.quote(before) {
            None => true,
            // Thinking is careless with its Markdown.
            Some(Quote::SetOff) => is_thinking,
            Some(Quote::Fenced) if !is_thinking => false,
            Some(Quote::Span) if before.ends_with('`') && after.starts_with('`') => false,
            Some(Quote::Span | Quote::Fenced) => {
                self.doubtful.get_or_insert(self.read);
                false
            }
        }
    }

    fn weigh_doubt(&mut self, span_end: Option<SpanEnd>) {
        match span_end {
            Some(SpanEnd::Closed) if self.thought_end.is_none() => self.doubtful = None,
            Some(SpanEnd::Abandoned) => {
                self.return_to_doubt();
            }
            _ => {}
        }
    }

    fn settle_last_doubt(&mut self) -> bool {
        let span_end = self.quoting.count_ticks();
        self.weigh_doubt(span_end);
        self.return_to_doubt()
    }

    /// Goes back to read the doubtful tag as a tag. Gives whether there was one.
    fn return_to_doubt(&mut self) -> bool {
        let Some(at) = self.doubtful.take().filter(|_| self.returns < MOST_RETURNS) else { return false };
        self.returns += 1;
        self.certain = Some(at);
        self.read = at;
        self.quoting = Quoting::starting_at(at);
        true
    }

    fn obey(&mut self, tag: Tag, length: usize) -> Step {
        match tag {
            Tag::FirstThought(_) if self.has_answer => return Step::Literal,
            Tag::Thought(end) | Tag::FirstThought(end) => {
                self.skip(length);
                self.thought_end = Some(end);
            }
            Tag::ThoughtEnd if self.thought_end.is_some() => {
                self.skip(length);
                self.thought_end = None;
                self.has_thought = true;
            }
            Tag::ThoughtEnd if self.mentions_thinking && self.first_call.is_none() => return Step::Literal,
            Tag::ThoughtEnd => self.retract(length),
            Tag::Call(form) => return self.call(form, length),
            Tag::Result if self.first_call.is_some() => self.ignore_the_rest(),
            Tag::Header => {
                self.is_harmony = true;
                self.skip(length);
            }
            Tag::Filler if self.is_harmony => self.skip(length),
            Tag::Result | Tag::Filler => return Step::Literal,
        }
        Step::Taken
    }

    /// A thought has ended that was never seen to begin.
    fn retract(&mut self, length: usize) {
        if self.has_answer {
            self.pieces.push(Piece::Retraction);
        }
        let start = self.first_call.take().unwrap_or(self.released);
        self.pieces.push(Piece::Reasoning(self.source[start..self.read].to_owned()));
        self.released = self.read;
        self.skip(length);
        self.calls.clear();
        self.flaw = None;
        self.has_answer = false;
        self.has_thought = true;
    }

    fn call(&mut self, form: Form, length: usize) -> Step {
        self.skip(0);
        self.first_call.get_or_insert(self.read);
        if !self.is_whole {
            self.certain = Some(self.read);
            return Step::Wait;
        }
        let markup = &self.source[self.read..];
        let (tag, rest) = markup.split_at(length);
        let mut reader = Reader { rest, tools: self.tools };
        match reader.calls(form, tag) {
            Ok(calls) => {
                let length = markup.len() - reader.rest.len();
                self.calls.extend(calls);
                self.skip(length);
            }
            Err(error) => {
                let call = clip::middle(markup.trim_end(), LONGEST_QUOTED_CALL);
                self.flaw =
                    Some(Flaw::UnreadableCall { why: clip::headline(&format!("{error:#}"), 200), call });
                self.ignore_the_rest();
            }
        }
        Step::Taken
    }

    fn bare_calls(&mut self) -> Step {
        let rest = &self.source[self.read..];
        let window = &rest[..rest.floor_char_boundary(LONGEST_BARE_START)];
        let squeezed: String = window.split_whitespace().collect();
        let start = squeezed.strip_prefix('[').unwrap_or(&squeezed);
        let begins = BARE_STARTS.iter().any(|known| start.starts_with(known));
        if !self.is_whole {
            let may_begin = window == rest && BARE_STARTS.iter().any(|known| known.starts_with(start));
            return if begins || may_begin { Step::Wait } else { Step::Literal };
        }
        let mut reader = Reader { rest, tools: self.tools };
        let Some(calls) = reader.bare_calls().filter(|_| begins) else { return Step::Literal };
        self.calls = calls;
        self.first_call = Some(self.read);
        self.skip(self.source.len() - self.read);
        Step::Taken
    }

    /// Nothing further counts, unless all this turns out to be thinking.
    fn ignore_the_rest(&mut self) {
        let rest = &self.source[self.read..];
        let thought_end = tags::THINKING_ENDS.iter().filter_map(|end| rest.rfind(end)).max();
        self.skip(thought_end.unwrap_or(rest.len()));
    }

    /// Leaves out markup. What follows it is quoted by nothing that came before.
    fn skip(&mut self, length: usize) {
        self.release(self.read);
        self.read += length;
        self.released = self.read;
        self.doubtful = None;
        self.quoting = Quoting::starting_at(self.read);
    }

    fn release(&mut self, end: usize) {
        let is_thinking = self.thought_end.is_some();
        // White space before the answer waits, since a thought may follow it.
        if end <= self.released || !is_thinking && !self.has_answer {
            return;
        }
        let text = self.source[self.released..end].to_owned();
        self.released = end;
        if is_thinking {
            self.pieces.push(Piece::Reasoning(text));
        } else if self.first_call.is_none() {
            // After a call, a model that goes on talking is making up its result.
            self.pieces.push(Piece::Text(text));
        }
    }
}
