//! The MCP servers over HTTP, on loopback. The token stands for the user's approval, and nothing more.

use crate::chat::{Roster, Run};
use crate::config::SERVE_TOKEN;
use crate::gate::{self, CallMode, Origin};
use crate::mcp::{State, entry};
use crate::policy::Verdict;
use crate::protocol::{Signals, ToolState};
use crate::text::digest;
use crate::tools::External;
use anyhow::{Context, Result};
use axum::body::Bytes;
use axum::extract::rejection::BytesRejection;
use axum::extract::{DefaultBodyLimit, Request, State as Shared};
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use std::path::PathBuf;
use std::sync::Arc;

const LARGEST_BODY: usize = 4 << 20;

struct Api {
    roster: Arc<Roster>,
    /// That of the project whose servers are offered.
    root: PathBuf,
    port: u16,
    token: String,
}

struct Problem {
    status: StatusCode,
    text: String,
}

type Answer = Result<Json<Value>, Problem>;
type Body = Result<Bytes, BytesRejection>;

impl Problem {
    fn new(status: StatusCode, text: impl Into<String>) -> Self {
        Self { status, text: text.into() }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        (self.status, Json(json!({"error": self.text}))).into_response()
    }
}

/// Serves until the host ends, and gives the words that say where. Port 0 picks a free one.
pub async fn serve(roster: Arc<Roster>, root: PathBuf, port: u16) -> Result<String> {
    let listener = tokio::net::TcpListener::bind(("127.0.0.1", port))
        .await
        .with_context(|| format!("Cannot listen on port {port}"))?;
    let port = listener.local_addr()?.port();
    let given = std::env::var(SERVE_TOKEN).ok().filter(|token| !token.trim().is_empty());
    let token = given.clone().map_or_else(crate::exec::secret, Ok)?;
    let told = format!(
        "Serving the MCP API at http://127.0.0.1:{port}\nBearer token: {}",
        if given.is_some() { SERVE_TOKEN } else { &token }
    );
    let api = Arc::new(Api { roster, root, port, token });
    let router = Router::new()
        .route("/mcp/configure", post(configure))
        .route("/mcp/servers", get(servers))
        .route("/mcp/tools", get(tools))
        .route("/mcp/call", post(call))
        .route("/mcp/remove", post(remove))
        .fallback(async || Problem::new(StatusCode::NOT_FOUND, "there is no such route"))
        .method_not_allowed_fallback(async || {
            Problem::new(StatusCode::METHOD_NOT_ALLOWED, "this route takes another method")
        })
        .layer(DefaultBodyLimit::max(LARGEST_BODY))
        .layer(middleware::from_fn_with_state(api.clone(), guard))
        .with_state(api);
    tokio::spawn(async { axum::serve(listener, router).await });
    Ok(told)
}

async fn guard(Shared(api): Shared<Arc<Api>>, request: Request, next: Next) -> Result<Response, Problem> {
    admit(&api, request.headers())?;
    Ok(next.run(request).await)
}

fn admit(api: &Api, headers: &HeaderMap) -> Result<(), Problem> {
    let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    // A web page can reach loopback under a name of its own.
    let is_named = |host: &str| header("host").eq_ignore_ascii_case(&format!("{host}:{}", api.port));
    if !is_named("127.0.0.1") && !is_named("localhost") {
        return Err(Problem::new(StatusCode::FORBIDDEN, "the Host header must name this loopback address"));
    }
    let token = header("authorization")
        .split_once(' ')
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .map(|(_, token)| token.trim());
    // Comparing digests leaks nothing of the token through timing.
    if token.map(digest) != Some(digest(api.token.trim())) {
        return Err(Problem::new(StatusCode::UNAUTHORIZED, "the bearer token is missing or wrong"));
    }
    Ok(())
}

fn problem(status: StatusCode) -> impl Fn(anyhow::Error) -> Problem {
    move |error| Problem::new(status, format!("{error:#}"))
}

fn parsed<T: serde::de::DeserializeOwned>(body: Body) -> Result<T, Problem> {
    let body = body.map_err(|rejection| {
        Problem::new(
            rejection.status(),
            format!("the body cannot be read, or is over {} MiB", LARGEST_BODY >> 20),
        )
    })?;
    serde_json::from_slice(&body)
        .map_err(|error| Problem::new(StatusCode::BAD_REQUEST, format!("the body is wrong: {error}")))
}

