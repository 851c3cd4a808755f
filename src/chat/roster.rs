//! The chats that are open in one host.

use super::Chat;
use crate::protocol::ChatId;
use std::path::Path;
use std::sync::{Arc, Mutex};

#[derive(Default)]
pub struct Roster {
    /// In the order in which they were last current.
    chats: Mutex<Vec<Arc<Chat>>>,
}

impl Roster {
    /// Makes it its project's current chat.
    pub fn promote(&self, chat: Arc<Chat>) {
        self.remove(chat.id());
        self.chats.lock().unwrap().push(chat);
    }

    pub fn remove(&self, id: ChatId) {
        self.chats.lock().unwrap().retain(|chat| chat.id() != id);
    }

    pub fn current_in(&self, root: &Path) -> Option<Arc<Chat>> {
        self.chats.lock().unwrap().iter().rfind(|chat| chat.project().root() == root).cloned()
    }

    /// The one that was current longest ago comes first.
    pub fn all(&self) -> Vec<Arc<Chat>> {
        self.chats.lock().unwrap().clone()
    }
}
