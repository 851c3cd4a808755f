//! Finding secret files by name. Ignore files do not count here, since most secrets are ignored.

use crate::policy::has_secret_name;
use std::collections::{HashMap, VecDeque};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

/// Other people's code, and what is built from the project's own.
const SKIPPED: [&str; 12] = [
    ".git",
    ".hg",
    ".jj",
    ".svn",
    "node_modules",
    "target",
    "vendor",
    ".venv",
    "venv",
    "__pycache__",
    ".tox",
    ".cache",
];
/// Some file systems keep times this coarsely.
const COARSEST_TIME: Duration = Duration::from_secs(2);

/// A file or folder as it was at one moment.
#[derive(Clone, Copy)]
pub struct Stamp {
    pub size: u64,
    modified: SystemTime,
    /// It changed so lately that another change might leave the same time.
    is_recent: bool,
}

impl Stamp {
    pub fn of(path: &Path) -> Option<Self> {
        let metadata = path.metadata().ok()?;
        let modified = metadata.modified().ok()?;
        let is_recent = modified.elapsed().is_ok_and(|age| age < COARSEST_TIME);
        Some(Self { size: metadata.len(), modified, is_recent })
    }

    /// Whether nothing can have changed between this and a later stamp.
    pub fn vouches_for(self, later: Self) -> bool {
        !self.is_recent && self.size == later.size && self.modified == later.modified
    }
}

/// Remembers each folder's listing, so that another search only looks at the folders' times.
#[derive(Default)]
pub struct Finder {
    listings: HashMap<PathBuf, Listing>,
}

struct Listing {
    stamp: Stamp,
    folders: Vec<PathBuf>,
    secrets: Vec<PathBuf>,
}

pub struct Found {
    pub files: Vec<PathBuf>,
    /// There were more folders than it was to look in.
    pub has_more: bool,
}

impl Finder {
    /// The shallowest folders come first.
    pub fn find(&mut self, root: &Path, most_folders: usize) -> Found {
        let mut earlier = std::mem::take(&mut self.listings);
        let mut pending = VecDeque::from([root.to_owned()]);
        let mut files = vec![root.join(".git/config")];
        while self.listings.len() < most_folders
            && let Some(folder) = pending.pop_front()
        {
            let Some(stamp) = Stamp::of(&folder) else { continue };
            let unchanged = earlier.remove(&folder).filter(|listing| listing.stamp.vouches_for(stamp));
            let listing = unchanged.unwrap_or_else(|| Listing::of(&folder, stamp));
            pending.extend(listing.folders.iter().take(most_folders).cloned());
            files.extend(listing.secrets.iter().cloned());
            self.listings.insert(folder, listing);
        }
        Found { files, has_more: !pending.is_empty() }
    }
}

impl Listing {
    fn of(folder: &Path, stamp: Stamp) -> Self {
        let mut listing = Self { stamp, folders: Vec::new(), secrets: Vec::new() };
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            let path = entry.path();
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                if !SKIPPED.iter().any(|name| path.ends_with(name)) {
                    listing.folders.push(path);
                }
            } else if has_secret_name(&path) {
                listing.secrets.push(path);
            }
        }
        listing
    }
}
