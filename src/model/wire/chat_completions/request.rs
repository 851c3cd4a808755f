use crate::model::Quirk;
use crate::model::conversation::Turn;
use crate::model::wire::{Parts, function_tool, portable, trimmed};
use crate::protocol::{Image, Reply, ToolCall};
use serde_json::{Value, json};

const LONGEST_ID: usize = 40;

pub fn body(parts: &Parts) -> Value {
    let endpoint = parts.endpoint;
    let has = |quirk| parts.quirks.contains(&quirk);
    let limit = if has(Quirk::CompletionTokens) { "max_completion_tokens" } else { "max_tokens" };
    // Through OpenRouter, Anthropic's models cache only when asked to.
    let asks_for_cache = endpoint.provider == "openrouter" && endpoint.model.starts_with("anthropic/");
    let mut body = json!({
        "model": endpoint.model,
        "stream": true,
        "stream_options": (!has(Quirk::NoUsageOption)).then(|| json!({"include_usage": true})),
        "cache_control": asks_for_cache.then(|| json!({"type": "ephemeral"})),
        limit: endpoint.max_tokens,
        "tools": parts.tools.iter().map(function_tool).collect::<Value>(),
    });
    body["messages"] = messages(parts).into();
    body
}

fn messages(parts: &Parts) -> Vec<Value> {
    let quirks = parts.quirks;
    let mut messages = vec![json!({"role": "system", "content": parts.conversation.system})];
    let mut follows_result = false;
    for turn in &parts.conversation.turns {
        if follows_result && matches!(turn, Turn::User { .. }) && quirks.contains(&Quirk::StrictTurns) {
            messages.push(json!({"role": "assistant", "content": "Noted."}));
        }
        messages.push(match turn {
            Turn::User { text, images } => user(text, images),
            Turn::Assistant { reply, signed } => assistant(reply, *signed, quirks),
            Turn::Result { id, output, .. } => {
                json!({"role": "tool", "tool_call_id": own_id(id, quirks), "content": output})
            }
        });
        follows_result = matches!(turn, Turn::Result { .. });
    }
    messages
}

fn own_id(id: &str, quirks: &[Quirk]) -> String {
    if quirks.contains(&Quirk::StrictTurns) || id.len() > LONGEST_ID { portable(id) } else { id.to_owned() }
}

fn user(text: &str, images: &[&Image]) -> Value {
    if images.is_empty() {
        return json!({"role": "user", "content": text});
    }
    let mut content = Vec::new();
    for image in images {
        content.push(json!({"type": "image_url", "image_url": {"url": image.data_url()}}));
    }
    content.push(json!({"type": "text", "text": text}));
    json!({"role": "user", "content": content})
}

fn assistant(reply: &Reply, signed: bool, quirks: &[Quirk]) -> Value {
    let reasoning = if signed { reply.reasoning.as_str() } else { "" };
    let led_to_calls = !reply.calls.is_empty() && !reasoning.is_empty();
    let goes_back = quirks.contains(&Quirk::AlwaysReasoningBack)
        || led_to_calls && !quirks.contains(&Quirk::NoReasoningBack);
    trimmed(json!({
        "role": "assistant",
        "content": reply.text,
        "reasoning_content": goes_back.then_some(reasoning),
        "reasoning_details": signed.then_some(&reply.native),
        "tool_calls": reply.calls.iter().map(|call| tool_call(call, signed, quirks)).collect::<Value>(),
    }))
}

fn tool_call(call: &ToolCall, signed: bool, quirks: &[Quirk]) -> Value {
    let mut fields = if signed {
        Value::Object(call.extra.clone())
    } else if quirks.contains(&Quirk::SignedCalls) {
        json!({"extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}})
    } else {
        json!({})
    };
    fields["id"] = own_id(&call.id, quirks).into();
    fields["type"] = "function".into();
    fields["function"] = json!({"name": call.name, "arguments": call.valid_arguments()});
    fields
}
