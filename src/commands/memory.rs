//! `/memory`: adds a fact, or shows the instructions.

use super::row::beside_if_bare;
use super::{Call, Ended, Row};
use crate::chat::Run;
use crate::config::instructions;
use crate::gate::{self, CallMode, Origin};
use crate::protocol::{Outcome, ToolState};
use crate::text::count;
use crate::tools::{MEMORY_FILE, SaveMemory};
use anyhow::Result;

pub const ROWS: &[Row] =
    &[Row::new("memory", "[fact]", "show the instructions, or add a fact", |call| Box::pin(memory(call)))
        .timed(beside_if_bare)];

async fn memory(call: Call) -> Result<Ended> {
    let run = call.run().await?;
    if call.argument.is_empty() {
        return call.report(overview(&run));
    }
    let saving = crate::tools::call_of(SaveMemory { text: call.argument });
    let result = gate::call(&run, Origin::Chat, saving, CallMode::Unreviewed).await;
    Ok(Ended::Ran(if result.state == ToolState::Done { Outcome::Finished } else { Outcome::Failed }))
}

fn overview(run: &Run) -> String {
    let files: Vec<_> = instructions::load(run.config(), &run.policy()).into_iter().flatten().collect();
    let names: String = files
        .iter()
        .map(|file| format!("- {} ({})\n", file.name, count(file.text.lines().count(), "line")))
        .collect();
    let memory = files.iter().find(|file| file.name.eq_ignore_ascii_case(MEMORY_FILE));
    let instructions = if files.is_empty() {
        "There are no instruction files. `/init` writes one.\n".to_owned()
    } else {
        format!("Instructions; later ones win:\n{names}")
    };
    let memory = memory.map_or("Nothing is remembered yet. `/memory FACT` adds a fact.", |file| &file.text);
    format!("{instructions}\n{memory}")
}
