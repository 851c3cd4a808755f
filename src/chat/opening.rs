//! Which chat is open, and making a stored one fit to go on with.

use crate::config::Settings;
use crate::gate::Gate;
use crate::log::{ChatLog, Frontend, Listing, Store};
use crate::protocol::{Entry, Level, Mode, ModelChoice, ToolResult, refuse};
use crate::text::{clip, count, same_name};
use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::time::Duration;

const MOST_LISTED: usize = 200;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Start {
    /// In an editor, its last chat if that is recent; else a new one.
    #[default]
    Usual,
    /// The project's last chat, however old and whoever ran it.
    Latest,
    Chat(String),
    /// The chat of a host that died. It may never have been stored.
    Again(String),
}

fn hours(hours: f64) -> Duration {
    Duration::try_from_secs_f64(hours * 3600.0).unwrap_or(Duration::MAX)
}

pub fn open(store: &Store, start: Start, settings: &Settings) -> Result<ChatLog> {
    let retention = settings.session_retention_hours.map(hours);
    // Storing nothing from now on is no order to delete what there is.
    retention.filter(|age| !age.is_zero()).into_iter().for_each(|age| store.prune(age));
    let stored = match start {
        Start::Usual if store.frontend == Frontend::Editor && retention != Some(Duration::ZERO) => {
            let mut recent = store.list().take_while(|chat| chat.age < hours(settings.restore_session_hours));
            recent
                .find(|chat| chat.frontend == Frontend::Editor)
                .map(|chat| store.open(&chat.id))
                .transpose()?
                .flatten()
        }
        Start::Usual => None,
        Start::Latest => match store.list().next() {
            Some(chat) => Some(store.open_or_copy(&chat.id)?),
            None => refuse!("This project has no chat to continue."),
        },
        Start::Chat(id) => Some(store.open_or_copy(&id)?),
        Start::Again(id) => store.has(&id).then(|| store.open_or_copy(&id)).transpose()?,
    };
    Ok(stored.unwrap_or_else(|| store.create()))
}

/// Closes what a crash left open, and drops the switches that must not come back.
pub fn settle(gate: &Gate) {
    let chat = &gate.chat;
    for path in gate.writer().recover() {
        let text = format!(
            "A crash had left {} half written. Its earlier content is back.",
            gate.workspace.name(&path)
        );
        chat.note(Level::Warning, text);
    }
    close_open_calls(
        chat,
        "interrupted",
        "Misar stopped before this call had a result. It may have run in part or whole: check before repeating it.",
    );
    if gate.workspace.editor.is_some() {
        crate::agent::native::flow::remind(gate);
    }
    let mode = chat.state().mode;
    let persona = chat.state().persona;
    let switch = chat.state().model.clone();
    let flags = &gate.config.sources.flags;
    if mode == Some(Mode::BypassPermissions) || mode.is_some() && flags.mode.is_some() {
        chat.append(Entry::Mode { mode: None });
    }
    match (switch, &flags.provider, &flags.model) {
        (Some(_), Some(_), _) => chat.append(Entry::Model { choice: None }),
        (Some(switch), None, Some(model)) => {
            chat.append(Entry::Model { choice: Some(ModelChoice { model: model.clone(), ..switch }) })
        }
        _ => {}
    }
    if persona.is_some() && flags.persona.is_some() {
        chat.append(Entry::Persona { persona: None });
    }
}

/// The model that a reopened chat stays with, if the settings alone would send it to another provider.
pub fn kept_model(gate: &Gate) -> Option<ModelChoice> {
    let config = &gate.config;
    let is_switched = gate.chat.state().model.is_some();
    let mut served = gate.chat.state().served.clone()?;
    if is_switched || config.is_told_provider() || same_name(&served.provider, &config.settings.provider) {
        return None;
    }
    if let Some(model) = &config.sources.flags.model {
        served.model.clone_from(model);
    }
    let provider = clip::headline(&served.provider, 80);
    let text =
        format!("This chat stays with the provider {provider}. /model switches it, and /new starts another.");
    gate.link.remark(Level::Info, text);
    Some(served)
}

/// Notes where the chat's requests are about to go.
pub fn note_server(gate: &Gate) {
    let provider = gate.config.settings.provider.clone();
    let choice = ModelChoice { provider, model: gate.config.model().unwrap_or_default() };
    if gate.chat.state().served.as_ref() != Some(&choice) {
        gate.chat.append(Entry::Served { choice });
    }
}

/// Gives every call that lacks a result this one, since servers refuse a call without.
pub fn close_open_calls(chat: &ChatLog, summary: &str, output: &str) {
    let calls = chat.state().open_calls().to_vec();
    for call in calls {
        let label =
            crate::tools::parse(&call.name, &call.arguments).map_or(call.name, |parsed| parsed.label());
        chat.append(Entry::ToolResult(ToolResult {
            id: call.id,
            label,
            ..ToolResult::declined(summary, output)
        }));
    }
}

/// `/resume`. Gives the chat to switch to.
pub async fn resume(gate: &Gate, store: &Store, id: &str) -> Result<Option<ChatLog>> {
    let id = if id.is_empty() { pick(gate, store).await } else { Some(id.to_owned()) };
    id.filter(|id| *id != gate.chat.id).map(|id| store.open_or_copy(&id)).transpose()
}

async fn pick(gate: &Gate, store: &Store) -> Option<String> {
    let mut chats: Vec<_> = store.list().filter(|chat| chat.id != gate.chat.id).take(MOST_LISTED).collect();
    if chats.is_empty() {
        gate.link.remark(Level::Info, "This project has no other chats.");
        return None;
    }
    let label =
        |chat: &Listing| format!("{} · {} · {}", clip::headline(&chat.title, 60), ago(chat.age), chat.id);
    let choice = gate.pick("Resume a chat", chats.iter().map(label)).await?;
    Some(chats.swap_remove(choice).id)
}

fn ago(age: Duration) -> String {
    match age.as_secs() as usize / 60 {
        0 => "just now".to_owned(),
        minutes @ ..60 => format!("{} ago", count(minutes, "minute")),
        minutes @ ..2880 => format!("{} ago", count(minutes / 60, "hour")),
        minutes => format!("{} ago", count(minutes / 1440, "day")),
    }
}
