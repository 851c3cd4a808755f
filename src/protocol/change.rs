//! A change to one file, as a value that can be previewed before anything is written.

use super::FileKind;
use std::path::{Path, PathBuf};

#[derive(Debug, Clone)]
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
    /// Puts back a stored version, whatever is there now.
    Restore {
        path: PathBuf,
        content: Content,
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

impl Content {
    /// `None` for links and binary files.
    pub fn text(&self) -> Option<String> {
        let document = crate::text::document::Document::decode(&self.bytes).ok()?;
        (self.kind != FileKind::Link).then(|| document.text())
    }
}
