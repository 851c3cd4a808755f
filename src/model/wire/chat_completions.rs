//! OpenAI's Chat Completions, as most servers speak it.

use super::{Parts, items, number, portable, text, trimmed};
use crate::model::Quirk;
use crate::model::conversation::Turn;
use crate::model::draft::Draft;
use crate::model::failure::Failure;
use crate::model::flaw::Ending;
use crate::protocol::{Reply, ToolCall, Usage};
use serde_json::value::RawValue;
use serde_json::{Value, json};

pub fn body(parts: &Parts) -> Value {
    let has = |quirk| parts.quirks.contains(&quirk);
    let id = |id: &str| if has(Quirk::StrictTurns) || id.len() > 40 { portable(id) } else { id.to_owned() };
    let mut messages = vec![json!({"role": "system", "content": parts.conversation.system})];
    for turn in &parts.conversation.turns {
        if has(Quirk::StrictTurns)
            && matches!(turn, Turn::User { .. })
            && messages.last().is_some_and(|last| last["role"] == "tool")
        {
            messages.push(json!({"role": "assistant", "content": "Noted."}));
        }
        messages.push(match turn {
            Turn::User { text, images } if images.is_empty() => json!({"role": "user", "content": text}),
            Turn::User { text, images } => {
                let images = images.iter().map(|image| json!({"type": "image_url", "image_url": {"url": image.data_url()}}));
                json!({"role": "user", "content": images.chain([json!({"type": "text", "text": text})]).collect::<Value>()})
            }
            Turn::Assistant { reply, signed } => assistant(reply, *signed, parts.quirks, id),
            Turn::Result { id: own, output, .. } => json!({"role": "tool", "tool_call_id": id(own), "content": output}),
        });
    }
    let (endpoint, limit) =
        (parts.endpoint, if has(Quirk::CompletionTokens) { "max_completion_tokens" } else { "max_tokens" });
    // Through OpenRouter, Anthropic's models cache only when asked to.
    let asks_for_cache = endpoint.provider == "openrouter" && endpoint.model.starts_with("anthropic/");
    let mut body = json!({
        "model": endpoint.model,
        "stream": true,
        "stream_options": (!has(Quirk::NoUsageOption)).then(|| json!({"include_usage": true})),
        "cache_control": asks_for_cache.then(|| json!({"type": "ephemeral"})),
        limit: endpoint.max_tokens,
        "tools": parts.tools.iter().map(|tool| json!({"type": "function", "function": tool})).collect::<Value>(),
    });
    body["messages"] = messages.into();
    body
}

