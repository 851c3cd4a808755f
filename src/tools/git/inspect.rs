use super::repository::{Repository, literally};
use crate::policy::{Access, Place};
use crate::protocol::{Detail, ToolResult};
use crate::text::{clip, count};
use crate::tools::{Action, Context, Spec, Tool};
use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const MOST_BYTES: usize = 60_000;

/// The current branch and the changed files.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Status {}

impl Tool for Status {
    const SPEC: Spec = Spec::reads("git_status", "Git status");

    fn accesses(&self, cx: &Context) -> Result<Vec<Access>> {
        Ok(cx.reading("."))
    }

    async fn act(&self, cx: &Context<'_>) -> Result<Action> {
        let (branch, mut files) = Repository::open(cx).await?.status(&["."]).await?;
        files.retain(|file| cx.policy.hides(&Place::at(&file.path)).is_none());
        let lines: String =
            files.iter().map(|file| format!("\n{} {}", file.code, cx.workspace.name(&file.path))).collect();
        let output = format!("## {branch}{}", if files.is_empty() { "\nNo changes." } else { &lines });
        Ok(Action::Done(ToolResult::done(
            count(files.len(), "changed file"),
            clip::middle(&output, MOST_BYTES),
        )))
    }
}

/// Uncommitted changes to tracked files, as saved on disk.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Diff {
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<String>,
    /// Only what is staged.
    #[serde(default)]
    staged: bool,
    /// Compare with this commit or range, not HEAD.
    #[serde(skip_serializing_if = "Option::is_none")]
    base: Option<String>,
}

impl Diff {
    /// The diff, and the files in it.
    async fn text(&self, cx: &Context<'_>) -> Result<(String, Vec<String>)> {
        let git = Repository::open(cx).await?;
        let has_commit = git.ask(&["rev-parse", "--verify", "HEAD"]).await.is_ok();
        let base = self.base.as_deref().or(has_commit.then_some("HEAD"));
        // `HEAD:.env` would name a file's content under another file's name.
        ensure!(
            base.is_none_or(|base| !base.starts_with('-') && !base.contains(':')),
            "`base` must name a commit or a range"
        );
        for end in self
            .base
            .iter()
            .flat_map(|base| base.split(".."))
            .map(|end| end.trim_start_matches('.'))
            .filter(|end| !end.is_empty())
        {
            git.ask(&["rev-parse", "--verify", &format!("{end}^{{commit}}")]).await?;
        }
        let mut options = vec![
            "diff",
            "--no-ext-diff",
            "--no-textconv",
            "--no-color",
            "--no-renames",
            "--no-relative",
            "--ignore-submodules=dirty",
        ];
        options.extend((self.staged || base.is_none()).then_some("--cached").into_iter().chain(base));
        let named = cx.workspace.place(self.path.as_deref().unwrap_or(".")).real;
        let within = literally(&named);
        let names = git.ask(&[&options[..], &["--name-only", "-z", "--", &within]].concat()).await?;
        let (shown, withheld): (Vec<&str>, Vec<&str>) = names
            .split_terminator('\0')
            .partition(|name| git.path(name) == named || git.sweeps(&git.path(name)));
        let exclusions: Vec<String> =
            withheld.iter().map(|name| format!(":(top,literal,exclude){name}")).collect();
        options.extend(["--", &within].into_iter().chain(exclusions.iter().map(String::as_str)));
        let mut diff = clip::middle(&git.ask(&options).await?, MOST_BYTES);
        if !withheld.is_empty() {
            diff.push_str(&format!("[{} left out: secret or denied]\n", count(withheld.len(), "file")));
        }
        let shown = shown.iter().map(|name| cx.workspace.name(&git.path(name))).collect();
        Ok((if diff.is_empty() { "No changes.".to_owned() } else { diff }, shown))
    }
}

pub async fn uncommitted_changes(cx: &Context<'_>) -> Result<String> {
    Ok(Diff::default().text(cx).await?.0)
}

impl Tool for Diff {
    const SPEC: Spec = Spec::reads("git_diff", "Git diff");

    fn subject(&self) -> String {
        self.path.clone().unwrap_or_default()
    }

    fn accesses(&self, cx: &Context) -> Result<Vec<Access>> {
        Ok(cx.reading(self.path.as_deref().unwrap_or(".")))
    }

    async fn act(&self, cx: &Context<'_>) -> Result<Action> {
        let (diff, diffed) = self.text(cx).await?;
        let (files, detail) = (count(diffed.len(), "file"), Some(Detail::Diff(diff.clone())));
        Ok(Action::Done(ToolResult { detail, diffed, ..ToolResult::done(files, diff) }))
    }
}

/// Recent commits, a line each.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Log {
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    count: Option<u16>,
}

impl Tool for Log {
    const SPEC: Spec = Spec::reads("git_log", "Git log");

    fn subject(&self) -> String {
        self.path.clone().unwrap_or_default()
    }

    fn accesses(&self, cx: &Context) -> Result<Vec<Access>> {
        Ok(cx.reading(self.path.as_deref().unwrap_or(".")))
    }

    async fn act(&self, cx: &Context<'_>) -> Result<Action> {
        let limit = format!("--max-count={}", self.count.unwrap_or(20));
        let path = self.path.as_ref().map(|path| literally(&cx.workspace.place(path).real));
        let mut options = vec!["log", "--no-color", "--format=%h %as %an: %s", &limit, "--"];
        options.extend(path.as_deref());
        let log = Repository::open(cx).await?.ask(&options).await?;
        Ok(Action::Done(ToolResult::done(
            count(log.lines().count(), "commit"),
            clip::middle(&log, MOST_BYTES),
        )))
    }
}
