//! Anthropic's Messages API.

use super::{Parts, number, portable, text};
use crate::model::Quirk;
use crate::model::conversation::Turn;
use crate::model::draft::Draft;
use crate::model::failure::Failure;
use crate::model::flaw::Ending;
use crate::protocol::Reply;
use serde_json::{Value, json};

/// The API demands a limit, and every current model allows this much.
const USUAL_MAX_TOKENS: u64 = 32_000;

pub fn body(parts: &Parts) -> Value {
    let mut messages: Vec<Value> = Vec::new();
    for turn in &parts.conversation.turns {
        let (role, blocks) = match turn {
            Turn::User { text, images } => {
                let source = |image: &&crate::protocol::Image| json!({"type": "base64", "media_type": image.media_type, "data": image.base64});
                let images = images.iter().map(|image| json!({"type": "image", "source": source(image)}));
                ("user", images.chain([json!({"type": "text", "text": text})]).collect())
            }
            Turn::Assistant { reply, signed } => ("assistant", assistant(reply, *signed)),
            Turn::Result { id, output, failed, .. } => (
                "user",
                vec![
                    json!({"type": "tool_result", "tool_use_id": own_id(id), "content": output, "is_error": failed}),
                ],
            ),
        };
        match messages
            .last_mut()
            .filter(|last| last["role"] == role)
            .and_then(|last| last["content"].as_array_mut())
        {
            Some(content) => content.extend(blocks),
            None => messages.push(json!({"role": role, "content": blocks})),
        }
    }
    let tool = |tool: &Value| json!({"name": tool["name"], "description": tool["description"], "input_schema": tool["parameters"]});
    let endpoint = parts.endpoint;
    let mut body = json!({
        "model": endpoint.model,
        "stream": true,
        "max_tokens": endpoint.max_tokens.or(endpoint.facts.max_output).unwrap_or(USUAL_MAX_TOKENS),
        "thinking": (!parts.quirks.contains(&Quirk::NoThinking)).then(|| json!({"type": "adaptive", "display": "summarized"})),
        "cache_control": {"type": "ephemeral"},
        "system": parts.conversation.system,
        "tools": parts.tools.iter().map(tool).collect::<Value>(),
    });
    body["messages"] = messages.into();
    body
}

fn own_id(id: &str) -> String {
    if id.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-')) {
        id.to_owned()
    } else {
        portable(id)
    }
}

/// The blocks in the order in which they came, where that is known; thinking goes back untouched.
fn assistant(reply: &Reply, signed: bool) -> Vec<Value> {
    let mut calls = reply.calls.iter().map(
        |call| json!({"type": "tool_use", "id": own_id(&call.id), "name": call.name, "input": call.object()}),
    );
    let made_up = [json!({"type": "text", "text": reply.text})];
    let native = if signed && !reply.native.is_empty() { &reply.native[..] } else { &made_up };
    let block = |block: &Value| match text(&block["type"]) {
        "tool_use" => calls.next(),
        // The API refuses blank text, and thinking that was cut off before its signature.
        "text" if text(&block["text"]).trim().is_empty() => None,
        "thinking" if block["signature"] == "" => None,
        _ => Some(block.clone()),
    };
    let mut blocks: Vec<Value> = native.iter().filter_map(block).collect();
    blocks.extend(calls);
    blocks
}

pub fn read(event: &Value, draft: &mut Draft) -> Result<(), Failure> {
    let (index, delta) = (event["index"].as_u64(), &event["delta"]);
    match text(&event["type"]) {
        "message_start" => count(&event["message"]["usage"], draft),
        "content_block_start" => {
            let block = &event["content_block"];
            if block["type"] == "tool_use" {
                draft.open_call(index, text(&block["id"]), text(&block["name"]));
            }
            draft.text(text(&block["text"]));
            draft.reply.native.push(block.clone());
        }
        "content_block_delta" => {
            draft.text(text(&delta["text"]));
            draft.reasoning(text(&delta["thinking"]));
            if let Some(at) = draft.call_at(index) {
                draft.extend_call(at, text(&delta["partial_json"]));
            }
            let last = draft.reply.native.len().saturating_sub(1);
            if let Some(block) = draft
                .reply
                .native
                .get_mut(index.map_or(last, |index| last.min(index as usize)))
                .filter(|block| block.is_object())
            {
                for field in
                    ["text", "thinking", "signature"].into_iter().filter(|field| delta[field].is_string())
                {
                    match &mut block[field] {
                        Value::String(so_far) => so_far.push_str(text(&delta[field])),
                        slot => *slot = delta[field].clone(),
                    }
                }
            }
        }
        "message_delta" => {
            count(&event["usage"], draft);
            let reason = text(&delta["stop_reason"]);
            if !reason.is_empty() {
                draft.finish(Ending::of(reason));
            }
        }
        "message_stop" => return draft.close(),
        _ => {}
    }
    Ok(())
}

/// `input_tokens` leaves out both cache counts, and each event may lack any of them.
fn count(reported: &Value, draft: &mut Draft) {
    let usage = &mut draft.reply.usage;
    let or =
        |field: &str, known: u64| if reported[field].is_u64() { number(&reported[field]) } else { known };
    let fresh = or("input_tokens", usage.input - usage.cached - usage.cache_written);
    usage.cached = or("cache_read_input_tokens", usage.cached);
    usage.cache_written = or("cache_creation_input_tokens", usage.cache_written);
    (usage.input, usage.output) =
        (fresh + usage.cached + usage.cache_written, or("output_tokens", usage.output));
}
