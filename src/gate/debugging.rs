//! The debugger's orders on their way through the gate.

use super::{Gate, Invocation, denied};
use crate::debug::DebugCommand;
use crate::protocol::ToolResult;
use crate::text::{clip, fenced};
use anyhow::{Context, Result};

impl Gate {
    pub(super) async fn debug(
        &self,
        invocation: &Invocation<'_>,
        order: DebugCommand,
        shown: &str,
    ) -> Result<ToolResult> {
        let runs = matches!(order, DebugCommand::Launch { .. } | DebugCommand::Resume { .. });
        if runs && self.mode().is_read_only() {
            return Ok(denied("a read-only mode runs no program"));
        }
        let title = if runs { "Run this under the debugger?" } else { "Evaluate this in the program?" };
        if let Some(refusal) = self.approve(invocation, Some((title.to_owned(), fenced("", shown)))).await? {
            return Ok(refusal);
        }
        let policy = self.policy();
        let obeyed =
            self.signals.kill.run_until_cancelled(self.debugger.obey(order, &self.environment, &policy));
        let work = async {
            let text = self.patiently(obeyed).await.context("the user ended the program")??;
            Ok(ToolResult {
                irreversible: runs,
                ..ToolResult::done(clip::start(text.lines().next().unwrap_or_default(), 100), &text)
            })
        };
        if runs { self.with_buffer_reload(work).await } else { work.await }
    }
}
