//! Asking git questions without running anything that the repository's own config names.

use crate::exec::{Environment, Program};
use crate::policy::Place;
use crate::tools::Context;
use anyhow::{Context as _, Result, bail, ensure};
use std::path::{Path, PathBuf};
use std::time::Duration;

const TIMEOUT: Duration = Duration::from_secs(60);
const NETWORK_TIMEOUT: Duration = Duration::from_secs(600);
const LARGEST_ANSWER: usize = 16 << 20;
/// For what only the host reads, such as the index of a very large repository.
const LARGEST_DATA: usize = 512 << 20;
const COUNT: &str = "GIT_CONFIG_COUNT";
const SUBMODULE_MODE: &[u8] = b"160000 ";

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

/// What can be under way, and await its commit.
#[derive(Clone, Copy, PartialEq)]
pub enum Operation {
    Rebase,
    Merge,
    SquashMerge,
    CherryPick,
    Revert,
}

/// What git keeps in its folder meanwhile.
const OPERATIONS: [(&str, Operation); 6] = [
    ("rebase-merge", Operation::Rebase),
    ("rebase-apply", Operation::Rebase),
    ("MERGE_HEAD", Operation::Merge),
    ("SQUASH_MSG", Operation::SquashMerge),
    ("CHERRY_PICK_HEAD", Operation::CherryPick),
    ("REVERT_HEAD", Operation::Revert),
];

impl std::fmt::Display for Operation {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(match self {
            Self::Rebase => "rebase",
            Self::Merge => "merge",
            Self::SquashMerge => "squash merge",
            Self::CherryPick => "cherry-pick",
            Self::Revert => "revert",
        })
    }
}

const FETCH_HELPERS: [&str; 7] =
    [".sshcommand", ".gitproxy", ".askpass", ".helper", ".uploadpack", ".vcs", ".alternaterefscommand"];

pub struct Repository<'a> {
    cx: &'a Context<'a>,
    pub top: PathBuf,
    overrides: Vec<(String, String)>,
    /// The keys of the repository's own config through which a fetch would start a program.
    pub fetch_helpers: Vec<String>,
}

/// The top of the innermost work tree that has this path.
pub fn top_of(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| !folder.is_symlink() && folder.join(".git").exists())
}

impl<'a> Repository<'a> {
    /// The project's.
    pub async fn open(cx: &'a Context<'a>) -> Result<Self> {
        let top = top_of(&cx.workspace.folders.root).context("the project is not in a git repository")?;
        Self::at(cx, top).await
    }

    /// The one that has this path, which may be a submodule or a nested one.
    pub async fn holding(cx: &'a Context<'a>, path: &Path) -> Result<Self> {
        match top_of(path) {
            Some(top) => Self::at(cx, top).await,
            None if path == cx.workspace.folders.root => Self::open(cx).await,
            None => bail!("{} is not in a git repository", cx.workspace.name(path)),
        }
    }

    /// The same, but a submodule's own folder counts as an entry of the repository around it.
    pub async fn listing(cx: &'a Context<'a>, path: &Path) -> Result<Self> {
        if top_of(path) == Some(path)
            && path != cx.workspace.folders.root
            && let Some(top) = path.parent().and_then(top_of)
        {
            let outer = Self::at(cx, top).await?;
            if !outer.submodules(path).await?.is_empty() {
                return Ok(outer);
            }
        }
        Self::holding(cx, path).await
    }

