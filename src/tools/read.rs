use super::{Action, Context, Spec, Tool};
use crate::policy::Access;
use crate::protocol::{Seen, ToolResult};
use crate::text::document::strays;
use crate::text::{clip, count};
use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::fmt::Write;

const MOST_LINES: usize = 2000;
const MOST_BYTES: usize = 60_000;
const LONGEST_LINE: usize = 4000;
const STRAY_BYTES: &str = "Characters from U+10FE80 to U+10FEFF stand for bytes that are not UTF-8. Edit around them, or copy them.";

/// Read a text file as the user sees it, unsaved changes included. Each line is prefixed with its
/// number and a tab, which are not part of the file.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReadFile {
    path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    start_line: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    end_line: Option<usize>,
}

impl Tool for ReadFile {
    const SPEC: Spec = Spec::reads("read_file", "Read");

    fn subject(&self) -> String {
        self.path.clone()
    }

    fn accesses(&self, cx: &Context) -> Result<Vec<Access>> {
        Ok(cx.reading(&self.path))
    }

    async fn action(&self, cx: &Context<'_>) -> Result<Action> {
        let path = cx.workspace.place(&self.path).real;
        let file = cx.workspace.read_existing(&path).await?;
        let total = file.text.lines().count();
        let start = self.start_line.unwrap_or(1).saturating_sub(1);
        ensure!(start < total.max(1), "{} has only {}", self.path, count(total, "line"));
        let end = self.end_line.unwrap_or(total).min(total);
        ensure!(start < end || total == 0, "end_line is before start_line");

        let mut output = String::new();
        let mut reached = start;
        let mut whole_to = None;
        for line in file.text.lines().take(end).skip(start).take(MOST_LINES) {
            if output.len() > MOST_BYTES {
                break;
            }
            if line.len() > LONGEST_LINE {
                whole_to.get_or_insert(reached);
            }
            reached += 1;
            writeln!(output, "{reached}\t{}", clip::start(line, LONGEST_LINE))?;
        }
        if total == 0 {
            writeln!(output, "[The file is empty.]")?;
        }
        if reached < total {
            writeln!(output, "[The file has {total} lines; the next is {}.]", reached + 1)?;
        }
        if whole_to.is_some() {
            writeln!(output, "[Lines over {LONGEST_LINE} bytes are cut short.]")?;
        }
        if strays::any_in(&output) {
            writeln!(output, "[{STRAY_BYTES}]")?;
        }
        if file.unsaved {
            writeln!(output, "[This is the user's unsaved text; the file on disk differs.]")?;
        }
        let summary = if reached - start == total {
            count(total, "line")
        } else {
            format!("lines {}-{reached}", start + 1)
        };
        let seen = vec![Seen::new(&path, &file.text, start..whole_to.unwrap_or(reached))];
        Ok(Action::Done(ToolResult { seen, ..ToolResult::done(summary, output) }))
    }
}
