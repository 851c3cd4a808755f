//! `git_commit`.

use super::selection::{self, Part, Selection, names, saved};
use super::status::Changed;
use super::writing::{command, git, running};
use crate::exec::Program;
use crate::policy::{Access, Use};
use crate::text::{clip, digest};
use crate::tools::{Action, Context, Kind, Spec, Tool};
use anyhow::{Context as _, Result, anyhow, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::path::PathBuf;

/// Commit `paths`; without them the files that you edited, or else (and in a merge) what is staged. Only when
/// the user asks.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Commit {
    message: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    paths: Vec<String>,
    /// Whether to ask depends on what goes in, so that is worked out before the gate decides.
    /// A failure waits until the rules have had their say.
    #[serde(skip)]
    plan: Option<Result<Plan>>,
}

struct Plan {
    selection: Selection,
    /// Of the files that go in as they are on disk.
    digests: Vec<Option<String>>,
}

fn digests(selection: &Selection) -> Vec<Option<String>> {
    let files = selection.commits.iter().flat_map(|part| &part.files);
    files.map(|file| saved(&file.path).map(digest)).collect()
}

impl Commit {
    fn programs(&self, part: &Part) -> Vec<Program> {
        let top = part.top.to_string_lossy();
        let there = |arguments: &[&str]| git(&[&["-C", &top], arguments].concat());
        let commit = there(&["commit", "-m", &self.message]);
        let files: Vec<&Changed> = part.files.iter().collect();
        if part.staged.is_some() {
            let unstaged: Vec<&Changed> = files.into_iter().filter(|file| file.work_tree != ' ').collect();
            return given(there(&["add"]), &unstaged).into_iter().chain([commit]).collect();
        }
        // Given paths, a commit leaves whatever else the user has staged alone. New files must be
        // known to git, but are not staged: after a failed commit they would pass for the user's choice.
        let new: Vec<&Changed> = part.files.iter().filter(|file| file.is_untracked()).collect();
        given(there(&["add", "--intent-to-add"]), &new).into_iter().chain(given(commit, &files)).collect()
    }

    fn shown(&self, cx: &Context, selection: &Selection) -> String {
        let shared: BTreeSet<&PathBuf> = selection.shared.iter().collect();
        let mut comments = Vec::new();
        for part in &selection.commits {
            if !cx.workspace.folders.root.starts_with(&part.top) || selection.commits.len() > 1 {
                comments.push(format!("In the repository {}:", cx.workspace.name(&part.top)));
            }
            if let Some(operation) = part.operation {
                comments.push(format!("For the {operation}, with all that is staged:"));
            }
            for file in &part.files {
                let remark =
                    if shared.contains(&file.path) { "  (holds other work than this chat's)" } else { "" };
                comments.push(format!("{}{remark}", file.line(cx.workspace)));
            }
            for file in part.staged.iter().flatten() {
                comments.push(Changed { work_tree: ' ', ..file.clone() }.line(cx.workspace));
            }
        }
        if !selection.withheld.is_empty() {
            comments.push(format!("Not added, as it may hold secrets: {}", names(cx, &selection.withheld)));
        }
        let mut shown = command(&["commit", "-m", &self.message]).source;
        shown.extend(comments.iter().map(|comment| format!("\n# {comment}")));
        shown
    }
}

/// The program with these files as its paths, if there are any.
fn given(mut program: Program, files: &[&Changed]) -> Option<Program> {
    let pathspec =
        |file: &&Changed| [b":(literal)", file.path.as_os_str().as_encoded_bytes(), b"\0"].concat();
    program.argv.extend(["--pathspec-from-file=-", "--pathspec-file-nul"].map(String::from));
    program.input = Some(files.iter().flat_map(pathspec).collect());
    (!files.is_empty()).then_some(program)
}

fn concerns(cx: &Context, selection: &Selection) -> Vec<Access> {
    let mut concerns = Vec::new();
    for (paths, reason) in [
        (&selection.shared, "this would also commit work that this chat's edits did not make, in"),
        (&selection.staged_secrets, "a staged file may hold secrets:"),
    ] {
        if !paths.is_empty() {
            concerns.push(Access::Concern(format!("{reason} {}", clip::headline(&names(cx, paths), 200))));
        }
    }
    concerns
}

/// Keeps the model from reporting as committed what is not.
fn afterword(cx: &Context, selection: &Selection) -> String {
    let mut text = String::new();
    for (paths, heading) in
        [(&selection.withheld, "Not added, as it may hold secrets"), (&selection.left, "Still uncommitted")]
    {
        if !paths.is_empty() {
            text.push_str(&format!("[{heading}: {}]\n", names(cx, paths)));
        }
    }
    text
}

impl Tool for Commit {
    const SPEC: Spec = Spec::changes("git_commit", "Commit").of(Kind::Commit);

    fn subject(&self) -> String {
        self.message.clone()
    }

    async fn fill_defaults(&mut self, cx: &Context<'_>) -> Result<()> {
        let named: Vec<PathBuf> = self.paths.iter().map(|path| cx.workspace.entry(path).real).collect();
        let selected = Box::pin(selection::select(cx, &named)).await;
        self.plan = Some(selected.map(|selection| Plan { digests: digests(&selection), selection }));
        Ok(())
    }

    fn accesses(&self, cx: &Context) -> Result<Vec<Access>> {
        let named = self.paths.iter().map(|path| Access::File(Use::Read, cx.workspace.entry(path)));
        let mut accesses: Vec<Access> = named.collect();
        accesses.push(running(&["commit", "-m", &self.message]));
        if let Some(Ok(plan)) = &self.plan {
            // The gate asks again after a question, during which the user may have saved more work.
            ensure!(digests(&plan.selection) == plan.digests, "a file changed meanwhile. Try again");
            accesses.extend(concerns(cx, &plan.selection));
        }
        Ok(accesses)
    }

    async fn action(&self, cx: &Context<'_>) -> Result<Action> {
        ensure!(!self.message.trim().is_empty(), "`message` is empty");
        let plan = self.plan.as_ref().context("the commit was not worked out")?;
        let selection = &plan.as_ref().map_err(|error| anyhow!("{error:#}"))?.selection;
        let mut programs: Vec<Program> =
            selection.commits.iter().flat_map(|part| self.programs(part)).collect();
        if let Some(last) = programs.last_mut() {
            last.afterword = afterword(cx, selection);
        }
        Ok(Action::Run { programs, shown: self.shown(cx, selection) })
    }
}
