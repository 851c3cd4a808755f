//! The values in the project's and the user's secret files, so that they can be starred out of other text.

mod finding;

use crate::policy::Folders;
use crate::text::secrets::values_in_secret_file;
use crate::workspace::saved_text;
use finding::{Finder, Stamp};
use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::Mutex;

/// So many of the shallowest folders take well under a millisecond to check.
const NEAR_FOLDERS: usize = 64;
const MOST_FOLDERS: usize = 50_000;
const LARGEST_FILE: u64 = 2 << 20;
const MOST_VALUES: usize = 20_000;
/// Where tools keep the user's credentials, from the home folder.
const HOME_FILES: &str = ".netrc .npmrc .pypirc .pgpass .my.cnf .git-credentials .vault-token .aws/credentials \
    .docker/config.json .kube/config .cargo/credentials.toml .config/gh/hosts.yml .misar/mcp.json";

pub struct Vault {
    folders: Folders,
    /// One for each reach, so that a look nearby never waits for a search of the whole project.
    near: Mutex<Finder>,
    far: Mutex<Finder>,
    known: Mutex<Known>,
}

/// A value is never forgotten: a command may print a file and then move it.
#[derive(Default)]
struct Known {
    files: HashMap<PathBuf, Option<Stamp>>,
    values: BTreeSet<String>,
}

impl Vault {
    pub fn new(folders: Folders) -> Self {
        let in_home = HOME_FILES.split_whitespace().map(|name| (folders.home.join(name), None));
        let known = Known { files: in_home.collect(), values: BTreeSet::new() };
        Self { folders, near: Mutex::default(), far: Mutex::default(), known: Mutex::new(known) }
    }

    /// Looks for new secret files near the project's root, and reads those again that have changed.
    /// Gives whether the project has more folders than that.
    pub fn look_nearby(&self) -> bool {
        self.look(&self.near, NEAR_FOLDERS)
    }

    /// The same for the whole project, which may take a while.
    pub fn search(&self) {
        self.look(&self.far, MOST_FOLDERS);
    }

    /// It only grows, so it tells whether there are new values.
    pub fn count(&self) -> usize {
        self.known.lock().unwrap().values.len()
    }

    pub fn values(&self) -> Vec<String> {
        self.known.lock().unwrap().values.iter().cloned().collect()
    }

    fn look(&self, finder: &Mutex<Finder>, most_folders: usize) -> bool {
        // In the home folder or `/`, all that lies below is somebody else's project.
        let most_folders = if self.folders.is_project() { most_folders } else { 1 };
        let found = finder.lock().unwrap().find(&self.folders.root, most_folders);
        let Known { files, values } = &mut *self.known.lock().unwrap();
        for path in found.files {
            files.entry(path).or_default();
        }
        for (path, read_at) in files {
            let Some(stamp) = Stamp::of(path).filter(|stamp| stamp.size <= LARGEST_FILE) else { continue };
            let earlier = read_at.replace(stamp);
            if earlier.is_some_and(|earlier| earlier.vouches_for(stamp)) {
                continue;
            }
            let text = saved_text(path).ok().flatten().unwrap_or_default();
            let room = MOST_VALUES - values.len();
            values.extend(values_in_secret_file(&text).into_iter().take(room));
        }
        found.has_more
    }
}
