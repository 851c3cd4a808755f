//! Requests to an endpoint, and the events of their streams.

use super::failure::Failure;
use super::{Endpoint, Wire};
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt};
use reqwest::{Client, Method, Response, Url};
use serde_json::Value;
use std::io::{Error, ErrorKind};
use std::sync::OnceLock;
use std::time::Duration;
use tokio_util::codec::{FramedRead, LinesCodec, LinesCodecError};

const ANTHROPIC_VERSION: &str = "2026-10-21";
const LARGEST_STREAM: usize = 256 << 20;
const LARGEST_EVENT: usize = 16 << 20;
/// The kind of error with which a stream ends that would be as large again.
pub(super) const TOO_LARGE: ErrorKind = ErrorKind::FileTooLarge;
const LARGEST_ERROR: usize = 64 << 10;
const LARGEST_DOCUMENT: usize = 16 << 20;

impl Endpoint {
    /// A successful response. The key goes to this endpoint alone, since no redirect is followed.
    pub async fn send(
        &self,
        method: Method,
        url: Url,
        body: Option<bytes::Bytes>,
    ) -> Result<Response, Failure> {
        let mut request = client(&url).request(method, url);
        request = match (&self.key, self.wire) {
            (Some(key), Wire::Anthropic) => request.header("x-api-key", key),
            (Some(key), _) => request.bearer_auth(key),
            (None, _) => request,
        };
        if self.wire == Wire::Anthropic
            && !self.headers.keys().any(|name| name.eq_ignore_ascii_case("anthropic-version"))
        {
            request = request.header("anthropic-version", ANTHROPIC_VERSION);
        }
        for (name, value) in &self.headers {
            request = request.header(name, value);
        }
        if let Some(body) = body {
            request = request.header("content-type", "application/json").body(body);
        }
        let response =
            self.within_patience(request.send()).await?.map_err(|error| Failure::network(self, error))?;
        if response.status().is_success() && !content_type(&response).contains("html") {
            Ok(response)
        } else {
            Err(self.refusal(response).await)
        }
    }

    pub async fn get(&self, url: Url) -> Result<Value, Failure> {
        self.document(self.send(Method::GET, url, None).await?).await
    }

    pub(super) async fn document(&self, mut response: Response) -> Result<Value, Failure> {
        let body = self.start_of(&mut response, LARGEST_DOCUMENT).await;
        serde_json::from_str(&body).map_err(|_| Failure::response(self, &response, &body))
    }

    /// Posts to one of the wire's routes, and gives the data of each event. Keep-alives are left out.
    pub async fn events(
        &self,
        route: &str,
        body: bytes::Bytes,
    ) -> Result<BoxStream<'static, Result<String, Error>>, Failure> {
        let response = self.send(Method::POST, self.wire.url(&self.base_url, route), Some(body)).await?;
        if self.wire != Wire::Ollama && content_type(&response).contains("application/json") {
            return Err(self.refusal(response).await);
        }
        let mut meter = Meter::default();
        let bytes = response.bytes_stream().map(move |chunk| meter.admit(chunk.map_err(Error::other)?));
        let data = match self.wire {
            Wire::Ollama => {
                let reader = tokio_util::io::StreamReader::new(bytes);
                FramedRead::new(reader, LinesCodec::new()).map_err(line_error).boxed()
            }
            _ => {
                let events = sse_stream::SseStream::from_bytes_stream(bytes);
                events.map_ok(|event| event.data.unwrap_or_default()).map_err(event_error).boxed()
            }
        };
        Ok(data.try_filter(|data| std::future::ready(!is_keep_alive(data))).boxed())
    }

    async fn refusal(&self, mut response: Response) -> Failure {
        let body = self.start_of(&mut response, LARGEST_ERROR).await;
        Failure::response(self, &response, &body)
    }

    async fn start_of(&self, response: &mut Response, limit: usize) -> String {
        let mut body = Vec::new();
        while body.len() < limit
            && let Ok(Ok(Some(chunk))) = self.within_patience(response.chunk()).await
        {
            body.extend(chunk);
        }
        String::from_utf8_lossy(&body).into_owned()
    }

    pub(super) async fn within_patience<T>(&self, work: impl Future<Output = T>) -> Result<T, Failure> {
        let Some(patience) = self.patience else { return Ok(work.await) };
        tokio::time::timeout(patience, work).await.map_err(|_| Failure::silent(patience))
    }
}

/// Counts a stream's bytes.
#[derive(Default)]
struct Meter {
    received: usize,
    in_line: usize,
}

impl Meter {
    fn admit(&mut self, chunk: bytes::Bytes) -> Result<bytes::Bytes, Error> {
        self.received += chunk.len();
        self.in_line = if chunk.contains(&b'\n') { 0 } else { self.in_line + chunk.len() };
        if self.received > LARGEST_STREAM || self.in_line > LARGEST_EVENT {
            return Err(Error::new(TOO_LARGE, "it is over 256 MiB, or has an event of over 16 MiB"));
        }
        Ok(chunk)
    }
}

fn line_error(error: LinesCodecError) -> Error {
    match error {
        LinesCodecError::Io(error) => error,
        other => Error::other(other),
    }
}

/// Keeps the kind of the error that broke the bytes off.
fn event_error(error: sse_stream::Error) -> Error {
    let cause = match &error {
        sse_stream::Error::Body(cause) => cause.downcast_ref::<Error>(),
        _ => None,
    };
    Error::new(cause.map_or(ErrorKind::Other, Error::kind), error)
}

fn is_keep_alive(data: &str) -> bool {
    data.trim().is_empty() || data.len() < 20 && data.replace(' ', "") == r#"{"type":"ping"}"#
}

fn content_type(response: &Response) -> &str {
    response.headers().get("content-type").and_then(|kind| kind.to_str().ok()).unwrap_or_default()
}

pub fn address(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

pub fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse::<std::net::IpAddr>().is_ok_and(|address| address.is_loopback())
}

pub fn builder() -> reqwest::ClientBuilder {
    Client::builder()
        .user_agent(concat!("misar/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(Duration::from_secs(15))
}

/// Plain loopback has a client of its own: no proxy, and no time spent loading certificates.
fn client(url: &Url) -> &'static Client {
    static LOCAL: OnceLock<Client> = OnceLock::new();
    static REMOTE: OnceLock<Client> = OnceLock::new();
    let local = url.scheme() == "http" && is_loopback(url);
    let client = if local { &LOCAL } else { &REMOTE };
    client.get_or_init(|| {
        let direct = || builder().redirect(reqwest::redirect::Policy::none());
        let trusting_none = || direct().tls_certs_only([]);
        let built = if local { trusting_none().no_proxy().build() } else { direct().build() };
        // On a machine without certificates, each https request then fails with that as its cause.
        built.or_else(|_| trusting_none().build()).expect("a client needs nothing else from the system")
    })
}
