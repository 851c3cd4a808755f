//! Settling a change that a crash cut short.

use super::disk::{self, Draft};
use super::writer::Writer;
use crate::protocol::{Content, Entry, Step, Way};
use crate::workspace::entry_on_disk;
use crate::workspace::lock::{Lock, Purpose};
use std::path::PathBuf;

impl Writer<'_> {
    /// Settles a checkpoint that a crash cut short, and gives the files that it had to put back.
    pub fn recover(&self) -> Vec<PathBuf> {
        let Some(steps) = self.chat.state().unsettled_steps() else { return Vec::new() };
        let mut made = Vec::new();
        let mut mended = Vec::new();
        let mut was_renamed = false;
        for step in steps {
            let is_made = match &step.way {
                Way::Renamed(to) => {
                    was_renamed = to.symlink_metadata().is_ok();
                    was_renamed
                }
                Way::Carried => was_renamed,
                Way::Written if self.mend(&step) => {
                    mended.push(step.path.clone());
                    false
                }
                Way::Written => !is_as_before(&step),
            };
            if is_made {
                made.push(step);
            }
        }
        self.chat.append(Entry::Changed { steps: made });
        mended
    }

    /// Clears up after a step, and gives whether its file was torn and is now as before.
    fn mend(&self, step: &Step) -> bool {
        // While another writer is there, a draft or a short file may be its own.
        let Some(_lock) = Lock::at_once(&[&step.path], Purpose::Writing) else { return false };
        disk::sweep_beside(&step.path);
        let Some(before) = self.before_tear(step) else { return false };
        Draft::prepare(&step.path, &before).and_then(Draft::commit).is_ok()
    }

    /// The earlier content, if a write in place has left just the start of the new bytes.
    fn before_tear(&self, step: &Step) -> Option<Content> {
        let before = self.chat.kept(step.before.as_ref()?).ok()?;
        let after = self.chat.kept(step.after.as_ref()?).ok()?;
        let now = entry_on_disk(&step.path).ok()??;
        let is_start = now.bytes.len() < after.bytes.len() && after.bytes.starts_with(&now.bytes);
        let is_torn = is_start && now.kind.is_like(after.kind) && now.bytes != before.bytes;
        is_torn.then_some(Content { kind: now.kind, ..before })
    }
}

fn is_as_before(step: &Step) -> bool {
    match (&step.before, entry_on_disk(&step.path).ok().flatten()) {
        (Some(before), Some(now)) => before.is_of(&now),
        (before, now) => before.is_none() && now.is_none(),
    }
}
