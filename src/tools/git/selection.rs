//! Working out what a commit takes.

use super::authorship::{Author, Bytes, Record, alike};
use super::repository::{Operation, Repository, top_of};
use super::status::{Changed, Sought};
use crate::policy::{Place, is_secret};
use crate::text::secrets::{has_key_block, has_token};
use crate::tools::Context;
use crate::workspace::on_disk;
use anyhow::{Context as _, Result, bail, ensure};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

#[derive(Default)]
pub struct Selection {
    /// A submodule's commit comes before the one that records it.
    pub commits: Vec<Part>,
    /// Files that hold work which is not this chat's.
    pub shared: Vec<PathBuf>,
    /// New files that may hold secrets, which the user has staged.
    pub staged_secrets: Vec<PathBuf>,
    /// New files that may hold secrets, and stay out.
    pub withheld: Vec<PathBuf>,
    /// The other changes that stay uncommitted.
    pub left: Vec<PathBuf>,
}

/// One repository's commit.
pub struct Part {
    pub top: PathBuf,
    /// Files that go in as they are on disk.
    pub files: Vec<Changed>,
    /// All that is staged, if that goes in too.
    pub staged: Option<Vec<Changed>>,
    pub operation: Option<Operation>,
}

struct Selector<'a> {
    cx: &'a Context<'a>,
    record: Record<'a>,
    named: &'a [PathBuf],
    selection: Selection,
}

pub fn saved(path: &Path) -> Bytes {
    on_disk(path).ok().flatten().map(|content| content.bytes)
}

/// With no `named` paths: the chat's files, or else what is staged.
pub async fn select<'a>(cx: &'a Context<'a>, named: &'a [PathBuf]) -> Result<Selection> {
    let mut selector = Selector { cx, record: Record::of(cx), named, selection: Selection::default() };
    selector.ensure_saved().await?;
    let mut tops = selector.repositories().await?;
    // A folder sorts before what is in it, so this goes from the inside out.
    while let Some(top) = tops.pop_last() {
        let git = Repository::at(cx, &top).await?;
        let Some(part) = selector.part(&git).await? else { continue };
        selector.selection.commits.push(part);
        if top.starts_with(&cx.workspace.folders.root) && top != cx.workspace.folders.root {
            tops.extend(top.parent().and_then(top_of).map(Path::to_owned));
        }
    }
    if selector.selection.commits.is_empty() {
        selector.fall_back().await?;
    }
    Ok(selector.selection)
}

