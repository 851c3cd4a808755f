//! Writing tools and calls as text, for servers that have no field for them. The markup is the one
//! that most open models were trained on.

use super::conversation::{Conversation, Turn};
use crate::protocol::{Reply, ToolCall};
use serde_json::{Value, json};
use std::borrow::Cow;

const OPEN: &str = "<tool_call>";
const CLOSE: &str = "</tool_call>";
/// The field of a call's `extra` that marks it. It reaches no server, since such a call is spelled out.
const AS_TEXT: &str = "written_as_text";

/// Marks a call that arrived in this markup, or as bare JSON. A server that misses so plain a call is likely
/// to have a chat template that drops calls from the history, so it goes back as text too.
pub fn kept_as_text(mut call: ToolCall) -> ToolCall {
    call.extra.insert(AS_TEXT.to_owned(), true.into());
    call
}

/// The same conversation with its tools, calls and results written out.
pub fn spelled_out<'a>(conversation: &'a Conversation, tools: &[Value]) -> Conversation<'a> {
    let listed: String = tools.iter().map(|tool| format!("{tool}\n")).collect();
    let system = format!(
        "{}\n\nYou have these tools:\n<tools>\n{listed}</tools>\nTo use one, write exactly:\n\
         {OPEN}{{\"name\": \"TOOL\", \"arguments\": {{\"ARGUMENT\": \"VALUE\"}}}}{CLOSE}\n\
         You may write several. Then stop: the results come in the next message, each in <tool_response>.",
        conversation.system
    );
    Conversation { system, ..spell(conversation, |_| true) }
}

/// The same conversation with only the marked calls of this server written out, if it has any.
pub fn as_written<'a>(conversation: &'a Conversation, server: &str) -> Option<Conversation<'a>> {
    let is_marked = |reply: &Reply| {
        reply.server == server && reply.calls.iter().any(|call| call.extra.contains_key(AS_TEXT))
    };
    let mut turns = conversation.turns.iter();
    let has_any = turns.any(|turn| matches!(turn, Turn::Assistant { reply, .. } if is_marked(reply)));
    has_any.then(|| spell(conversation, is_marked))
}

fn spell<'a>(conversation: &'a Conversation, is_spelled: impl Fn(&Reply) -> bool) -> Conversation<'a> {
    let mut spelled = Conversation { system: conversation.system.clone(), turns: Vec::new() };
    let mut results_as_text = false;
    for turn in &conversation.turns {
        match turn {
            Turn::User { text, images } => {
                spelled.say(Cow::Borrowed(text));
                if let Some(Turn::User { images: own, .. }) = spelled.turns.last_mut() {
                    own.extend(images);
                }
            }
            Turn::Assistant { reply, .. } if is_spelled(reply) => {
                results_as_text = true;
                spelled.turns.push(Turn::Assistant { reply: Cow::Owned(with_markup(reply)), signed: false });
            }
            Turn::Result { output, .. } if results_as_text => {
                spelled.say(format!("<tool_response>\n{output}\n</tool_response>").into())
            }
            Turn::Assistant { .. } | Turn::Result { .. } => {
                results_as_text = false;
                spelled.turns.push(turn.clone());
            }
        }
    }
    spelled
}

fn with_markup(reply: &Reply) -> Reply {
    let mut text = reply.text.trim_end().to_owned();
    for call in &reply.calls {
        text += &format!("\n{OPEN}{}{CLOSE}", json!({"name": call.name, "arguments": call.object()}));
    }
    Reply { text: text.trim().to_owned(), ..Reply::default() }
}
