//! Submissions that wait their turn.

use crate::protocol::{Event, Link, Prompt, commands};
use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

pub struct Inbox {
    prompts: Mutex<VecDeque<Prompt>>,
    link: Arc<Link>,
}

impl Inbox {
    pub fn new(link: Arc<Link>) -> Self {
        Self { prompts: Mutex::default(), link }
    }

    pub fn push(&self, prompt: Prompt, will_wait: bool) {
        self.prompts.lock().unwrap().push_back(prompt);
        if will_wait {
            self.announce();
        }
    }

    pub fn next(&self) -> Option<Prompt> {
        self.take_first(|_| true)
    }

    /// The next plain message, which can join a run. Commands before it wait for the run's end.
    pub fn next_message(&self) -> Option<Prompt> {
        self.take_first(|prompt| commands::split(&prompt.text).is_none())
    }

    pub fn is_empty(&self) -> bool {
        self.prompts.lock().unwrap().is_empty()
    }

    /// Returns all that waits to the user's input, where each goes above the one before.
    pub fn hand_back(&self) {
        let waiting: Vec<Prompt> = std::iter::from_fn(|| self.next()).collect();
        for prompt in waiting.into_iter().rev() {
            self.link.emit(Event::Unsent { text: prompt.text });
        }
    }

    fn take_first(&self, wanted: impl Fn(&Prompt) -> bool) -> Option<Prompt> {
        let mut prompts = self.prompts.lock().unwrap();
        let at = prompts.iter().position(wanted)?;
        let prompt = prompts.remove(at)?;
        drop(prompts);
        self.announce();
        Some(prompt)
    }

    fn announce(&self) {
        let prompts = self.prompts.lock().unwrap();
        self.link
            .emit(Event::Queued { messages: prompts.iter().map(|prompt| prompt.text.clone()).collect() });
    }
}
