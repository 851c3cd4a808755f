//! Running an approved command.

use super::program::patiently;
use crate::exec::{Ending, Program};
use crate::gate::Invocation;
use crate::protocol::{Event, ToolResult, ToolState};
use crate::text::clip::{self, Ends};
use anyhow::Result;

const LIVE_LINES: usize = 6;

/// Runs the programs in turn while they succeed.
pub async fn run_all(invocation: &Invocation<'_>, programs: &[Program]) -> Result<ToolResult> {
    let run = invocation.run;
    let mut result = ToolResult { irreversible: true, ..ToolResult::default() };
    for program in programs {
        let running = program.run(run.environment(), &run.signals().kill, |output| show(invocation, output));
        let finished = patiently(run, running).await?;
        let output = clip::as_displayed(&finished.output.text());
        if !output.is_empty() {
            result.output.push_str(&output);
            result.output.push('\n');
        }
        result.summary = finished.ending.to_string();
        if let Ending::Exited(status) = finished.ending {
            result.exit_status = Some(status);
        }
        if !finished.ending.is_success() {
            result.state = ToolState::Failed;
            break;
        }
        result.output.push_str(&program.afterword);
    }
    result.output.push_str(&format!("[{}]", result.summary));
    Ok(result)
}

fn show(invocation: &Invocation, output: &Ends) {
    let text = invocation.run.masked(&clip::as_displayed(&output.text()));
    let mut last: Vec<_> = text.lines().rev().take(LIVE_LINES).map(|line| clip::start(line, 200)).collect();
    last.reverse();
    let event = Event::Tool {
        id: invocation.id.to_owned(),
        label: invocation.label.to_owned(),
        output: last.join("\n"),
    };
    invocation.run.link().emit(event);
}
