//! A chat's entries as the turns that a model is sent, whatever the wire.

mod folding;
#[cfg(test)]
mod tests;

use crate::protocol::{Entry, Image, Reply};
use std::borrow::Cow;
use std::sync::Arc;

/// The topic of a briefing that asks for one reply, and does not stand beyond it.
pub const NUDGE: &str = "nudge";
/// Code runs at about this many bytes a token; prose at more.
const BYTES_PER_TOKEN: f64 = 3.5;
const TOKENS_PER_IMAGE: u64 = 1500;

#[derive(Clone)]
pub struct Conversation<'a> {
    pub system: String,
    pub turns: Vec<Turn<'a>>,
}

#[derive(Clone)]
pub enum Turn<'a> {
    User {
        text: Cow<'a, str>,
        images: Vec<&'a Image>,
    },
    /// `signed` is set while its reasoning and signatures may go back as they came.
    Assistant {
        reply: Cow<'a, Reply>,
        signed: bool,
    },
    Result {
        id: &'a str,
        tool: &'a str,
        output: Cow<'a, str>,
        failed: bool,
    },
}

pub fn tokens_in(bytes: usize) -> u64 {
    (bytes as f64 / BYTES_PER_TOKEN).ceil() as u64
}

pub fn bytes_for(tokens: u64) -> usize {
    (tokens as f64 * BYTES_PER_TOKEN) as usize
}

impl<'a> Conversation<'a> {
    /// `server` is where it will go.
    pub fn of(system: &str, entries: &'a [Arc<Entry>], server: &str) -> Self {
        folding::fold(system, entries, server)
    }

    fn brief(&mut self, text: &'a str) {
        if self.turns.is_empty() && !text.is_empty() {
            self.system.extend(["\n\n", text]);
        } else {
            self.say(text.into());
        }
    }

    /// Many chat templates insist that roles alternate, so neighbouring user texts are joined.
    pub fn say(&mut self, words: Cow<'a, str>) {
        match self.turns.last_mut() {
            _ if words.is_empty() => {}
            Some(Turn::User { text, .. }) => text.to_mut().extend(["\n\n", &words]),
            _ => self.turns.push(Turn::User { text: words, images: Vec::new() }),
        }
    }

    pub fn without_images(&self) -> Self {
        let mut blind = self.clone();
        for turn in &mut blind.turns {
            if let Turn::User { text, images } = turn
                && !images.is_empty()
            {
                images.clear();
                text.to_mut().insert_str(0, "[This model cannot be shown the pictures. Tell the user.]\n");
            }
        }
        blind
    }

    /// An estimate.
    pub fn tokens(&self) -> u64 {
        tokens_in(self.system.len()) + self.turns.iter().map(Turn::tokens).sum::<u64>()
    }
}

impl Turn<'_> {
    pub fn tokens(&self) -> u64 {
        match self {
            Self::User { text, images } => tokens_in(text.len()) + images.len() as u64 * TOKENS_PER_IMAGE,
            Self::Assistant { reply, signed } => {
                let calls: usize =
                    reply.calls.iter().map(|call| call.name.len() + call.arguments.len()).sum();
                let reasoning = if *signed { reply.reasoning.len() } else { 0 };
                tokens_in(reply.text.len() + calls + reasoning)
            }
            Self::Result { output, .. } => tokens_in(output.len()),
        }
    }
}
