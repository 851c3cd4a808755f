//! `/mcp`, and servers' prompts as slash commands.

use crate::gate::Gate;
use crate::mcp::content::Content;
use crate::mcp::{Route, State};
use crate::prompt::tagged;
use crate::protocol::{Attachment, Refusal, refuse};
use crate::rest::{self, Gates};
use crate::text::{clip, count, suggestion};
use anyhow::Result;
use serde_json::{Map, Value, json};

/// Gives the report.
pub async fn command(gate: &Gate, gates: &Gates, argument: &str) -> Result<String> {
    match argument.split_once(' ').map_or((argument, ""), |(verb, rest)| (verb, rest.trim())) {
        ("", _) => {}
        ("serve", port) => {
            let port = if port.is_empty() {
                0
            } else {
                port.parse().map_err(|_| Refusal(format!("`{port}` is no port.")))?
            };
            return rest::serve(gates.clone(), port).await;
        }
        (verb @ ("restart" | "disable"), name) => {
            gate.hub.reset(name, verb == "disable").map_err(|error| Refusal(error.to_string()))?
        }
        _ => refuse!("/mcp takes nothing, `restart NAME`, `disable NAME` or `serve [PORT]`."),
    }
    gate.await_servers().await;
    let (tools, prompts) = (gate.hub.tools(), gate.hub.prompts());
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
    let report = gate.hub.states().into_iter().map(describe).collect::<Vec<_>>().join("\n");
    Ok(if report.is_empty() && !gate.config.trust.is_complete() {
        "No MCP server is running. This project's own start once you /trust it.".to_owned()
    } else if report.is_empty() {
        "No MCP server is set up. They go in `.misar/mcp.json`; see `:help misar-mcp`.".to_owned()
    } else {
        report
    })
}

/// A server's prompt. Its arguments are given in order or as `name=value`; the last takes what is left.
pub async fn prompt(gate: &Gate, name: &str, typed: &str) -> Result<Vec<Attachment>> {
    gate.await_servers().await;
    let prompts = gate.hub.prompts();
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
    let answer = gate
        .hub
        .request(&route.server, "prompts/get", params, gate.mcp_timeout(), &gate.signals.stop)
        .await?;
    Ok(attachments(gate, &format!("prompt from {}", route.server), "prompt", &answer))
}

pub fn attachments(gate: &Gate, label: &str, tag: &str, answer: &Value) -> Vec<Attachment> {
    let Content { text, images } = Content::of(answer);
    let text = Attachment {
        label: clip::headline(label, 200),
        text: gate.masked(&tagged(tag, "", &text)),
        ..Attachment::default()
    };
    [text]
        .into_iter()
        .chain(images.into_iter().map(|image| Attachment { image: Some(image), ..Attachment::default() }))
        .collect()
}
