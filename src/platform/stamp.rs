//! Telling that a file has changed without reading it.

use serde::{Deserialize, Serialize};
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

pub const NANOSECONDS: i64 = 1_000_000_000;

/// Times are in nanoseconds. A program can put the time of modification back, but not that of the last change.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    #[serde(rename = "m")]
    pub modified: i64,
    #[serde(rename = "c")]
    pub changed: i64,
    #[serde(rename = "s")]
    pub size: u64,
    #[serde(rename = "i")]
    pub inode: u64,
}

impl Stamp {
    pub fn of(path: &Path) -> Option<Self> {
        Some(Self::from(&path.metadata().ok()?))
    }
}

impl From<&Metadata> for Stamp {
    fn from(metadata: &Metadata) -> Self {
        let time = |seconds: i64, rest: i64| seconds.saturating_mul(NANOSECONDS).saturating_add(rest);
        Self {
            modified: time(metadata.mtime(), metadata.mtime_nsec()),
            changed: time(metadata.ctime(), metadata.ctime_nsec()),
            size: metadata.len(),
            inode: metadata.ino(),
        }
    }
}
