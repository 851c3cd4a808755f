//! Telling that a file has changed without reading it.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::SystemTime;

/// A program can put a file's time of modification back, but not that of its last change.
#[derive(PartialEq)]
pub struct Stamp {
    modified: SystemTime,
    changed: [i64; 2],
    size: u64,
}

impl Stamp {
    pub fn of(path: &Path) -> Option<Self> {
        let metadata = path.metadata().ok()?;
        let changed = [metadata.ctime(), metadata.ctime_nsec()];
        Some(Self { modified: metadata.modified().ok()?, changed, size: metadata.len() })
    }
}
