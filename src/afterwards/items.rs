//! The list of what there is to review, from the log alone.

use super::generated::is_generated;
use crate::chat::Chat;
use crate::protocol::{Pending, Version};
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

/// A file, or both ends of a move.
#[derive(Debug, Clone, PartialEq)]
pub struct Item {
    pub path: PathBuf,
    pub moved_from: Option<PathBuf>,
}

impl Item {
    pub fn at(path: &Path) -> Self {
        Self { path: path.to_owned(), moved_from: None }
    }

    /// What they are ordered by. Lock files come last.
    pub fn rank(&self) -> (bool, &Path) {
        (is_generated(&self.path, ""), &self.path)
    }

    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.moved_from.iter().chain([&self.path])
    }
}

/// In the order of their ranks. A removal and a creation of the same bytes are one move.
pub fn items(chat: &Chat) -> Vec<Item> {
    let state = chat.log().state();
    let files = &state.unreviewed.files;
    let mut removed: HashMap<&str, Vec<&PathBuf>> = HashMap::new();
    for (path, pending) in files.iter().rev() {
        if let (Some(before), None) = ends(pending) {
            removed.entry(&before.digest).or_default().push(path);
        }
    }
    let mut sources = HashSet::new();
    let mut items = Vec::new();
    for (path, pending) in files {
        let source = match ends(pending) {
            (None, Some(after)) => removed.get_mut(&*after.digest).and_then(Vec::pop),
            _ => None,
        };
        sources.extend(source);
        items.push(Item { path: path.clone(), moved_from: source.cloned() });
    }
    items.retain(|item| !sources.contains(&item.path));
    items.sort_by_cached_key(|item| item.rank().0);
    items
}

fn ends(pending: &Pending) -> (Option<&Version>, Option<&Version>) {
    let before = pending.spans.first().and_then(|span| span.before.as_ref());
    let after = pending.spans.last().and_then(|span| span.after.as_ref());
    (before, after)
}
