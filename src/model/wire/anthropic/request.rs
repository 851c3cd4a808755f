use crate::model::Quirk;
use crate::model::conversation::Turn;
use crate::model::wire::{Parts, portable};
use crate::protocol::{Image, Reply, ToolCall};
use crate::text::lenient::{self, shapes};
use serde_json::{Value, json};

/// The API demands a limit, and every current model allows this much.
const USUAL_MAX_TOKENS: u64 = 32_000;

struct Message {
    role: &'static str,
    blocks: Vec<Value>,
}

shapes! {
    /// What must be known of a block before it goes back.
    #[serde(tag = "type", rename_all = "snake_case")]
    enum KeptBlock {
        ToolUse,
        Text { text: String },
        Thinking { signature: Option<String> },
    }
}

impl Message {
    fn into_json(self) -> Value {
        let mut message = json!({"role": self.role});
        // `json!` would copy the blocks.
        message["content"] = self.blocks.into();
        message
    }
}

pub fn body(parts: &Parts) -> Value {
    let endpoint = parts.endpoint;
    let thinks = !parts.quirks.contains(&Quirk::NoThinking);
    let mut body = json!({
        "model": endpoint.model,
        "stream": true,
        "max_tokens": endpoint.max_tokens.or(endpoint.facts.max_output).unwrap_or(USUAL_MAX_TOKENS),
        "thinking": thinks.then(|| json!({"type": "adaptive", "display": "summarized"})),
        "cache_control": {"type": "ephemeral"},
        "system": parts.conversation.system,
        "tools": parts.tools.iter().map(tool).collect::<Value>(),
    });
    body["messages"] = messages(&parts.conversation.turns);
    body
}

fn tool(tool: &Value) -> Value {
    json!({"name": tool["name"], "description": tool["description"], "input_schema": tool["parameters"]})
}

/// Neighbouring turns of one role share a message.
fn messages(turns: &[Turn]) -> Value {
    let mut messages: Vec<Message> = Vec::new();
    for next in turns.iter().map(message) {
        match messages.last_mut() {
            Some(last) if last.role == next.role => last.blocks.extend(next.blocks),
            _ => messages.push(next),
        }
    }
    messages.into_iter().map(Message::into_json).collect()
}

fn message(turn: &Turn) -> Message {
    match turn {
        Turn::User { text, images } => {
            let mut blocks: Vec<Value> = images.iter().copied().map(image).collect();
            blocks.push(json!({"type": "text", "text": text}));
            Message { role: "user", blocks }
        }
        Turn::Assistant { reply, signed } => Message { role: "assistant", blocks: assistant(reply, *signed) },
        Turn::Result { id, output, failed, .. } => {
            let id = own_id(id);
            let block =
                json!({"type": "tool_result", "tool_use_id": id, "content": output, "is_error": failed});
            Message { role: "user", blocks: vec![block] }
        }
    }
}

fn image(image: &Image) -> Value {
    let source = json!({"type": "base64", "media_type": image.media_type, "data": image.base64});
    json!({"type": "image", "source": source})
}

fn tool_use(call: &ToolCall) -> Value {
    json!({"type": "tool_use", "id": own_id(&call.id), "name": call.name, "input": call.object()})
}

fn own_id(id: &str) -> String {
    let is_accepted = id.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-'));
    if is_accepted { id.to_owned() } else { portable(id) }
}

/// The blocks in the order in which they came, where that is known; thinking goes back untouched.
fn assistant(reply: &Reply, signed: bool) -> Vec<Value> {
    let made_up = [json!({"type": "text", "text": reply.text})];
    let native = if signed && !reply.native.is_empty() { &reply.native[..] } else { &made_up };
    let mut calls = reply.calls.iter().map(tool_use);
    let mut blocks = Vec::new();
    for block in native {
        match lenient::read(block) {
            KeptBlock::ToolUse => blocks.extend(calls.next()),
            // The API refuses blank text, and thinking that was cut off before its signature.
            KeptBlock::Text { text } if text.trim().is_empty() => {}
            KeptBlock::Thinking { signature: Some(signature) } if signature.is_empty() => {}
            _ => blocks.push(block.clone()),
        }
    }
    blocks.extend(calls);
    blocks
}