impl Selector<'_> {
    fn names<'p>(&self, paths: impl IntoIterator<Item = &'p PathBuf>) -> String {
        names(self.cx, paths)
    }

    fn is_wanted(&self, path: &Path) -> bool {
        if self.named.is_empty() {
            self.record.has(path) && path.starts_with(&self.cx.workspace.folders.root)
        } else {
            self.named.iter().any(|named| path.starts_with(named))
        }
    }

    /// git sees only the disk, and would commit a file without the chat's edit.
    async fn ensure_saved(&self) -> Result<()> {
        for path in self.cx.workspace.buffers(true).await?.keys().filter(|path| self.is_wanted(path)) {
            ensure!(
                !self.record.is_ahead_of(path, &saved(path))?,
                "this chat's edits of {} are only in its unsaved buffer. Ask the user to save it",
                self.cx.workspace.name(path)
            );
        }
        Ok(())
    }

    /// The tops of the work trees that may have something to commit.
    async fn repositories(&self) -> Result<BTreeSet<PathBuf>> {
        let root = &self.cx.workspace.folders.root;
        let changed = self.record.paths().filter(|path| self.is_wanted(path));
        let mut tops: BTreeSet<PathBuf> =
            changed.filter_map(|path| top_of(path)).map(Path::to_owned).collect();
        for path in self.named {
            tops.insert(Repository::holding(self.cx, path).await?.top);
        }
        tops.extend(top_of(root).map(Path::to_owned));
        ensure!(!tops.is_empty(), "the project is not in a git repository");
        Ok(tops)
    }

    async fn part(&mut self, git: &Repository<'_>) -> Result<Option<Part>> {
        let mut scopes = vec![git.scope()];
        scopes.extend(self.named.iter().map(PathBuf::as_path).filter(|path| top_of(path) == Some(&git.top)));
        // A file that was taken out of the index has two lines. The second, that it is untracked, counts.
        let listed = git.status(&scopes, Sought::All).await?.files;
        let changes: BTreeMap<PathBuf, Changed> =
            listed.into_iter().map(|file| (file.path.clone(), file)).collect();
        let operation = git.operation().await?;

        let mut files = self.files(git, &changes, operation.is_some()).await?;
        files.extend(self.moved_submodules(git, &changes).await?);
        let is_meant = self.named.is_empty() || scopes.len() > 1 || !files.is_empty();
        let staged = match operation {
            Some(operation) if is_meant => Some(self.staged_for(git, &operation.to_string(), &files).await?),
            _ => None,
        };
        let wholly_staged = staged.iter().flatten().filter(|file| file.work_tree == ' ');
        let taken: BTreeSet<&PathBuf> = files.iter().chain(wholly_staged).map(|file| &file.path).collect();
        let is_left = |path: &&PathBuf| !taken.contains(path) && !self.selection.withheld.contains(path);
        let left: Vec<PathBuf> = changes.keys().filter(is_left).cloned().collect();
        self.selection.left.extend(left);

        // A merge's commit is due even if it changes nothing.
        let has_staged =
            staged.as_ref().is_some_and(|staged| !staged.is_empty() || operation == Some(Operation::Merge));
        Ok((has_staged || !files.is_empty()).then(|| Part { top: git.top.clone(), files, staged, operation }))
    }

    /// The changed files that go in as they are on disk.
    async fn files(
        &mut self,
        git: &Repository<'_>,
        changes: &BTreeMap<PathBuf, Changed>,
        is_merging: bool,
    ) -> Result<Vec<Changed>> {
        let is_candidate = |file: &&Changed| {
            let is_folder = file.path.is_dir() && !file.path.is_symlink();
            // These are a nested repository, and an ignored file that was taken out of the index.
            let cannot_be_added =
                is_folder && file.is_untracked() || file.index == 'D' && file.path.is_file();
            let is_denied = self.cx.policy.hides(&Place::at(&file.path)).is_some();
            let is_due = !is_merging || !self.named.is_empty() || file.is_conflicted();
            let is_committed_inside = self.selection.commits.iter().any(|part| part.top == file.path);
            self.is_wanted(&file.path)
                && is_due
                && (!cannot_be_added || file.is_conflicted())
                && !is_denied
                && !is_committed_inside
        };
        let candidates: Vec<&Changed> = changes.values().filter(is_candidate).collect();
        let paths: Vec<&Path> = candidates.iter().map(|file| file.path.as_path()).collect();
        let committed = git.contents("HEAD", &paths).await?;
        let indexed = git.contents(":0", &paths).await?;

        let mut files = Vec::new();
        for ((file, committed), indexed) in candidates.into_iter().zip(committed).zip(indexed) {
            let path = &file.path;
            let present = saved(path);
            if file.is_conflicted() {
                ensure!(!has_conflict_markers(&present), "{} still has conflict markers", self.names([path]));
                files.push(file.clone());
                continue;
            }
            let author = self.record.author(path, &committed, &present)?;
            if author == Author::Others && self.named.is_empty() {
                continue;
            }
            let origin = self.record.origin(path).filter(|_| committed.is_none());
            let tracked_origin = origin.filter(|origin| changes.contains_key(*origin));
            if file.is_new() && self.adds_secret(git, path, &present, tracked_origin).await? {
                ensure!(
                    !self.named.contains(path),
                    "{} may hold secrets, so it is not added",
                    self.names([path])
                );
                self.selection.withheld.push(path.clone());
                continue;
            }
            if file.index == 'A' && is_secret_file(path, &present) {
                self.selection.staged_secrets.push(path.clone());
            }
            // The commit replaces what the index holds, which may be nowhere else.
            let drops_staged =
                file.is_staged() && !alike(&indexed, &present) && !self.record.wrote(path, &indexed)?;
            let was_never_committed = origin.is_some() && tracked_origin.is_none();
            if author != Author::Chat || drops_staged || was_never_committed {
                self.selection.shared.push(path.clone());
            }
            files.push(file.clone());
        }
        Ok(files)
    }

    /// Moving a tracked file adds no secret that git did not have.
    async fn adds_secret(
        &self,
        git: &Repository<'_>,
        path: &Path,
        present: &Bytes,
        origin: Option<&Path>,
    ) -> Result<bool> {
        if !is_secret_file(path, present) {
            return Ok(false);
        }
        let Some(origin) = origin else { return Ok(true) };
        let committed = git.contents("HEAD", &[origin]).await?.remove(0);
        Ok(!alike(&committed, present) || !is_secret_file(origin, &committed))
    }

    /// The submodules that get a commit first, which this repository then records.
    async fn moved_submodules(
        &mut self,
        git: &Repository<'_>,
        changes: &BTreeMap<PathBuf, Changed>,
    ) -> Result<Vec<Changed>> {
        let mut moved = Vec::new();
        for Part { top, .. } in &self.selection.commits {
            if top.parent().and_then(top_of) != Some(&git.top) || git.submodules(top).await?.is_empty() {
                continue;
            }
            if changes.contains_key(top) {
                self.selection.shared.push(top.clone());
            }
            moved.push(Changed { index: ' ', work_tree: 'M', path: top.clone(), origin: None });
        }
        Ok(moved)
    }

    /// What is staged, besides `files`. In a merge git commits all of it or nothing.
    async fn staged_for(
        &self,
        git: &Repository<'_>,
        subject: &str,
        files: &[Changed],
    ) -> Result<Vec<Changed>> {
        let taken: BTreeSet<&PathBuf> = files.iter().map(|file| &file.path).collect();
        let mut others = git.status(&[&git.top], Sought::Tracked).await?.files;
        others.retain(|file| !taken.contains(&file.path));
        let conflicted: Vec<&PathBuf> =
            others.iter().filter(|file| file.is_conflicted()).map(|file| &file.path).collect();
        ensure!(
            conflicted.is_empty(),
            "the {subject} still has conflicts in {}. Resolve them, and name them in `paths`",
            self.names(conflicted)
        );
        others.retain(Changed::is_staged);
        Ok(others)
    }

    /// Takes what is staged, where nothing else was asked for.
    async fn fall_back(&mut self) -> Result<()> {
        let withheld = &self.selection.withheld;
        ensure!(
            withheld.is_empty(),
            "there is nothing to commit but what may hold secrets: {}",
            self.names(withheld)
        );
        ensure!(
            self.named.is_empty(),
            "there is nothing to commit in {}: it is unchanged, ignored or not there",
            self.names(self.named)
        );
        let git = Repository::open(self.cx).await?;
        let staged = self.staged_for(&git, "work tree", &[]).await?;
        if staged.is_empty() {
            let left = self.names(&self.selection.left);
            let advice = if left.is_empty() { left } else { format!(". Other changes need `paths`: {left}") };
            bail!(
                "there is nothing to commit: this chat has no uncommitted edits, and nothing is staged{advice}"
            );
        }
        let added: Vec<&Path> =
            staged.iter().filter(|file| file.index == 'A').map(|file| file.path.as_path()).collect();
        let contents = git.contents(":0", &added).await.context("cannot read the index")?;
        for (path, content) in added.iter().zip(contents) {
            if is_secret_file(path, &content) {
                self.selection.staged_secrets.push(path.to_path_buf());
            }
        }
        let whole: BTreeSet<&PathBuf> =
            staged.iter().filter(|file| file.work_tree == ' ').map(|file| &file.path).collect();
        self.selection.left.retain(|path| !whole.contains(path));
        let part = Part { top: git.top, files: Vec::new(), staged: Some(staged), operation: None };
        self.selection.commits.push(part);
        Ok(())
    }
}

/// A short list of the files that the model may know of.
pub fn names<'p>(cx: &Context, paths: impl IntoIterator<Item = &'p PathBuf>) -> String {
    const MOST: usize = 20;
    let mut names: Vec<String> = Vec::new();
    let mut more = 0;
    for path in paths {
        if names.len() < MOST && cx.policy.hides(&Place::at(path)).is_none() {
            names.push(cx.workspace.name(path));
        } else {
            more += 1;
        }
    }
    if more > 0 {
        names.push(format!("{more} not named here"));
    }
    names.join(", ")
}

fn is_secret_file(path: &Path, content: &Bytes) -> bool {
    let text = String::from_utf8_lossy(content.as_deref().unwrap_or_default());
    is_secret(&Place::at(path)) || has_key_block(&text) || has_token(&text)
}

fn has_conflict_markers(content: &Bytes) -> bool {
    let mut lines = content.as_deref().unwrap_or_default().split(|byte| *byte == b'\n');
    lines.any(|line| line.starts_with(b"<<<<<<< ") || line.starts_with(b">>>>>>> "))
}
