use super::{Action, Context, Spec, Tool};
use crate::policy::{Access, Place};
use crate::protocol::ToolResult;
use crate::text::count;
use crate::text::document::strays;
use crate::text::globs::Globs;
use crate::workspace::search;
use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::path::Path;
use tokio::task::spawn_blocking;

const MOST_NAMES: usize = 500;
const MOST_MATCHES: usize = 200;

pub(super) fn here() -> String {
    ".".to_owned()
}

/// List one folder, without what git ignores. Folders end in /.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListDir {
    #[serde(default = "here")]
    path: String,
}

impl Tool for ListDir {
    const SPEC: Spec = Spec::reads("list_dir", "List");

    fn subject(&self) -> String {
        self.path.clone()
    }

    fn accesses(&self, cx: &Context) -> Result<Vec<Access>> {
        Ok(cx.reading(&self.path))
    }

    async fn action(&self, cx: &Context<'_>) -> Result<Action> {
        let folder = cx.workspace.place(&self.path).real;
        ensure!(folder.exists(), cx.workspace.missing(&folder));
        ensure!(folder.is_dir(), "{} is a file: use read_file", self.path);
        let on_disk =
            search::walker(&folder).max_depth(Some(1)).build().flatten().map(ignore::DirEntry::into_path);
        let unsaved = cx.workspace.unsaved_paths().await?.into_iter();
        let inside = on_disk.chain(unsaved).filter(|path| path.parent() == Some(&folder));
        let mut names = BTreeSet::new();
        for path in inside.filter(|path| cx.policy.hides(&Place::at(path)).is_none()) {
            let name = strays::name_of(path.file_name().unwrap_or_default().as_ref());
            let slash = if path.is_dir() { "/" } else { "" };
            names.insert(format!("{name}{slash}"));
        }
        Ok(listing(names.len(), "item", names.into_iter().take(MOST_NAMES).collect()))
    }
}

/// Find files by name, such as src/**/*.ts. A pattern with no / matches at any depth.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Glob {
    pattern: String,
}

impl Glob {
    /// The folder that the pattern starts in, and the rest of it.
    fn split(&self) -> (&str, &str) {
        let literal = self.pattern.find(['*', '?', '[', '{']).unwrap_or(self.pattern.len());
        self.pattern.split_at(self.pattern[..literal].rfind('/').map_or(0, |slash| slash + 1))
    }
}

impl Tool for Glob {
    const SPEC: Spec = Spec::reads("glob", "Find");

    fn subject(&self) -> String {
        self.pattern.clone()
    }

    fn accesses(&self, cx: &Context) -> Result<Vec<Access>> {
        let (folder, _) = self.split();
        Ok(cx.reading(folder))
    }

    async fn action(&self, cx: &Context<'_>) -> Result<Action> {
        let (folder, rest) = self.split();
        let glob = if folder.is_empty() { file_glob(rest)? } else { path_glob(rest)? };
        let folder = cx.workspace.place(folder).real;
        let unsaved = cx.workspace.unsaved_paths().await?.into_iter();
        let policy = cx.policy.clone();
        let kill = cx.signals.kill.clone();
        let found = spawn_blocking(move || {
            let wanted = |path: &Path| {
                path.strip_prefix(&folder).is_ok_and(|below| glob.is_match(below))
                    && policy.hides(&Place::at(path)).is_none()
            };
            let mut found = search::files(&folder, &kill, wanted);
            found.extend(unsaved.filter(|path| wanted(path)));
            found.sort_unstable_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
            found.dedup();
            found
        });
        let found = found.await?;
        Ok(listing(
            found.len(),
            "file",
            found.iter().take(MOST_NAMES).map(|path| cx.workspace.name(path)).collect(),
        ))
    }
}

/// Search file contents with a regular expression (Rust syntax; (?i) ignores case). Gives path:line:text.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Grep {
    pattern: String,
    /// A file or folder.
    #[serde(default = "here")]
    path: String,
    /// Only files that match, such as *.rs.
    #[serde(skip_serializing_if = "Option::is_none")]
    glob: Option<String>,
}

impl Tool for Grep {
    const SPEC: Spec = Spec::reads("grep", "Search");

    fn subject(&self) -> String {
        self.pattern.clone()
    }

    fn accesses(&self, cx: &Context) -> Result<Vec<Access>> {
        Ok(cx.reading(&self.path))
    }

    async fn action(&self, cx: &Context<'_>) -> Result<Action> {
        let grep = search::Grep::new(&self.pattern, MOST_MATCHES)?;
        let glob = self.glob.as_deref().filter(|glob| !glob.is_empty()).map(file_glob).transpose()?;
        let start = cx.workspace.place(&self.path).real;
        let unsaved = cx.workspace.unsaved_texts(&start).await?;
        ensure!(start.exists() || !unsaved.is_empty(), cx.workspace.missing(&start));
        let policy = cx.policy.clone();
        let kill = cx.signals.kill.clone();
        let found = spawn_blocking(move || {
            let selected = |path: &Path, glob: &Globs| {
                [&start, &policy.folders.root]
                    .iter()
                    .any(|base| path.strip_prefix(base).is_ok_and(|below| glob.is_match(below)))
            };
            // The gate has passed the one file that was named; the others are swept.
            let wanted = |path: &Path| {
                path == start
                    || glob.as_ref().is_none_or(|glob| selected(path, glob))
                        && policy.sweeps(&Place::at(path))
            };
            grep.run(&start, &unsaved, &kill, wanted)
        });
        let found = found.await?;
        let lines = found
            .lines
            .iter()
            .map(|((path, number), line)| format!("{}:{number}:{line}", cx.workspace.name(path)));
        let mut action = listing(found.total, "match", lines.collect());
        if let (Action::Done(result), Some(first)) = (&mut action, found.unread.iter().min()) {
            let paths = count(found.unread.len(), "path");
            let name = cx.workspace.name(first);
            result.output.push_str(&format!("\n[{paths} could not be read, such as {name}]"));
        }
        Ok(action)
    }
}

fn path_glob(pattern: &str) -> Result<Globs> {
    Globs::new([pattern.to_owned()], true, false).map_err(anyhow::Error::msg)
}

fn file_glob(pattern: &str) -> Result<Globs> {
    if pattern.contains('/') {
        path_glob(pattern.trim_start_matches("./"))
    } else {
        path_glob(&format!("**/{pattern}"))
    }
}

pub(super) fn listing(total: usize, noun: &str, mut lines: Vec<String>) -> Action {
    if total == 0 {
        lines.push("Nothing found.".to_owned());
    } else if lines.len() < total {
        lines.push(format!("[{} more; narrow the search]", total - lines.len()));
    }
    Action::Done(ToolResult::done(count(total, noun), lines.join("\n")))
}
