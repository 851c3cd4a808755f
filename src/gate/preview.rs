//! A change as a review shows it.

use super::Gate;
use crate::protocol::{Change, FileReview, ReviewKind};
use crate::text::hunks;
use crate::workspace::on_disk;

impl Gate {
    pub(super) fn preview(&self, change: &Change) -> FileReview {
        let path = change.path().to_owned();
        let mut name = self.workspace.name(&path);
        let stored = || on_disk(&path).ok().flatten().and_then(|content| content.text()).unwrap_or_default();
        let (kind, before, after) = match change {
            Change::Write { before: Some(before), after, .. } => {
                (ReviewKind::Edit, before.clone(), after.clone())
            }
            Change::Write { after, .. } => (ReviewKind::Create, String::new(), after.clone()),
            Change::Restore { .. } => unreachable!("a rewind asks its own questions"),
            Change::Remove { .. } => (ReviewKind::Remove, stored(), String::new()),
            Change::Move { to, .. } => {
                name = format!("{name} → {}", self.workspace.name(to));
                let text = stored();
                (ReviewKind::Move, text.clone(), text)
            }
        };
        let name = crate::text::clip::headline(&name, 400);
        FileReview { hunks: hunks::of(&before, &after), path, name, kind, before, after }
    }
}
