//! Chats: an append-only log of entries, and the state that is folded from it.

mod file;
mod state;
mod store;
#[cfg(test)]
mod tests;
mod versions;

#[cfg(any(test, fuzzing))]
pub use file::entries;
pub use state::State;
pub use store::{Frontend, Listing, Store, StoredChat};
pub use versions::{Durability, Versions};

use crate::protocol::{Content, Entry, Event, Level, Link, Notice, Version};
use crate::text::digest;
use anyhow::Result;
use file::Log;
use std::sync::{Arc, Mutex, MutexGuard};

/// An open chat. Appending stores an entry, folds it into the state and shows it.
pub struct ChatLog {
    log: Mutex<Log>,
    state: Mutex<State>,
    link: Arc<Link>,
}

impl ChatLog {
    pub fn new(stored: StoredChat, link: Arc<Link>) -> Self {
        Self { log: Mutex::new(stored.log), state: Mutex::new(State::of(stored.entries)), link }
    }

    /// Takes a stored chat in place of the blank one that it began as.
    pub fn become_stored(&self, stored: StoredChat) {
        let mut log = self.log.lock().unwrap();
        *log = stored.log;
        *self.state() = State::of(stored.entries);
    }

    /// What `/resume` and `-r` know it by.
    pub fn id(&self) -> String {
        self.log.lock().unwrap().id()
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// If the disk fails, the chat goes on in memory and is stored when it can be.
    pub fn append(&self, entry: Entry) {
        let mut log = self.log.lock().unwrap();
        let was_stored = log.is_current();
        let stored = log.append(&entry);
        let entry = Arc::new(entry);
        self.state().apply(entry.clone());
        self.link.emit(Event::Logged(entry));
        if was_stored && let Err(error) = stored {
            self.link.remark(Level::Warning, format!("This chat is not being saved: {error:#}"));
        }
    }

    /// A line for the user that stays in the chat.
    pub fn note(&self, level: Level, text: String) {
        self.append(Entry::Notice(Notice { level, text }));
    }

    /// Makes the frontend show this chat as it now stands.
    pub fn show(&self) {
        let chat = self.id();
        self.link.emit(Event::Opened { chat, entries: self.state().entries.clone() });
    }

    /// Whether entries go to disk. What is appended while they do not is stored once they do.
    pub fn set_stored(&self, stored: bool) {
        self.log.lock().unwrap().stored = stored;
    }

    /// Stores a file's content, so that it can be put back.
    pub fn keep(&self, content: &Content) -> Result<Version> {
        let version = Version {
            digest: digest(&content.bytes),
            kind: content.kind,
            attributes: content.attributes.clone(),
        };
        if !content.kind.is_folder() {
            self.log.lock().unwrap().keep(&version.digest, &content.bytes)?;
        }
        Ok(version)
    }

    /// Makes sure that a content which is in `source` is among the chat's own.
    pub fn adopt(&self, digest: &str, source: &Arc<Versions>) -> Result<()> {
        let mut log = self.log.lock().unwrap();
        if log.stores_in(source) { Ok(()) } else { log.keep(digest, &source.get(digest)?) }
    }

    pub fn is_stored(&self) -> bool {
        self.log.lock().unwrap().stored
    }

    /// Fails if the stored copy is missing, or is not what its digest says.
    pub fn kept(&self, version: &Version) -> Result<Content> {
        let bytes = if version.kind.is_folder() {
            Vec::new()
        } else {
            self.log.lock().unwrap().kept(&version.digest)?
        };
        Ok(Content { bytes, kind: version.kind, attributes: version.attributes.clone() })
    }
}
