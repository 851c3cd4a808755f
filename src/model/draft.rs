//! A reply as its parts arrive, whatever the wire.

use super::Streamed;
use super::failure::Failure;
use super::flaw::{Ending, Flaw};
use super::sieve::{Piece, Sieve};
use crate::protocol::{Event, Link, Reply, ToolCall};
use serde_json::Value;

pub struct Draft<'a> {
    pub reply: Reply,
    /// The `index` that each call came with.
    pub indexes: Vec<Option<u64>>,
    /// Set once the model has finished, though the usage may still be to come.
    ending: Option<Ending>,
    /// Nothing more will come.
    pub closed: bool,
    link: Option<&'a Link>,
    sieve: Sieve<'a>,
}

impl<'a> Draft<'a> {
    pub fn new(link: Option<&'a Link>, tools: &'a [Value]) -> Self {
        let sieve = Sieve::new(tools);
        Self { reply: Reply::default(), indexes: Vec::new(), ending: None, closed: false, link, sieve }
    }

    fn emit(&self, event: Event) {
        if let Some(link) = self.link {
            link.emit(event);
        }
    }

    pub fn text(&mut self, text: &str) {
        if text.is_empty() {
            return;
        }
        let pieces = self.sieve.feed(text);
        self.take(pieces);
        if let Some(bytes) = self.sieve.drafting() {
            self.emit(Event::Drafting { tool: "tool call".to_owned(), bytes });
        }
    }

    fn take(&mut self, pieces: Vec<Piece>) {
        for piece in pieces {
            match piece {
                Piece::Text(text) => {
                    self.reply.text.push_str(&text);
                    self.emit(Event::Text { text });
                }
                Piece::Reasoning(text) => self.reasoning(&text),
                Piece::Retraction if self.reply.text.is_empty() => {}
                Piece::Retraction => {
                    let text = std::mem::take(&mut self.reply.text);
                    self.emit(Event::Retracted);
                    self.reasoning(&text);
                }
            }
        }
    }

    pub fn reasoning(&mut self, text: &str) {
        if !text.is_empty() {
            self.reply.reasoning.push_str(text);
            self.emit(Event::Reasoning { text: text.to_owned() });
        }
    }

    /// Starts a call, and gives its place.
    pub fn open_call(&mut self, index: Option<u64>, id: &str, name: &str) -> usize {
        self.reply.calls.push(ToolCall { id: id.to_owned(), name: name.to_owned(), ..Default::default() });
        self.indexes.push(index);
        self.indexes.len() - 1
    }

    pub fn call_at(&self, index: Option<u64>) -> Option<usize> {
        self.indexes.iter().rposition(|own| *own == index)
    }

    pub fn extend_call(&mut self, at: usize, arguments: &str) {
        let call = &mut self.reply.calls[at];
        call.arguments.push_str(arguments);
        let drafting = Event::Drafting { tool: call.name.clone(), bytes: call.arguments.len() };
        self.emit(drafting);
    }

    /// Takes in a finish reason. A good one does not make up for a bad one before it.
    pub fn finish(&mut self, ending: Ending) {
        let is_news = match &self.ending {
            None | Some(Ending::Done) => true,
            Some(Ending::Calls) => ending != Ending::Done,
            Some(Ending::CutOff | Ending::Fault(_)) => false,
        };
        if is_news {
            self.reply.cut_off = ending == Ending::CutOff;
            self.ending = Some(ending);
        }
    }

    pub fn is_finished(&self) -> bool {
        self.ending.is_some()
    }

    /// An end marker after nothing at all is a failure, not an empty answer.
    pub fn close(&mut self) -> Result<(), Failure> {
        self.closed = true;
        let empty = !self.is_finished() && self.sieve.size() == 0 && self.reply.calls.is_empty();
        if empty { Err(Failure::broken("The server ended the stream without a reply.")) } else { Ok(()) }
    }

    pub fn into_streamed(mut self) -> Streamed {
        let sieve = std::mem::take(&mut self.sieve);
        let size = sieve.size();
        let remainder = sieve.finish();
        self.take(remainder.pieces);
        if self.reply.text.len() != size {
            self.restate_text();
        }
        if self.reply.reasoning.trim().is_empty() {
            self.reply.reasoning.clear();
        }
        // Where the server has found calls, markup that it left behind is only their litter.
        let flaw_in_text = remainder.flaw.filter(|_| self.reply.calls.is_empty());
        self.add_written_calls(remainder.calls);
        self.name_calls();
        match self.flaw(flaw_in_text) {
            Some(flaw) => Streamed::Flawed(flaw, self.reply),
            None => Streamed::Whole(self.reply),
        }
    }

    fn flaw(&self, flaw_in_text: Option<Flaw>) -> Option<Flaw> {
        match (&self.ending, flaw_in_text) {
            (Some(Ending::Fault(reason)), _) => Some(Flaw::Fault(reason.clone())),
            (Some(Ending::CutOff), Some(Flaw::UnreadableCall { .. })) => Some(Flaw::CutOffCall),
            (Some(Ending::CutOff), _) => None,
            (_, Some(flaw)) => Some(flaw),
            _ if !self.reply.calls.is_empty() => None,
            (Some(Ending::Calls), _) => Some(Flaw::MissingCall),
            _ => self.reply.text.trim().is_empty().then_some(Flaw::Empty),
        }
    }

    /// The server's own record of the reply still has the markup in its text, and must not go back so.
    fn restate_text(&mut self) {
        let Reply { native, text, .. } = &mut self.reply;
        if native.iter().any(|part| part["type"] == "message") {
            native.clear();
        }
        let mut text = text.clone();
        for part in native.iter_mut().filter(|part| part["type"] == "text") {
            part["text"] = std::mem::take(&mut text).into();
        }
    }

    /// Some servers send a call in its field and leave it in the text too.
    fn add_written_calls(&mut self, mut written: Vec<ToolCall>) {
        let sent = &mut self.reply.calls;
        written.retain(|call| !sent.iter().any(|own| own.name == call.name && own.object() == call.object()));
        sent.extend(written);
    }

    fn name_calls(&mut self) {
        let mut taken = std::collections::HashSet::from([String::new()]);
        for call in &mut self.reply.calls {
            let is_distinct = taken.insert(call.id.clone());
            if !is_distinct {
                call.id = std::iter::repeat_with(fastrand::alphanumeric).take(9).collect();
                // The server's own record of the reply has no such id.
                self.reply.native.retain(|part| part.get("call_id").is_none() && part["type"] != "tool_use");
            }
            if call.name.is_empty() {
                call.name = "unnamed".to_owned();
            }
        }
    }

    /// What had arrived when the user stopped it: no calls, and nothing signed.
    pub fn into_partial(self) -> Reply {
        Reply {
            text: self.reply.text,
            reasoning: self.reply.reasoning,
            usage: self.reply.usage,
            ..Reply::default()
        }
    }
}
