//! The Chat Completions wire format.

use super::failure::Failure;
use super::{Endpoint, Request};
use crate::protocol::{Entry, Event, Link, Reply, ToolCall, Usage};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};
use std::borrow::Cow;

pub fn url(base: &reqwest::Url) -> reqwest::Url {
    let path = base.path().trim_end_matches('/').trim_end_matches("/chat/completions");
    let is_version = |part: &str| {
        part.strip_prefix('v').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
    };
    let version = if path.split('/').any(is_version) { "" } else { "/v1" };
    let mut url = base.clone();
    url.set_path(&format!("{path}{version}/chat/completions"));
    url
}

#[derive(Serialize)]
struct Body<'a> {
    model: &'a str,
    stream: bool,
    stream_options: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_tokens: Option<u64>,
    tools: &'a RawValue,
    messages: Vec<Message<'a>>,
}

#[derive(Serialize, Default)]
struct Message<'a> {
    role: &'static str,
    content: Cow<'a, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_content: Option<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_call_id: Option<&'a str>,
}

pub fn body(endpoint: &Endpoint, request: &Request) -> serde_json::Result<Vec<u8>> {
    let server = endpoint.server();
    let mut messages = vec![Message { role: "system", content: request.system.into(), ..Message::default() }];
    for entry in request.entries {
        match &**entry {
            Entry::Briefing { text, .. } if text.is_empty() => {}
            Entry::Briefing { text, .. } if messages.len() == 1 => say(&mut messages, "system", text),
            Entry::Briefing { text, .. } => say(&mut messages, "user", text),
            Entry::User(message) => {
                message
                    .attachments
                    .iter()
                    .for_each(|attachment| say(&mut messages, "user", &attachment.text));
                say(&mut messages, "user", &message.text);
            }
            Entry::Assistant(reply) if reply.text.is_empty() && reply.calls.is_empty() => {}
            Entry::Assistant(reply) => messages.push(assistant(reply, reply.server == server)),
            Entry::ToolResult(result) if result.id.is_empty() => say(&mut messages, "user", &result.output),
            Entry::ToolResult(result) => {
                let (content, tool_call_id) = (result.output.as_str().into(), Some(result.id.as_str()));
                messages.push(Message { role: "tool", content, tool_call_id, ..Message::default() });
            }
            _ => {}
        }
    }
    let (model, max_tokens, stream_options) =
        (&endpoint.model, endpoint.max_tokens, json!({"include_usage": true}));
    serde_json::to_vec(&Body {
        model,
        stream: true,
        stream_options,
        max_tokens,
        tools: request.tools,
        messages,
    })
}

/// Many chat templates insist that roles alternate, so neighbours of one role are joined.
fn say<'a>(messages: &mut Vec<Message<'a>>, role: &'static str, text: &'a str) {
    match messages.last_mut().filter(|last| last.role == role) {
        Some(last) => last.content.to_mut().extend(["\n\n", text]),
        None => messages.push(Message { role, content: text.into(), ..Message::default() }),
    }
}

fn assistant(reply: &Reply, same_server: bool) -> Message<'_> {
    let call = |call: &ToolCall| {
        // Servers parse past calls again, and refuse the whole request over a broken one.
        let valid = call.arguments.trim_start().starts_with('{')
            && serde_json::from_str::<&RawValue>(&call.arguments).is_ok();
        let function = json!({"name": call.name, "arguments": if valid { &call.arguments } else { "{}" }});
        let mut fields = if same_server { call.extra.clone() } else { Map::new() };
        fields.extend([
            ("id".into(), json!(call.id)),
            ("type".into(), json!("function")),
            ("function".into(), function),
        ]);
        Value::Object(fields)
    };
    let goes_back = same_server && !reply.calls.is_empty() && !reply.reasoning.is_empty();
    Message {
        role: "assistant",
        content: reply.text.as_str().into(),
        reasoning_content: goes_back.then_some(&reply.reasoning),
        tool_calls: reply.calls.iter().map(call).collect(),
        tool_call_id: None,
    }
}

#[derive(Deserialize)]
struct Chunk {
    choices: Option<Vec<Choice>>,
    usage: Option<ChunkUsage>,
    #[serde(alias = "detail")]
    error: Option<Value>,
}

#[derive(Deserialize)]
struct ChunkUsage {
    prompt_tokens: Option<u64>,
    completion_tokens: Option<u64>,
}

#[derive(Deserialize)]
struct Choice {
    delta: Option<Delta>,
    finish_reason: Option<String>,
}

#[derive(Deserialize, Default)]
struct Delta {
    content: Option<String>,
    refusal: Option<String>,
    reasoning_content: Option<String>,
    reasoning: Option<String>,
    thinking_content: Option<String>,
    thinking: Option<String>,
    tool_calls: Option<Vec<CallDelta>>,
}

#[derive(Deserialize)]
struct CallDelta {
    index: Option<u64>,
    id: Option<String>,
    function: Option<FunctionDelta>,
    #[serde(flatten)]
    extra: Map<String, Value>,
}

