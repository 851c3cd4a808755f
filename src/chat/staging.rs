//! Making a chat's reads see the edits that it has staged or proposed.

use super::Run;
use crate::protocol::{Change, rebased};
use crate::workspace::{Overlay, is_folder, search};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

impl Run {
    pub async fn overlay_staged(&self) {
        let staged = self.log().state().staged().to_vec();
        self.overlay(staged).await;
    }

    /// Until the overlay is dropped, the chat reads files as if these changes were made.
    pub async fn overlay(&self, changes: Vec<Change>) {
        self.drop_overlay();
        let mut files = Overlay::new();
        for change in changes {
            match change {
                Change::Write { path, after, .. } => {
                    files.insert(path, Some(after));
                }
                Change::Move { from, to } => self.overlay_move(&mut files, &from, &to).await,
                Change::Remove { path } | Change::Restore { path, .. } => {
                    files.insert(path, None);
                }
            }
        }
        self.workspace().set_overlay(files);
    }

    pub fn drop_overlay(&self) {
        self.workspace().set_overlay(Overlay::new());
    }

    async fn overlay_move(&self, files: &mut Overlay, from: &Path, to: &Path) {
        let workspace = self.workspace();
        let buffers = workspace.buffers(false).await.unwrap_or_default();
        let mut moved: BTreeSet<PathBuf> =
            files.keys().filter(|path| path.starts_with(from)).cloned().collect();
        if is_folder(from) {
            moved.extend(search::files(from, &self.signals().kill, |_| true));
        } else {
            moved.insert(from.to_owned());
        }
        for path in moved {
            let text = match files.insert(path.clone(), None) {
                Some(staged) => staged,
                None => workspace.read_among(&buffers, &path).await.ok().flatten().map(|file| file.text),
            };
            if let Some(arrival) = rebased(&path, from, to) {
                files.insert(arrival, text);
            }
        }
    }
}
