//! Which entries are still sent, and as which turns.

use super::{Conversation, NUDGE, Turn};
use crate::protocol::{Entry, Image, Message, Reply, ToolCall, ToolResult, ToolState};
use crate::text::clip;
use std::borrow::Cow;
use std::sync::Arc;

/// What is left of pruned tool output or an attachment.
const PRUNED_SIZE: usize = 300;

/// The places in the entries before which less is sent.
#[derive(Default)]
struct Cuts<'a> {
    /// It stands in for the entries before `kept_from`.
    summary: Option<&'a str>,
    kept_from: usize,
    pruned_before: usize,
    /// The last entry that changed what came before it, which voids the signatures so far.
    last_rewrite: usize,
}

struct Folder<'a> {
    conversation: Conversation<'a>,
    cuts: Cuts<'a>,
    /// Those of the last reply.
    calls: &'a [ToolCall],
    /// From the results of those calls so far.
    pictures: Vec<&'a Image>,
}

pub fn fold<'a>(system: &str, entries: &'a [Arc<Entry>], server: &str) -> Conversation<'a> {
    let cuts = Cuts::of(entries);
    let kept_from = cuts.kept_from;
    let mut conversation = Conversation { system: system.to_owned(), turns: Vec::new() };
    for text in standing_briefings(&entries[..kept_from]) {
        conversation.brief(text);
    }
    if let Some(summary) = cuts.summary {
        conversation.say(summary.into());
    }
    let mut folder = Folder { conversation, cuts, calls: &[], pictures: Vec::new() };
    for (at, entry) in entries.iter().enumerate().skip(kept_from) {
        match &**entry {
            Entry::Briefing { text, .. } => folder.conversation.brief(text),
            Entry::User(message) => folder.add_message(at, message),
            Entry::Assistant(reply) => folder.add_reply(at, reply, server),
            Entry::ToolResult(result) => folder.add_result(at, result),
            _ => {}
        }
    }
    folder.conversation
}

/// A summary is no substitute for standing guidance, so the latest of each topic stays.
fn standing_briefings(summarised: &[Arc<Entry>]) -> impl Iterator<Item = &str> {
    let mut standing: Vec<(&str, &str)> = Vec::new();
    for entry in summarised {
        if let Entry::Briefing { topic, text } = &**entry
            && topic != NUDGE
        {
            standing.retain(|(earlier, _)| earlier != topic);
            standing.push((topic, text));
        }
    }
    standing.into_iter().map(|(_, text)| text)
}

impl<'a> Cuts<'a> {
    fn of(entries: &'a [Arc<Entry>]) -> Self {
        let mut cuts = Self::default();
        for (at, entry) in entries.iter().enumerate() {
            match &**entry {
                Entry::Compacted { summary, kept_from } => {
                    cuts.summary = Some(summary);
                    cuts.kept_from = at.min(*kept_from);
                }
                Entry::Pruned { before } => cuts.pruned_before = cuts.pruned_before.max(*before),
                Entry::Tools { .. } => {}
                _ => continue,
            }
            cuts.last_rewrite = at;
        }
        cuts
    }

    fn prunes(&self, at: usize) -> bool {
        at < self.pruned_before
    }

    fn remains_of(&self, at: usize, text: &'a str) -> Cow<'a, str> {
        if self.prunes(at) && text.len() > 2 * PRUNED_SIZE {
            format!("{}\n[The rest was pruned to save room.]", clip::start(text, PRUNED_SIZE)).into()
        } else {
            text.into()
        }
    }
}

impl<'a> Folder<'a> {
    fn add_message(&mut self, at: usize, message: &'a Message) {
        for attachment in &message.attachments {
            self.conversation.say(self.cuts.remains_of(at, &attachment.text));
        }
        self.conversation.say(message.text.as_str().into());
        if !self.cuts.prunes(at)
            && let Some(Turn::User { images, .. }) = self.conversation.turns.last_mut()
        {
            images.extend(message.attachments.iter().filter_map(|attachment| attachment.image.as_ref()));
        }
    }

    fn add_reply(&mut self, at: usize, reply: &'a Reply, server: &str) {
        if reply.text.trim().is_empty() && reply.calls.is_empty() {
            return;
        }
        self.calls = &reply.calls;
        let signed = at > self.cuts.last_rewrite && reply.server == server;
        self.conversation.turns.push(Turn::Assistant { reply: Cow::Borrowed(reply), signed });
    }

    fn add_result(&mut self, at: usize, result: &'a ToolResult) {
        let output = self.cuts.remains_of(at, &result.output);
        let Some(call) = self.calls.iter().find(|call| call.id == result.id) else {
            // The user made this call, and a server refuses a result that answers none of the model's.
            self.conversation.say(output);
            return;
        };
        let failed = result.state != ToolState::Done;
        self.conversation.turns.push(Turn::Result { id: &call.id, tool: &call.name, output, failed });
        if !self.cuts.prunes(at) {
            self.pictures.extend(&result.images);
        }
        // Not every wire takes a picture as a result, but all take one after the last.
        let is_last = self.calls.last().is_some_and(|last| last.id == call.id);
        if is_last && !self.pictures.is_empty() {
            let images = std::mem::take(&mut self.pictures);
            self.conversation.turns.push(Turn::User { text: "The tools' pictures.".into(), images });
        }
    }
}
