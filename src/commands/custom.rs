//! What is no built-in command: a message, a skill, or an MCP server's prompt.

use super::{Call, Ended, servers};
use crate::agent::native::skills;
use crate::chat::Run;
use crate::protocol::Attachment;
use crate::protocol::commands::{Typed, split};
use anyhow::Result;

pub async fn send(call: Call) -> Result<Ended> {
    let run = call.run_with_model().await?;
    let preface = match split(&call.prompt.text) {
        Some(typed) => preface_of(&run, typed).await?,
        None => Vec::new(),
    };
    call.agent.run(&run, call.prompt, preface).await.map(Ended::Ran)
}

async fn preface_of(run: &Run, typed: Typed<'_>) -> Result<Vec<Attachment>> {
    let name = typed.name.to_lowercase();
    // Before a skill is marked as given, make sure that the run can start.
    run.config().endpoint()?;
    match run.config().skills.iter().find(|skill| skill.trigger == name) {
        Some(skill) => Ok(vec![skills::invoke(run, skill)]),
        None if name.starts_with(crate::mcp::PREFIX) => servers::prompt(run, &name, typed.argument).await,
        None => Ok(Vec::new()),
    }
}
