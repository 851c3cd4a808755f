//! Finding and running the tests. Only their exit status counts.

use super::evidence::named_file;
use super::{Flow, Next};
use crate::chat::Run;
use crate::gate::{self, CallMode, Origin};
use crate::protocol::{Entry, Outcome, Stage, Standing, ToolResult, ToolState, refuse};
use crate::symbols::Language;
use crate::symbols::runner::Runner;
use crate::symbols::testing::{is_test_file, ran_none};
use crate::text::clip;
use crate::workflows::{Lead, Rights, Workflow};
use anyhow::{Result, bail, ensure};
use serde_json::json;
use std::path::{Path, PathBuf};

pub const RETRIES: usize = 3;
const TEST_SECONDS: u64 = 1800;
/// What a shell exits with for a command that it cannot find.
const NOT_FOUND: i32 = 127;

/// What a workflow has done so far.
struct Progress {
    edited: Vec<PathBuf>,
    /// Something may have changed since the tests last ran.
    is_untested: bool,
}

/// A first guess. The plan and the edits may point to another.
pub fn runner(
    run: &Run,
    workflow: &Workflow,
    stage: &Stage,
    active: Option<&Path>,
) -> Result<Option<Runner>> {
    let root = &run.workspace().folders.root;
    let file = named_file(run, &stage.argument);
    if file.is_none() && workflow.phases[0].lead == Lead::Framework {
        let path = run.workspace().place(stage.argument.trim_start_matches('@')).real;
        if path.is_dir() {
            refuse!("/test takes one file, not a folder.");
        }
        refuse!("{}", run.workspace().missing(&path));
    }
    let active = active.map(|file| run.workspace().place(file).real);
    let hints = [file, active, Some(root.clone())];
    match hints.iter().flatten().find_map(|hint| runner_for(run, hint)) {
        None if stage.standing == Standing::Begun => refuse!(
            "/{} needs a command that runs the tests, and found none. Set `testCommand` in .misar/settings.json, and /trust that.",
            workflow.name
        ),
        found => Ok(found),
    }
}

fn runner_for(run: &Run, path: &Path) -> Option<Runner> {
    let root = &run.workspace().folders.root;
    match &run.config().settings.test_command {
        Some(command) => Some(Runner::given(command, root)),
        None => Runner::find(path, root),
    }
}

