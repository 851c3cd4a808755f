//! What the host finds out for a workflow by itself.

use super::Flow;
use crate::debug::{Requests, inspect, launch};
use crate::engine::{connect::shown, lookup};
use crate::gate::Gate;
use crate::model::conversation::bytes_for;
use crate::policy::Verdict;
use crate::prompt::tagged;
use crate::protocol::{
    Choice, Editor, Entry, Level, Mode, Question, Request, Stage, Standing, ToolResult, refuse,
};
use crate::symbols::testing::Runner;
use crate::symbols::{related, traces};
use crate::text::count;
use crate::tools::git::pull_request::PullRequest;
use crate::workflows::{Lead, Workflow};
use anyhow::{Context, Result};
use serde_json::Value;
use std::path::{Path, PathBuf};

const MOST_CANDIDATES: usize = 12;
const LARGEST_PART: usize = 30_000;
const MOST_PARTS: usize = 100;
const DAP_MILLISECONDS: u64 = 5000;

pub struct Part {
    files: Vec<String>,
    text: String,
}

impl Part {
    pub fn has(&self, file: &str) -> bool {
        self.files.iter().any(|own| own == file)
    }
}

/// The first file that the text names.
pub(super) fn named_file(gate: &Gate, text: &str) -> Option<PathBuf> {
    let words = text.split(|c: char| c.is_whitespace() || "\"'`(),:".contains(c)).take(2000);
    [text]
        .into_iter()
        .chain(words)
        .map(|word| gate.workspace.place(word.trim_start_matches('@').replace("\\ ", " ")).real)
        .find(|path| path.is_file())
}

/// A first guess. The plan and the edits may point to another.
pub fn runner(
    gate: &Gate,
    workflow: &Workflow,
    stage: &Stage,
    active: Option<&Path>,
) -> Result<Option<Runner>> {
    let (root, file) = (&gate.workspace.folders.root, named_file(gate, &stage.argument));
    if file.is_none() && workflow.phases[0].lead == Lead::Framework {
        let path = gate.workspace.place(stage.argument.trim_start_matches('@')).real;
        refuse!(
            "{}",
            if path.is_dir() {
                "/test takes one file, not a folder.".to_owned()
            } else {
                gate.workspace.missing(&path)
            }
        );
    }
    let hints =
        file.into_iter().chain(active.map(|file| gate.workspace.place(file).real)).chain([root.clone()]);
    match hints.into_iter().find_map(|hint| runner_for(gate, &hint)) {
        None if stage.standing == Standing::Begun => refuse!(
            "/{} needs a command that runs the tests, and found none. Set `testCommand` in .misar/settings.json, and /trust that.",
            workflow.name
        ),
        found => Ok(found),
    }
}

pub(super) fn runner_for(gate: &Gate, path: &Path) -> Option<Runner> {
    let root = &gate.workspace.folders.root;
    gate.config
        .settings
        .test_command
        .as_ref()
        .map(|command| Runner::given(command, root))
        .or_else(|| Runner::find(path, root))
}

pub async fn pull_request(gate: &Gate, argument: &str) -> Result<Vec<Part>> {
    let first = argument.split_whitespace().next().unwrap_or_default().trim_start_matches(['#', '!']);
    let Ok(number) = first.parse() else {
        refuse!("`{first}` is no number. Write it as in `/review-pr 12`.")
    };
    if let Verdict::Deny(reason) =
        gate.config.policy(Mode::Default, &[]).decide_on_command(&["git", "fetch"].map(String::from))
    {
        refuse!("The request cannot be fetched: {reason}.");
    }
    let consent = async |keys: &[String]| {
        let (title, reason) = (
            "Fetch with this repository's own git config?".to_owned(),
            format!("it names a program in {}", keys.join(", ")),
        );
        let question = Question {
            title,
            reason,
            choices: vec![Choice::new('y', "yes")],
            remedy: "--yolo".to_owned(),
            ..Question::default()
        };
        gate.mode() == Mode::BypassPermissions
            || gate.link.ask(question, &gate.signals).await.choice.is_some()
    };
    let request = shown(
        gate,
        &format!("Fetching request {number}"),
        PullRequest::fetch(&gate.context(), number, consent),
    )
    .await?;
    if request.withheld > 0 {
        gate.link.remark(
            Level::Warning,
            format!("Left out as secret or denied: {}.", count(request.withheld, "file")),
        );
    }
    let room =
        gate.config.facts.context.map_or(LARGEST_PART, |window| LARGEST_PART.min(bytes_for(window / 4)));
    let mut parts: Vec<Part> = Vec::new();
    for (name, diff) in request.files {
        let mut needed = diff.len().min(room);
        for line in diff.split_inclusive('\n') {
            if parts.last().is_none_or(|part| part.text.len() + needed.max(line.len()) > room) {
                parts.push(Part {
                    files: Vec::new(),
                    text: if needed == 0 { format!("{name}, continued\n") } else { String::new() },
                });
            }
            let part = parts.last_mut().expect("one was just made");
            part.files.extend((part.files.last() != Some(&name)).then(|| name.clone()));
            part.text.push_str(line);
            needed = 0;
        }
    }
    match parts.len() {
        0 => {
            refuse!("Request {number} has no changes to review against its target. It may be merged already.")
        }
        1..=MOST_PARTS => parts[0].text.insert_str(0, &format!("{}\n\n", request.description.trim())),
        many => refuse!(
            "Request {number} would take {many} requests to the model, and the limit is {MOST_PARTS}. Check it out, and ask about its files."
        ),
    }
    Ok(parts)
}

