//! Passing a command to the chat's debugger.

use super::program::{patiently, watched};
use crate::changes::ledger::Author;
use crate::chat::Run;
use crate::debug::DebugCommand;
use crate::gate::authorise::lets_program_run;
use crate::protocol::{Cause, ToolResult};
use crate::text::clip;
use anyhow::{Context, Result};

pub async fn obey(run: &Run, command: DebugCommand) -> Result<ToolResult> {
    let runs = lets_program_run(&command);
    let policy = run.policy();
    let work = async {
        let obeying = run.chat().debugger().obey(command, run.environment(), &policy);
        let ended = patiently(run, run.signals().kill.run_until_cancelled(obeying)).await;
        let text = ended.context("the user ended the program")??;
        let summary = clip::start(text.lines().next().unwrap_or_default(), 100);
        Ok(ToolResult { irreversible: runs, ..ToolResult::done(summary, &text) })
    };
    if runs {
        watched(run, Author::of(Cause::Command), work).await
    } else {
        run.watching_for_secrets(Box::pin(work)).await
    }
}