impl Api {
    /// Under the settings as they are now and the mode of the project's current chat, with the servers given time to start.
    async fn run(&self) -> Result<Run, Problem> {
        let unavailable = problem(StatusCode::SERVICE_UNAVAILABLE);
        let chat = self.roster.current_in(&self.root).context("the host is ending").map_err(&unavailable)?;
        let run = chat.start_run(Signals::default()).await.map_err(unavailable)?.unheard();
        run.await_servers().await;
        Ok(run)
    }
}

async fn servers(Shared(api): Shared<Arc<Api>>) -> Answer {
    let row = |(name, state): (String, State)| match state {
        State::Running(offering) => {
            Some(json!({"name": name, "status": "running", "tool_count": offering.tools.len()}))
        }
        State::Starting => Some(json!({"name": name, "status": "starting", "tool_count": 0})),
        State::Down(error) => Some(json!({"name": name, "status": "down", "tool_count": 0, "error": error})),
        State::Disabled => None,
    };
    let rows: Value = api.run().await?.mcp().states().into_iter().filter_map(row).collect();
    Ok(Json(json!({"servers": rows})))
}

async fn configure(Shared(api): Shared<Arc<Api>>, body: Body) -> Answer {
    let entries =
        entry::listed(&parsed(body)?).and_then(|entries| entries.into_iter().collect::<Result<Vec<_>>>());
    let entries = entries.map_err(problem(StatusCode::BAD_REQUEST))?;
    let run = api.run().await?;
    for entry in &entries {
        // Starting a server is running a command.
        let words = [std::slice::from_ref(&entry.command), &entry.args].concat();
        if let Verdict::Deny(reason) = run.policy().decide_on_command(&words) {
            return Err(Problem::new(
                StatusCode::FORBIDDEN,
                format!("{} is not started: {reason}", entry.name),
            ));
        }
    }
    for entry in entries {
        run.mcp().add(entry, run.environment().clone());
    }
    servers(Shared(api)).await
}

async fn tools(Shared(api): Shared<Arc<Api>>) -> Answer {
    let row = |route: crate::mcp::Route| {
        let mut listing = route.listing;
        listing["server"] = route.server.into();
        listing
    };
    let rows: Value = api.run().await?.mcp().tools().into_iter().map(row).collect();
    Ok(Json(json!({"tools": rows})))
}

async fn call(Shared(api): Shared<Arc<Api>>, body: Body) -> Answer {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Wanted {
        server: String,
        tool: String,
        #[serde(default)]
        arguments: Map<String, Value>,
    }
    let Wanted { server, tool, arguments } = parsed(body)?;
    let run = api.run().await?;
    let is_listed = |(name, state): &(String, State)| *name == server && !matches!(state, State::Disabled);
    let status = if run.mcp().states().iter().any(is_listed) {
        StatusCode::SERVICE_UNAVAILABLE
    } else {
        StatusCode::NOT_FOUND
    };
    run.mcp().running(&server).map_err(problem(status))?;
    let route =
        run.mcp().tools().into_iter().find(|route| route.server == server && route.listing["name"] == tool);
    let route =
        route.ok_or_else(|| Problem::new(StatusCode::NOT_FOUND, format!("{server} has no tool `{tool}`")))?;
    let result =
        gate::call(&run, Origin::Rest, Box::new(External { route, arguments }), CallMode::Approved).await;
    match result.state {
        ToolState::Declined => Err(Problem::new(StatusCode::FORBIDDEN, result.output)),
        _ if result.answer.is_null() => Err(Problem::new(StatusCode::BAD_GATEWAY, result.output)),
        _ => Ok(Json(result.answer)),
    }
}

async fn remove(Shared(api): Shared<Arc<Api>>, body: Body) -> Answer {
    #[derive(Deserialize)]
    struct Wanted {
        name: String,
    }
    let Wanted { name } = parsed(body)?;
    api.run().await?.mcp().reset(&name, true).map_err(problem(StatusCode::NOT_FOUND))?;
    servers(Shared(api)).await
}
