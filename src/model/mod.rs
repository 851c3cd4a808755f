//! Talking to models: one streamed request, with bounded retries.

pub mod catalogue;
pub mod conversation;
pub mod draft;
mod failure;
pub mod fence;
mod flaw;
pub mod http;
pub mod infill;
pub mod providers;
mod quirks;
mod sieve;
mod text_tools;
mod wire;

pub use failure::{Failure, Trouble};
pub use flaw::Flaw;
pub use quirks::Quirk;
pub use sieve::prints_a_call;
pub use wire::Wire;

use crate::protocol::{Event, Link, Reply};
use catalogue::Facts;
use conversation::Conversation;
use draft::Draft;
use futures_util::StreamExt;
use serde_json::Value;
use std::collections::BTreeMap;
use std::time::Duration;
use tokio_util::sync::CancellationToken;

const ATTEMPTS: u32 = 5;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(120);
/// After the finish event only the usage is still to come, and that is not worth a long wait.
const WAIT_FOR_USAGE: Duration = Duration::from_secs(2);

/// Where requests go. It has no `Debug`, which keeps the key out of logs.
#[derive(Clone)]
pub struct Endpoint {
    pub provider: String,
    pub wire: Wire,
    pub base_url: reqwest::Url,
    pub key: Option<String>,
    pub headers: BTreeMap<String, String>,
    pub quirks: Vec<Quirk>,
    pub model: String,
    /// What is known of the model.
    pub facts: Facts,
    pub max_tokens: Option<u64>,
    /// How long the server may send nothing of use.
    pub patience: Option<Duration>,
}

#[derive(Clone, Copy)]
pub struct ModelRequest<'a> {
    pub conversation: &'a Conversation<'a>,
    pub tools: &'a [Value],
    /// Whether the reply is shown as it arrives.
    pub live: bool,
}

pub enum Streamed {
    Whole(Reply),
    /// What had arrived when the user stopped it, without tool calls.
    Stopped(Reply),
    /// It must not be used, but it has been paid for.
    Flawed(Flaw, Reply),
}

impl Streamed {
    pub fn reply_mut(&mut self) -> &mut Reply {
        let (Self::Whole(reply) | Self::Stopped(reply) | Self::Flawed(_, reply)) = self;
        reply
    }
}

impl Endpoint {
    /// A Chat Completions server of which nothing is known yet.
    pub fn open(provider: &str, base_url: reqwest::Url) -> Self {
        Self {
            provider: provider.to_owned(),
            wire: Wire::default(),
            base_url,
            key: None,
            headers: BTreeMap::new(),
            quirks: Vec::new(),
            model: String::new(),
            facts: Facts::default(),
            max_tokens: None,
            patience: None,
        }
    }

    /// Who signed a reply. Misar's own server gets a new port each time.
    pub fn server(&self) -> String {
        let origin = if self.provider == providers::LOCAL {
            String::new()
        } else {
            self.base_url.origin().ascii_serialization()
        };
        format!("{} {origin}", self.provider)
    }

    fn subject(&self) -> String {
        format!("{} {}", self.server(), self.model)
    }

    fn all_quirks(&self) -> Vec<Quirk> {
        [self.quirks.clone(), quirks::learnt(&self.subject())].concat()
    }

    /// Exactly what would be sent.
    pub fn body(&self, request: &ModelRequest) -> Value {
        let ModelRequest { conversation, tools, .. } = *request;
        let quirks = &self.all_quirks();
        let blind = quirks.contains(&Quirk::NoImages).then(|| conversation.without_images());
        let conversation = blind.as_ref().unwrap_or(conversation);
        if quirks.contains(&Quirk::ToolsAsText) && !tools.is_empty() {
            let conversation = &text_tools::spelled_out(conversation, tools);
            return self.wire.body(&wire::Parts { endpoint: self, conversation, tools: &[], quirks });
        }
        let as_written = text_tools::as_written(conversation, &self.server());
        let conversation = as_written.as_ref().unwrap_or(conversation);
        self.wire.body(&wire::Parts { endpoint: self, conversation, tools, quirks })
    }

    /// Streams one reply, announcing its parts and any retries on `link`.
    pub async fn stream(
        &self,
        request: &ModelRequest<'_>,
        link: &Link,
        stop: &CancellationToken,
    ) -> Result<Streamed, Failure> {
        let mut attempt = 1;
        loop {
            let quirks = self.all_quirks();
            let mut draft = Draft::new(request.live.then_some(link), request.tools);
            let body = serde_json::to_vec(&self.body(request)).expect("a body is JSON");
            let mut failure = match stop.run_until_cancelled(self.attempt(body.into(), &mut draft)).await {
                None => return Ok(self.signed(Streamed::Stopped(draft.into_partial()))),
                Some(Ok(())) => return Ok(self.signed(draft.into_streamed())),
                Some(Err(failure)) => failure.without_key(self),
            };
            tracing::warn!(attempt, "request failed: {}", failure.cause);
            if failure.trouble == Trouble::MalformedCall {
                return Ok(self.signed(Streamed::Flawed(Flaw::RefusedCall(failure.cause), Reply::default())));
            }
            let refused_outright =
                failure.trouble == Trouble::Other && matches!(failure.status, Some(400 | 404 | 422 | 500));
            if refused_outright && let Some(quirk) = quirks::named_in(&failure.cause, &quirks) {
                quirks::learn(self.subject(), quirk);
                continue;
            }
            let backoff = (FIRST_PAUSE * 2u32.pow(attempt - 1)).mul_f32(1.0 + fastrand::f32() / 4.0);
            let pause = failure.retry_after.unwrap_or_default().max(backoff);
            if !failure.transient || attempt == ATTEMPTS || pause > LONGEST_PAUSE {
                failure.attempts = attempt;
                return Err(failure);
            }
            attempt += 1;
            link.emit(Event::Retrying {
                reason: format!("{} Trying again ({attempt} of {ATTEMPTS}).", failure.cause),
            });
            if stop.run_until_cancelled(tokio::time::sleep(pause)).await.is_none() {
                return Ok(Streamed::Stopped(Reply::default()));
            }
        }
    }

    async fn attempt(&self, body: bytes::Bytes, draft: &mut Draft<'_>) -> Result<(), Failure> {
        let mut events = self.events(self.wire.chat_route(), body).await?;
        while !draft.closed {
            let data = if draft.is_finished() {
                tokio::time::timeout(WAIT_FOR_USAGE, events.next()).await.unwrap_or_default()
            } else {
                self.within_patience(events.next()).await?
            };
            match data {
                Some(Ok(data)) => self.wire.read(&data, draft)?,
                _ if draft.is_finished() => break,
                Some(Err(error)) => {
                    let mut failure = Failure::broken(&format!("The reply broke off: {error}."));
                    failure.transient = error.kind() != http::TOO_LARGE;
                    return Err(failure);
                }
                None => {
                    return Err(Failure::broken(
                        "The server closed the stream before the reply was finished.",
                    ));
                }
            }
        }
        Ok(())
    }

    fn signed(&self, mut streamed: Streamed) -> Streamed {
        let reply = streamed.reply_mut();
        if reply.cost.is_none()
            && let Some(price) = self.facts.price
            && (reply.usage.input > 0 || price.input == 0.0)
        {
            reply.cost = Some(price.of(reply.usage));
        }
        reply.server = self.server();
        streamed
    }
}
