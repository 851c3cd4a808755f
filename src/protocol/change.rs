//! A change to one file, as a value that can be previewed before anything is written.

use super::{Attributes, FileKind};
use crate::text::document::{Document, strays};
use std::path::{Path, PathBuf};

#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    /// `before` is the text that `after` was worked out from; `None` creates the file.
    Write {
        #[serde(with = "strays::path")]
        path: PathBuf,
        before: Option<String>,
        after: String,
    },
    /// Of a folder, this takes only the folders that hold no file. Each file has a change of its own.
    Remove {
        #[serde(with = "strays::path")]
        path: PathBuf,
    },
    /// Renames a file or a folder.
    Move {
        #[serde(with = "strays::path")]
        from: PathBuf,
        #[serde(with = "strays::path")]
        to: PathBuf,
    },
    /// Puts back a stored version in place of `over`. `None` is no file.
    #[serde(skip)]
    Restore {
        path: PathBuf,
        content: Option<Content>,
        over: Option<Content>,
        /// Its buffer is saved even if it had unsaved work.
        save: bool,
    },
}

#[derive(Debug, Clone, PartialEq)]
pub struct Content {
    pub bytes: Vec<u8>,
    pub kind: FileKind,
    /// Without these, a file that is there keeps its own.
    pub attributes: Option<Attributes>,
}

impl Change {
    /// The file that it starts from.
    pub fn path(&self) -> &Path {
        match self {
            Self::Write { path, .. } | Self::Remove { path } | Self::Restore { path, .. } => path,
            Self::Move { from, .. } => from,
        }
    }

    /// Where the file is afterwards.
    pub fn destination(&self) -> &Path {
        if let Self::Move { to, .. } = self { to } else { self.path() }
    }
}

/// Adds a change to a set that has not been made yet, so that each file is written once.
pub fn combine(set: &mut Vec<Change>, mut change: Change) {
    let mut place = set.len();
    if let Change::Write { path, .. } = &mut change {
        // A file that is to move is written first, where it still is.
        for (at, earlier) in set.iter().enumerate().rev() {
            if let Change::Move { from, to } = earlier
                && let Some(origin) = rebased(path, to, from)
            {
                place = at;
                *path = origin;
            }
        }
    }
    let written =
        set.iter().position(|earlier| matches!(earlier, Change::Write { path, .. } if path == change.path()));
    match (written.map(|at| (at, &mut set[at])), change) {
        (Some((_, Change::Write { after, .. })), Change::Write { after: newer, .. }) => *after = newer,
        (Some((at, _)), removal @ Change::Remove { .. }) => set[at] = removal,
        (_, change) => set.insert(place, change),
    }
}

/// Where `path` is once `from` is called `to`; `None` if it is not at or below `from`.
pub fn rebased(path: &Path, from: &Path, to: &Path) -> Option<PathBuf> {
    Some(to.iter().chain(path.strip_prefix(from).ok()?).collect())
}

impl Content {
    pub fn new(bytes: Vec<u8>, kind: FileKind) -> Self {
        Self { bytes, kind, attributes: None }
    }

    /// Whether two versions say the same, however a buffer's round trip has spelt them.
    pub fn alike(a: Option<&Self>, b: Option<&Self>) -> bool {
        match (a, b) {
            (Some(a), Some(b)) => {
                a.kind.is_like(b.kind)
                    && (a.bytes == b.bytes || a.text().is_some_and(|own| Some(own) == b.text()))
            }
            _ => a.is_none() && b.is_none(),
        }
    }

    /// `None` for links, folders and binary files.
    pub fn text(&self) -> Option<String> {
        let document = Document::decode(&self.bytes).ok()?;
        matches!(self.kind, FileKind::File { .. }).then(|| document.text())
    }
}
