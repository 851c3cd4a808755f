//! Why a request failed, in the server's own words, and what the user can do about it.

use super::Endpoint;
use crate::text::clip;
use crate::text::lenient::{self, shapes};
use serde::Deserialize;
use serde_json::Value;
use std::time::{Duration, SystemTime};

const OVERFLOW_SIGNS: [&str; 7] = [
    "exceeds the context length",
    "context_length_exceeded",
    "prompt is too long",
    "exceeds the context window",
    "maximum context length",
    "exceeds the available context size",
    "input token count",
];
const NO_CREDIT_SIGNS: [&str; 4] =
    ["insufficient_quota", "spend limit", "insufficient balance", "credit balance"];

const STALE_REASONING_SIGNS: [&str; 3] =
    ["bound to a different conversation", "invalid `signature`", "invalid_encrypted_content"];

const MALFORMED_CALL_SIGNS: [&str; 5] = [
    "tool_use_failed",
    "output_parse_failed",
    "malformed_function_call",
    "error parsing tool call",
    "failed to parse tool call",
];

const UNKNOWN_MODEL_SIGNS: [&str; 7] =
    ["not found", "not_found", "no such", "not exist", "invalid model", "not a valid", "unknown model"];

shapes! {
    struct ErrorBody {
        error: Option<Complaint>,
        message: Option<String>,
        detail: Option<String>,
    }

    struct StreamError {
        r#type: String,
        code: Option<u16>,
    }
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Complaint {
    Text(String),
    Object { message: String },
}

/// Failures that the engine can do something about.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Trouble {
    Overflow,
    /// Signed reasoning no longer fits the request that it stands in.
    StaleReasoning,
    /// The server could not read a call that the model wrote.
    MalformedCall,
    Other,
}

#[derive(Debug)]
pub struct Failure {
    pub cause: String,
    fix: &'static str,
    pub trouble: Trouble,
    /// Set if the server answered before any stream began.
    pub status: Option<u16>,
    pub transient: bool,
    pub retry_after: Option<Duration>,
    pub attempts: u32,
}

impl Failure {
    pub fn broken(cause: &str) -> Self {
        Self {
            cause: cause.to_owned(),
            fix: "/retry sends it again.",
            trouble: Trouble::Other,
            status: None,
            transient: true,
            retry_after: None,
            attempts: 1,
        }
    }

    pub fn silent(patience: Duration) -> Self {
        let cause = format!("The server sent no reply for {} s.", patience.as_secs());
        Self { fix: "If it is only slow, raise `streamTimeoutSeconds`.", ..Self::broken(&cause) }
    }

    pub fn network(endpoint: &Endpoint, error: reqwest::Error) -> Self {
        let malformed = error.is_builder();
        let origin = endpoint.base_url.origin().ascii_serialization();
        let cause =
            format!("Cannot reach {origin}: {}.", anyhow::Error::new(error.without_url()).root_cause());
        let fix = if malformed {
            "Check `apiKey` for stray characters."
        } else {
            "Start the server, or correct `apiBaseUrl` (MISAR_BASE_URL). Then /retry."
        };
        Self { fix, transient: !malformed, ..Self::broken(&cause) }
    }

    pub fn response(endpoint: &Endpoint, response: &reqwest::Response, body: &str) -> Self {
        let status = response.status();
        let said = match header(response, "location") {
            Some(to) => format!("a redirect to {to}"),
            None => message(body),
        };
        let cause = format!("{} answered {status}: {said}", endpoint.provider);
        let mut failure = Self::classified(cause, status.as_u16(), body);
        if let Some(hint) = header(response, "x-should-retry") {
            failure.transient = hint == "true";
        }
        Self { retry_after: retry_after(response), status: Some(status.as_u16()), ..failure }
    }

    /// An error object inside a stream that began well.
    pub fn in_stream(error: &Value) -> Self {
        let body = error.to_string();
        let error: StreamError = lenient::read(error);
        let status = match error.code {
            Some(code @ 400..600) => code,
            _ if error.r#type == "invalid_request_error" => 400,
            _ => 500,
        };
        Self::classified(format!("The server reported an error: {}", message(&body)), status, &body)
    }

