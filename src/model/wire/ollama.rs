//! Ollama's own API. Its `/v1` cannot raise the context size, and drops old messages without a word.

use super::{Parts, items, number, text, trimmed};
use crate::model::conversation::Turn;
use crate::model::draft::Draft;
use crate::model::failure::Failure;
use crate::model::flaw::Ending;
use crate::protocol::{ToolCall, Usage};
use serde_json::{Value, json};

pub fn body(parts: &Parts) -> Value {
    let call =
        |call: &ToolCall| json!({"id": call.id, "function": {"name": call.name, "arguments": call.object()}});
    let message = |turn: &Turn| {
        trimmed(match turn {
            Turn::User { text, images } => {
                json!({"role": "user", "content": text, "images": images.iter().map(|image| &*image.base64).collect::<Value>()})
            }
            Turn::Assistant { reply, signed } => json!({
                "role": "assistant",
                "content": reply.text,
                "thinking": (*signed && !reply.reasoning.is_empty()).then_some(&reply.reasoning),
                "tool_calls": reply.calls.iter().map(call).collect::<Value>(),
            }),
            Turn::Result { id, tool, output, .. } => {
                json!({"role": "tool", "tool_call_id": id, "tool_name": tool, "content": output})
            }
        })
    };
    let system = json!({"role": "system", "content": parts.conversation.system});
    let mut body = json!({
        "model": parts.endpoint.model,
        "stream": true,
        "truncate": false,
        "options": trimmed(json!({"num_ctx": parts.endpoint.facts.context, "num_predict": parts.endpoint.max_tokens})),
        "tools": parts.tools.iter().map(|tool| json!({"type": "function", "function": tool})).collect::<Value>(),
    });
    body["messages"] = [system].into_iter().chain(parts.conversation.turns.iter().map(message)).collect();
    body
}

pub fn read(event: &Value, draft: &mut Draft) -> Result<(), Failure> {
    let message = &event["message"];
    draft.reasoning(text(&message["thinking"]));
    draft.text(text(&message["content"]));
    for call in items(&message["tool_calls"]) {
        let at = draft.open_call(None, text(&call["id"]), text(&call["function"]["name"]));
        draft.extend_call(
            at,
            &call["function"]
                .get("arguments")
                .filter(|given| !given.is_null())
                .map(Value::to_string)
                .unwrap_or_default(),
        );
    }
    if event["done"] != true {
        return Ok(());
    }
    draft.reply.usage = Usage {
        input: number(&event["prompt_eval_count"]),
        output: number(&event["eval_count"]),
        ..Usage::default()
    };
    draft.finish(Ending::of(text(&event["done_reason"])));
    draft.close()
}
