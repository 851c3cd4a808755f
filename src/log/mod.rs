//! Chats: an append-only log of entries, and the state that is folded from it.

mod file;
mod state;
mod store;

#[cfg(any(test, fuzzing))]
pub use file::entries;
pub use file::private_folder;
pub use state::State;
pub use store::{Frontend, Listing, Store};

use crate::protocol::{Content, Entry, Event, Level, Link, Notice, Version};
use crate::text::digest;
use anyhow::Result;
use file::Log;
use std::sync::{Arc, Mutex, MutexGuard};

/// An open chat. Appending stores an entry, folds it into the state and shows it.
pub struct ChatLog {
    pub id: String,
    log: Mutex<Log>,
    state: Mutex<State>,
    link: Arc<Link>,
}

impl ChatLog {
    fn new(id: String, log: Log, entries: Vec<Entry>, link: Arc<Link>) -> Self {
        let mut state = State::default();
        entries.into_iter().for_each(|entry| state.apply(Arc::new(entry)));
        Self { id, log: Mutex::new(log), state: Mutex::new(state), link }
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
        if let (true, Err(error)) = (was_stored, stored) {
            self.link.remark(Level::Warning, format!("This chat is not being saved: {error:#}"));
        }
    }

    /// A line for the user that stays in the chat.
    pub fn note(&self, level: Level, text: String) {
        self.append(Entry::Notice(Notice { level, text }));
    }

    /// Makes the frontend show this chat as it now stands.
    pub fn show(&self) {
        self.link.emit(Event::Opened { chat: self.id.clone(), entries: self.state().entries.clone() });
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