impl Flow<'_> {
    fn writes_tests(&self) -> bool {
        self.phase().rights == Rights::EditTests
    }

    fn progress(&self) -> Progress {
        let mut files = Vec::new();
        let mut is_untested = false;
        for entry in self.run.log().state().since_workflow() {
            match &**entry {
                Entry::Changed { steps } => {
                    // What a test run leaves behind is no reason to run other tests.
                    let edits =
                        steps.iter().filter(|step| step.provenance.cause == crate::protocol::Cause::Edit);
                    files.extend(edits.map(|step| step.path.clone()).filter(|path| path.is_file()));
                    is_untested |= !steps.is_empty();
                }
                Entry::ToolResult(result) if result.irreversible => is_untested = !result.id.is_empty(),
                // The user may have changed anything in a pause.
                Entry::Phase(stage) if stage.standing == Standing::Paused => is_untested |= !files.is_empty(),
                _ => {}
            }
        }
        files.sort();
        files.dedup();
        Progress { edited: files, is_untested }
    }

    /// One line that runs the tests of every part of the project in which one of these files lies.
    pub(super) fn test_command(&self, files: &[PathBuf]) -> Option<String> {
        let root = &self.run.workspace().folders.root;
        let writes_tests = self.writes_tests();
        let sources = files.iter().filter(|file| Language::of(file).is_some() && !writes_tests);
        let mut commands: Vec<String> = sources
            .filter_map(|file| runner_for(self.run, file))
            .map(|runner| runner.command(root, &[]))
            .collect();
        commands.sort();
        commands.dedup();
        match &commands[..] {
            [] => Some(self.runner.as_ref()?.command(root, if writes_tests { files } else { &[] })),
            [only] => Some(only.clone()),
            several => Some(format!("({})", several.join(") && ("))),
        }
    }

    pub(super) async fn run_tests(&mut self) -> Result<Next> {
        let run = self.run;
        let Progress { edited: files, is_untested } = self.progress();
        if !is_untested {
            let text = if self.stage.round == 0 {
                "Nothing was changed, so there is nothing to run."
            } else {
                "The tests still fail, and no repair was made."
            };
            return Ok(self.finish(Outcome::Failed, text));
        }
        gate::save_edits(run).await?;
        self.ensure_saved(&files).await?;
        let Some(command) = self.test_command(&files) else {
            bail!("No command runs these files' tests. Set `testCommand`.")
        };

        let was_shown = run.chat().grants().test_command.as_ref() == Some(&command);
        let is_approved = was_shown && !run.policy().strict;
        let call = crate::tools::parse(
            "run_command",
            &json!({"command": command, "timeout": TEST_SECONDS}).to_string(),
        )?;
        let mode = if is_approved { CallMode::Approved } else { CallMode::Usual };
        let writes_tests = self.writes_tests();
        let mut output = String::new();
        let mut is_hollow = false;
        let with_command = |result: ToolResult| {
            output.clone_from(&result.output);
            is_hollow = result.state == ToolState::Done && writes_tests && ran_none(&output, &files);
            let remark =
                if is_hollow { "\nNone of the new tests ran, which counts as a failure." } else { "" };
            ToolResult { output: format!("$ {command}\n{output}{remark}"), ..result }
        };
        let ToolResult { state, exit_status, .. } =
            gate::call_amended(run, Origin::Chat, call, mode, with_command).await;
        run.chat().grants().test_command = (state != ToolState::Declined).then(|| command.clone());
        match state {
            _ if run.is_stopped() => Ok(Next::End(Outcome::Stopped)),
            ToolState::Declined => bail!("The tests were not run, so nothing is verified."),
            ToolState::Done if !is_hollow => {
                Ok(self.finish(Outcome::Finished, &self.verdict(&command, &output, &files)))
            }
            _ if exit_status == Some(NOT_FOUND) || output.contains("No module named pytest") => {
                bail!("`{command}` cannot be run. Install it, or set `testCommand`.")
            }
            _ if self.stage.round < RETRIES => self.repeat().await,
            _ => Ok(self.finish(
                Outcome::Failed,
                &format!("The tests still fail after {RETRIES} repairs. /rewind takes the edits back."),
            )),
        }
    }

    async fn ensure_saved(&self, edited: &[PathBuf]) -> Result<()> {
        let workspace = self.run.workspace();
        let is_source =
            |path: &Path| path.starts_with(&workspace.folders.root) && Language::of(path).is_some();
        let buffers = workspace.buffers(true).await?;
        let tested = buffers.keys().filter(|path| edited.contains(path) || is_source(path));
        let unsaved: Vec<String> = tested.map(|path| workspace.name(path)).collect();
        ensure!(
            unsaved.is_empty(),
            "The tests would not see the unsaved changes in {}. Save or undo those first.",
            unsaved.join(", ")
        );
        Ok(())
    }

    /// With what the user needs to judge the pass: the runner's own count, and the tests that were edited to get it.
    fn verdict(&self, command: &str, output: &str, files: &[PathBuf]) -> String {
        let mut text = format!("The tests pass: `{command}`");
        let is_count = |line: &&str| line.contains(" pass") && !line.contains(" 0 passed");
        if let Some(count) = output.lines().rfind(is_count) {
            text += &format!("\n{}", clip::headline(count, 200));
        }
        let names = files.iter().map(|file| self.run.workspace().name(file));
        let tests: Vec<String> = names.filter(|name| is_test_file(name.as_ref())).collect();
        if !tests.is_empty() && !self.writes_tests() {
            text += &format!("\nTests were edited too: {}", tests.join(", "));
        }
        text
    }
}
