use super::repository::{Repository, literally};
use super::status::{Changed, Sought};
use crate::policy::{Access, Place};
use crate::protocol::ToolResult;
use crate::text::{clip, count};
use crate::tools::{Action, Context, Spec, Tool};
use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub const MOST_BYTES: usize = 60_000;

/// The current branch and the changed files.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Status {}

impl Tool for Status {
    const SPEC: Spec = Spec::reads("git_status", "Git status");

    fn accesses(&self, cx: &Context) -> Result<Vec<Access>> {
        Ok(cx.reading("."))
    }

    async fn action(&self, cx: &Context<'_>) -> Result<Action> {
        let git = Repository::open(cx).await?;
        let status = git.status(&[git.scope()], Sought::AllWithRenames).await?;
        let mut files = with_submodules(cx, &git, status.files).await?;
        let found = files.len();
        files.retain(|file| file.paths().all(|path| cx.policy.hides(&Place::at(path)).is_none()));

        let mut lines = vec![format!("## {}", status.branch)];
        lines.extend(files.iter().map(|file| file.line(cx.workspace)));
        if files.len() < found {
            lines.push(format!("[{} left out: denied]", count(found - files.len(), "file")));
        }
        if git.scope() != git.top {
            let everywhere = git.status(&[&git.top], Sought::Tracked).await?.files;
            let outside = everywhere.iter().filter(|file| !file.path.starts_with(git.scope())).count();
            if outside > 0 {
                lines.push(format!("[{} outside the project]", count(outside, "changed file")));
            }
        }
        if let Some(operation) = git.operation().await? {
            lines.push(format!("[A {operation} is under way]"));
        }
        if lines.len() == 1 {
            lines.push("No changes.".to_owned());
        }
        let output = clip::middle(&lines.join("\n"), MOST_BYTES);
        Ok(Action::Done(ToolResult::done(count(files.len(), "changed file"), output)))
    }
}

/// `files`, and what has changed inside submodules. git would look into those under their own config.
async fn with_submodules(
    cx: &Context<'_>,
    git: &Repository<'_>,
    mut files: Vec<Changed>,
) -> Result<Vec<Changed>> {
    for top in git.submodules(git.scope()).await? {
        let submodule = Repository::at(cx, &top).await?;
        let own = submodule.status(&[&top], Sought::AllWithRenames).await?.files;
        let inside = Box::pin(with_submodules(cx, &submodule, own)).await?;
        if inside.is_empty() {
            continue;
        }
        match files.iter_mut().find(|file| file.path == top) {
            Some(listed) if listed.work_tree == ' ' => listed.work_tree = 'M',
            Some(_) => {}
            None => files.push(Changed { index: ' ', work_tree: 'M', path: top, origin: None }),
        }
        files.extend(inside);
    }
    Ok(files)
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

    async fn action(&self, cx: &Context<'_>) -> Result<Action> {
        let path = self.path.as_ref().map(|path| cx.workspace.place(path).real);
        let git = Repository::listing(cx, path.as_ref().unwrap_or(&cx.workspace.folders.root)).await?;
        let limit = format!("--max-count={}", self.count.unwrap_or(20));
        let pathspec = path.as_deref().map(literally);
        let mut options = vec!["log", "--no-color", "--format=%h %as %an: %s", &limit, "--"];
        options.extend(pathspec.as_deref());
        let log = git.ask(&options).await?;
        let output = if log.is_empty() { "No commits.".to_owned() } else { clip::middle(&log, MOST_BYTES) };
        Ok(Action::Done(ToolResult::done(count(log.lines().count(), "commit"), output)))
    }
}
