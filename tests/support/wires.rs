//! The four wire formats from the server's side: how each streams a reply, and what each refuses.
//! Field names follow the providers' official Python SDKs.

use super::{Reply, Step, Value, event, json, raw, stream};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Wire {
    Chat,
    Responses,
    Anthropic,
    Ollama,
}

pub const WIRES: [Wire; 4] = [Wire::Chat, Wire::Responses, Wire::Anthropic, Wire::Ollama];

/// Each reply uses 1000 tokens in, 600 of them cached where the wire can say so, and 50 out.
#[derive(Default)]
pub struct Turn<'a> {
    pub thought: &'a str,
    pub text: &'a str,
    pub calls: &'a [(&'a str, Value)],
    pub cut_off: bool,
}

/// Only the server can make this from a thought, so any change to either shows.
fn signature(thought: &str) -> String {
    format!(
        "SIGNED{}",
        thought.bytes().fold(7u32, |sum, byte| sum.wrapping_mul(31).wrapping_add(byte.into()))
    )
}

fn halves(text: &str) -> [&str; 2] {
    text.split_at(text.floor_char_boundary(text.len() / 2)).into()
}

fn typed(kind: &str, mut data: Value) -> Step {
    data["type"] = kind.into();
    raw(&format!("event: {kind}\ndata: {data}\n\n"))
}

impl Wire {
    pub fn of(path: &str) -> Option<Self> {
        let routes = ["/chat/completions", "/responses", "/messages", "/api/chat"];
        routes.iter().position(|route| path.ends_with(route)).map(|at| WIRES[at])
    }

    pub fn provider(self) -> &'static str {
        ["openai-compatible", "openai", "anthropic", "ollama"][self as usize]
    }

    pub fn says(self, text: &str) -> Reply {
        self.reply(&Turn { text, ..Turn::default() })
    }

    pub fn calls(self, calls: &[(&str, Value)]) -> Reply {
        self.reply(&Turn { calls, ..Turn::default() })
    }

    /// An error in the middle of a stream.
    pub fn error(self, message: &str) -> Step {
        match self {
            Self::Chat => event(json!({"error": {"message": message}})),
            Self::Responses => typed(
                "response.failed",
                json!({"response": {"error": {"code": "server_error", "message": message}}}),
            ),
            Self::Anthropic => {
                typed("error", json!({"error": {"type": "overloaded_error", "message": message}}))
            }
            Self::Ollama => raw(&format!("{}\n", json!({"error": message}))),
        }
    }

    pub fn keep_alive(self) -> Step {
        match self {
            Self::Anthropic => typed("ping", json!({})),
            Self::Ollama => raw("\n"),
            _ => raw(": alive\n\n"),
        }
    }

    /// The last step is all of the ending.
    pub fn reply(self, turn: &Turn) -> Reply {
        let calls: Vec<(String, &str, &Value)> = turn
            .calls
            .iter()
            .map(|(name, given)| (format!("call_{}", fastrand::u32(..)), *name, given))
            .collect();
        let (mut steps, ending) = match self {
            Self::Chat => chat(turn, &calls),
            Self::Responses => responses(turn, &calls),
            Self::Anthropic => anthropic(turn, &calls),
            Self::Ollama => ollama(turn, &calls),
        };
        steps.push(Step::Send(
            ending
                .into_iter()
                .flat_map(|step| if let Step::Send(bytes) = step { bytes } else { Vec::new() })
                .collect(),
        ));
        stream(steps)
    }

    /// Why the real server would refuse this request.
    pub fn fault(self, head: &str, body: &Value) -> Option<String> {
        let check = match self {
            Self::Chat => check_chat,
            Self::Responses => check_responses,
            Self::Anthropic => check_anthropic,
            Self::Ollama => check_ollama,
        };
        let versioned = self != Self::Anthropic
            || head.contains("anthropic-version: ") && !head.contains("authorization:");
        demand(versioned, "wrong headers")
            .and_then(|()| check(body, &mut Pairs::default()))
            .err()
            .map(|why| format!("{self:?}: {why}"))
    }
}

