use crate::model::Quirk;
use crate::model::conversation::Turn;
use crate::model::wire::{Parts, portable};
use crate::protocol::{Image, Reply};
use crate::text::lenient::{self, shapes};
use serde_json::{Value, json};

const LONGEST_ID: usize = 64;

shapes! {
    /// What must be known of an output item before it goes back.
    #[serde(tag = "type", rename_all = "snake_case")]
    enum KeptItem {
        FunctionCall,
        Message,
        Reasoning { encrypted_content: Option<String> },
    }
}

pub fn body(parts: &Parts) -> Value {
    let mut input: Vec<Value> = Vec::new();
    for turn in &parts.conversation.turns {
        match turn {
            Turn::User { text, images } => input.push(user(text, images)),
            Turn::Assistant { reply, signed: true } if stands_alone(reply) => {
                input.extend_from_slice(&reply.native)
            }
            Turn::Assistant { reply, .. } => input.extend(restated(reply)),
            Turn::Result { id, output, .. } => {
                input.push(json!({"type": "function_call_output", "call_id": own_id(id), "output": output}));
            }
        }
    }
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

fn own_id(id: &str) -> String {
    if id.len() > LONGEST_ID { portable(id) } else { id.to_owned() }
}

fn tool(tool: &Value) -> Value {
    json!({
        "type": "function",
        "name": tool["name"],
        "description": tool["description"],
        "parameters": tool["parameters"],
        "strict": false,
    })
}

fn user(text: &str, images: &[&Image]) -> Value {
    let mut content = Vec::new();
    for image in images {
        content.push(json!({"type": "input_image", "detail": "auto", "image_url": image.data_url()}));
    }
    content.push(json!({"type": "input_text", "text": text}));
    json!({"type": "message", "role": "user", "content": content})
}

/// Whether the output items are all there, and can go back as they came without the server's store.
fn stands_alone(reply: &Reply) -> bool {
    let mut calls = 0;
    let mut has_message = false;
    for item in &reply.native {
        match lenient::read(item) {
            KeptItem::FunctionCall => calls += 1,
            KeptItem::Message => has_message = true,
            KeptItem::Reasoning { encrypted_content: None } => return false,
            KeptItem::Reasoning { .. } | KeptItem::Unknown => {}
        }
    }
    let is_whole = !reply.cut_off && calls == reply.calls.len() && (has_message || reply.text.is_empty());
    let are_calls_sound = reply
        .calls
        .iter()
        .all(|call| call.valid_arguments() == call.arguments && call.id.len() <= LONGEST_ID);
    is_whole && are_calls_sound
}

fn restated(reply: &Reply) -> Vec<Value> {
    let mut items = Vec::new();
    if !reply.text.is_empty() {
        items.push(json!({"type": "message", "role": "assistant", "content": reply.text}));
    }
    for call in &reply.calls {
        items.push(json!({
            "type": "function_call",
            "call_id": own_id(&call.id),
            "name": call.name,
            "arguments": call.valid_arguments(),
        }));
    }
    items
}
