//! `/memory`: adds a fact, or shows the instructions.

use crate::config::instructions;
use crate::gate::{CallMode, Gate};
use crate::protocol::{Entry, Event, Outcome, ToolState};
use crate::text::count;
use crate::tools::{MEMORY_FILE, SaveMemory};

pub async fn memory(gate: &Gate, fact: &str) -> Outcome {
    if !fact.is_empty() {
        let result = gate
            .pass("", crate::tools::call_of(SaveMemory { text: fact.to_owned() }), CallMode::Unreviewed)
            .await;
        let outcome = if result.state == ToolState::Done { Outcome::Finished } else { Outcome::Failed };
        gate.chat.append(Entry::ToolResult(result));
        return outcome;
    }
    let files: Vec<_> = instructions::load(&gate.config, &gate.policy()).into_iter().flatten().collect();
    let names: String = files
        .iter()
        .map(|file| format!("- {} ({})\n", file.name, count(file.text.lines().count(), "line")))
        .collect();
    let memory = files.iter().find(|file| file.name.eq_ignore_ascii_case(MEMORY_FILE));
    let text = [
        if files.is_empty() {
            "There are no instruction files. `/init` writes one.\n".to_owned()
        } else {
            format!("Instructions; later ones win:\n{names}")
        },
        memory.map_or("Nothing is remembered yet. `/memory FACT` adds a fact.".to_owned(), |file| {
            file.text.clone()
        }),
    ];
    gate.link.emit(Event::Report { text: text.join("\n") });
    Outcome::Finished
}
