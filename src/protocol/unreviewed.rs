//! Changes that were made without a review: what the log says of them, and how they are listed.

use super::Version;
use crate::text::document::strays;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// What becomes of unreviewed changes. It is part of the stored format.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "what", rename_all = "snake_case")]
pub enum Reviewing {
    /// HEAD was at this commit before the changes that have none yet.
    Since { commit: Option<String> },
    /// Nothing is left to review in these files.
    Settled { files: Vec<Settled> },
    /// Only this is left to review in a file.
    Narrowed {
        #[serde(with = "strays::path")]
        path: PathBuf,
        left: Box<Span>,
    },
    /// The steps of one rejection follow.
    Rejecting,
    /// The last rejection was taken back.
    Unrejected,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Settled(#[serde(with = "strays::path")] pub PathBuf);

/// One change to a file; `None` is nothing there.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Span {
    pub before: Option<Version>,
    pub after: Option<Version>,
}

/// What is unreviewed in one file.
#[derive(Debug, Clone, Default)]
pub struct Pending {
    /// Never empty. Whatever happened between two of them, or after the last, is the user's.
    pub spans: Vec<Span>,
    /// The last version that Misar knows of, whoever made it.
    pub latest: Option<Version>,
    /// Somebody else may have made some of it.
    pub is_uncertain: bool,
    /// Where HEAD was before it, if there was one.
    pub since: Option<String>,
}

/// The files that are left to review, or some of them.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Overview {
    pub files: Vec<Tally>,
    /// How many come before those, and how many there are in all.
    pub earlier: usize,
    pub total: usize,
    /// Among all, the one that is on screen.
    pub shown: Option<usize>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Tally {
    /// "old → new" for a move.
    pub name: String,
    /// "new, binary".
    pub note: String,
    pub added: usize,
    pub removed: usize,
}
