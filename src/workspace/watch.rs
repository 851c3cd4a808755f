//! Whether anything has changed in a set of folders, so that a tree need not be walked to find out.

use notify::{Config, EventKindMask, PathOp, RecommendedWatcher, Watcher};
use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

/// The system's watches are shared with the user's other programs.
const MOST_FOLDERS: usize = 10_000;

#[derive(Default)]
pub struct Watch {
    unchanged: Arc<AtomicBool>,
    watcher: Mutex<Option<RecommendedWatcher>>,
}

impl Watch {
    pub fn trip(&self) {
        self.unchanged.store(false, Ordering::SeqCst);
    }

    /// Whether anything may have changed since this was last asked.
    pub fn take_change(&self) -> bool {
        !self.unchanged.swap(true, Ordering::SeqCst)
    }

    /// Watches these folders, but not what is below them. Where it cannot, everything counts as changed.
    pub fn cover(&self, folders: Vec<PathBuf>) {
        let mut watcher = self.watcher.lock().unwrap();
        *watcher = self.extended(watcher.take(), &folders);
        if watcher.is_none() {
            self.trip();
        }
    }

    fn extended(&self, old: Option<RecommendedWatcher>, folders: &[PathBuf]) -> Option<RecommendedWatcher> {
        if folders.len() > MOST_FOLDERS {
            return None;
        }
        let mut watcher = old.or_else(|| self.new_watcher())?;
        // A folder that was removed and made anew has lost its watch.
        let live: HashSet<PathBuf> =
            watcher.watched_paths().ok()?.into_iter().map(|watched| watched.path).collect();
        let unwatched = folders.iter().filter(|folder| !live.contains(*folder));
        let added: Vec<PathOp> = unwatched.map(PathOp::watch_non_recursive).collect();
        // A file may have come between the walk and the watch.
        if !added.is_empty() && !live.is_empty() {
            self.trip();
        }
        watcher.update_paths(added).ok()?;
        Some(watcher)
    }

    fn new_watcher(&self) -> Option<RecommendedWatcher> {
        let unchanged = self.unchanged.clone();
        let config = Config::default().with_event_kinds(EventKindMask::CORE);
        RecommendedWatcher::new(move |_| unchanged.store(false, Ordering::SeqCst), config).ok()
    }
}
