//! `git_diff` and `@diff`.

use super::inspect::MOST_BYTES;
use super::repository::{Repository, literally};
use crate::policy::{Access, Place};
use crate::protocol::{Detail, ToolResult};
use crate::text::{clip, count};
use crate::tools::{Action, Context, Spec, Tool};
use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

const LONGEST_LIST: usize = 2000;
const PLAINLY: [&str; 6] =
    ["diff", "--no-ext-diff", "--no-textconv", "--no-color", "--no-relative", "--ignore-submodules=dirty"];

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

/// What has been found so far, in a repository and its submodules.
#[derive(Default)]
struct Findings {
    patch: String,
    files: Vec<String>,
    untracked: Vec<String>,
    withheld: usize,
}

impl Diff {
    async fn findings(&self, cx: &Context<'_>) -> Result<Findings> {
        let named = cx.workspace.place(self.path.as_deref().unwrap_or(".")).real;
        let git = Repository::listing(cx, &named).await?;
        if let Some(base) = &self.base {
            ensure_commits(&git, base).await?;
        }
        let mut findings = Findings::default();
        self.gather(cx, &git, &named, self.base.as_deref(), &mut findings).await?;
        ensure!(
            named.exists() || self.base.is_some() || !findings.patch.is_empty(),
            cx.workspace.missing(&named)
        );
        Ok(findings)
    }

    async fn gather(
        &self,
        cx: &Context<'_>,
        git: &Repository<'_>,
        scope: &Path,
        base: Option<&str>,
        findings: &mut Findings,
    ) -> Result<()> {
        let base = match base {
            Some(base) => base.to_owned(),
            None => head_or_nothing(git).await?,
        };
        let mut options = PLAINLY.to_vec();
        if self.staged {
            options.push("--cached");
        }
        options.push(&base);
        let within = literally(scope);

        // Unlike a list of names, this leaves out files of which only the time has changed.
        let counts =
            git.ask(&[&options[..], &["--numstat", "--no-renames", "-z", "--", &within]].concat()).await?;
        let names = counts.split('\0').filter_map(|record| record.splitn(3, '\t').nth(2));
        let mut exclusions = Vec::new();
        for name in names {
            let path = git.path(name);
            if path == scope || git.sweeps(&path) {
                findings.files.push(cx.workspace.name(&path));
            } else {
                exclusions.push(format!(":(top,literal,exclude){name}"));
            }
        }
        findings.withheld += exclusions.len();

        // A submodule's files are named from the project's root.
        let folder = git.top.strip_prefix(&cx.workspace.folders.root).unwrap_or(Path::new(""));
        let prefix = |side: &str| PathBuf::from(side).join(folder).join("").display().to_string();
        let old_prefix = format!("--src-prefix={}", prefix("a"));
        let new_prefix = format!("--dst-prefix={}", prefix("b"));
        options.extend([&old_prefix, &new_prefix, "--", &within]);
        options.extend(exclusions.iter().map(String::as_str));
        findings.patch.push_str(&git.ask(&options).await?);

        let compares_work_tree = !self.staged && !base.contains("..");
        if !compares_work_tree {
            return Ok(());
        }
        let others = git.ask(&["ls-files", "--others", "--exclude-standard", "-z", "--", &within]).await?;
        let others = others.split_terminator('\0').map(|name| git.path(name));
        let visible = others.filter(|path| cx.policy.hides(&Place::at(path)).is_none());
        findings.untracked.extend(visible.map(|path| cx.workspace.name(&path)));
        // git would look into a submodule under the submodule's own config.
        for top in git.submodules(scope).await? {
            let submodule = Repository::at(cx, &top).await?;
            Box::pin(self.gather(cx, &submodule, &top, None, findings)).await?;
        }
        Ok(())
    }
}

async fn ensure_commits(git: &Repository<'_>, base: &str) -> Result<()> {
    // `HEAD:.env` would name a file's content under another file's name.
    ensure!(!base.starts_with('-') && !base.contains(':'), "`base` must name a commit or a range");
    for end in base.split("..").map(|end| end.trim_start_matches('.')).filter(|end| !end.is_empty()) {
        git.ask(&["rev-parse", "--verify", &format!("{end}^{{commit}}")]).await?;
    }
    Ok(())
}

/// Before the first commit, that is the empty tree.
async fn head_or_nothing(git: &Repository<'_>) -> Result<String> {
    let id = match git.ask(&["rev-parse", "--verify", "HEAD"]).await {
        Ok(head) => head,
        Err(_) => git.ask(&["hash-object", "-t", "tree", "/dev/null"]).await?,
    };
    Ok(id.trim().to_owned())
}

impl Findings {
    fn text(&self) -> String {
        let mut text = clip::middle(&self.patch, MOST_BYTES);
        if self.withheld > 0 {
            text.push_str(&format!("[{} left out: secret or denied]\n", count(self.withheld, "file")));
        }
        if !self.untracked.is_empty() {
            let names = self.untracked.join(", ");
            text.push_str(&format!("[Untracked, so not shown: {}]\n", clip::start(&names, LONGEST_LIST)));
        }
        if text.is_empty() { "No changes.".to_owned() } else { text }
    }
}

pub async fn uncommitted_changes(cx: &Context<'_>) -> Result<String> {
    Ok(Diff::default().findings(cx).await?.text())
}

impl Tool for Diff {
    const SPEC: Spec = Spec::reads("git_diff", "Git diff");

    fn subject(&self) -> String {
        self.path.clone().unwrap_or_default()
    }

    fn accesses(&self, cx: &Context) -> Result<Vec<Access>> {
        Ok(cx.reading(self.path.as_deref().unwrap_or(".")))
    }

    async fn action(&self, cx: &Context<'_>) -> Result<Action> {
        let findings = self.findings(cx).await?;
        let result = ToolResult::done(count(findings.files.len(), "file"), findings.text());
        let detail = Some(Detail::Diff(result.output.clone()));
        Ok(Action::Done(ToolResult { detail, diffed: findings.files, ..result }))
    }
}
