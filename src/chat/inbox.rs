//! Submissions that wait their turn.

use crate::commands::{self};
use crate::protocol::{Event, Link, Prompt};
use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

#[derive(Clone)]
pub struct Inbox {
    prompts: Arc<Mutex<VecDeque<Prompt>>>,
    link: Arc<Link>,
}

impl Inbox {
    pub fn new(link: Arc<Link>) -> Self {
        Self { prompts: Arc::default(), link }
    }

    pub fn push(&self, prompt: Prompt, will_wait: bool) {
        self.prompts.lock().unwrap().push_back(prompt);
        if will_wait {
            self.announce();
        }
    }

    pub fn push_first(&self, prompt: Prompt) {
        self.prompts.lock().unwrap().push_front(prompt);
    }

    pub fn next(&self) -> Option<Prompt> {
        self.take_if(|_| true)
    }

    /// The next submission, if it is a plain message that can join a run.
    pub fn next_message(&self) -> Option<Prompt> {
        self.take_if(|prompt| commands::parse(&prompt.text).is_none())
    }

    pub fn is_empty(&self) -> bool {
        self.prompts.lock().unwrap().is_empty()
    }

    /// Returns all that waits to the user's input, where each goes above the one before.
    pub fn hand_back(&self) {
        let waiting: Vec<Prompt> = std::iter::from_fn(|| self.next()).collect();
        waiting.into_iter().rev().for_each(|prompt| self.link.emit(Event::Unsent { text: prompt.text }));
    }

    fn take_if(&self, wanted: impl Fn(&Prompt) -> bool) -> Option<Prompt> {
        let prompt = self.prompts.lock().unwrap().pop_front_if(|prompt| wanted(prompt))?;
        self.announce();
        Some(prompt)
    }

    fn announce(&self) {
        let prompts = self.prompts.lock().unwrap();
        self.link
            .emit(Event::Queued { messages: prompts.iter().map(|prompt| prompt.text.clone()).collect() });
    }
}
