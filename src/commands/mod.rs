//! The slash commands. Each is one [`Row`], which drives parsing, `/help`, the menu and the manual.

mod afterwards;
mod call;
mod chats;
mod custom;
mod diff;
mod help;
mod keys;
mod memory;
mod model_choice;
pub mod model_list;
mod models;
mod modes;
mod readiness;
mod rewind;
mod row;
mod servers;
mod set_up;
mod skill_creator;
mod symbols;
mod tasks;
mod trust;
mod usage;
mod workflows;

pub use call::{Call, Destination, Ended};
pub use row::{Completion, Row, Timing};

use crate::chat::Chat;
use crate::protocol::commands::split;
use crate::protocol::refuse;
use crate::text::suggestion;
use anyhow::Result;
use futures_util::future::BoxFuture;
use std::path::Path;

/// In the order of `/help`.
const FAMILIES: &[&[Row]] = &[
    help::ROWS,
    chats::ROWS,
    rewind::ROWS,
    diff::ROWS,
    afterwards::ROWS,
    symbols::ROWS,
    modes::ROWS,
    workflows::ROWS,
    models::ROWS,
    set_up::ROWS,
    usage::ROWS,
    tasks::ROWS,
    memory::ROWS,
    skill_creator::ROWS,
    servers::ROWS,
    trust::ROWS,
];

pub fn table() -> impl Iterator<Item = &'static Row> {
    FAMILIES.iter().copied().flatten()
}

pub fn names() -> Vec<&'static str> {
    table().map(|row| row.name).collect()
}

/// The built-in command that the text starts with, and its argument.
pub fn parse(text: &str) -> Option<(&'static Row, &str)> {
    let typed = split(text)?;
    Some((table().find(|row| row.name.eq_ignore_ascii_case(typed.name))?, typed.argument))
}

pub fn timing(chat: &Chat, text: &str) -> Timing {
    parse(text).map_or(Timing::InTurn, |(row, argument)| (row.timing)(chat, argument))
}

/// Whether it is work for a chat of its own.
pub fn runs_apart(text: &str) -> bool {
    parse(text).is_some_and(|(row, argument)| row.runs_apart && !argument.is_empty())
}

/// Carries out a submission: a built-in command, one of the user's own, or a message.
pub fn perform(call: Call) -> BoxFuture<'static, Result<Ended>> {
    match parse(&call.prompt.text) {
        Some((row, _)) => (row.handler)(call),
        None => Box::pin(custom::send(call)),
    }
}

/// The text with a shortened command, one that stands alone, spelt out. An unknown one is refused.
pub async fn spelled_out(chat: &Chat, text: &str) -> Result<String> {
    let Some(typed) = split(text).filter(|_| parse(text).is_none()) else { return Ok(text.to_owned()) };
    let config = chat.project().config(None).await?;
    let triggers = config.skills.iter().map(|skill| skill.trigger.as_str());
    let known: Vec<&str> = names().into_iter().chain(triggers).collect();
    let name = typed.name.to_lowercase();
    if known.contains(&name.as_str()) || name.starts_with(crate::mcp::PREFIX) {
        return Ok(text.to_owned());
    }
    let begun: Vec<&str> = known.iter().copied().filter(|known| known.starts_with(&name)).collect();
    match begun[..] {
        [only] if typed.argument.is_empty() => Ok(format!("/{only}")),
        _ if Path::new("/").join(typed.name).is_dir() => Ok(text.to_owned()),
        _ => {
            refuse!("There is no command /{}.{} /help lists them.", typed.name, suggestion(typed.name, known))
        }
    }
}
