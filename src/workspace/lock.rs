//! Keeps writers of one file apart, whichever host or chat they belong to.
//!
//! The lock is on the file's folder. That needs no file of its own, outlasts the file's replacement,
//! and ends with the process that holds it.

use std::collections::BTreeSet;
use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::Duration;
use tokio::time::{Instant, sleep};

/// Each takes a file descriptor, of which a process may have as few as 256.
const MOST_FOLDERS: usize = 128;
const LONGEST_PAUSE: Duration = Duration::from_millis(20);

/// Held until it is dropped.
pub struct Lock {
    _folders: Vec<File>,
}

#[derive(Clone, Copy)]
pub enum Purpose {
    Reading,
    Writing,
}

impl Lock {
    /// `None` if another writer is at any of these paths.
    pub fn at_once(paths: &[&Path], purpose: Purpose) -> Option<Self> {
        let folders: BTreeSet<&Path> =
            paths.iter().filter_map(|path| path.ancestors().skip(1).find(|folder| folder.is_dir())).collect();
        let mut held = Vec::new();
        for folder in folders.into_iter().take(MOST_FOLDERS).flat_map(File::open) {
            let attempt = match purpose {
                Purpose::Reading => folder.try_lock_shared(),
                Purpose::Writing => folder.try_lock(),
            };
            match attempt {
                Ok(()) => held.push(folder),
                // Giving up all that is held means that no two wait for each other.
                Err(TryLockError::WouldBlock) => return None,
                Err(TryLockError::Error(error)) => tracing::debug!("a folder cannot be locked: {error}"),
            }
        }
        Some(Self { _folders: held })
    }

    /// `None` if another writer is still there after `patience`.
    pub async fn within(patience: Duration, paths: &[&Path], purpose: Purpose) -> Option<Self> {
        let start = Instant::now();
        loop {
            let lock = Self::at_once(paths, purpose);
            if lock.is_some() || start.elapsed() > patience {
                return lock;
            }
            sleep((start.elapsed() / 50).min(LONGEST_PAUSE)).await;
        }
    }
}
