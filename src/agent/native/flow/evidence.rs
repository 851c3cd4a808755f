//! What the host finds out for a workflow by itself.

use super::Flow;
use crate::agent::native::definitions;
use crate::chat::{Run, Touch};
use crate::debug::{Requests, inspect, launch};
use crate::gate::{self, Origin};
use crate::prompt::tagged;
use crate::protocol::{Editor, EditorRequest, Entry, Level, ToolResult};
use crate::symbols::{Language, related, traces};
use crate::text::count;
use crate::workflows::Lead;
use anyhow::{Context, Result};
use serde_json::Value;
use std::path::PathBuf;

const MOST_CANDIDATES: usize = 12;
const DAP_MILLISECONDS: u64 = 5000;

/// The first file that the text names.
pub(super) fn named_file(run: &Run, text: &str) -> Option<PathBuf> {
    let words = text.split(|c: char| c.is_whitespace() || "\"'`(),:".contains(c)).take(2000);
    [text]
        .into_iter()
        .chain(words)
        .map(|word| run.workspace().place(word.trim_start_matches('@').replace("\\ ", " ")).real)
        .find(|path| path.is_file())
}

/// The session of the user's nvim-dap.
struct Borrowed<'a> {
    editor: &'a dyn Editor,
}

#[async_trait::async_trait]
impl Requests for Borrowed<'_> {
    async fn request(&mut self, command: &str, arguments: Value) -> Result<Value> {
        self.editor
            .call(EditorRequest::Dap { command: Some(command.to_owned()), arguments, wait: DAP_MILLISECONDS })
            .await
    }
}

impl Flow<'_> {
    /// Shows the finding as a line in the chat, and gives it to the model.
    fn tell(&self, label: &str, summary: String, tag: &str, text: &str) {
        let result = ToolResult::done(summary, self.run.masked(&tagged(tag, "", text)));
        gate::record(self.run, Origin::Chat, ToolResult { label: label.to_owned(), ..result });
    }

    pub(super) async fn lead(&self) -> Result<()> {
        match self.phase().lead {
            Lead::Nothing => {}
            Lead::Candidates => self.rank_candidates().await,
            Lead::Framework => self.describe_tests()?,
            Lead::Diff => {
                let part = self.parts.get(self.stage.round).context("the request has changed")?;
                let label = format!("Diff {} of {}", self.stage.round + 1, self.parts.len());
                self.run.note_touch(Touch { paths: part.files.clone(), ..Touch::default() });
                self.tell(&label, part.files.join(", "), "pull_request", &part.text);
            }
            Lead::DebugState => self.debug_state().await?,
        }
        Ok(())
    }

    fn describe_tests(&self) -> Result<()> {
        let workspace = self.run.workspace();
        let root = &workspace.folders.root;
        let file = named_file(self.run, &self.stage.argument);
        let (runner, file) = self.runner.as_ref().zip(file).context("the file is gone")?;
        let command = runner.command(root, &[]);
        let name = workspace.name(&file);
        let mut text = format!("File: {name}\nFramework: {}\nCommand: {command}", runner.framework);
        for path in related::tests(&file, root) {
            text += &format!("\nIt has tests in {}", workspace.name(&path));
        }
        self.tell("Find the test command", command, "tests", &text);
        Ok(())
    }

    /// All that the user has said of the bug.
    fn report(&self) -> String {
        let mut report = String::new();
        for entry in self.run.log().state().since_workflow() {
            let Entry::User(message) = &**entry else { continue };
            report += &message.text;
            for attachment in &message.attachments {
                // An attached file is no report, unless it is a log.
                let is_code = attachment.seen.as_ref().is_some_and(|seen| Language::of(&seen.path).is_some());
                if !is_code {
                    report.push('\n');
                    report += &attachment.text;
                }
            }
        }
        report
    }

    async fn rank_candidates(&self) {
        let run = self.run;
        let report = self.report();
        let outlines = definitions::outlines(run).await.unwrap_or_default();
        let found = tokio::task::block_in_place(|| {
            traces::candidates(&report, &outlines, &run.workspace().folders.root)
        });
        let cx = run.context();
        let lines: Vec<String> =
            found.iter().filter_map(|place| cx.remark(place)).take(MOST_CANDIDATES).collect();
        let text = if lines.is_empty() { "None; search for it.".to_owned() } else { lines.join("\n") };
        self.tell("Rank candidates", count(lines.len(), "place"), "candidates", &text);
    }

    async fn debug_state(&self) -> Result<()> {
        let run = self.run;
        let policy = run.policy();
        if let Some(editor) = run.workspace().editor.as_deref().filter(|editor| editor.has_lsp())
            && let thread @ Value::Number(_) =
                editor.call(EditorRequest::Dap { command: None, arguments: Value::Null, wait: 0 }).await?
        {
            let frames = inspect::frames(&mut Borrowed { editor }, &thread).await?;
            let own = inspect::own_frame(&frames, &policy);
            let state = inspect::describe(&mut Borrowed { editor }, &frames, own, &policy).await?;
            let summary = count(frames.len(), "frame");
            self.tell("Read nvim-dap's stopped program", summary, "stopped_program", &state);
        } else if let Some(file) = run.config().trust.launch_file() {
            match launch::configurations(file) {
                Ok(all) => self.tell(
                    &format!("Read {}", launch::FILE),
                    count(all.len(), "configuration"),
                    "launch_configurations",
                    &Value::from(all).to_string(),
                ),
                Err(error) => run.link().remark(Level::Warning, format!("{error:#}")),
            }
        } else if run.config().trust.has_untrusted_launch_file() {
            run.link().remark(Level::Info, format!("{} is used once you /trust it.", launch::FILE));
        } else if run.workspace().folders.root.join(launch::FILE).is_file() {
            run.link().remark(
                Level::Warning,
                format!("{} is not used: it is over 20 kB, or no text.", launch::FILE),
            );
        }
        Ok(())
    }
}
