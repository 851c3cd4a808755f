//! A chat's entries as the turns that a model is sent, whatever the wire.

use crate::protocol::{Entry, Image, Reply, ToolState};
use crate::text::clip;
use std::borrow::Cow;
use std::sync::Arc;

/// The topic of a briefing that asks for one reply, and does not stand beyond it.
pub const NUDGE: &str = "nudge";
/// What is left of pruned tool output or an attachment.
const PRUNED_SIZE: usize = 300;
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
        let (mut start, mut summary, mut pruned_to, mut last_reset) = (0, None, 0, 0);
        for (at, entry) in entries.iter().enumerate() {
            match &**entry {
                Entry::Compacted { summary: text, kept_from } => {
                    (start, summary, last_reset) = (at.min(*kept_from), Some(text), at)
                }
                Entry::Tools { .. } => last_reset = at,
                Entry::Pruned { before } => (pruned_to, last_reset) = (pruned_to.max(*before), at),
                _ => {}
            }
        }
        let mut conversation = Self { system: system.to_owned(), turns: Vec::new() };
        // A summary is no substitute for standing guidance, so the latest of each topic stays.
        let mut standing: Vec<(&str, &str)> = Vec::new();
        for entry in &entries[..start] {
            if let Entry::Briefing { topic, text } = &**entry
                && topic != NUDGE
            {
                standing.retain(|(earlier, _)| earlier != topic);
                standing.push((topic, text));
            }
        }
        standing.into_iter().for_each(|(_, text)| conversation.brief(text));
        summary.into_iter().for_each(|summary| conversation.say(summary.into()));

        let (mut calls, mut pictures): (&[crate::protocol::ToolCall], Vec<&Image>) = (&[], Vec::new());
        for (at, entry) in entries.iter().enumerate().skip(start) {
            let kept = |text: &'a str| match at < pruned_to && text.len() > 2 * PRUNED_SIZE {
                true => Cow::from(format!(
                    "{}\n[The rest was pruned to save room.]",
                    clip::start(text, PRUNED_SIZE)
                )),
                false => text.into(),
            };
            match &**entry {
                Entry::Briefing { text, .. } => conversation.brief(text),
                Entry::User(message) => {
                    message
                        .attachments
                        .iter()
                        .for_each(|attachment| conversation.say(kept(&attachment.text)));
                    conversation.say(message.text.as_str().into());
                    if let Some(Turn::User { images, .. }) =
                        conversation.turns.last_mut().filter(|_| at >= pruned_to)
                    {
                        images.extend(
                            message.attachments.iter().filter_map(|attachment| attachment.image.as_ref()),
                        );
                    }
                }
                Entry::Assistant(reply) if reply.text.trim().is_empty() && reply.calls.is_empty() => {}
                Entry::Assistant(reply) => {
                    calls = &reply.calls;
                    conversation.turns.push(Turn::Assistant {
                        reply: Cow::Borrowed(reply),
                        signed: at > last_reset && reply.server == server,
                    });
                }
                Entry::ToolResult(result) => match calls.iter().find(|call| call.id == result.id) {
                    Some(call) => {
                        let (output, failed) = (kept(&result.output), result.state != ToolState::Done);
                        conversation.turns.push(Turn::Result {
                            id: &call.id,
                            tool: &call.name,
                            output,
                            failed,
                        });
                        pictures.extend(result.images.iter().filter(|_| at >= pruned_to));
                        // Not every wire takes a picture as a result, but all take one after the last.
                        if !pictures.is_empty() && calls.last().is_some_and(|last| last.id == call.id) {
                            conversation.turns.push(Turn::User {
                                text: "The tools' pictures.".into(),
                                images: std::mem::take(&mut pictures),
                            });
                        }
                    }
                    None => conversation.say(kept(&result.output)),
                },
                _ => {}
            }
        }
        conversation
    }

    fn brief(&mut self, text: &'a str) {
        match self.turns.is_empty() {
            true if !text.is_empty() => self.system.extend(["\n\n", text]),
            _ => self.say(text.into()),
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
                && !std::mem::take(images).is_empty()
            {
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
                tokens_in(reply.text.len() + calls + if *signed { reply.reasoning.len() } else { 0 })
            }
            Self::Result { output, .. } => tokens_in(output.len()),
        }
    }
}
