//! The switches that hold for a chat: mode and persona.

use super::row::{at_once, at_once_if_told, words_of};
use super::{Call, Completion, Ended, Row};
use crate::protocol::{Mode, Named, Persona, Prompt, Refusal};
use anyhow::Result;

pub const ROWS: &[Row] = &[
    Row::new("mode", "[name]", "choose what needs your approval", |call| Box::pin(mode(call)))
        .timed(at_once_if_told)
        .completed(Completion::Words(words_of::<Mode>)),
    Row::new("explore", "[text]", "switch to read-only", |call| Box::pin(enter(call, Mode::Explore)))
        .timed(at_once),
    Row::new("plan", "[text]", "get a plan before anything changes", |call| {
        Box::pin(enter(call, Mode::Plan))
    })
    .timed(at_once),
    Row::new("persona", "[name]", "choose the agent's manner", |call| Box::pin(persona(call)))
        .timed(at_once_if_told)
        .completed(Completion::Words(words_of::<Persona>)),
];

async fn mode(call: Call) -> Result<Ended> {
    let run = call.run().await?;
    if let Some(mode) = chosen(&call, "Permission mode").await? {
        run.switch_mode(mode);
    }
    Ok(Ended::DONE)
}

async fn persona(call: Call) -> Result<Ended> {
    let run = call.run().await?;
    if let Some(persona) = chosen(&call, "Persona").await? {
        run.switch_persona(persona);
    }
    Ok(Ended::DONE)
}

/// Switches to a mode, and sends any text.
async fn enter(call: Call, mode: Mode) -> Result<Ended> {
    call.run().await?.switch_mode(mode);
    call.chat.enqueue(Prompt { text: call.argument, ..call.prompt });
    Ok(Ended::DONE)
}

async fn chosen<T: Named>(call: &Call, title: &str) -> Result<Option<T>> {
    if !call.argument.is_empty() {
        return Ok(Some(T::named(&call.argument).map_err(Refusal)?));
    }
    let items: Vec<_> =
        T::ALL.iter().map(|(value, name, about)| (format!("{name}: {about}"), *value)).collect();
    Ok(call.chat.link().pick(title, items, &call.signals).await)
}