/// The session of the user's nvim-dap.
struct Borrowed<'a>(&'a dyn Editor);

#[async_trait::async_trait]
impl Requests for Borrowed<'_> {
    async fn request(&mut self, command: &str, arguments: Value) -> Result<Value> {
        self.0
            .call(Request::Dap { command: Some(command.to_owned()), arguments, wait: DAP_MILLISECONDS })
            .await
    }
}

impl Flow<'_> {
    /// Shows the finding as a line in the chat, and gives it to the model.
    fn tell(&self, label: &str, summary: String, tag: &str, text: &str) {
        let result = ToolResult::done(summary, self.gate.masked(&tagged(tag, "", text)));
        self.gate.chat.append(Entry::ToolResult(ToolResult { label: label.to_owned(), ..result }));
    }

    pub(super) async fn lead(&self) -> Result<()> {
        let (gate, root) = (self.gate, &self.gate.workspace.folders.root);
        match self.phase().lead {
            Lead::Nothing => {}
            Lead::Candidates => self.rank_candidates().await,
            Lead::Framework => {
                let (runner, file) = self
                    .runner
                    .as_ref()
                    .zip(named_file(gate, &self.stage.argument))
                    .context("the file is gone")?;
                let known: String = related::tests(&file, root)
                    .iter()
                    .map(|path| format!("\nIt has tests in {}", gate.workspace.name(path)))
                    .collect();
                let command = runner.command(root, &[]);
                self.tell(
                    "Find the test command",
                    command.clone(),
                    "tests",
                    &format!(
                        "File: {}\nFramework: {}\nCommand: {command}{known}",
                        gate.workspace.name(&file),
                        runner.framework
                    ),
                );
            }
            Lead::Diff => {
                let part = self.parts.get(self.stage.round).context("the request has changed")?;
                let label = format!("Diff {} of {}", self.stage.round + 1, self.parts.len());
                self.tell(&label, part.files.join(", "), "pull_request", &part.text);
            }
            Lead::DebugState => self.debug_state().await?,
        }
        Ok(())
    }

    async fn rank_candidates(&self) {
        let gate = self.gate;
        let said = |entry: &std::sync::Arc<Entry>| match &**entry {
            // An attached file is no report, unless it is a log.
            Entry::User(message) => {
                let reports = message.attachments.iter().filter(|attachment| {
                    attachment
                        .seen
                        .as_ref()
                        .is_none_or(|seen| crate::symbols::Language::of(&seen.path).is_none())
                });
                reports.fold(message.text.clone(), |text, attachment| text + "\n" + &attachment.text)
            }
            _ => String::new(),
        };
        let report: String = gate.chat.state().since_workflow().iter().map(said).collect();
        let outlines = lookup::outlines(gate).await.unwrap_or_default();
        let found = tokio::task::block_in_place(|| {
            traces::candidates(&report, &outlines, &gate.workspace.folders.root)
        });
        let cx = gate.context();
        let lines: Vec<String> =
            found.iter().filter_map(|place| cx.remark(place)).take(MOST_CANDIDATES).collect();
        self.tell(
            "Rank candidates",
            count(lines.len(), "place"),
            "candidates",
            &if lines.is_empty() { "None; search for it.".to_owned() } else { lines.join("\n") },
        );
    }

    async fn debug_state(&self) -> Result<()> {
        let (gate, policy) = (self.gate, self.gate.policy());
        if let Some(editor) = gate.workspace.editor.as_deref().filter(|editor| editor.has_lsp())
            && let thread @ Value::Number(_) =
                editor.call(Request::Dap { command: None, arguments: Value::Null, wait: 0 }).await?
        {
            let frames = inspect::frames(&mut Borrowed(editor), &thread).await?;
            let state = inspect::describe(
                &mut Borrowed(editor),
                &frames,
                inspect::own_frame(&frames, &policy),
                &policy,
            )
            .await?;
            self.tell(
                "Read nvim-dap's stopped program",
                count(frames.len(), "frame"),
                "stopped_program",
                &state,
            );
        } else if let Some(file) = gate.config.trust.launch_file() {
            match launch::configurations(file) {
                Ok(all) => self.tell(
                    &format!("Read {}", launch::FILE),
                    count(all.len(), "configuration"),
                    "launch_configurations",
                    &Value::from(all).to_string(),
                ),
                Err(error) => gate.link.remark(Level::Warning, format!("{error:#}")),
            }
        } else if gate.config.trust.has_untrusted_launch_file() {
            gate.link.remark(Level::Info, format!("{} is used once you /trust it.", launch::FILE));
        }
        Ok(())
    }
}
