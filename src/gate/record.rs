//! Putting a call's result in the chat.

use crate::chat::Run;
use crate::protocol::{Detail, Entry, ToolResult};

#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    /// The model, the user or a workflow.
    Chat,
    /// A client of the REST API, whose calls are no part of the chat.
    Rest,
}

/// Stars what the user is shown, and logs the result. Its output must be starred already, since hooks see it first.
pub fn record(run: &Run, origin: Origin, mut result: ToolResult) -> ToolResult {
    result.summary = run.masked(&result.summary);
    if let Some(Detail::Diff(diff)) = &mut result.detail {
        *diff = run.masked(diff);
    }
    if origin == Origin::Chat {
        run.log().append(Entry::ToolResult(result.clone()));
    }
    result
}
