//! `/context` and `/cost`.

use crate::agent::native::compaction::{Compactor, tool_tokens};
use crate::config::writing;
use crate::gate::Gate;
use crate::model::ModelRequest;
use crate::model::conversation::{Conversation, Turn, tokens_in};
use crate::text::count;
use anyhow::Result;

pub fn context(gate: &Gate) -> Result<String> {
    let endpoint = gate.config.endpoint()?;
    crate::agent::native::guidance::standing(gate);
    let entries = gate.chat.state().entries.clone();
    let conversation = Conversation::of(crate::prompt::SYSTEM.trim_end(), &entries, &endpoint.server());
    let of = |wanted: fn(&Turn) -> bool| {
        conversation.turns.iter().filter(|turn| wanted(turn)).map(Turn::tokens).sum()
    };
    let shares: [(&str, u64); 5] = [
        ("Instructions", tokens_in(conversation.system.len())),
        ("Tools", tool_tokens(gate)),
        ("Your messages and attachments", of(|turn| matches!(turn, Turn::User { .. }))),
        ("Replies", of(|turn| matches!(turn, Turn::Assistant { .. }))),
        ("Tool output", of(|turn| matches!(turn, Turn::Result { .. }))),
    ];
    let total = Compactor { gate, endpoint: &endpoint }.tokens();
    let window = match endpoint.facts.context {
        Some(window) => format!("{}% of the window of {window}", total * 100 / window),
        None => "the window is unknown; `contextWindow` sets it".to_owned(),
    };
    let file = gate.config.sources.state.join("request.json");
    let body =
        endpoint.body(&ModelRequest { conversation: &conversation, tools: &gate.tools(), live: false });
    writing::replace_privately(&file, format!("{body:#}\n").as_bytes())?;
    let lines: String = shares.iter().map(|(name, tokens)| format!("- {name}: {tokens}\n")).collect();
    Ok(format!(
        "About {total} tokens; {window}. By estimate:\n{lines}\nThe exact request, up to your next message: {}",
        gate.workspace.name(&file)
    ))
}

pub fn cost(spent: crate::protocol::Spent) -> String {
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
