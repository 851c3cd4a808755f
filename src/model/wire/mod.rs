//! The wire formats: how a request is written, and how its stream is read.

mod anthropic;
mod chat_completions;
mod ollama;
mod responses;
#[cfg(test)]
mod tests;

use super::conversation::Conversation;
use super::draft::Draft;
use super::failure::Failure;
use super::{Endpoint, Quirk};
use crate::text::lenient::{self, shapes};
use reqwest::Url;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Wire {
    #[default]
    ChatCompletions,
    Responses,
    Anthropic,
    Ollama,
}

/// What a body is made from. Each tool has `name`, `description` and `parameters`.
pub struct Parts<'a> {
    pub endpoint: &'a Endpoint,
    pub conversation: &'a Conversation<'a>,
    pub tools: &'a [Value],
    pub quirks: &'a [Quirk],
}

shapes! {
    /// The places where an event of any wire may report an error.
    struct Report {
        error: Option<Value>,
        detail: Option<Value>,
        response: ReportedResponse,
    }

    struct ReportedResponse {
        error: Option<Value>,
    }
}

impl Wire {
    pub fn chat_route(self) -> &'static str {
        match self {
            Self::ChatCompletions => "chat/completions",
            Self::Responses => "responses",
            Self::Anthropic => "messages",
            Self::Ollama => "chat",
        }
    }

    /// The base may come with or without its version, or be the whole chat route.
    pub fn url(self, base: &Url, route: &str) -> Url {
        let path =
            base.path().trim_end_matches('/').trim_end_matches(self.chat_route()).trim_end_matches('/');
        let is_version = |part: &str| {
            part.strip_prefix('v').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
        };
        let mut url = base.clone();
        url.set_path(&match self {
            Self::Ollama => format!("{}/api/{route}", path.trim_end_matches("/v1").trim_end_matches("/api")),
            _ if path.split('/').any(is_version) => format!("{path}/{route}"),
            _ => format!("{path}/v1/{route}"),
        });
        url
    }

    pub fn body(self, parts: &Parts) -> Value {
        trimmed(match self {
            Self::ChatCompletions => chat_completions::request::body(parts),
            Self::Responses => responses::request::body(parts),
            Self::Anthropic => anthropic::request::body(parts),
            Self::Ollama => ollama::request::body(parts),
        })
    }

    /// Takes in one event of the stream.
    pub fn read(self, data: &str, draft: &mut Draft) -> Result<(), Failure> {
        if data.trim() == "[DONE]" {
            return draft.close();
        }
        let unreadable =
            |error| Failure::broken(&format!("The server sent a chunk that cannot be read: {error}."));
        let event: Value = serde_json::from_str(data).map_err(unreadable)?;
        if !event.is_object() {
            return Ok(());
        }
        let report: Report = lenient::read(&event);
        if let Some(error) = report.error.or(report.detail).or(report.response.error) {
            return Err(Failure::in_stream(&error));
        }
        match self {
            Self::ChatCompletions => chat_completions::stream::read(&event, draft),
            Self::Responses => responses::stream::read(&event, draft),
            Self::Anthropic => anthropic::stream::read(&event, draft),
            Self::Ollama => ollama::stream::read(&event, draft),
        }
    }
}

/// Leaves out an object's own fields that are null or an empty list.
fn trimmed(mut object: Value) -> Value {
    if let Value::Object(fields) = &mut object {
        fields.retain(|_, value| !value.is_null() && value.as_array().is_none_or(|list| !list.is_empty()));
    }
    object
}

/// A count of tokens, of a size at which sums cannot overflow.
fn capped(tokens: u64) -> u64 {
    tokens.min(u32::MAX.into())
}

/// A tool as Chat Completions and Ollama declare it.
fn function_tool(tool: &Value) -> Value {
    json!({"type": "function", "function": tool})
}

/// Another provider's call id in the one shape that every server accepts: nine letters and digits.
fn portable(id: &str) -> String {
    crate::text::digest(id)[..9].to_owned()
}