#[derive(Deserialize, Default)]
struct FunctionDelta {
    name: Option<String>,
    /// A string by the standard; an object from some servers.
    arguments: Option<Value>,
}

/// A reply as its chunks arrive.
#[derive(Default)]
pub struct Draft {
    reply: Reply,
    /// The `index` that each call came with.
    indexes: Vec<Option<u64>>,
    finished: bool,
}

impl Draft {
    pub fn is_finished(&self) -> bool {
        self.finished
    }

    /// `[DONE]` after nothing at all is a failure, not an empty answer.
    pub fn ensure_substance(&self) -> Result<(), Failure> {
        let empty = !self.finished && self.reply.text.is_empty() && self.reply.calls.is_empty();
        if empty { Err(Failure::broken("The server ended the stream without a reply.")) } else { Ok(()) }
    }

    pub fn take_in(&mut self, data: &str, link: &Link) -> Result<(), Failure> {
        let unreadable =
            |error| Failure::broken(&format!("The server sent a chunk that cannot be read: {error}."));
        let chunk: Chunk = serde_json::from_str(data).map_err(unreadable)?;
        if let Some(error) = chunk.error {
            return Err(Failure::in_stream(&error));
        }
        if let Some(usage) = chunk.usage {
            self.reply.usage = Usage {
                input: usage.prompt_tokens.unwrap_or(0),
                output: usage.completion_tokens.unwrap_or(0),
            };
        }
        let Some(choice) = chunk.choices.into_iter().flatten().next() else { return Ok(()) };
        let delta = choice.delta.unwrap_or_default();
        let thoughts = [delta.reasoning_content, delta.reasoning, delta.thinking_content, delta.thinking];
        if let Some(text) = thoughts.into_iter().flatten().find(|text| !text.is_empty()) {
            self.reply.reasoning.push_str(&text);
            link.emit(Event::Reasoning { text });
        }
        if let Some(text) = [delta.content, delta.refusal].into_iter().flatten().find(|text| !text.is_empty())
        {
            self.reply.text.push_str(&text);
            link.emit(Event::Text { text });
        }
        for call in delta.tool_calls.into_iter().flatten() {
            let call = self.extend_call(call);
            link.emit(Event::Drafting { tool: call.name.clone(), bytes: call.arguments.len() });
        }
        match choice.finish_reason.as_deref() {
            None | Some("") => {}
            Some("error") => return Err(Failure::broken("The server ended the reply with an error.")),
            Some(reason) => {
                (self.finished, self.reply.cut_off) = (true, matches!(reason, "length" | "content_filter"))
            }
        }
        Ok(())
    }

    /// Servers omit or repeat `index` and `id`, so each is only a hint at which call is meant.
    fn extend_call(&mut self, delta: CallDelta) -> &ToolCall {
        let function = delta.function.unwrap_or_default();
        let (id, name) = (delta.id.unwrap_or_default(), function.name.unwrap_or_default());
        let fragment = match function.arguments {
            Some(Value::String(text)) => text,
            other => other.map(|object| object.to_string()).unwrap_or_default(),
        };
        let calls = &mut self.reply.calls;
        let fits = |at: &usize| {
            let (call, index) = (&calls[*at], self.indexes[*at]);
            (id.is_empty() || call.id == id || name.is_empty() && delta.index.is_some())
                && (delta.index.is_none() || index == delta.index)
        };
        // A name after a call that is complete opens the next one.
        let complete = |call: &ToolCall| serde_json::from_str::<&RawValue>(&call.arguments).is_ok();
        let restarts = |call: &ToolCall| {
            !name.is_empty()
                && !call.name.is_empty()
                && (call.name != name || complete(call) && (id.is_empty() || !fragment.is_empty()))
        };
        let at = (0..calls.len()).rev().find(fits).filter(|at| !restarts(&calls[*at])).unwrap_or_else(|| {
            calls.push(ToolCall { id, ..ToolCall::default() });
            self.indexes.push(delta.index);
            calls.len() - 1
        });
        let call = &mut calls[at];
        if call.name.is_empty() {
            call.name = name;
        }
        call.arguments.push_str(&fragment);
        call.extra
            .extend(delta.extra.into_iter().filter(|(field, value)| field != "type" && !value.is_null()));
        call
    }

    pub fn into_reply(mut self, server: String) -> Reply {
        let mut taken = std::collections::HashSet::from([String::new()]);
        for call in &mut self.reply.calls {
            if !taken.insert(call.id.clone()) {
                // Nine letters and digits is the one shape that every server accepts.
                call.id = std::iter::repeat_with(fastrand::alphanumeric).take(9).collect();
            }
            if call.name.is_empty() {
                call.name = "unnamed".to_owned();
            }
        }
        Reply { server, ..self.reply }
    }

    pub fn into_partial(self) -> Reply {
        Reply { calls: Vec::new(), ..self.reply }
    }
}
