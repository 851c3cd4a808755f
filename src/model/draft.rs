//! A reply as its parts arrive, whatever the wire.

use super::failure::Failure;
use super::text_tools::Sieve;
use crate::protocol::{Event, Link, Reply};

pub struct Draft<'a> {
    pub reply: Reply,
    /// The `index` that each call came with.
    pub indexes: Vec<Option<u64>>,
    /// The model has finished, though the usage may still be to come.
    pub finished: bool,
    /// Nothing more will come.
    pub closed: bool,
    link: Option<&'a Link>,
    sieve: Option<Sieve>,
}

impl<'a> Draft<'a> {
    pub fn new(link: Option<&'a Link>, tools_as_text: bool) -> Self {
        let sieve = tools_as_text.then(Sieve::default);
        Self { reply: Reply::default(), indexes: Vec::new(), finished: false, closed: false, link, sieve }
    }

    fn emit(&self, event: Event) {
        self.link.inspect(|link| link.emit(event));
    }

    pub fn text(&mut self, text: &str) {
        let text = self.sieve.as_mut().map_or_else(|| text.to_owned(), |sieve| sieve.feed(text));
        self.show(text);
        if let Some(bytes) = self.sieve.as_ref().and_then(Sieve::drafting) {
            self.emit(Event::Drafting { tool: "tool call".to_owned(), bytes });
        }
    }

    fn show(&mut self, text: String) {
        if !text.is_empty() {
            self.reply.text.push_str(&text);
            self.emit(Event::Text { text });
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
        self.reply.calls.push(crate::protocol::ToolCall {
            id: id.to_owned(),
            name: name.to_owned(),
            ..Default::default()
        });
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

    /// An end marker after nothing at all is a failure, not an empty answer.
    pub fn close(&mut self) -> Result<(), Failure> {
        self.closed = true;
        let sieved =
            self.sieve.as_ref().is_some_and(|sieve| sieve.drafting().is_some() || !sieve.calls.is_empty());
        let empty = !self.finished && !sieved && self.reply.text.is_empty() && self.reply.calls.is_empty();
        if empty { Err(Failure::broken("The server ended the stream without a reply.")) } else { Ok(()) }
    }

    pub fn into_reply(mut self) -> Reply {
        if let Some(mut sieve) = self.sieve.take() {
            self.show(sieve.finish());
            self.reply.calls.extend(sieve.calls);
            self.reply.native.clear();
        }
        let mut taken = std::collections::HashSet::from([String::new()]);
        for call in &mut self.reply.calls {
            if !taken.insert(call.id.clone()) {
                call.id = std::iter::repeat_with(fastrand::alphanumeric).take(9).collect();
                // The server's own record of the reply has no such id.
                self.reply.native.retain(|part| part.get("call_id").is_none() && part["type"] != "tool_use");
            }
            if call.name.is_empty() {
                call.name = "unnamed".to_owned();
            }
        }
        self.reply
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
