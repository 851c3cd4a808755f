//! OpenAI's Responses API, with nothing stored on the server.

use super::{Parts, number, portable, text};
use crate::model::Quirk;
use crate::model::conversation::Turn;
use crate::model::draft::Draft;
use crate::model::failure::Failure;
use crate::model::flaw::Ending;
use crate::protocol::{Reply, Usage};
use serde_json::{Value, json};

const LONGEST_ID: usize = 64;

fn own_id(id: &str) -> String {
    if id.len() > LONGEST_ID { portable(id) } else { id.to_owned() }
}

pub fn body(parts: &Parts) -> Value {
    let mut input: Vec<Value> = Vec::new();
    for turn in &parts.conversation.turns {
        match turn {
            Turn::User { text, images } => {
                let images = images.iter().map(
                    |image| json!({"type": "input_image", "detail": "auto", "image_url": image.data_url()}),
                );
                let content: Value = images.chain([json!({"type": "input_text", "text": text})]).collect();
                input.push(json!({"type": "message", "role": "user", "content": content}));
            }
            Turn::Assistant { reply, signed } => input.extend(assistant(reply, *signed)),
            Turn::Result { id, output, .. } => {
                input.push(json!({"type": "function_call_output", "call_id": own_id(id), "output": output}))
            }
        }
    }
    let tool = |tool: &Value| json!({"type": "function", "name": tool["name"], "description": tool["description"], "parameters": tool["parameters"], "strict": false});
    let reasons = !parts.quirks.contains(&Quirk::NoThinking);
    let mut body = json!({
        "model": parts.endpoint.model,
        "stream": true,
        "store": false,
        "reasoning": reasons.then(|| json!({"summary": "auto"})),
        "include": reasons.then_some(["reasoning.encrypted_content"]),
        "max_output_tokens": parts.endpoint.max_tokens,
        "instructions": parts.conversation.system,
        "tools": parts.tools.iter().map(tool).collect::<Value>(),
    });
    body["input"] = input.into();
    body
}

/// The output items as they came, if they are all there and can stand without the server's store.
fn assistant(reply: &Reply, signed: bool) -> Vec<Value> {
    let of = |kind: &'static str| reply.native.iter().filter(move |item| item["type"] == kind);
    let whole = !reply.cut_off
        && of("function_call").count() == reply.calls.len()
        && (reply.text.is_empty() || of("message").next().is_some());
    let sound = of("reasoning").all(|item| item["encrypted_content"].is_string())
        && reply
            .calls
            .iter()
            .all(|call| call.valid_arguments() == call.arguments && call.id.len() <= LONGEST_ID);
    if signed && whole && sound {
        return reply.native.clone();
    }
    let message = json!({"type": "message", "role": "assistant", "content": reply.text});
    let calls = reply.calls.iter().map(|call| {
        json!({"type": "function_call", "call_id": own_id(&call.id), "name": call.name, "arguments": call.valid_arguments()})
    });
    (!reply.text.is_empty()).then_some(message).into_iter().chain(calls).collect()
}

pub fn read(event: &Value, draft: &mut Draft) -> Result<(), Failure> {
    let (index, item, delta) = (event["output_index"].as_u64(), &event["item"], text(&event["delta"]));
    let is_call = item["type"] == "function_call";
    match text(&event["type"]).trim_start_matches("response.") {
        "output_text.delta" | "refusal.delta" => draft.text(delta),
        "reasoning_summary_text.delta" | "reasoning_text.delta" => draft.reasoning(delta),
        "reasoning_summary_part.done" => draft.reasoning("\n\n"),
        "output_item.added" if is_call => {
            _ = draft.open_call(index, text(&item["call_id"]), text(&item["name"]))
        }
        "function_call_arguments.delta" => {
            draft.call_at(index).into_iter().for_each(|at| draft.extend_call(at, delta))
        }
        "output_item.done" => {
            if is_call {
                let id = text(&item["call_id"]);
                let known = index.and_then(|_| draft.call_at(index)).or(draft
                    .reply
                    .calls
                    .iter()
                    .position(|call| call.id == id));
                let at = known.unwrap_or_else(|| draft.open_call(index, id, text(&item["name"])));
                text(&item["arguments"]).clone_into(&mut draft.reply.calls[at].arguments);
            }
            draft.reply.native.push(item.clone());
        }
        status @ ("completed" | "incomplete" | "cancelled") => {
            let usage = &event["response"]["usage"];
            draft.reply.usage = Usage {
                input: number(&usage["input_tokens"]),
                output: number(&usage["output_tokens"]),
                cached: number(&usage["input_tokens_details"]["cached_tokens"]),
                cache_written: number(&usage["input_tokens_details"]["cache_write_tokens"]),
            };
            let response = &event["response"];
            for reason in [text(&response["incomplete_details"]["reason"]), text(&response["status"]), status]
            {
                draft.finish(Ending::of(reason));
            }
            return draft.close();
        }
        "error" | "failed" => return Err(Failure::in_stream(event)),
        _ => {}
    }
    Ok(())
}