    fn classified(cause: String, status: u16, body: &str) -> Self {
        let body = body.to_lowercase();
        let shows = |signs: &[&str]| signs.iter().any(|sign| body.contains(sign));
        let trouble = match status {
            // First, since such a body quotes the model, which may have written anything.
            _ if shows(&MALFORMED_CALL_SIGNS) => Trouble::MalformedCall,
            _ if status == 429 || body.contains("rate limit") => Trouble::Other,
            _ if status == 413 || shows(&OVERFLOW_SIGNS) => Trouble::Overflow,
            _ if shows(&STALE_REASONING_SIGNS) => Trouble::StaleReasoning,
            _ => Trouble::Other,
        };
        let (fix, transient) = match status {
            _ if status == 402 || shows(&NO_CREDIT_SIGNS) => {
                ("Add credit to the account and /retry, or pick another of /models.", false)
            }
            _ if trouble == Trouble::Overflow => (
                "It does not fit the model's context: /rewind, start a /new chat, or use a larger model.",
                false,
            ),
            429 => ("You are being rate-limited: wait a little, then /retry.", true),
            403 if body.contains("<html") => {
                ("A proxy or firewall may be in the way. Check that, and `apiBaseUrl`.", false)
            }
            _ if matches!(status, 401 | 403) || status == 400 && body.contains("api key") => (
                "Check `apiKey` (MISAR_API_KEY, or the provider's own variable), or give a new one with /setup. Then /retry.",
                false,
            ),
            400 | 404 if body.contains("model") && shows(&UNKNOWN_MODEL_SIGNS) => {
                ("Pick one of /models, or check `model` (MISAR_MODEL). Then /retry.", false)
            }
            200..=399 | 404 | 405 => {
                ("Check that `apiBaseUrl` (MISAR_BASE_URL) is this provider's API.", false)
            }
            408 | 409 | 500.. => ("The trouble is on the server's side. /retry sends it again.", true),
            _ => ("Check that `model` and `maxTokens` suit this server.", false),
        };
        let stop = if cause.ends_with(['.', '!', '?']) { "" } else { "." };
        Self { fix, transient, trouble, ..Self::broken(&(cause + stop)) }
    }

    /// Some servers quote the key that they refuse.
    pub fn without_key(mut self, endpoint: &Endpoint) -> Self {
        self.cause = crate::text::masked(&self.cause, endpoint.key.as_deref());
        self
    }
}

impl std::fmt::Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.cause)?;
        if self.attempts > 1 {
            write!(f, " Gave up after {} tries.", self.attempts)?;
        }
        if let Some(seconds @ 1..) = self.retry_after.map(|wait| wait.as_secs()) {
            write!(f, " It asks for a pause of {seconds} s.")?;
        }
        write!(f, "\n{}", self.fix)
    }
}

impl std::error::Error for Failure {}

fn header<'a>(response: &'a reqwest::Response, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

fn retry_after(response: &reqwest::Response) -> Option<Duration> {
    let pause = |text: &str, unit_in_seconds: f64| {
        let number: f64 = text.trim().parse().ok()?;
        Duration::try_from_secs_f64(number * unit_in_seconds).ok()
    };
    if let Some(text) = header(response, "retry-after-ms")
        && let Some(pause) = pause(text, 0.001)
    {
        return Some(pause);
    }
    let text = header(response, "retry-after")?;
    let until_date = || httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).ok();
    pause(text, 1.0).or_else(until_date)
}

/// The human part of an error body.
fn message(body: &str) -> String {
    if let Some(message) = message_in_json(body) {
        return clip::start(message.trim(), 1000).into_owned();
    }
    if let Some((_, rest)) = body.split_once("<title>")
        && let Some((title, _)) = rest.split_once("</title>")
    {
        return format!("a web page titled \"{}\"", clip::headline(title, 200));
    }
    if body.trim().is_empty() { "no message".to_owned() } else { clip::headline(body, 300) }
}

fn message_in_json(body: &str) -> Option<String> {
    let json: Value = serde_json::from_str(body).ok()?;
    // Some servers wrap it in a list.
    let json = json.get(0).unwrap_or(&json);
    if let Value::String(message) = json {
        return Some(message.clone());
    }
    let body: ErrorBody = lenient::read(json);
    match body.error {
        Some(Complaint::Text(message) | Complaint::Object { message }) => Some(message),
        None => body.message.or(body.detail),
    }
}
