//! The commands that stand for a request about the selection or the project.

use super::{Call, Ended, Row};
use crate::agent::native::definitions::select_definition;
use crate::agent::native::inline_edit::Target;
use crate::agent::native::turn_loop::{self, Course};
use crate::prompt::{self, Task};
use crate::protocol::{Attachment, Event, Level, Prompt};
use anyhow::Result;

pub const ROWS: &[Row] = &[
    Row::new("explain", "[text]", "explain the selection", |call| Box::pin(request(call, &prompt::EXPLAIN))),
    Row::new("fix", "[text]", "repair the selection", |call| Box::pin(request(call, &prompt::FIX))),
    Row::new("refactor", "[text]", "tidy the selection", |call| Box::pin(request(call, &prompt::REFACTOR))),
    Row::new("unit-tests", "[text]", "write tests for the selection", |call| {
        Box::pin(request(call, &prompt::TESTS))
    }),
    Row::new("inline-edit", "text", "change only the selection", |call| Box::pin(inline_edit(call))).apart(),
    Row::new("init", "", "write .misar/MISAR.md for this project", |call| {
        Box::pin(request(call, &prompt::INIT))
    }),
];

async fn request(call: Call, task: &Task) -> Result<Ended> {
    let run = call.run_with_model().await?;
    let text = format!("{} {}", task.request, call.argument).trim_end().to_owned();
    let mut prompt = Prompt { text, ..call.prompt };
    if prompt.focus.on_definition {
        select_definition(&run, &mut prompt.focus).await?;
    }
    call.agent.run(&run, prompt, preface(task.instructions)).await.map(Ended::Ran)
}

async fn inline_edit(call: Call) -> Result<Ended> {
    let run = call.run_with_model().await?;
    if call.argument.is_empty() && run.capabilities().drafts {
        run.link().remark(
            Level::Info,
            "Say what to change in the last selection, or else the definition at the cursor.",
        );
        run.link().emit(Event::Draft { text: "/inline-edit ".to_owned() });
        return Ok(Ended::DONE);
    }
    let mut prompt = Prompt { text: call.argument, ..call.prompt };
    let target = Target::of(&run, &mut prompt).await?;
    turn_loop::start(&run, prompt, preface(prompt::INLINE_EDIT), Course::InlineEdit(target))
        .await
        .map(Ended::Ran)
}

fn preface(instructions: &str) -> Vec<Attachment> {
    vec![Attachment { text: prompt::tagged("task", "", instructions), ..Attachment::default() }]
}
