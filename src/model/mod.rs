//! Talking to models: one streamed request, with bounded retries.

mod chat_completions;
mod failure;
pub mod providers;

use crate::protocol::{Entry, Event, Link, Reply};
use anyhow::{Result, anyhow};
use failure::Failure;
use futures_util::{StreamExt, TryStreamExt};
use serde_json::value::RawValue;
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use tokio_util::sync::CancellationToken;

const ATTEMPTS: u32 = 5;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(120);
const LARGEST_STREAM: usize = 256 << 20;
const LARGEST_ERROR: usize = 64 << 10;

/// Where requests go. It has no `Debug`, which keeps the key out of logs.
#[derive(Clone)]
pub struct Endpoint {
    pub provider: String,
    pub base_url: reqwest::Url,
    pub key: Option<String>,
    pub model: String,
    pub max_tokens: Option<u64>,
    /// How long the server may send nothing of use.
    pub patience: Option<Duration>,
}

pub struct Request<'a> {
    pub system: &'a str,
    pub entries: &'a [Arc<Entry>],
    pub tools: &'a RawValue,
}

pub enum Streamed {
    Whole(Reply),
    /// What had arrived when the user stopped it, without tool calls.
    Stopped(Reply),
}

impl Endpoint {
    fn server(&self) -> String {
        format!("{} {}", self.provider, self.base_url.origin().ascii_serialization())
    }

    /// Streams one reply, announcing its parts on `link`.
    pub async fn stream(
        &self,
        request: &Request<'_>,
        link: &Link,
        stop: &CancellationToken,
    ) -> Result<Streamed> {
        let body = bytes::Bytes::from(chat_completions::body(self, request)?);
        let mut attempt = 0;
        loop {
            attempt += 1;
            let mut draft = chat_completions::Draft::default();
            let failure = match stop.run_until_cancelled(self.attempt(body.clone(), &mut draft, link)).await {
                None => return Ok(Streamed::Stopped(draft.into_partial())),
                Some(Ok(())) => return Ok(Streamed::Whole(draft.into_reply(self.server()))),
                Some(Err(failure)) => failure.without_key(self.key.as_deref()),
            };
            tracing::warn!(attempt, "request failed: {}", failure.cause);
            let backoff = (FIRST_PAUSE * 2u32.pow(attempt - 1)).mul_f32(1.0 + fastrand::f32() / 4.0);
            let pause = failure.retry_after.unwrap_or_default().max(backoff);
            if !failure.transient || attempt == ATTEMPTS || pause > LONGEST_PAUSE {
                return Err(anyhow!(failure.explain(attempt)));
            }
            let reason = format!("{} Trying again ({} of {ATTEMPTS}).", failure.cause, attempt + 1);
            link.emit(Event::Retrying { reason });
            if stop.run_until_cancelled(tokio::time::sleep(pause)).await.is_none() {
                return Ok(Streamed::Stopped(Reply::default()));
            }
        }
    }

    async fn attempt(
        &self,
        body: bytes::Bytes,
        draft: &mut chat_completions::Draft,
        link: &Link,
    ) -> Result<(), Failure> {
        let url = chat_completions::url(&self.base_url);
        let mut request = client(&url).post(url).header("content-type", "application/json").body(body);
        if let Some(key) = &self.key {
            request = request.bearer_auth(key);
        }
        let mut response =
            self.within_patience(request.send()).await?.map_err(|error| Failure::network(self, error))?;
        let kind =
            response.headers().get("content-type").and_then(|kind| kind.to_str().ok()).unwrap_or_default();
        if !response.status().is_success() || kind.contains("html") || kind.contains("application/json") {
            let mut body = Vec::new();
            while let (true, Ok(Some(chunk))) =
                (body.len() < LARGEST_ERROR, self.within_patience(response.chunk()).await?)
            {
                body.extend(chunk);
            }
            return Err(Failure::response(self, &response, &String::from_utf8_lossy(&body)));
        }

        let mut received = 0;
        let bytes = response.bytes_stream().map_err(std::io::Error::other).and_then(|chunk| {
            received += chunk.len();
            let oversized = || std::io::Error::new(std::io::ErrorKind::FileTooLarge, "it is over 256 MiB");
            std::future::ready(if received > LARGEST_STREAM { Err(oversized()) } else { Ok(chunk) })
        });
        let mut events = std::pin::pin!(sse_stream::SseStream::from_bytes_stream(bytes));
        loop {
            let next = async {
                // Keep-alive events do not count as progress.
                let mut useful = events.as_mut().try_filter_map(|event| {
                    std::future::ready(Ok(event.data.filter(|data| !data.trim().is_empty())))
                });
                useful.next().await
            };
            // After the finish event only the usage is still to come, and that is not worth a long wait.
            let data = match draft.is_finished() {
                true => tokio::time::timeout(Duration::from_secs(2), next).await.unwrap_or_default(),
                false => self.within_patience(next).await?,
            };
            match data {
                Some(Ok(data)) if data.trim() == "[DONE]" => return draft.ensure_substance(),
                Some(Ok(data)) => draft.take_in(&data, link)?,
                _ if draft.is_finished() => return Ok(()),
                Some(Err(error)) => return Err(Failure::broken(&format!("The reply broke off: {error}."))),
                None => {
                    return Err(Failure::broken(
                        "The server closed the stream before the reply was finished.",
                    ));
                }
            }
        }
    }

    async fn within_patience<T>(&self, work: impl Future<Output = T>) -> Result<T, Failure> {
        let Some(patience) = self.patience else { return Ok(work.await) };
        tokio::time::timeout(patience, work).await.map_err(|_| Failure::silent(patience))
    }
}

pub fn is_loopback(url: &reqwest::Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse::<std::net::IpAddr>().is_ok_and(|address| address.is_loopback())
}

/// Plain loopback has a client of its own: no proxy, and no time spent loading certificates.
fn client(url: &reqwest::Url) -> &'static reqwest::Client {
    static CLIENTS: [OnceLock<reqwest::Client>; 2] = [OnceLock::new(), OnceLock::new()];
    let local = url.scheme() == "http" && is_loopback(url);
    CLIENTS[usize::from(local)].get_or_init(|| {
        let builder = || {
            reqwest::Client::builder()
                .user_agent(concat!("misar/", env!("CARGO_PKG_VERSION")))
                .redirect(reqwest::redirect::Policy::none())
                .connect_timeout(Duration::from_secs(15))
        };
        let trusting_none = || builder().tls_certs_only([]);
        let built = if local { trusting_none().no_proxy().build() } else { builder().build() };
        // On a machine without certificates, each https request then fails with that as its cause.
        built.or_else(|_| trusting_none().build()).expect("a client needs nothing else from the system")
    })
}
