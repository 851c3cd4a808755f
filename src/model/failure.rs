//! Why a request failed, in the server's own words, and what the user can do about it.

use super::Endpoint;
use crate::text::clip;
use serde_json::Value;
use std::time::{Duration, SystemTime};

const OVERFLOW_SIGNS: [&str; 6] = [
    "context_length_exceeded",
    "prompt is too long",
    "exceeds the context window",
    "maximum context length",
    "exceeds the available context size",
    "input token count",
];
const NO_CREDIT_SIGNS: [&str; 3] = ["insufficient_quota", "insufficient balance", "credit balance"];

#[derive(Debug)]
pub struct Failure {
    pub cause: String,
    fix: &'static str,
    pub transient: bool,
    pub retry_after: Option<Duration>,
}

impl Failure {
    pub fn broken(cause: &str) -> Self {
        Self {
            cause: cause.to_owned(),
            fix: "Send a message to try again.",
            transient: true,
            retry_after: None,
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
                fix: "Start the server, or correct `apiBaseUrl` (MISAR_BASE_URL).",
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
        Self { transient, retry_after, ..failure }
    }

    /// An error object inside a stream that began well.
    pub fn in_stream(error: &Value) -> Self {
        let body = error.to_string();
        let status = error["code"].as_u64().filter(|code| (400..600).contains(code)).unwrap_or(500);
        Self::classified(format!("The server reported an error: {}", message(&body)), status as u16, &body)
    }

    fn classified(cause: String, status: u16, body: &str) -> Self {
        let body = body.to_lowercase();
        let shows = |signs: &[&str]| signs.iter().any(|sign| body.contains(sign));
        let (fix, transient) = match status {
            _ if status == 402 || shows(&NO_CREDIT_SIGNS) => {
                ("Add credit to the account, or use another key.", false)
            }
            429 => ("You are being rate-limited: wait a little, then send a message to go on.", true),
            _ if status == 413 || shows(&OVERFLOW_SIGNS) => (
                "The chat is longer than the model's context: /rewind, start a /new one, or give the server more.",
                false,
            ),
            401 | 403 => ("Check `apiKey` (MISAR_API_KEY).", false),
            404 if body.contains("model") => ("Check `model` (MISAR_MODEL).", false),
            200..=399 | 404 | 405 => {
                ("Point `apiBaseUrl` (MISAR_BASE_URL) at a streaming Chat Completions API.", false)
            }
            408 | 409 | 500.. => ("The trouble is on the server's side: send a message to try again.", true),
            _ => (
                "Check that `model` and `maxTokens` suit this server, and that it supports tool calls.",
                false,
            ),
        };
        let stop = if cause.ends_with(['.', '!', '?']) { "" } else { "." };
        Self { cause: cause + stop, fix, transient, retry_after: None }
    }

    /// Some servers quote the key that they refuse.
    pub fn without_key(mut self, key: Option<&str>) -> Self {
        self.cause = crate::text::masked(&self.cause, key);
        self
    }

    pub fn explain(&self, attempts: u32) -> String {
        let tries = if attempts > 1 { format!(" Gave up after {attempts} tries.") } else { String::new() };
        let wait = self.retry_after.filter(|wait| wait.as_secs() > 0);
        let wait =
            wait.map(|wait| format!(" It asks for a pause of {} s.", wait.as_secs())).unwrap_or_default();
        format!("{}{tries}{wait}\n{}", self.cause, self.fix)
    }
}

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
