use crate::model::conversation::Turn;
use crate::model::wire::{Parts, function_tool, trimmed};
use crate::protocol::ToolCall;
use serde_json::{Value, json};

pub fn body(parts: &Parts) -> Value {
    let endpoint = parts.endpoint;
    let mut messages = vec![json!({"role": "system", "content": parts.conversation.system})];
    messages.extend(parts.conversation.turns.iter().map(message));
    let mut body = json!({
        "model": endpoint.model,
        "stream": true,
        "truncate": false,
        "options": trimmed(json!({"num_ctx": endpoint.facts.context, "num_predict": endpoint.max_tokens})),
        "tools": parts.tools.iter().map(function_tool).collect::<Value>(),
    });
    body["messages"] = messages.into();
    body
}

fn message(turn: &Turn) -> Value {
    trimmed(match turn {
        Turn::User { text, images } => {
            let images: Vec<&str> = images.iter().map(|image| image.base64.as_str()).collect();
            json!({"role": "user", "content": text, "images": images})
        }
        Turn::Assistant { reply, signed } => json!({
            "role": "assistant",
            "content": reply.text,
            "thinking": (*signed && !reply.reasoning.is_empty()).then_some(&reply.reasoning),
            "tool_calls": reply.calls.iter().map(tool_call).collect::<Value>(),
        }),
        Turn::Result { id, tool, output, .. } => {
            json!({"role": "tool", "tool_call_id": id, "tool_name": tool, "content": output})
        }
    })
}

fn tool_call(call: &ToolCall) -> Value {
    json!({"id": call.id, "function": {"name": call.name, "arguments": call.object()}})
}
