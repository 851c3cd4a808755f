//! The changes of a rewind in an order that works, and what the tree will be once they are made.

use crate::protocol::{Change, Content, rebased};
use std::collections::HashMap;
use std::path::{Path, PathBuf};

#[derive(Default)]
pub struct Schedule {
    /// Each can be made only after the one before.
    batches: Vec<Batch>,
}

struct Batch {
    changes: Vec<Change>,
    /// Where each restore is in `changes`.
    restores: HashMap<PathBuf, usize>,
}

pub enum Source<'a> {
    Planned(Option<&'a Content>),
    At(PathBuf),
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    /// A folder must be writable before anything in it can change.
    FolderMode,
    Removal,
    /// A folder must be there before it is filled, and not a link in its place.
    Folder,
    File,
}

impl Schedule {
    pub fn batches(&self) -> impl Iterator<Item = &[Change]> {
        self.batches.iter().map(|batch| &batch.changes[..])
    }

    pub fn add_move(&mut self, from: PathBuf, to: PathBuf) {
        self.batches.push(Batch { changes: vec![Change::Move { from, to }], restores: HashMap::new() });
    }

    /// `restores` are in the order of their paths.
    pub fn add_restores(&mut self, mut restores: Vec<Change>) {
        for phase in [Phase::FolderMode, Phase::Removal, Phase::Folder, Phase::File] {
            let mut changes: Vec<Change> =
                restores.extract_if(.., |change| phase_of(change) == phase).collect();
            if phase == Phase::Removal {
                // A folder is emptied before it goes.
                changes.reverse();
            }
            if !changes.is_empty() {
                let restores = changes.iter().map(|change| change.path().to_owned()).zip(0..).collect();
                self.batches.push(Batch { changes, restores });
            }
        }
    }

    /// Where the content that `path` will have is to be found now.
    pub fn source(&self, path: &Path) -> Source<'_> {
        let mut path = path.to_owned();
        for batch in self.batches.iter().rev() {
            let restore = batch.restores.get(&path).map(|at| &batch.changes[*at]);
            match (restore, &batch.changes[0]) {
                (Some(Change::Restore { content, .. }), _) => return Source::Planned(content.as_ref()),
                (_, Change::Move { from, .. }) if path.starts_with(from) => return Source::Planned(None),
                (_, Change::Move { from, to }) => path = rebased(&path, to, from).unwrap_or(path),
                _ => {}
            }
        }
        Source::At(path)
    }

    pub fn will_exist(&self, path: &Path) -> bool {
        match self.source(path) {
            // A folder that is to go stays if it holds something of the user's.
            Source::Planned(None) => {
                let mut members = path.read_dir().into_iter().flatten().flatten();
                members.any(|member| self.will_exist(&member.path()))
            }
            Source::Planned(Some(_)) => true,
            Source::At(path) => path.symlink_metadata().is_ok(),
        }
    }
}

fn phase_of(change: &Change) -> Phase {
    let is_folder =
        |content: &Option<Content>| content.as_ref().is_some_and(|content| content.kind.is_folder());
    match change {
        Change::Restore { content: None, .. } => Phase::Removal,
        Change::Restore { content, over, .. } if is_folder(content) && is_folder(over) => Phase::FolderMode,
        Change::Restore { content, .. } if is_folder(content) => Phase::Folder,
        _ => Phase::File,
    }
}
