//! Reading `git status`.

use super::repository::{Repository, literally};
use crate::platform::files::path_from_bytes;
use crate::workspace::Workspace;
use anyhow::Result;
use std::path::{Path, PathBuf};

pub struct Listing {
    /// With its upstream, and how far the two are apart.
    pub branch: String,
    pub files: Vec<Changed>,
}

/// A line of the listing, with git's letters.
#[derive(Clone)]
pub struct Changed {
    pub index: char,
    pub work_tree: char,
    pub path: PathBuf,
    /// What it was renamed or copied from.
    pub origin: Option<PathBuf>,
}

#[derive(Clone, Copy)]
pub enum Sought {
    Tracked,
    All,
    AllWithRenames,
}

impl Changed {
    pub fn is_untracked(&self) -> bool {
        self.index == '?'
    }

    pub fn is_conflicted(&self) -> bool {
        matches!((self.index, self.work_tree), ('U', _) | (_, 'U') | ('A', 'A') | ('D', 'D'))
    }

    pub fn is_staged(&self) -> bool {
        !matches!(self.index, ' ' | '?') && !self.is_conflicted()
    }

    /// git holds none of its content, though it may have been told of its name.
    pub fn is_new(&self) -> bool {
        self.is_untracked() || (self.index, self.work_tree) == (' ', 'A')
    }

    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.origin.iter().chain([&self.path])
    }

    /// As `git status --short` has it.
    pub fn line(&self, workspace: &Workspace) -> String {
        let names: Vec<String> = self.paths().map(|path| workspace.name(path).replace('\n', "\\n")).collect();
        let slash =
            if self.is_untracked() && self.path.is_dir() && !self.path.is_symlink() { "/" } else { "" };
        format!("{}{} {}{slash}", self.index, self.work_tree, names.join(" -> "))
    }
}

impl Repository<'_> {
    /// The changes at or below `paths`. A submodule counts only if it is at another commit.
    pub async fn status(&self, paths: &[&Path], sought: Sought) -> Result<Listing> {
        let mut options = vec!["status", "--porcelain", "--branch", "-z", "--ignore-submodules=dirty"];
        options.extend_from_slice(match sought {
            Sought::Tracked => &["--untracked-files=no", "--no-renames"],
            Sought::All => &["--untracked-files=all", "--no-renames"],
            Sought::AllWithRenames => &["--untracked-files=all"],
        });
        let pathspecs: Vec<String> = paths.iter().map(|path| literally(path)).collect();
        options.push("--");
        options.extend(pathspecs.iter().map(String::as_str));
        let output = self.data(&options, None).await?;

        let mut records = output.split(|byte| *byte == 0);
        let heading = String::from_utf8_lossy(records.next().unwrap_or_default());
        let branch = heading.trim_start_matches("## ").to_owned();
        let path = |name: &[u8]| self.top.join(path_from_bytes(name.strip_suffix(b"/").unwrap_or(name)));
        let mut files = Vec::new();
        while let Some(&[index, work_tree, _, ref name @ ..]) = records.next() {
            let has_origin = [index, work_tree].iter().any(|letter| b"RC".contains(letter));
            files.push(Changed {
                index: index.into(),
                work_tree: work_tree.into(),
                path: path(name),
                origin: if has_origin { records.next().map(path) } else { None },
            });
        }
        Ok(Listing { branch, files })
    }
}
