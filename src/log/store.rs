//! A project's chats on disk.

use super::Versions;
use super::file::{self, Header, Log};
use crate::platform::private_folder;
use crate::protocol::{Entry, refuse};
use crate::text::digest;
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Frontend {
    Editor,
    Headless,
}

pub struct Store {
    folder: PathBuf,
    root: PathBuf,
    versions: Arc<Versions>,
    pub frontend: Frontend,
}

/// A chat as it was read, or a new one.
pub struct StoredChat {
    pub(super) log: Log,
    pub(super) entries: Vec<Entry>,
    /// Another Misar has the original open.
    pub is_copy: bool,
}

pub struct Listing {
    pub id: String,
    pub first_prompt: String,
    pub name: Option<String>,
    pub frontend: Frontend,
    /// Time since its last entry.
    pub age: Duration,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Dated {
    age: Duration,
    id: String,
}

impl Store {
    pub fn new(state_folder: &Path, root: &Path, frontend: Frontend) -> Self {
        let project = digest(root.as_os_str().as_encoded_bytes());
        let versions = Arc::new(Versions::shared(state_folder.join("versions").join(&project)));
        Self { folder: state_folder.join("chats").join(project), root: root.to_owned(), versions, frontend }
    }

    pub fn versions(&self) -> &Arc<Versions> {
        &self.versions
    }

    /// Every digest that a stored chat names, whether or not its log can be read as a whole.
    pub fn digests_in_use(&self) -> Result<HashSet<String>> {
        let named = regex::bytes::Regex::new(r#""digest":"([0-9a-f]{32})""#)?;
        let mut digests = HashSet::new();
        for chat in self.folder.read_dir().into_iter().flatten() {
            let log = match std::fs::read(chat?.path().join(file::FILE)) {
                Err(error) if error.kind() == std::io::ErrorKind::NotFound => continue,
                log => log?,
            };
            digests.extend(
                named.captures_iter(&log).map(|found| String::from_utf8_lossy(&found[1]).into_owned()),
            );
        }
        Ok(digests)
    }

    pub fn create(&self) -> StoredChat {
        let header = Header { format: file::FORMAT, root: self.root.clone(), frontend: self.frontend };
        let log = Log::create(self.folder.join(new_id()), &header, self.versions.clone());
        StoredChat { log, entries: Vec::new(), is_copy: false }
    }

    pub fn has(&self, id: &str) -> bool {
        !id.contains('/') && self.folder.join(id).join(file::FILE).is_file()
    }

    /// `None` while another Misar has it open.
    pub fn open(&self, id: &str) -> Result<Option<StoredChat>> {
        if !self.has(id) {
            refuse!("This project has no chat `{id}`. /resume lists the ones it has.");
        }
        let opened = Log::open(&self.folder.join(id), self.versions.clone())
            .with_context(|| format!("Cannot open the chat {id}"))?;
        Ok(opened.map(|(log, entries)| StoredChat { log, entries, is_copy: false }))
    }

    /// Opens the chat or, while another Misar has it open, a copy of it.
    pub fn open_or_copy(&self, id: &str) -> Result<StoredChat> {
        if let Some(chat) = self.open(id)? {
            return Ok(chat);
        }
        let copy = new_id();
        let from = self.folder.join(id);
        let to = self.folder.join(&copy);
        private_folder(&to)?;
        // The log goes first, so that every version it names is there to be linked.
        std::fs::copy(from.join(file::FILE), to.join(file::FILE))?;
        // Any other hidden file is still being written.
        let is_whole = |name: OsString| {
            name == file::NAME_FILE || name != file::FILE && !name.as_encoded_bytes().starts_with(b".")
        };
        for file in from.read_dir()?.flatten().filter(|file| is_whole(file.file_name())) {
            std::fs::hard_link(file.path(), to.join(file.file_name()))?;
        }
        let opened = self.open(&copy)?.context("its copy is in use")?;
        Ok(StoredChat { is_copy: true, ..opened })
    }

    /// Newest first. Each log is read only when the iterator gets to it.
    pub fn list(&self) -> impl Iterator<Item = Listing> {
        self.ids().into_iter().map(|Dated { age, id }| {
            let (frontend, first_prompt) = match Log::peek(&self.folder.join(&id)) {
                Ok((header, title)) => (header.frontend, title),
                Err(error) => (Frontend::Headless, format!("(unreadable: {error})")),
            };
            let name = std::fs::read_to_string(self.folder.join(&id).join(file::NAME_FILE)).ok();
            Listing { id, first_prompt, name, frontend, age }
        })
    }

    /// Deletes the chats that are older than `age` and open nowhere. Gives how many.
    pub fn prune(&self, age: Duration) -> usize {
        let mut deleted = 0;
        for chat in self.ids().into_iter().filter(|chat| chat.age > age) {
            let folder = self.folder.join(chat.id);
            if let Ok(Some(_held)) = Log::open(&folder, self.versions.clone()) {
                deleted += usize::from(std::fs::remove_dir_all(folder).is_ok());
            }
        }
        deleted
    }

    fn ids(&self) -> Vec<Dated> {
        let now = SystemTime::now();
        let dated = |chat: std::fs::DirEntry| {
            let modified = chat.path().join(file::FILE).metadata().ok()?.modified().ok()?;
            let age = now.duration_since(modified).unwrap_or_default();
            Some(Dated { age, id: chat.file_name().into_string().ok()? })
        };
        let mut ids: Vec<_> =
            self.folder.read_dir().into_iter().flatten().flatten().filter_map(dated).collect();
        ids.sort();
        ids
    }
}

fn new_id() -> String {
    format!("{}-{:04x}", jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S"), fastrand::u16(..))
}
