//! All writes to the project: to a file's buffer where it has one, else to the disk.

mod making;
mod plan;
mod present;

pub use plan::ReadOnly;

use super::ledger::{self, Ledger};
use crate::log::ChatLog;
use crate::protocol::{Change, Content, Entry, FileKind, Provenance, Step};
use crate::workspace::lock::{Lock, Purpose};
use crate::workspace::{Workspace, is_folder, members};
use anyhow::{Context, Result};
use std::borrow::Cow;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// How often an edit is worked out again for a user who keeps typing.
const RACES: usize = 50;
const WAIT_FOR_WRITER: Duration = Duration::from_secs(20);

pub struct Writer<'a> {
    pub workspace: &'a Workspace,
    pub chat: &'a ChatLog,
    pub ledger: &'a Ledger,
}

/// What one change came to.
#[derive(Default)]
pub struct Landed {
    /// None for a folder that was there already, or that stays because it is not empty.
    pub steps: Vec<Step>,
    pub before: String,
    /// With whatever was typed meanwhile or done by format-on-save.
    pub after: String,
    /// Why the new text is only in the buffer.
    pub unsaved: Option<String>,
    undo: Option<Change>,
}

impl Writer<'_> {
    /// Finds what would stop these changes, without making them.
    pub async fn check(&self, changes: &[Change]) -> Result<()> {
        for change in changes {
            self.plan(change).await?;
        }
        Ok(())
    }

    /// Stores every file's old content, then makes all of the changes or none.
    pub async fn apply(&self, changes: &[Change], provenance: Provenance) -> Result<Vec<Landed>> {
        let paths: Vec<&Path> =
            changes.iter().flat_map(|change| [change.path(), change.destination()]).collect();
        let _lock = Lock::within(WAIT_FOR_WRITER, &paths, Purpose::Writing)
            .await
            .context("nothing was changed: another Misar or program has the folder locked")?;
        let parts = with_folders(changes)?;
        let claimed =
            parts.iter().flat_map(|part| [part.path(), part.destination()]).map(Path::to_owned).collect();
        let _claim = self.ledger.claim(claimed);
        ledger::note_head(self.chat, ledger::head(&self.workspace.folders.root));
        let mut steps = Vec::new();
        for part in &parts {
            steps.extend(self.steps(&self.plan(part).await?)?);
        }
        let signed = |step: Step| Step { provenance, ..step };
        self.chat.append(Entry::Checkpoint { steps: steps.into_iter().map(signed).collect() });

        let mut landed = Vec::new();
        let outcome = self.make_all(&parts, &mut landed).await;
        if outcome.is_err() {
            self.take_back(&mut landed).await;
        }
        let steps = landed.iter().flat_map(|landed| landed.steps.clone()).map(signed).collect();
        self.chat.append(Entry::Changed { steps });
        outcome.with_context(|| match landed.len() {
            0 => "nothing was changed".to_owned(),
            count => format!("the first {count} changes could not be taken back"),
        })?;
        let asked_for = parts.iter().zip(landed).filter(|(part, _)| matches!(part, Cow::Borrowed(_)));
        Ok(asked_for.map(|(_, landed)| landed).collect())
    }

    async fn make_all(&self, parts: &[Cow<'_, Change>], landed: &mut Vec<Landed>) -> Result<()> {
        for part in parts {
            landed.push(self.make(part).await?);
        }
        Ok(())
    }

    /// Leaves in `landed` what could not be taken back.
    async fn take_back(&self, landed: &mut Vec<Landed>) {
        while let Some(last) = landed.last() {
            if let Some(undo) = &last.undo
                && self.make(undo).await.is_err()
            {
                return;
            }
            landed.pop();
        }
    }
}

/// The changes, borrowed, each after those to folders that it implies. So every folder has a step of its own.
fn with_folders(changes: &[Change]) -> Result<Vec<Cow<'_, Change>>> {
    let mut parts = Vec::new();
    let mut made: HashSet<&Path> = HashSet::new();
    for change in changes {
        match change {
            Change::Remove { path } => {
                let below: Vec<PathBuf> = members(path).skip(1).collect::<Result<_>>()?;
                for path in below.into_iter().rev().filter(|member| is_folder(member)) {
                    parts.push(Cow::Owned(Change::Remove { path }));
                }
            }
            Change::Restore { content: None, .. } => {}
            _ => {
                let above = change.destination().ancestors().skip(1);
                let missing: Vec<&Path> =
                    above.take_while(|folder| folder.symlink_metadata().is_err()).collect();
                for folder in missing.into_iter().rev() {
                    if made.insert(folder) {
                        parts.push(Cow::Owned(new_folder(folder)));
                    }
                }
            }
        }
        parts.push(Cow::Borrowed(change));
    }
    Ok(parts)
}

fn new_folder(path: &Path) -> Change {
    let content = Some(Content::new(Vec::new(), FileKind::Folder { mode: None }));
    Change::Restore { path: path.to_owned(), content, over: None, save: false }
}