type Calls<'a> = [(String, &'a str, &'a Value)];

fn chat(turn: &Turn, calls: &Calls) -> (Vec<Step>, Vec<Step>) {
    let delta = super::delta;
    let mut steps: Vec<Step> =
        halves(turn.thought).map(|part| delta(json!({"reasoning_content": part}))).into();
    steps.extend(halves(turn.text).map(super::content));
    for (index, (id, name, given)) in calls.iter().enumerate() {
        steps.push(delta(json!({"tool_calls": [{"index": index, "id": id, "type": "function", "function": {"name": name, "arguments": ""}}]})));
        steps.extend(
            halves(&given.to_string()).map(|part| {
                delta(json!({"tool_calls": [{"index": index, "function": {"arguments": part}}]}))
            }),
        );
    }
    let usage = json!({"prompt_tokens": 1000, "completion_tokens": 50, "prompt_tokens_details": {"cached_tokens": 600}});
    let finish =
        json!({"choices": [{"delta": {}, "finish_reason": if turn.cut_off { "length" } else { "stop" }}]});
    (steps, vec![event(finish), event(json!({"choices": [], "usage": usage})), raw("data: [DONE]\n\n")])
}

fn responses(turn: &Turn, calls: &Calls) -> (Vec<Step>, Vec<Step>) {
    let mut items = Vec::new();
    if !turn.thought.is_empty() {
        let item = json!({"type": "reasoning", "id": "rs_1", "summary": [{"type": "summary_text", "text": turn.thought}], "encrypted_content": signature(turn.thought)});
        items.push((item, "reasoning_summary_text", turn.thought.to_owned()));
    }
    if !turn.text.is_empty() {
        let content = json!([{"type": "output_text", "text": turn.text, "annotations": []}]);
        let item = json!({"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "phase": "commentary", "content": content});
        items.push((item, "output_text", turn.text.to_owned()));
    }
    for (id, name, given) in calls {
        let item = json!({"type": "function_call", "id": format!("fc_{id}"), "call_id": id, "name": name, "arguments": given.to_string()});
        items.push((item, "function_call_arguments", given.to_string()));
    }
    let mut steps = vec![typed("response.created", json!({"response": {"error": null}}))];
    for (index, (item, kind, text)) in items.iter().enumerate() {
        let opening =
            json!({"type": item["type"], "call_id": item["call_id"], "name": item["name"], "arguments": ""});
        steps.push(typed("response.output_item.added", json!({"output_index": index, "item": opening})));
        steps.extend(halves(text).map(|part| {
            typed(&format!("response.{kind}.delta"), json!({"output_index": index, "delta": part}))
        }));
        steps.push(typed("response.output_item.done", json!({"output_index": index, "item": item})));
    }
    let usage =
        json!({"input_tokens": 1000, "output_tokens": 50, "input_tokens_details": {"cached_tokens": 600}});
    (
        steps,
        vec![typed(
            if turn.cut_off { "response.incomplete" } else { "response.completed" },
            json!({"response": {"usage": usage}}),
        )],
    )
}

fn anthropic(turn: &Turn, calls: &Calls) -> (Vec<Step>, Vec<Step>) {
    let pieces = |kind: &str, field: &str, text: &str| {
        halves(text).map(|part| json!({"type": kind, field: part})).to_vec()
    };
    let mut blocks = Vec::new();
    if !turn.thought.is_empty() {
        let deltas = [
            pieces("thinking_delta", "thinking", turn.thought),
            vec![json!({"type": "signature_delta", "signature": signature(turn.thought)})],
        ];
        blocks.push((json!({"type": "thinking", "thinking": "", "signature": ""}), deltas.concat()));
        blocks.push((json!({"type": "redacted_thinking", "data": signature("")}), Vec::new()));
    }
    blocks.push((json!({"type": "text", "text": ""}), pieces("text_delta", "text", turn.text)));
    for (id, name, given) in calls {
        blocks.push((
            json!({"type": "tool_use", "id": id, "name": name, "input": {}}),
            pieces("input_json_delta", "partial_json", &given.to_string()),
        ));
    }
    let usage = json!({"input_tokens": 300, "cache_read_input_tokens": 600, "cache_creation_input_tokens": 100, "output_tokens": 1});
    let mut steps =
        vec![typed("message_start", json!({"message": {"usage": usage}})), typed("ping", json!({}))];
    for (index, (block, deltas)) in blocks.iter().enumerate() {
        steps.push(typed("content_block_start", json!({"index": index, "content_block": block})));
        steps.extend(
            deltas.iter().map(|delta| typed("content_block_delta", json!({"index": index, "delta": delta}))),
        );
        steps.push(typed("content_block_stop", json!({"index": index})));
    }
    let finish = json!({"delta": {"stop_reason": if turn.cut_off { "max_tokens" } else { "end_turn" }}, "usage": {"output_tokens": 50, "input_tokens": null}});
    (steps, vec![typed("message_delta", finish), typed("message_stop", json!({}))])
}

fn ollama(turn: &Turn, calls: &Calls) -> (Vec<Step>, Vec<Step>) {
    let line = |message: Value| raw(&format!("{}\n", json!({"message": message, "done": false})));
    let mut steps: Vec<Step> = halves(turn.thought).map(|part| line(json!({"thinking": part}))).into();
    steps.extend(halves(turn.text).map(|part| line(json!({"content": part}))));
    steps.extend(calls.iter().map(|(_, name, given)| {
        line(json!({"tool_calls": [{"function": {"name": name, "arguments": given}}]}))
    }));
    let finish = json!({"done": true, "done_reason": if turn.cut_off { "length" } else { "stop" }, "prompt_eval_count": 1000, "eval_count": 50});
    (steps, vec![raw(&format!("{finish}\n"))])
}

type Checked = Result<(), String>;

fn demand(holds: bool, why: impl ToString) -> Checked {
    if holds { Ok(()) } else { Err(why.to_string()) }
}

/// `fields` lists all that an object may have; one that starts with ! it must have.
fn shaped(object: &Value, fields: &str) -> Checked {
    let known = |name: &String| fields.split(' ').any(|field| field.trim_start_matches('!') == name);
    let complete =
        fields.split(' ').filter_map(|field| field.strip_prefix('!')).all(|field| !object[field].is_null());
    demand(
        complete && object.as_object().is_some_and(|object| object.keys().all(known)),
        format!("expected {fields}: {object}"),
    )
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn holds_object(arguments: &Value) -> Checked {
    demand(
        arguments
            .as_str()
            .and_then(|text| serde_json::from_str::<Value>(text).ok())
            .is_some_and(|value| value.is_object()),
        arguments,
    )
}

/// The calls that still lack a result.
#[derive(Default)]
struct Pairs(Vec<Value>);

impl Pairs {
    fn call(&mut self, id: &Value) -> Checked {
        demand(id != "" && !self.0.contains(id), format!("a bad call id {id}"))
            .map(|()| self.0.push(id.clone()))
    }

    fn result(&mut self, id: &Value) -> Checked {
        demand(
            self.0.extract_if(.., |open| open == id).count() == 1,
            format!("a result without a call: {id}"),
        )
    }

    fn closed(&self) -> Checked {
        demand(self.0.is_empty(), format!("calls without a result: {:?}", self.0))
    }
}

fn check_chat(body: &Value, pairs: &mut Pairs) -> Checked {
    shaped(
        body,
        "!model !stream !messages stream_options max_tokens max_completion_tokens tools cache_control",
    )?;
    for message in list(&body["messages"]) {
        if message["role"] == "tool" {
            shaped(message, "!role !content !tool_call_id").and(pairs.result(&message["tool_call_id"]))?;
            continue;
        }
        pairs
            .closed()
            .and(shaped(message, "!role !content tool_calls reasoning_content reasoning_details"))?;
        for call in list(&message["tool_calls"]) {
            shaped(call, "!id !type !function extra_content")
                .and(holds_object(&call["function"]["arguments"]))
                .and(pairs.call(&call["id"]))?;
        }
    }
    pairs.closed()
}

fn check_responses(body: &Value, pairs: &mut Pairs) -> Checked {
    shaped(body, "!model !stream !store !input instructions reasoning include max_output_tokens tools")?;
    demand(body["store"] == false, "it would be stored")?;
    list(&body["tools"]).try_for_each(|tool| shaped(tool, "!type !name !parameters !strict description"))?;
    let mut reasoned = false;
    for item in list(&body["input"]) {
        match item["type"].as_str().unwrap_or_default() {
            "reasoning" => {
                reasoned = true;
                demand(
                    item["encrypted_content"]
                        == signature(item["summary"][0]["text"].as_str().unwrap_or_default()),
                    "altered reasoning",
                )?;
            }
            "function_call" => shaped(item, "!type !call_id !name !arguments id status")
                .and(holds_object(&item["arguments"]))
                .and(pairs.call(&item["call_id"]))?,
            "function_call_output" => {
                reasoned = false;
                shaped(item, "!type !call_id !output").and(pairs.result(&item["call_id"]))?;
            }
            _ => {
                demand(
                    !(reasoned && item["role"] == "assistant") || item["phase"].is_string(),
                    "reasoning without its own message",
                )?;
                reasoned = false;
                pairs.closed().and(shaped(item, "!type !role !content id status phase"))?;
                let fields = |part: &Value| {
                    if part["type"] == "input_image" {
                        "!type !detail !image_url"
                    } else {
                        "!type !text annotations"
                    }
                };
                list(&item["content"]).try_for_each(|part| shaped(part, fields(part)))?;
            }
        }
    }
    pairs.closed()
}

fn check_anthropic(body: &Value, pairs: &mut Pairs) -> Checked {
    shaped(body, "!model !max_tokens !messages !stream system tools thinking cache_control")?;
    list(&body["tools"]).try_for_each(|tool| shaped(tool, "!name !input_schema description"))?;
    demand(list(&body["messages"]).count() % 2 == 1, "it must end with the user")?;
    for (message, role) in list(&body["messages"]).zip(["user", "assistant"].iter().cycle()) {
        demand(
            message["role"] == *role && list(&message["content"]).count() > 0,
            "roles must alternate, and have content",
        )?;
        if *role == "assistant" {
            pairs.closed()?;
        }
        for block in list(&message["content"]) {
            let text = |field: &str| block[field].as_str().unwrap_or_default();
            match text("type") {
                "thinking" => shaped(block, "!type !thinking !signature")
                    .and(demand(text("signature") == signature(text("thinking")), "altered thinking")),
                "redacted_thinking" => demand(text("data") == signature(""), "altered thinking"),
                "tool_use" => shaped(block, "!type !id !name !input")
                    .and(demand(block["input"].is_object(), block))
                    .and(pairs.call(&block["id"])),
                "tool_result" => shaped(block, "!type !tool_use_id content is_error")
                    .and(pairs.result(&block["tool_use_id"])),
                "image" => pairs.closed().and(shaped(&block["source"], "!type !media_type !data")),
                _ => pairs
                    .closed()
                    .and(shaped(block, "!type !text"))
                    .and(demand(!text("text").trim().is_empty(), "blank text")),
            }?;
        }
    }
    pairs.closed()
}

fn check_ollama(body: &Value, pairs: &mut Pairs) -> Checked {
    shaped(body, "!model !messages !stream !options !truncate tools")?;
    demand(
        body["options"]["num_ctx"].is_u64() && body["truncate"] == false,
        "old messages would be dropped silently",
    )?;
    for message in list(&body["messages"]) {
        if message["role"] == "tool" {
            shaped(message, "!role !content !tool_name tool_call_id")
                .and(pairs.result(&message["tool_call_id"]))?;
            continue;
        }
        pairs.closed().and(shaped(message, "!role !content thinking images tool_calls"))?;
        list(&message["tool_calls"]).try_for_each(|call| {
            demand(call["function"]["arguments"].is_object(), call).and(pairs.call(&call["id"]))
        })?;
    }
    pairs.closed()
}
