//! Which folders have seen a change. The answer covers all that was done before it was asked for.

use std::collections::BTreeSet;
use std::path::PathBuf;

pub use system::Watches;

pub enum Stirred {
    Folders(BTreeSet<PathBuf>),
    /// Events were lost, or cannot be had.
    Anywhere,
}

#[cfg(target_os = "linux")]
mod system {
    use super::Stirred;
    use inotify::{EventMask, Inotify, WatchDescriptor, WatchMask};
    use std::collections::{BTreeSet, HashMap};
    use std::io::ErrorKind;
    use std::path::{Path, PathBuf};
    use std::sync::Mutex;

    /// The system's watches are shared with the user's other programs.
    const MOST_FOLDERS: usize = 50_000;
    const EVENTS: WatchMask = WatchMask::MODIFY
        .union(WatchMask::CLOSE_WRITE)
        .union(WatchMask::ATTRIB)
        .union(WatchMask::CREATE)
        .union(WatchMask::DELETE)
        .union(WatchMask::MOVE)
        .union(WatchMask::DELETE_SELF)
        .union(WatchMask::ONLYDIR)
        .union(WatchMask::DONT_FOLLOW);

    /// `None` once a folder could not be watched.
    pub struct Watches(Mutex<Option<Live>>);

    struct Live {
        inotify: Inotify,
        folders: HashMap<WatchDescriptor, PathBuf>,
    }

    impl Watches {
        pub fn new() -> Self {
            Self(Mutex::new(Inotify::init().ok().map(|inotify| Live { inotify, folders: HashMap::new() })))
        }

        /// Watches this folder, but not those in it.
        pub fn add(&self, folder: &Path) {
            let mut state = self.0.lock().unwrap();
            let Some(live) = state.as_mut() else { return };
            match live.inotify.watches().add(folder, EVENTS) {
                Ok(watch) if live.folders.len() < MOST_FOLDERS => {
                    live.folders.insert(watch, folder.to_owned());
                }
                // Such a folder cannot be listed either, and its parent tells when that changes.
                Err(error) if is_out_of_reach(error.kind()) => {}
                _ => *state = None,
            }
        }

        /// Since this was last asked.
        pub fn take(&self) -> Stirred {
            let mut state = self.0.lock().unwrap();
            let Some(live) = state.as_mut() else { return Stirred::Anywhere };
            let mut stirred = BTreeSet::new();
            let mut has_lost_events = false;
            let mut buffer = [0; 16 << 10];
            // The bound ends it beside a program that never stops writing.
            for _ in 0..256 {
                let events = match live.inotify.read_events(&mut buffer) {
                    Ok(events) => events,
                    Err(error) if error.kind() == ErrorKind::WouldBlock && !has_lost_events => {
                        return Stirred::Folders(stirred);
                    }
                    Err(_) => break,
                };
                for event in events {
                    has_lost_events |= event.mask.contains(EventMask::Q_OVERFLOW);
                    if let Some(folder) =
                        live.folders.get(&event.wd).filter(|folder| !stirred.contains(*folder))
                    {
                        stirred.insert(folder.clone());
                    }
                    if event.mask.contains(EventMask::IGNORED) {
                        live.folders.remove(&event.wd);
                    }
                }
            }
            Stirred::Anywhere
        }
    }

    fn is_out_of_reach(error: ErrorKind) -> bool {
        matches!(error, ErrorKind::NotFound | ErrorKind::NotADirectory | ErrorKind::PermissionDenied)
    }
}

/// Other systems deliver events late, and cannot say when all have come.
#[cfg(not(target_os = "linux"))]
mod system {
    pub struct Watches;

    impl Watches {
        pub fn new() -> Self {
            Self
        }

        pub fn add(&self, _: &std::path::Path) {}

        pub fn take(&self) -> super::Stirred {
            super::Stirred::Anywhere
        }
    }
}