    pub async fn at(cx: &'a Context<'a>, top: &Path) -> Result<Self> {
        let top = top.to_owned();
        let overrides = INERT.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect();
        let mut repository = Self { cx, top, overrides, fetch_helpers: Vec::new() };
        // Filters run on any comparison with the work tree. The user's own, such as LFS, may stay.
        let settings = repository.ask(&["config", "--list", "--show-scope", "--name-only", "-z"]).await?;
        let mut fields = settings.split('\0');
        while let (Some(scope), Some(key)) = (fields.next(), fields.next()) {
            if matches!(scope, "global" | "system" | "command") {
                continue;
            }
            if FETCH_HELPERS.iter().any(|ending| key.ends_with(ending)) {
                repository.fetch_helpers.push(key.to_owned());
            }
            if key.starts_with("filter.") {
                ensure!(
                    !key.contains('\u{fffd}'),
                    "the repository's config has a filter with an unreadable name"
                );
                let inert = if key.ends_with(".required") { "false" } else { "" };
                repository.overrides.push((key.to_owned(), inert.to_owned()));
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
        let program = self.program(name, arguments, protocols);
        Ok(String::from_utf8_lossy(&self.output(&program).await?).into_owned())
    }

    /// git's standard output, for the host's own use.
    pub async fn data(&self, arguments: &[&str], input: Option<Vec<u8>>) -> Result<Vec<u8>> {
        self.output(&Program { input, output_limit: LARGEST_DATA, ..self.program("git", arguments, "") })
            .await
    }

    fn program(&self, name: &str, arguments: &[&str], protocols: &str) -> Program {
        let timeout = if protocols.is_empty() { TIMEOUT } else { NETWORK_TIMEOUT };
        let mut program = Program::new([name].iter().chain(arguments).copied(), timeout);
        let top = self.top.to_string_lossy();
        let fixed = [
            ("GIT_WORK_TREE", &*top),
            ("GIT_OPTIONAL_LOCKS", "0"),
            ("GIT_NO_LAZY_FETCH", "1"),
            ("GIT_ALLOW_PROTOCOL", protocols),
            ("GIT_PAGER", "cat"),
        ];
        program.env.extend(fixed.map(|(name, value)| (name.to_owned(), value.to_owned())));
        // The user's own settings of this kind come first, and stay.
        let given = self.cx.environment.added.get(COUNT).cloned().or_else(|| std::env::var(COUNT).ok());
        let given: usize = given.and_then(|count| count.parse::<u16>().ok()).unwrap_or(0).into();
        program.env.push((COUNT.to_owned(), (given + self.overrides.len()).to_string()));
        for (index, (key, value)) in (given..).zip(&self.overrides) {
            program.env.extend([
                (format!("GIT_CONFIG_KEY_{index}"), key.clone()),
                (format!("GIT_CONFIG_VALUE_{index}"), value.clone()),
            ]);
        }
        Program { output_limit: LARGEST_ANSWER, stdout_only: true, ..program }
    }

    async fn output(&self, program: &Program) -> Result<Vec<u8>> {
        let environment = Environment { directory: self.top.clone(), ..self.cx.environment.clone() };
        let finished = program.run(&environment, &self.cx.signals.stop, |_| {}).await?;
        if !finished.ending.is_success() {
            bail!("{} failed ({}): {}", program.argv[..2].join(" "), finished.ending, finished.errors.trim());
        }
        ensure!(
            finished.output.is_whole(),
            "git printed over {} MiB. Name a path",
            program.output_limit >> 20
        );
        Ok(finished.output.bytes())
    }

    /// `None` while HEAD is detached.
    pub async fn branch(&self) -> Result<Option<String>> {
        let name = self.ask(&["branch", "--show-current"]).await?.trim().to_owned();
        Ok(Some(name).filter(|name| !name.is_empty()))
    }

    /// The checked-out submodules at or below `scope`.
    pub async fn submodules(&self, scope: &Path) -> Result<Vec<PathBuf>> {
        let index = self.data(&["ls-files", "--stage", "-z", "--", &literally(scope)], None).await?;
        let entries = index.split(|byte| *byte == 0).filter(|entry| entry.starts_with(SUBMODULE_MODE));
        let names = entries.filter_map(|entry| str::from_utf8(entry).ok()?.split_once('\t'));
        let mut tops: Vec<PathBuf> = names.map(|(_, name)| self.path(name)).collect();
        tops.dedup();
        tops.retain(|top| top.starts_with(scope) && *top != self.top && top_of(top) == Some(top));
        Ok(tops)
    }

    /// What each of these files holds in a commit or, with `:0`, in the index. `None` where it is not there.
    pub async fn contents(&self, revision: &str, paths: &[&Path]) -> Result<Vec<Option<Vec<u8>>>> {
        let mut asked = Vec::new();
        for path in paths {
            let name = path.strip_prefix(&self.top)?.as_os_str().as_encoded_bytes();
            // A line break would end the question early. Such a file counts as unknown to git.
            let name = if name.contains(&b'\n') { b".git" } else { name };
            asked.extend([revision.as_bytes(), b":", name, b"\n"].concat());
        }
        let answers = self.data(&["cat-file", "--batch=%(objectsize)"], Some(asked)).await?;
        let mut rest = &answers[..];
        let mut contents = Vec::new();
        while let Some(end) = rest.iter().position(|byte| *byte == b'\n') {
            let size: Option<usize> = String::from_utf8_lossy(&rest[..end]).parse().ok();
            rest = &rest[end + 1..];
            contents.push(size.and_then(|size| rest.get(..size)).map(<[u8]>::to_vec));
            rest = rest.get(size.map_or(0, |size| size + 1)..).unwrap_or_default();
        }
        ensure!(contents.len() == paths.len(), "git's answer about {revision} cannot be read");
        Ok(contents)
    }

    /// The merge or the like that awaits its commit.
    pub async fn operation(&self) -> Result<Option<Operation>> {
        let folder = self.ask(&["rev-parse", "--absolute-git-dir"]).await?;
        let folder = Path::new(folder.trim_end_matches('\n'));
        Ok(OPERATIONS
            .iter()
            .find(|(marker, _)| folder.join(marker).exists())
            .map(|(_, operation)| *operation))
    }

    /// The part of the work tree that belongs to the project; all of it, if the project is not inside.
    pub fn scope(&self) -> &Path {
        let root = &self.cx.workspace.folders.root;
        if root.starts_with(&self.top) { root } else { &self.top }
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
