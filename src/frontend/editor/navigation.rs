//! Getting about: from the transcript to a file, and back through earlier prompts.

use super::messages::Op;
use crate::log::Store;
use crate::protocol::Entry;
use crate::view::Line;
use crate::workspace::Workspace;
use std::sync::Arc;

const EARLIER_CHATS: usize = 30;

/// A jump to the `path:line:column` under the cursor, or else to the line's first.
pub fn jump(line: &Line, column: usize, workspace: &Workspace) -> Option<Op> {
    let target = |word: &str| {
        let mut parts = word.trim_end_matches(['.', ':']).trim_start_matches('@').split([':', '#']);
        let path = workspace.place(parts.next()?).named;
        let mut number = || parts.next()?.trim_start_matches('L').split('-').next()?.parse().ok();
        let line = number().unwrap_or(1);
        let column = number().unwrap_or(1);
        path.is_file().then_some(Op::Jump { path, line, column })
    };
    let parts = |c: char| c.is_whitespace() || "`'\"()[]<>,;*".contains(c);
    let (before, after) = line.text.split_at(line.text.floor_char_boundary(column));
    let under_cursor = [before.rsplit(parts).next()?, after.split(parts).next()?].concat();
    // On a fold's first line, anywhere but on the path means the fold.
    target(&under_cursor).or_else(|| {
        line.text.split(parts).filter(|word| line.folds == 0 && word.contains(['/', '.'])).find_map(target)
    })
}

/// What the user has sent, oldest first.
pub struct History {
    prompts: Vec<String>,
    /// Until earlier chats' first prompts have been added, which waits for the first step.
    store: Option<Arc<Store>>,
    browsing: Option<Browsing>,
}

struct Browsing {
    /// The prompt that the input shows.
    at: usize,
    /// What it held before.
    draft: String,
}

impl History {
    pub fn new(store: Arc<Store>) -> Self {
        Self { prompts: Vec::new(), store: Some(store), browsing: None }
    }

    pub fn add(&mut self, prompt: &str) {
        self.prompts.retain(|earlier| earlier != prompt);
        self.prompts.push(prompt.to_owned());
        self.browsing = None;
    }

    pub fn recall_chat(&mut self, entries: &[Arc<Entry>]) {
        let texts = entries.iter().rev().filter_map(|entry| {
            if let Entry::User(message) = &**entry { Some(message.text.clone()) } else { None }
        });
        self.add_older(texts.take(200));
    }

    fn add_older(&mut self, newest_first: impl Iterator<Item = String>) {
        for text in newest_first {
            if !text.is_empty() && !self.prompts.contains(&text) {
                self.prompts.insert(0, text);
            }
        }
        self.browsing = None;
    }

    /// The input's next text, given its present one.
    pub fn step(&mut self, older: bool, text: String) -> Option<String> {
        if let Some(store) = self.store.take() {
            self.add_older(store.list().take(EARLIER_CHATS).map(|chat| chat.first_prompt));
        }
        // Text that the user has changed is a draft, to be found again at the bottom.
        let unchanged = self.browsing.take().filter(|browsing| self.prompts[browsing.at] == text);
        let Browsing { at, draft } = unchanged.unwrap_or(Browsing { at: self.prompts.len(), draft: text });
        let next = if older { at.saturating_sub(1) } else { at + 1 };
        match self.prompts.get(next) {
            Some(prompt) => {
                self.browsing = Some(Browsing { at: next, draft });
                Some(prompt.clone())
            }
            None => (at < self.prompts.len()).then_some(draft),
        }
    }
}
