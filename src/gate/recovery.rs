//! Settling a change that a crash cut short.

use super::disk;
use super::writer::Writer;
use crate::protocol::Entry;
use crate::workspace::on_disk;
use std::path::PathBuf;

impl Writer<'_> {
    /// Settles a checkpoint that a crash cut short, and gives the files that it had to put back.
    pub fn recover(&self) -> Vec<PathBuf> {
        let Some(steps) = self.chat.state().unsettled_steps() else { return Vec::new() };
        let (mut made, mut mended) = (Vec::new(), Vec::new());
        for step in steps {
            disk::sweep_beside(&step.path);
            let kept =
                |version: &Option<_>| version.as_ref().and_then(|version| self.chat.kept(version).ok());
            let (before, after) = (kept(&step.before), kept(&step.after));
            let now = on_disk(&step.path).ok().flatten().map(|content| content.bytes);
            match (before, after, now) {
                (before, _, now) if before.as_ref().map(|content| &content.bytes) == now.as_ref() => {}
                // A write in place leaves the start of the new bytes.
                (Some(before), Some(after), Some(now))
                    if now.len() < after.bytes.len() && after.bytes.starts_with(&now) =>
                {
                    match disk::put(&step.path, &before) {
                        Ok(()) => mended.push(step.path),
                        Err(_) => made.push(step),
                    }
                }
                _ => made.push(step),
            }
        }
        self.chat.append(Entry::Changed { steps: made });
        mended
    }
}
