//! `/mcp`, and servers' prompts as slash commands.

use super::row::beside_if_bare;
use super::{Call, Completion, Ended, Row};
use crate::agent::native::context;
use crate::chat::{Roster, Run};
use crate::mcp::{Route, State};
use crate::protocol::{Attachment, Refusal, refuse};
use crate::rest;
use crate::text::{clip, count, suggestion};
use anyhow::Result;
use serde_json::{Map, Value, json};
use std::sync::Arc;

pub const ROWS: &[Row] =
    &[Row::new("mcp", "[verb]", "show, restart, disable or serve MCP servers", |call| Box::pin(mcp(call)))
        .timed(beside_if_bare)
        .completed(Completion::Words(verbs))];

fn verbs() -> Vec<(&'static str, &'static str)> {
    vec![
        ("restart", "start a server afresh"),
        ("disable", "stop a server"),
        ("serve", "offer the servers over HTTP"),
    ]
}

async fn mcp(call: Call) -> Result<Ended> {
    let run = call.run().await?;
    call.report(obey(&run, &call.roster, &call.argument).await?)
}

/// Gives the report.
async fn obey(run: &Run, roster: &Arc<Roster>, argument: &str) -> Result<String> {
    let (verb, rest) = argument.split_once(' ').unwrap_or((argument, ""));
    match (verb, rest.trim()) {
        ("", _) => {}
        ("serve", port) => {
            let port = if port.is_empty() {
                0
            } else {
                port.parse().map_err(|_| Refusal(format!("`{port}` is no port.")))?
            };
            return rest::serve(roster.clone(), run.project().root().to_owned(), port).await;
        }
        ("restart" | "disable", name) => {
            run.mcp().reset(name, verb == "disable").map_err(|error| Refusal(error.to_string()))?
        }
        _ => refuse!("/mcp takes nothing, `restart NAME`, `disable NAME` or `serve [PORT]`."),
    }
    run.await_servers().await;
    Ok(overview(run))
}

fn overview(run: &Run) -> String {
    let states = run.mcp().states();
    if states.is_empty() && !run.config().trust.is_complete() {
        return "No MCP server is running. This project's own start once you /trust it.".to_owned();
    }
    if states.is_empty() {
        return "No MCP server is set up. They go in `.misar/mcp.json`; see `:help misar-mcp`.".to_owned();
    }
    let lines: Vec<String> = states.iter().map(|(server, state)| describe(run, server, state)).collect();
    lines.join("\n")
}

fn describe(run: &Run, server: &str, state: &State) -> String {
    let State::Running(offering) = state else { return format!("**{server}** is {state}\n") };
    let mut offers = count(offering.tools.len(), "tool");
    if !offering.resources.is_empty() {
        offers += &format!(" and {}", count(offering.resources.len(), "resource"));
    }
    let is_own = |route: &Route| route.server == server;
    let mut names = Vec::new();
    for tool in run.mcp().tools().into_iter().filter(is_own) {
        names.push(format!("`{}`", tool.listing["name"].as_str().unwrap_or_default()));
    }
    for prompt in run.mcp().prompts().into_iter().filter(is_own) {
        names.push(format!("`/{}`", prompt.name));
    }
    format!("**{server}** is running, with {offers}: {}\n", clip::printable(&names.join(", ")))
}

/// A server's prompt.
pub async fn prompt(run: &Run, name: &str, typed: &str) -> Result<Vec<Attachment>> {
    run.await_servers().await;
    let prompts = run.mcp().prompts();
    let Some(route) = prompts.iter().find(|route| route.name.eq_ignore_ascii_case(name)) else {
        refuse!(
            "No running MCP server has the prompt /{name}.{}",
            suggestion(name, prompts.iter().map(|route| route.name.as_str()))
        );
    };
    let declared: Vec<&Value> = route.listing["arguments"].as_array().into_iter().flatten().collect();
    let names: Vec<&str> = declared.iter().filter_map(|argument| argument["name"].as_str()).collect();
    let arguments = arguments(&names, typed);
    let is_missing = |argument: &&Value| {
        let is_absent = argument["name"].as_str().is_some_and(|name| !arguments.contains_key(name));
        argument["required"] == true && is_absent
    };
    if let Some(missing) = declared.into_iter().find(is_missing) {
        refuse!("/{name} needs {}. It takes: {}.", missing["name"], names.join(", "));
    }
    let params = json!({"name": route.listing["name"], "arguments": arguments});
    let answer = run
        .mcp()
        .request(&route.server, "prompts/get", params, run.mcp_timeout(), &run.signals().stop)
        .await?;
    Ok(context::from_server(run, &format!("prompt from {}", route.server), "prompt", &answer))
}

/// They are given in order or as `name=value`; the last takes what is left.
fn arguments(names: &[&str], typed: &str) -> Map<String, Value> {
    let words = shlex::split(typed).unwrap_or_else(|| typed.split_whitespace().map(String::from).collect());
    let mut arguments = Map::new();
    let mut rest = Vec::new();
    for word in words {
        if let Some((name, value)) = word.split_once('=')
            && names.contains(&name)
        {
            arguments.insert(name.to_owned(), value.into());
        } else {
            rest.push(word);
        }
    }
    let open: Vec<&str> = names.iter().copied().filter(|name| !arguments.contains_key(*name)).collect();
    for (at, (name, word)) in open.iter().zip(&rest).enumerate() {
        let is_last = at + 1 == open.len();
        let value = if is_last { rest[at..].join(" ") } else { word.clone() };
        arguments.insert((*name).to_owned(), value.into());
    }
    arguments
}
