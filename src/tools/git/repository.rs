//! Asking git questions without running anything that the repository's own config names.

use crate::policy::Place;
use crate::process::Program;
use crate::tools::Context;
use anyhow::{Context as _, Result, bail, ensure};
use std::path::{Path, PathBuf};
use std::time::Duration;

const TIMEOUT: Duration = Duration::from_secs(60);
const NETWORK_TIMEOUT: Duration = Duration::from_secs(600);
const LARGEST_ANSWER: usize = 16 << 20;

/// Settings through which a read would start a program or write to `.git`.
const INERT: [(&str, &str); 7] = [
    ("core.fsmonitor", "false"),
    ("core.hooksPath", "/dev/null"),
    ("core.quotePath", "false"),
    ("diff.autoRefreshIndex", "false"),
    ("diff.submodule", "short"),
    ("log.showSignature", "false"),
    ("status.submoduleSummary", "false"),
];

const FETCH_HELPERS: [&str; 7] =
    [".sshcommand", ".gitproxy", ".askpass", ".helper", ".uploadpack", ".vcs", ".alternaterefscommand"];

pub struct Repository<'a> {
    cx: &'a Context<'a>,
    top: PathBuf,
    overrides: Vec<(String, String)>,
    /// The keys of the repository's own config through which a fetch would start a program.
    pub fetch_helpers: Vec<String>,
}

/// A line of `git status`.
pub struct Changed {
    /// The two letters for index and work tree.
    pub code: String,
    pub path: PathBuf,
}

impl<'a> Repository<'a> {
    pub async fn open(cx: &'a Context<'a>) -> Result<Self> {
        let top = cx.workspace.folders.root.ancestors().find(|folder| folder.join(".git").exists());
        let top = top.context("the project is not in a git repository")?.to_owned();
        let overrides = INERT.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect();
        let mut repository = Self { cx, top, overrides, fetch_helpers: Vec::new() };
        // Filters run on any comparison with the work tree. The user's own, such as LFS, may stay.
        let settings = repository.ask(&["config", "--list", "--show-scope", "--name-only", "-z"]).await?;
        let mut fields = settings.split('\0');
        while let (Some(scope), Some(key)) = (fields.next(), fields.next()) {
            let is_own = !matches!(scope, "global" | "system" | "command");
            repository.fetch_helpers.extend(
                (is_own && FETCH_HELPERS.iter().any(|ending| key.ends_with(ending))).then(|| key.to_owned()),
            );
            if key.starts_with("filter.") && is_own {
                ensure!(
                    !key.contains('\u{fffd}'),
                    "the repository's config has a filter with an unreadable name"
                );
                repository
                    .overrides
                    .push((key.to_owned(), if key.ends_with(".required") { "false" } else { "" }.to_owned()));
            }
        }
        Ok(repository)
    }

    /// git's standard output.
    pub async fn ask(&self, arguments: &[&str]) -> Result<String> {
        self.run("git", arguments, "").await
    }

    /// The same for git or a program that calls it, with these protocols open.
    pub async fn run(&self, name: &str, arguments: &[&str], protocols: &str) -> Result<String> {
        let mut program = Program::new(
            [name].iter().chain(arguments).copied(),
            if protocols.is_empty() { TIMEOUT } else { NETWORK_TIMEOUT },
        );
        let top = self.top.to_string_lossy();
        let fixed = [
            ("GIT_WORK_TREE", &*top),
            ("GIT_OPTIONAL_LOCKS", "0"),
            ("GIT_NO_LAZY_FETCH", "1"),
            ("GIT_ALLOW_PROTOCOL", protocols),
            ("GIT_PAGER", "cat"),
        ];
        program.env.extend(fixed.map(|(name, value)| (name.to_owned(), value.to_owned())));
        program.env.push(("GIT_CONFIG_COUNT".to_owned(), self.overrides.len().to_string()));
        for (index, (key, value)) in self.overrides.iter().enumerate() {
            program.env.extend([
                (format!("GIT_CONFIG_KEY_{index}"), key.clone()),
                (format!("GIT_CONFIG_VALUE_{index}"), value.clone()),
            ]);
        }
        (program.output_limit, program.stdout_only) = (LARGEST_ANSWER, true);
        let finished = program.run(self.cx.environment, &self.cx.signals.stop, |_| {}).await?;
        if !finished.ending.is_success() {
            bail!("{name} {} failed ({}): {}", arguments[0], finished.ending, finished.errors.trim());
        }
        ensure!(finished.output.is_whole(), "git printed over {} MiB. Name a path", LARGEST_ANSWER >> 20);
        Ok(finished.output.text())
    }

    pub async fn branch(&self) -> Result<String> {
        Ok(self.ask(&["branch", "--show-current"]).await?.trim().to_owned())
    }

    /// The branch line, and the changed files at or below `paths`.
    pub async fn status(&self, paths: &[&str]) -> Result<(String, Vec<Changed>)> {
        let options = [
            "status",
            "--porcelain",
            "--branch",
            "-z",
            "--no-renames",
            "--untracked-files=all",
            "--ignore-submodules=dirty",
            "--",
        ];
        let output = self.ask(&[&options, paths].concat()).await?;
        let mut records = output.split('\0').filter_map(|record| record.split_at_checked(3));
        let branch = records.next().map(|(_, branch)| branch.to_owned()).unwrap_or_default();
        Ok((
            branch,
            records
                .map(|(code, name)| Changed { code: code[..2].to_owned(), path: self.top.join(name) })
                .collect(),
        ))
    }

    /// A path as git printed it, from the top of the work tree.
    pub fn path(&self, name: &str) -> PathBuf {
        self.top.join(name)
    }

    pub fn sweeps(&self, path: &Path) -> bool {
        self.cx.policy.sweeps(&Place::at(path))
    }
}

/// A pathspec with no wildcards or magic of its own.
pub fn literally(path: &Path) -> String {
    format!(":(literal){}", path.display())
}