fn assistant(reply: &Reply, signed: bool, quirks: &[Quirk], id: impl Fn(&str) -> String) -> Value {
    let call = |call: &ToolCall| {
        let mut fields = match signed {
            true => Value::Object(call.extra.clone()),
            false if quirks.contains(&Quirk::SignedCalls) => {
                json!({"extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}})
            }
            false => json!({}),
        };
        (fields["id"], fields["type"]) = (id(&call.id).into(), "function".into());
        fields["function"] = json!({"name": call.name, "arguments": call.valid_arguments()});
        fields
    };
    let reasoning = if signed { reply.reasoning.as_str() } else { "" };
    let goes_back = quirks.contains(&Quirk::AlwaysReasoningBack)
        || !quirks.contains(&Quirk::NoReasoningBack) && !reply.calls.is_empty() && !reasoning.is_empty();
    trimmed(json!({
        "role": "assistant",
        "content": reply.text,
        "reasoning_content": goes_back.then_some(reasoning),
        "reasoning_details": signed.then_some(&reply.native),
        "tool_calls": reply.calls.iter().map(call).collect::<Value>(),
    }))
}

pub fn read(event: &Value, draft: &mut Draft) -> Result<(), Failure> {
    if let Some(usage) = event.get("usage").filter(|usage| usage.is_object()) {
        let details = &usage["prompt_tokens_details"];
        draft.reply.usage = Usage {
            input: number(&usage["prompt_tokens"]),
            output: number(&usage["completion_tokens"]),
            cached: number(&details["cached_tokens"]).max(number(&usage["prompt_cache_hit_tokens"])),
            cache_written: number(&details["cache_write_tokens"]),
        };
        draft.reply.cost = usage["cost"].as_f64();
    }
    let (choice, delta) = (&event["choices"][0], &event["choices"][0]["delta"]);
    let mut thoughts = ["reasoning_content", "reasoning", "thinking_content", "thinking"]
        .iter()
        .map(|field| text(&delta[field]));
    draft.reasoning(thoughts.find(|thought| !thought.is_empty()).unwrap_or_default());
    items(&delta["reasoning_details"]).for_each(|detail| keep_detail(&mut draft.reply.native, detail));
    draft.text(&[text(&delta["content"]), text(&delta["refusal"])].concat());
    // Mistral's reasoning models send the content in parts.
    for part in items(&delta["content"]) {
        items(&part["thinking"]).for_each(|thought| draft.reasoning(text(&thought["text"])));
        draft.text(text(&part["text"]));
    }
    items(&delta["tool_calls"]).for_each(|call| extend_call(call, draft));
    let reason = text(&choice["finish_reason"]);
    if !reason.is_empty() {
        // OpenRouter gives some faults as a plain stop, with the provider's own reason beside it.
        draft.finish(Ending::of(reason));
        draft.finish(Ending::of(text(&choice["native_finish_reason"])));
    }
    Ok(())
}

/// OpenRouter streams each reasoning block in pieces, and wants it back whole.
fn keep_detail(kept: &mut Vec<Value>, piece: &Value) {
    let same_block = |block: &&mut Value| {
        block["type"] == piece["type"]
            && block["index"] == piece["index"]
            && piece["type"] != "reasoning.encrypted"
    };
    let Some(block) = kept.last_mut().filter(same_block) else { return kept.push(piece.clone()) };
    for (field, value) in piece.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
        match &mut block[field] {
            Value::String(so_far) if matches!(field.as_str(), "text" | "summary" | "signature") => {
                so_far.push_str(text(value))
            }
            slot => *slot = value.clone(),
        }
    }
}

/// Servers omit or repeat `index` and `id`, so each is only a hint at which call is meant.
fn extend_call(delta: &Value, draft: &mut Draft) {
    let (id, index, name) = (text(&delta["id"]), delta["index"].as_u64(), text(&delta["function"]["name"]));
    // A string by the standard; an object from some servers.
    let fragment = match &delta["function"]["arguments"] {
        object @ Value::Object(_) => object.to_string(),
        other => text(other).to_owned(),
    };
    let calls = &draft.reply.calls;
    let fits = |at: &usize| {
        (id.is_empty() || calls[*at].id == id || name.is_empty() && index.is_some())
            && (index.is_none() || draft.indexes[*at] == index)
    };
    // A name after a call that is complete opens the next one.
    let complete = |call: &ToolCall| serde_json::from_str::<&RawValue>(&call.arguments).is_ok();
    let restarts = |call: &ToolCall| {
        !name.is_empty()
            && !call.name.is_empty()
            && (call.name != name || complete(call) && (id.is_empty() || !fragment.is_empty()))
    };
    let known = (0..calls.len()).rev().find(fits).filter(|at| !restarts(&calls[*at]));
    let at = known.unwrap_or_else(|| draft.open_call(index, id, name));
    let call = &mut draft.reply.calls[at];
    if call.name.is_empty() {
        name.clone_into(&mut call.name);
    }
    let is_extra = |(field, value): &(&String, &Value)| {
        !value.is_null() && !["id", "index", "type", "function"].contains(&field.as_str())
    };
    call.extra.extend(
        delta
            .as_object()
            .into_iter()
            .flatten()
            .filter(is_extra)
            .map(|(field, value)| (field.clone(), value.clone())),
    );
    draft.extend_call(at, &fragment);
}
