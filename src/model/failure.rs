//! Why a request failed, in the server's own words, and what the user can do about it.

use super::Endpoint;
use crate::text::clip;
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
        let (cause, fix) = (cause.to_owned(), "/retry sends it again.");
        Self {
            cause,
            fix,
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
        match malformed {
            true => {
                Self { fix: "Check `apiKey` for stray characters.", transient: false, ..Self::broken(&cause) }
            }
            false => Self {
                fix: "Start the server, or correct `apiBaseUrl` (MISAR_BASE_URL). Then /retry.",
                ..Self::broken(&cause)
            },
        }
    }

    pub fn response(endpoint: &Endpoint, response: &reqwest::Response, body: &str) -> Self {
        let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok());
        let seconds =
            |text: &str, unit: f64| Duration::try_from_secs_f64(text.trim().parse::<f64>().ok()? * unit).ok();
        let date = |text: &str| httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).ok();
        let retry_after = header("retry-after-ms")
            .and_then(|text| seconds(text, 0.001))
            .or_else(|| header("retry-after").and_then(|text| seconds(text, 1.0).or_else(|| date(text))));
        let said = header("location").map_or_else(|| message(body), |to| format!("a redirect to {to}"));
        let cause = format!("{} answered {}: {said}", endpoint.provider, response.status());
        let failure = Self::classified(cause, response.status().as_u16(), body);
        let transient = header("x-should-retry").map_or(failure.transient, |hint| hint == "true");
        Self { transient, retry_after, status: Some(response.status().as_u16()), ..failure }
    }

    /// An error object inside a stream that began well.
    pub fn in_stream(error: &Value) -> Self {
        let body = error.to_string();
        let usual = if error["type"] == "invalid_request_error" { 400 } else { 500 };
        let status = error["code"].as_u64().filter(|code| (400..600).contains(code)).unwrap_or(usual);
        Self::classified(format!("The server reported an error: {}", message(&body)), status as u16, &body)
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
            400 | 404
                if body.contains("model")
                    && shows(&[
                        "not found",
                        "not_found",
                        "no such",
                        "not exist",
                        "invalid model",
                        "not a valid",
                        "unknown model",
                    ]) =>
            {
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

/// The human part of an error body.
fn message(body: &str) -> String {
    let json: Value = serde_json::from_str(body).unwrap_or_default();
    let json = json.get(0).unwrap_or(&json);
    let field = ["/error/message", "/error", "/message", "/detail", ""]
        .iter()
        .find_map(|at| json.pointer(at)?.as_str());
    let title = body.split_once("<title>").and_then(|(_, rest)| rest.split_once("</title>"));
    match (field, title) {
        (Some(message), _) => clip::start(message.trim(), 1000).into_owned(),
        (_, Some((title, _))) => format!("a web page titled \"{}\"", clip::headline(title, 200)),
        _ if body.trim().is_empty() => "no message".to_owned(),
        _ => clip::headline(body, 300),
    }
}
