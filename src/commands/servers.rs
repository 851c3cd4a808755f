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
    match argument.split_once(' ').map_or((argument, ""), |(verb, rest)| (verb, rest.trim())) {
        ("", _) => {}
        ("serve", port) => {
            let port = if port.is_empty() {
                0
            } else {
                port.parse().map_err(|_| Refusal(format!("`{port}` is no port.")))?
            };
            return rest::serve(roster.clone(), run.project().root().to_owned(), port).await;
        }
        (verb @ ("restart" | "disable"), name) => {
            run.mcp().reset(name, verb == "disable").map_err(|error| Refusal(error.to_string()))?
        }
        _ => refuse!("/mcp takes nothing, `restart NAME`, `disable NAME` or `serve [PORT]`."),
    }
    run.await_servers().await;
    let (tools, prompts) = (run.mcp().tools(), run.mcp().prompts());
    let describe = |(server, state): (String, State)| {
        let State::Running(offering) = &state else { return format!("**{server}** is {state}\n") };
        let names = |sign: &str, routes: &[Route]| -> Vec<String> {
            routes
                .iter()
                .filter(|route| route.server == server)
                .map(|route| {
                    format!(
                        "`{sign}{}`",
                        if sign.is_empty() {
                            route.listing["name"].as_str().unwrap_or_default()
                        } else {
                            &route.name
                        }
                    )
                })
                .collect()
        };
        let mut offers = count(offering.tools.len(), "tool");
        offers.extend(
            (!offering.resources.is_empty())
                .then(|| format!(" and {}", count(offering.resources.len(), "resource"))),
        );
        format!(
            "**{server}** is running, with {offers}: {}\n",
            clip::printable(&[names("", &tools), names("/", &prompts)].concat().join(", "))
        )
    };
    let report = run.mcp().states().into_iter().map(describe).collect::<Vec<_>>().join("\n");
    Ok(if report.is_empty() && !run.config().trust.is_complete() {
        "No MCP server is running. This project's own start once you /trust it.".to_owned()
    } else if report.is_empty() {
        "No MCP server is set up. They go in `.misar/mcp.json`; see `:help misar-mcp`.".to_owned()
    } else {
        report
    })
}

/// A server's prompt. Its arguments are given in order or as `name=value`; the last takes what is left.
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
    let words = shlex::split(typed).unwrap_or_else(|| typed.split_whitespace().map(String::from).collect());
    let (named, mut rest): (Vec<String>, Vec<String>) = words
        .into_iter()
        .partition(|word| word.split_once('=').is_some_and(|(name, _)| names.contains(&name)));
    let mut arguments: Map<String, Value> = named
        .iter()
        .filter_map(|word| word.split_once('='))
        .map(|(name, value)| (name.to_owned(), value.into()))
        .collect();
    let open: Vec<&str> = names.iter().copied().filter(|name| !arguments.contains_key(*name)).collect();
    for (at, name) in open.iter().enumerate().take(rest.len()) {
        let taken = if at + 1 == open.len() { rest.len() } else { 1 };
        arguments.insert((*name).to_owned(), rest.drain(..taken).collect::<Vec<_>>().join(" ").into());
    }
    if let Some(missing) = declared.iter().find(|argument| {
        argument["required"] == true
            && argument["name"].as_str().is_some_and(|name| !arguments.contains_key(name))
    }) {
        refuse!("/{name} needs {}. It takes: {}.", missing["name"], names.join(", "));
    }
    let params = json!({"name": route.listing["name"], "arguments": arguments});
    let answer = run
        .mcp()
        .request(&route.server, "prompts/get", params, run.mcp_timeout(), &run.signals().stop)
        .await?;
    Ok(context::from_server(run, &format!("prompt from {}", route.server), "prompt", &answer))
}
