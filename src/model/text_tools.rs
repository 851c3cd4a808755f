//! Tool calls as text, for servers that have no field for them. The markup is the one that most open
//! models were trained on.

use super::conversation::{Conversation, Turn};
use crate::protocol::{Reply, ToolCall};
use serde_json::{Value, json};
use std::borrow::Cow;

const OPEN: &str = "<tool_call>";
const CLOSE: &str = "</tool_call>";

/// The same conversation with its tools, calls and results written out.
pub fn spelled_out<'a>(conversation: &'a Conversation, tools: &[Value]) -> Conversation<'a> {
    let listed: String = tools.iter().map(|tool| format!("{tool}\n")).collect();
    let system = format!(
        "{}\n\nYou have these tools:\n<tools>\n{listed}</tools>\nTo use one, write exactly:\n\
         {OPEN}{{\"name\": \"TOOL\", \"arguments\": {{\"ARGUMENT\": \"VALUE\"}}}}{CLOSE}\n\
         You may write several. Then stop: the results come in the next message, each in <tool_response>.",
        conversation.system
    );
    let mut spelled = Conversation { system, turns: Vec::new() };
    for turn in &conversation.turns {
        match turn {
            Turn::User { text, images } => {
                spelled.say(Cow::Borrowed(text));
                if let Some(Turn::User { images: own, .. }) = spelled.turns.last_mut() {
                    own.extend(images);
                }
            }
            Turn::Result { output, .. } => {
                spelled.say(format!("<tool_response>\n{output}\n</tool_response>").into())
            }
            Turn::Assistant { reply, .. } => {
                let markup = |call: &ToolCall| {
                    format!("\n{OPEN}{}{CLOSE}", json!({"name": call.name, "arguments": call.object()}))
                };
                let text = (reply.text.clone() + &reply.calls.iter().map(markup).collect::<String>())
                    .trim()
                    .to_owned();
                spelled.turns.push(Turn::Assistant {
                    reply: Cow::Owned(Reply { text, ..Reply::default() }),
                    signed: false,
                });
            }
        }
    }
    spelled
}

/// Takes the calls out of a reply as it streams.
#[derive(Default)]
pub struct Sieve {
    /// Text that may be, or is, markup.
    held: String,
    inside: bool,
    /// How much of `held` has been searched for the closing tag.
    searched: usize,
    pub calls: Vec<ToolCall>,
}

impl Sieve {
    /// The part of `text` that is for the reader.
    pub fn feed(&mut self, text: &str) -> String {
        self.held.push_str(text);
        let mut shown = String::new();
        loop {
            if self.inside {
                let Some(end) = self.end_of_call() else { return shown };
                self.calls.push(parse(&self.held[..end]));
                self.held.drain(..end + CLOSE.len());
                (self.inside, self.searched) = (false, 0);
            }
            let opened = self.held.find(OPEN);
            let maybe =
                (1..OPEN.len()).rev().find(|length| self.held.ends_with(&OPEN[..*length])).unwrap_or(0);
            let plain = self.held.drain(..opened.unwrap_or(self.held.len() - maybe));
            // After a call, a model that goes on talking is making up its result.
            shown.extend(plain.filter(|_| self.calls.is_empty()));
            if opened.is_none() {
                return shown;
            }
            self.held.drain(..OPEN.len());
            self.inside = true;
        }
    }

    /// A closing tag within a JSON string is text that is being written to a file.
    fn end_of_call(&mut self) -> Option<usize> {
        let from = self.held.floor_char_boundary(self.searched.saturating_sub(CLOSE.len() - 1));
        self.searched = self.held.len();
        let mut ends = self.held[from..].match_indices(CLOSE).map(|(at, _)| from + at);
        ends.find(|end| !serde_json::from_str::<Value>(&self.held[..*end]).is_err_and(|error| error.is_eof()))
    }

    /// The size of the call that is being written.
    pub fn drafting(&self) -> Option<usize> {
        self.inside.then_some(self.held.len())
    }

    /// The last text for the reader. Models often end without the closing tag.
    pub fn finish(&mut self) -> String {
        let held = std::mem::take(&mut self.held);
        if std::mem::take(&mut self.inside) {
            self.calls.push(parse(held.trim_end().trim_end_matches(CLOSE)));
        }
        if self.calls.is_empty() { held } else { String::new() }
    }
}

/// What is not JSON becomes a call with bad arguments, so that the model is told.
fn parse(text: &str) -> ToolCall {
    let call: Value = serde_json::from_str(text).unwrap_or_default();
    let guessed = || text.split_once("\"name\"")?.1.split('"').nth(1);
    let arguments = match call.get("arguments").or(call.get("parameters")) {
        Some(Value::String(text)) => text.clone(),
        Some(object) => object.to_string(),
        None if call.is_object() => String::new(),
        None => text.to_owned(),
    };
    ToolCall {
        name: call["name"].as_str().or_else(guessed).unwrap_or_default().to_owned(),
        arguments,
        ..ToolCall::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_chunking_gives_the_same_text_and_calls() {
        let write = json!({"content": "é </tool_call> <tool_call>"});
        let two = format!(
            "a <b> 日本 <tool_{OPEN}{}{CLOSE}\n<tool_response>made up{OPEN}\n{{\"name\": \"ls\"}}",
            json!({"name": "write", "arguments": write})
        );
        let mut random = fastrand::Rng::with_seed(4);
        for (reply, text, calls) in [
            (two.as_str(), "a <b> 日本 <tool_", vec![("write", write.to_string()), ("ls", String::new())]),
            ("only <tool_ca", "only <tool_ca", vec![]),
            (
                "<tool_call>{\"name\": \"ls\", oops}</tool_call>",
                "",
                vec![("ls", "{\"name\": \"ls\", oops}".to_owned())],
            ),
        ] {
            for longest in (1..40).cycle().take(400) {
                let (mut sieve, mut shown, mut rest) = (Sieve::default(), String::new(), reply);
                while !rest.is_empty() {
                    let (chunk, later) = rest.split_at(rest.ceil_char_boundary(random.usize(1..=longest)));
                    shown += &sieve.feed(chunk);
                    rest = later;
                }
                assert_eq!(shown + &sieve.finish(), text);
                assert_eq!(
                    sieve
                        .calls
                        .iter()
                        .map(|call| (call.name.as_str(), call.arguments.clone()))
                        .collect::<Vec<_>>(),
                    calls
                );
            }
        }
    }
}
