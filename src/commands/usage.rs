//! What a chat takes of the window and costs: `/compact`, `/context` and `/cost`.

use super::row::{at_once, beside};
use super::{Call, Ended, Row};
use crate::agent::native::compaction::{Compactor, tool_tokens};
use crate::agent::native::connect::connect;
use crate::agent::native::{guidance, tool_list};
use crate::chat::Run;
use crate::model::ModelRequest;
use crate::model::conversation::{Conversation, Turn, tokens_in};
use crate::platform;
use crate::text::count;
use anyhow::Result;

pub const ROWS: &[Row] = &[
    Row::new("compact", "[focus]", "summarise the chat to make room", |call| Box::pin(compact(call))),
    Row::new("context", "", "show what fills the model's window", |call| Box::pin(context(call)))
        .timed(beside),
    Row::new("cost", "", "show this chat's tokens and cost", |call| Box::pin(cost(call))).timed(at_once),
];

async fn compact(call: Call) -> Result<Ended> {
    let run = &call.run_with_provider().await?;
    let endpoint = &connect(run, run.config(), run.config().endpoint()?).await?;
    Compactor { run, endpoint }.on_request(&call.argument).await?;
    Ok(Ended::DONE)
}

async fn context(call: Call) -> Result<Ended> {
    let run = call.run().await?;
    // A run has given its guidance, and its log must not grow behind its back.
    if !call.chat.is_running() {
        guidance::standing(&run);
    }
    call.report(shares(&run)?)
}

async fn cost(call: Call) -> Result<Ended> {
    call.chat.ensure_open().await?;
    let spent = call.chat.log().state().spent;
    call.report(totals(spent))
}

fn shares(run: &Run) -> Result<String> {
    let endpoint = run.config().endpoint()?;
    let entries = run.log().state().entries.clone();
    let conversation = Conversation::of(crate::prompt::SYSTEM.trim_end(), &entries, &endpoint.server());
    let of = |wanted: fn(&Turn) -> bool| {
        conversation.turns.iter().filter(|turn| wanted(turn)).map(Turn::tokens).sum()
    };
    let shares: [(&str, u64); 5] = [
        ("Instructions", tokens_in(conversation.system.len())),
        ("Tools", tool_tokens(run)),
        ("Your messages and attachments", of(|turn| matches!(turn, Turn::User { .. }))),
        ("Replies", of(|turn| matches!(turn, Turn::Assistant { .. }))),
        ("Tool output", of(|turn| matches!(turn, Turn::Result { .. }))),
    ];
    let total = Compactor { run, endpoint: &endpoint }.tokens();
    let window = match endpoint.facts.context {
        Some(window) => format!("{}% of the window of {window}", total * 100 / window),
        None => "the window is unknown; `contextWindow` sets it".to_owned(),
    };
    let file = run.config().sources.state.join("request.json");
    let body = endpoint.body(&ModelRequest {
        conversation: &conversation,
        tools: &tool_list::all(run),
        live: false,
    });
    platform::replace_privately(&file, format!("{body:#}\n").as_bytes())?;
    let lines: String = shares.iter().map(|(name, tokens)| format!("- {name}: {tokens}\n")).collect();
    Ok(format!(
        "About {total} tokens; {window}. By estimate:\n{lines}\nThe exact request, up to your next message: {}",
        run.workspace().name(&file)
    ))
}

fn totals(spent: crate::protocol::Spent) -> String {
    let cost = match (spent.cost(), spent.requests) {
        (_, 0) => return "This chat has made no request yet.".to_owned(),
        (Some(cost), _) => format!("${cost:.4}"),
        (None, requests) if requests == spent.unpriced => {
            "unknown; the setting `prices` can give a model's price".to_owned()
        }
        (None, _) => format!(
            "${:.4}, and an unknown amount for {}",
            spent.known_cost,
            count(spent.unpriced as usize, "request")
        ),
    };
    let total = spent.total;
    format!(
        "- Requests: {}\n- Tokens in: {}, of which {} ({}%) came from the cache\n- Tokens out: {}\n- Cost: {cost}",
        spent.requests,
        total.input,
        total.cached,
        total.cached * 100 / total.input.max(1),
        total.output
    )
}
