//! What the agent writes down: its plan for this task, and facts for later chats.

use super::{Action, Context, Spec, Tool};
use crate::policy::Access;
use crate::protocol::{Change, Detail, Progress, Task, ToolResult};
use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub const MEMORY_FILE: &str = ".misar/MEMORY.md";

/// Show the user your plan as a checklist, for work of three or more steps. Send the whole list each time.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct UpdatePlan {
    steps: Vec<Task>,
}

impl Tool for UpdatePlan {
    const SPEC: Spec = Spec::reads("update_plan", "Plan");

    async fn action(&self, _: &Context<'_>) -> Result<Action> {
        let done = self.steps.iter().filter(|task| task.status == Progress::Done).count();
        let result = ToolResult::done(format!("{done} of {} done", self.steps.len()), "The plan is shown.");
        Ok(Action::Done(ToolResult { detail: Some(Detail::Checklist(self.steps.clone())), ..result }))
    }
}

/// Save one lasting fact about this project or the user's preferences; every later chat starts with it.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SaveMemory {
    pub text: String,
}

impl Tool for SaveMemory {
    const SPEC: Spec = Spec::changes("save_memory", "Remember");

    fn subject(&self) -> String {
        self.text.clone()
    }

    fn accesses(&self, cx: &Context) -> Result<Vec<Access>> {
        Ok(super::edit::writing(cx, MEMORY_FILE))
    }

    async fn action(&self, cx: &Context<'_>) -> Result<Action> {
        ensure!(!self.text.trim().is_empty(), "`text` is empty");
        let path = cx.workspace.place(MEMORY_FILE).real;
        let before = cx.workspace.read(&path).await?.map(|file| file.text);
        let item = format!("- {}\n", self.text.trim().lines().collect::<Vec<_>>().join("\n  "));
        let mut after = before.clone().unwrap_or_else(|| "# Memory\n\n".to_owned());
        if !after.contains(&item) {
            if !after.is_empty() && !after.ends_with('\n') {
                after.push('\n');
            }
            after.push_str(&item);
        }
        Ok(Action::Change(vec![Change::Write { path, before, after }]))
    }
}
