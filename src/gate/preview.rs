//! A change as a review shows it.

use super::Gate;
use crate::protocol::{Change, FileReview, ReviewKind};
use crate::text::hunks;
use crate::workspace::{is_folder, members, on_disk};
use std::path::Path;

const MOST_LISTED: usize = 200;

impl Gate {
    pub(super) fn preview(&self, change: &Change) -> FileReview {
        let path = change.path().to_owned();
        let mut name = self.workspace.name(&path);
        let is_folder = is_folder(&path);
        if is_folder {
            name.push('/');
        }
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
                let text = if is_folder { self.listing(&path) } else { stored() };
                (ReviewKind::Move, text.clone(), text)
            }
        };
        let name = crate::text::clip::headline(&name, 400);
        FileReview { hunks: hunks::of(&before, &after), path, name, kind, before, after }
    }

    fn listing(&self, folder: &Path) -> String {
        let mut below = members(folder).skip(1).flatten();
        let listed = below.by_ref().take(MOST_LISTED);
        let mut text: String = listed.map(|member| self.workspace.name(&member) + "\n").collect();
        if below.next().is_some() {
            text.push_str("…\n");
        }
        text
    }
}
