//! A change to one file, as a value that can be previewed before anything is written.

use super::FileKind;
use std::path::{Path, PathBuf};

#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    /// `before` is the text that `after` was worked out from; `None` creates the file.
    Write {
        path: PathBuf,
        before: Option<String>,
        after: String,
    },
    Remove {
        path: PathBuf,
    },
    Move {
        from: PathBuf,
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
}

impl Change {
    /// The file that it starts from.
    pub fn path(&self) -> &Path {
        match self {
            Self::Write { path, .. } | Self::Remove { path } | Self::Restore { path, .. } => path,
            Self::Move { from, .. } => from,
        }
    }
}

/// Adds a change to a set that has not been made yet, so that each file is written once.
pub fn combine(set: &mut Vec<Change>, mut change: Change) {
    let origin =
        |path: &Path| set.iter().position(|earlier| matches!(earlier, Change::Move { to, .. } if to == path));
    let mut place = set.len();
    if let (Some(at), Change::Write { path, .. }) = (origin(change.path()), &mut change) {
        (place, *path) = (at, set[at].path().to_owned());
    }
    let written =
        set.iter().position(|earlier| matches!(earlier, Change::Write { path, .. } if path == change.path()));
    match (written.map(|at| (at, &mut set[at])), change) {
        (Some((_, Change::Write { after, .. })), Change::Write { after: newer, .. }) => *after = newer,
        (Some((at, _)), removal @ Change::Remove { .. }) => set[at] = removal,
        (_, change) => set.insert(place, change),
    }
}

impl Content {
    /// Whether two versions say the same, however a buffer's round trip has spelt them.
    pub fn alike(a: Option<&Self>, b: Option<&Self>) -> bool {
        let text = |content: Option<&Self>| content?.text();
        a.map(|content| &content.bytes) == b.map(|content| &content.bytes)
            || text(a).is_some_and(|own| Some(own) == text(b))
    }

    /// `None` for links and binary files.
    pub fn text(&self) -> Option<String> {
        let document = crate::text::document::Document::decode(&self.bytes).ok()?;
        (self.kind != FileKind::Link).then(|| document.text())
    }
}
