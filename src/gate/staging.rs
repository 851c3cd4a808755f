//! Collecting edits for one review. Until then, only the model's reads see them.

use super::{CallMode, Gate, Invocation};
use crate::protocol::{Change, Entry, Seen, ToolResult, combine, rebased};
use crate::text::count;
use crate::tools::ChangeSet;
use crate::workspace::{is_folder, search};
use anyhow::{Result, ensure};
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

const MOST_FILES: usize = 20;

impl Gate {
    pub(super) async fn stage(
        &self,
        invocation: &Invocation<'_>,
        changes: Vec<Change>,
    ) -> Result<ToolResult> {
        if let Some(refusal) = self.approve(&invocation.reads_only(), None).await? {
            return Ok(refusal);
        }
        let mut set = self.chat.state().staged().to_vec();
        for change in &changes {
            let is_gone = self.workspace.staged.lock().unwrap().get(change.path()) == Some(&None);
            ensure!(
                !is_gone,
                "{} is moved or removed earlier in this change",
                self.workspace.name(change.path())
            );
            combine(&mut set, change.clone());
        }
        let files = set.iter().map(Change::path).collect::<HashSet<_>>().len();
        ensure!(
            files <= MOST_FILES,
            "one change may have {MOST_FILES} files. Finish these, and say what is left"
        );
        self.writer().check(&set).await?;
        let seen = changes.iter().filter_map(|change| match change {
            Change::Write { path, before, after }
                if self.chat.state().has_seen(path, before.as_deref().unwrap_or_default()) =>
            {
                Some(Seen::whole(path, after))
            }
            _ => None,
        });
        let seen = seen.collect();
        self.chat.append(Entry::Staged { changes });
        self.overlay_staged().await;
        Ok(ToolResult {
            seen,
            ..ToolResult::done("staged", format!("Staged; the change now has {}.", count(files, "file")))
        })
    }

    /// Makes reads see the staged edits.
    pub async fn overlay_staged(&self) {
        self.drop_overlay();
        let (set, mut files) = (self.chat.state().staged().to_vec(), BTreeMap::new());
        for change in set {
            match change {
                Change::Write { path, after, .. } => drop(files.insert(path, Some(after))),
                Change::Move { from, to } => self.overlay_move(&mut files, &from, &to).await,
                other => drop(files.insert(other.path().to_owned(), None)),
            }
        }
        *self.workspace.staged.lock().unwrap() = files;
    }

    async fn overlay_move(&self, files: &mut BTreeMap<PathBuf, Option<String>>, from: &Path, to: &Path) {
        let buffers = self.workspace.buffers(false).await.unwrap_or_default();
        let mut moved: BTreeSet<PathBuf> =
            files.keys().filter(|path| path.starts_with(from)).cloned().collect();
        if is_folder(from) {
            moved.extend(search::files(from, &self.signals.kill, |_| true));
        } else {
            moved.insert(from.to_owned());
        }
        for path in moved {
            let text = match files.insert(path.clone(), None) {
                Some(staged) => staged,
                None => self.workspace.read_among(&buffers, &path).await.ok().flatten().map(|file| file.text),
            };
            files.extend(rebased(&path, from, to).map(|arrival| (arrival, text)));
        }
    }

    pub fn drop_overlay(&self) {
        self.workspace.staged.lock().unwrap().clear();
    }

    /// Puts all that is staged through the gate as one call.
    pub async fn commit_staged(&self) -> ToolResult {
        self.drop_overlay();
        let set = ChangeSet::of(self.chat.state().staged().to_vec(), &self.workspace);
        self.pass("", crate::tools::call_of(set), CallMode::Usual).await
    }
}
