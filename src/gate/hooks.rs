//! The project's hooks around a call.

use super::Invocation;
use crate::changes::ledger::Author;
use crate::hooks::{self, Moment};
use crate::protocol::{Cause, Denial, Level, ToolResult};

/// Gives the call's result if a hook blocks it.
pub async fn before(invocation: &Invocation<'_>) -> Option<ToolResult> {
    let cause = failure(invocation, Moment::BeforeTool, None).await?;
    invocation.run.link().remark(Level::Warning, format!("Blocked by a hook. {cause}"));
    Some(ToolResult::declined(
        Denial::Hook,
        "blocked by a hook",
        format!("A hook blocked this call. {cause}"),
    ))
}

pub async fn after(invocation: &Invocation<'_>, result: &mut ToolResult) {
    if let Some(cause) = failure(invocation, Moment::AfterTool, Some(&result.output)).await {
        invocation.run.link().remark(Level::Warning, format!("A hook failed. {cause}"));
        result.output.push_str(&format!("\nA hook then failed. {cause}"));
    }
}

/// Runs the hook, and gives why it failed, starred.
async fn failure(invocation: &Invocation<'_>, moment: Moment, result: Option<&str>) -> Option<String> {
    let run = invocation.run;
    if !run.config().hooks.has(moment) {
        return None;
    }
    let call =
        hooks::Call { tool: &invocation.request.tool, arguments: &invocation.call.arguments(), result };
    let hook = run.config().hooks.run(moment, Some(call), run.environment(), &run.signals().kill);
    let recorded = Box::pin(run.recording(Author::of(Cause::Hook), hook));
    let error = run.watching_for_secrets(recorded).await.flatten().err()?;
    Some(run.masked(&format!("{error:#}")))
}
