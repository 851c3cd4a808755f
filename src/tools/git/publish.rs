//! The git tools that write. Rules about commands apply to them as to the command that each stands for.

use super::repository::{Repository, literally};
use crate::policy::{Access, CommandLine, Use};
use crate::process::Program;
use crate::tools::{Action, Context, Spec, Tool};
use anyhow::{Context as _, Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::time::Duration;

/// Time enough for git's hooks to run a test suite.
const TIMEOUT: Duration = Duration::from_secs(600);

fn git(arguments: &[&str]) -> Program {
    Program::new(["git"].iter().chain(arguments).copied(), TIMEOUT)
}

fn command(arguments: &[&str]) -> CommandLine {
    CommandLine::of_words(&git(arguments).argv)
}

fn running(arguments: &[&str]) -> Vec<Access> {
    vec![Access::Run { line: command(arguments), operands: Vec::new() }]
}

/// Commit `paths`; without them what is staged, or else every change. Only when the user asks.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Commit {
    message: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    paths: Vec<String>,
}

impl Tool for Commit {
    const SPEC: Spec = Spec::changes("git_commit", "Commit");

    fn subject(&self) -> String {
        self.message.clone()
    }

    fn accesses(&self, cx: &Context) -> Result<Vec<Access>> {
        let named = self.paths.iter().map(|path| Access::File(Use::Read, cx.workspace.entry(path)));
        Ok(named.chain(running(&["commit", "-m", &self.message])).collect())
    }

    async fn act(&self, cx: &Context<'_>) -> Result<Action> {
        ensure!(!self.message.trim().is_empty(), "`message` is empty");
        let repository = Repository::open(cx).await?;
        let named: Vec<_> = self.paths.iter().map(|path| cx.workspace.entry(path).real).collect();
        let specs: Vec<String> = named.iter().map(|path| literally(path)).collect();
        let (_, mut files) = repository.status(&specs.iter().map(String::as_str).collect::<Vec<_>>()).await?;
        let is_staged = |code: &str| !code.starts_with([' ', '?']);
        let as_staged = named.is_empty() && files.iter().any(|file| is_staged(&file.code));
        files.retain(|file| match as_staged {
            true => is_staged(&file.code),
            false => {
                named.contains(&file.path)
                    || file.path.starts_with(&cx.workspace.folders.root) && repository.sweeps(&file.path)
            }
        });
        ensure!(!files.is_empty(), "there is nothing to commit");

        let mut programs = vec![git(&["commit", "-m", &self.message])];
        if !as_staged {
            let fed = |mut program: Program, files: Vec<String>| {
                program.argv.extend(["--pathspec-from-file=-", "--pathspec-file-nul"].map(String::from));
                Program { input: Some(files.join("\0").into_bytes()), ..program }
            };
            // Given paths, a commit leaves whatever else the user has staged alone. New files must be
            // known to git, but are not staged: after a failed commit they would pass for the user's choice.
            let new: Vec<String> =
                files.iter().filter(|file| file.code == "??").map(|file| literally(&file.path)).collect();
            let commit = fed(programs.remove(0), files.iter().map(|file| literally(&file.path)).collect());
            programs.extend(
                (!new.is_empty())
                    .then(|| fed(git(&["add", "--intent-to-add"]), new))
                    .into_iter()
                    .chain([commit]),
            );
        }
        let listed: String =
            files.iter().map(|file| format!("\n# {} {}", file.code, cx.workspace.name(&file.path))).collect();
        Ok(Action::Run { programs, shown: command(&["commit", "-m", &self.message]).source + &listed })
    }
}

/// Create a branch and switch to it.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CreateBranch {
    name: String,
}

impl Tool for CreateBranch {
    const SPEC: Spec = Spec::changes("git_create_branch", "Branch");

    fn subject(&self) -> String {
        self.name.clone()
    }

    fn accesses(&self, _: &Context) -> Result<Vec<Access>> {
        Ok(running(&["switch", "-c", &self.name]))
    }

    async fn act(&self, _: &Context<'_>) -> Result<Action> {
        ensure!(!self.name.starts_with('-'), "`{}` is not a branch name", self.name);
        let arguments = ["switch", "-c", &self.name];
        Ok(Action::Run { programs: vec![git(&arguments)], shown: command(&arguments).source })
    }
}

/// Push a branch (the current one unless given) under its own name, never by force. Only when the user asks.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Push {
    #[serde(default)]
    branch: String,
    #[serde(default)]
    remote: String,
    #[serde(skip)]
    has_upstream: bool,
}

impl Tool for Push {
    const SPEC: Spec = Spec::changes("git_push", "Push");

    fn subject(&self) -> String {
        self.branch.clone()
    }

    /// Leaves a plain branch name and remote name, so that no spelling gets past a hook or forces the push.
    async fn complete(&mut self, cx: &Context<'_>) -> Result<()> {
        let repository = Repository::open(cx).await?;
        self.branch = match self.branch.trim() {
            "" | "HEAD" | "@" => repository.branch().await?,
            branch => branch.trim_start_matches("refs/heads/").to_owned(),
        };
        let branches = repository
            .ask(&["for-each-ref", "--format=%(refname:lstrip=2) %(upstream:remotename)", "refs/heads"])
            .await?;
        let known =
            branches.lines().filter_map(|line| line.split_once(' ')).find(|(name, _)| *name == self.branch);
        let (_, upstream) = known.with_context(|| format!("there is no local branch `{}`", self.branch))?;
        self.has_upstream = !upstream.is_empty();
        let remotes = repository.ask(&["remote"]).await?;
        let remotes: Vec<&str> = remotes.lines().collect();
        if self.remote.is_empty() {
            let usual = [upstream, "origin"].into_iter().find(|name| remotes.contains(name));
            self.remote =
                usual.or(remotes.first().copied()).context("the repository has no remote")?.to_owned();
        }
        ensure!(
            remotes.contains(&self.remote.as_str()),
            "there is no remote `{}`; there are: {}",
            self.remote,
            remotes.join(", ")
        );
        Ok(())
    }

    fn accesses(&self, _: &Context) -> Result<Vec<Access>> {
        Ok(running(&["push", &self.remote, &self.branch]))
    }

    async fn act(&self, _: &Context<'_>) -> Result<Action> {
        let refspec = format!("refs/heads/{0}:refs/heads/{0}", self.branch);
        let tracking = if self.has_upstream { "--no-set-upstream" } else { "--set-upstream" };
        let program = git(&["push", tracking, "--", &self.remote, &refspec]);
        Ok(Action::Run {
            programs: vec![program],
            shown: command(&["push", &self.remote, &self.branch]).source,
        })
    }
}
