//! Keeping a chat within the model's context: first by pruning old tool output, then by a summary.

use super::tool_list;
use crate::chat::Run;
use crate::model::conversation::{Conversation, Turn, bytes_for, tokens_in};
use crate::model::{Endpoint, Flaw, ModelRequest, Streamed, prints_a_call};
use crate::prompt::{self, tagged};
use crate::protocol::{Entry, Level};
use crate::text::clip;
use anyhow::{Result, bail, ensure};
use std::sync::Arc;

/// Shares of the window, in percent: where shortening starts, what it aims for, and what stays word for word.
const FULL: u64 = 80;
const ROOMY: u64 = 55;
const RECENT: u64 = 20;
const LONGEST_QUOTED_RESULT: usize = 1500;
const LONGEST_QUOTED_REQUEST: usize = 4000;

pub struct Compactor<'a> {
    pub run: &'a Run,
    pub endpoint: &'a Endpoint,
}

#[derive(PartialEq)]
pub enum Fullness {
    Fits,
    TooFull,
}

pub fn tool_tokens(run: &Run) -> u64 {
    let size = |tools: &[serde_json::Value]| tools.iter().map(|tool| tool.to_string().len()).sum::<usize>();
    static BUILT_IN: std::sync::OnceLock<usize> = std::sync::OnceLock::new();
    let built_in = crate::tools::declarations(crate::tools::Needs::Nothing);
    let built_in_bytes = BUILT_IN.get_or_init(|| size(built_in));
    let further_bytes = size(&tool_list::all(run)[built_in.len()..]);
    tokens_in(built_in_bytes + further_bytes)
}

impl Compactor<'_> {
    fn entries(&self) -> Vec<Arc<Entry>> {
        self.run.log().state().entries.clone()
    }

    fn conversation<'a>(&self, entries: &'a [Arc<Entry>]) -> Conversation<'a> {
        Conversation::of(prompt::SYSTEM.trim_end(), entries, &self.endpoint.server())
    }

    /// The next request's size: the server's last count and an estimate of what came since, if that is more.
    pub fn tokens(&self) -> u64 {
        let entries = self.entries();
        let counted = self.run.log().state().spent.context;
        let conversation = self.conversation(&entries);
        let since =
            conversation.turns.iter().rev().take_while(|turn| !matches!(turn, Turn::Assistant { .. }));
        let since: u64 = since.map(Turn::tokens).sum();
        let estimated = conversation.tokens() + tool_tokens(self.run);
        estimated.max(counted + since)
    }

    /// Shortens the chat if it nearly fills a known window.
    pub async fn look_ahead(&self) -> Fullness {
        let Some(window) = self.endpoint.facts.context else { return Fullness::Fits };
        let is_full = || self.tokens() * 100 > window * FULL;
        if !is_full() {
            return Fullness::Fits;
        }
        let fixed = tokens_in(self.conversation(&self.entries()).system.len()) + tool_tokens(self.run);
        if fixed * 100 > window * FULL {
            let text = format!(
                "Instructions and tools alone take about {fixed} of the window's {window} tokens. Raise `contextWindow`, or use a larger model."
            );
            self.run.link().remark(Level::Warning, text);
            return Fullness::TooFull;
        }
        // A first result that still fits is better read than summarised.
        if self.tokens() <= window && self.ends_with_first_result() {
            return Fullness::Fits;
        }
        if let Err(error) = self.shorten(window).await
            && !self.run.is_stopped()
        {
            self.run.link().remark(Level::Warning, format!("{error:#}"));
        }
        if is_full() { Fullness::TooFull } else { Fullness::Fits }
    }

    fn ends_with_first_result(&self) -> bool {
        let entries = self.entries();
        let replies = entries.iter().filter(|entry| is_reply(entry)).count();
        replies == 1 && matches!(self.conversation(&entries).turns.last(), Some(Turn::Result { .. }))
    }

    /// The server has said that it is too long, whatever the estimate says.
    pub async fn after_overflow(&self) -> Result<()> {
        let believed = self.endpoint.facts.context.unwrap_or(u64::MAX);
        self.shorten(believed.min(self.tokens())).await
    }

    async fn shorten(&self, window: u64) -> Result<()> {
        let mut entries = self.entries();
        let recent = self.recent(&entries, window);
        let tools = tool_tokens(self.run);
        let before = self.conversation(&entries).tokens() + tools;
        entries.push(Arc::new(Entry::Pruned { before: recent }));
        let after = self.conversation(&entries).tokens() + tools;
        // Estimates run low on some text, so the saving is scaled to what the server counted.
        let pruned = self.tokens() * after / before;
        if pruned * 100 > window * ROOMY {
            return self.summarise(window, "").await;
        }
        self.run.log().append(Entry::Pruned { before: recent });
        self.tell("Old tool output was pruned to make room.".to_owned());
        Ok(())
    }

    /// Where the part that stays word for word starts. It never parts a call from its results.
    fn recent(&self, entries: &[Arc<Entry>], window: u64) -> usize {
        let mut start = entries.len();
        let mut bytes = 0;
        for (at, entry) in entries.iter().enumerate().rev() {
            bytes += bytes_sent(entry);
            // A message that the model has yet to see always stays, and so do results that leave it room.
            let fits = matches!(&**entry, Entry::Assistant(reply) if !reply.calls.is_empty())
                && tokens_in(bytes) * 2 <= window;
            let is_last = start == entries.len() && !entries[at + 1..].iter().any(|later| is_reply(later));
            let unanswered = is_last && (fits || !is_reply(entry));
            if tokens_in(bytes) * 100 > window * RECENT && !unanswered {
                break;
            }
            if matches!(**entry, Entry::User(_) | Entry::Assistant(_)) {
                start = at;
            }
        }
        start
    }

    /// `/compact`.
    pub async fn on_request(&self, focus: &str) -> Result<()> {
        let believed = self.endpoint.facts.context.unwrap_or(u64::MAX);
        self.summarise(believed.min(self.tokens() * 2), focus).await
    }

    /// If it fails, the history stays as it is.
    async fn summarise(&self, window: u64, focus: &str) -> Result<()> {
        let entries = self.entries();
        let before = self.tokens();
        let summarised_to = summarised_to(&entries);
        let mut kept_from = self.recent(&entries, window).max(summarised_to);
        let has_news = |to: usize| entries[summarised_to..to].iter().any(|entry| is_reply(entry));
        if !has_news(kept_from) {
            kept_from = self.recent(&entries, 0);
        }
        ensure!(has_news(kept_from), "There is nothing in this chat that a summary could shorten.");
        // The last summary lies after the cut, but stands for what is before it.
        let earlier = entries[kept_from..].iter().filter(|entry| matches!(***entry, Entry::Compacted { .. }));
        let old: Vec<Arc<Entry>> = entries[..kept_from].iter().chain(earlier).cloned().collect();
        let record = clip::middle(&record(&self.conversation(&old)), bytes_for(window / 2).max(2000));
        let mut conversation =
            Conversation { system: prompt::SUMMARY.trim_end().to_owned(), turns: Vec::new() };
        conversation.say(format!("{}\n\nWrite the notes. {focus}", tagged("record", "", &record)).into());

        let notes = match self.run.showing("Summarising the chat", self.notes(conversation)).await {
            Ok(notes) => notes,
            Err(error) if self.run.is_stopped() => return Err(error),
            Err(error) => bail!("The chat could not be summarised, and is kept whole. {error:#}"),
        };
        let mut summary = tagged("summary_of_earlier_conversation", "", notes.trim());
        let last_request = entries.iter().rposition(|entry| matches!(**entry, Entry::User(_)));
        if let Some(at) = last_request
            && at < kept_from
            && let Entry::User(message) = &*entries[at]
        {
            summary += &format!(
                "\n\nThe user's last message was:\n{}",
                clip::middle(&message.text, LONGEST_QUOTED_REQUEST)
            );
        }
        self.run.log().append(Entry::Compacted { summary, kept_from });
        self.tell(format!(
            "The earlier part of the chat was summarised: about {before} tokens became {}.",
            self.tokens()
        ));
        Ok(())
    }

    async fn notes(&self, mut conversation: Conversation<'_>) -> Result<String> {
        let run = self.run;
        let mut tries = 1;
        loop {
            let request = ModelRequest { conversation: &conversation, tools: &[], live: false };
            let (flaw, reply) = match self.endpoint.stream(&request, run.link(), &run.signals().stop).await? {
                Streamed::Stopped(_) => bail!("Stopped."),
                Streamed::Flawed(flaw, reply) => (Some(flaw), reply),
                Streamed::Whole(reply) => {
                    let is_call = !reply.calls.is_empty() || prints_a_call(&reply.text, &tool_list::all(run));
                    (is_call.then_some(Flaw::PrintedCall), reply)
                }
            };
            run.log().append(Entry::Spent { usage: reply.usage, cost: reply.cost });
            ensure!(!reply.cut_off, "The summary was cut off.");
            let Some(flaw) = flaw else { return Ok(reply.text) };
            ensure!(tries < Flaw::TRIES, "{flaw} Gave up after {tries} tries.");
            tries += 1;
            conversation
                .say("Your last reply had no notes. Write them now, as plain text, and call no tool.".into());
        }
    }

    fn tell(&self, text: String) {
        self.run.log().note(Level::Info, text);
        self.run.announce();
    }
}

fn is_reply(entry: &Entry) -> bool {
    matches!(entry, Entry::Assistant(_))
}

fn bytes_sent(entry: &Entry) -> usize {
    match entry {
        Entry::User(message) => {
            let attached: usize = message.attachments.iter().map(|attachment| attachment.text.len()).sum();
            message.text.len() + attached
        }
        Entry::Assistant(reply) => {
            let arguments: usize = reply.calls.iter().map(|call| call.arguments.len()).sum();
            reply.text.len() + arguments
        }
        Entry::ToolResult(result) => result.output.len(),
        _ => 0,
    }
}

/// Where the part that the last summary stands for ends.
fn summarised_to(entries: &[Arc<Entry>]) -> usize {
    for entry in entries.iter().rev() {
        if let Entry::Compacted { kept_from, .. } = **entry {
            return kept_from.min(entries.len());
        }
    }
    0
}

/// The conversation as plain text, which any model can read and which no pairing rule applies to.
fn record(conversation: &Conversation) -> String {
    let turn = |turn: &Turn| match turn {
        Turn::User { text, .. } => format!("User: {text}"),
        Turn::Assistant { reply, .. } => {
            let mut text = format!("Agent: {}", reply.text);
            for call in &reply.calls {
                let arguments = clip::middle(&call.arguments, LONGEST_QUOTED_RESULT);
                text += &format!("\nCalled {} {arguments}", call.name);
            }
            text
        }
        Turn::Result { tool, output, .. } => {
            format!("Result of {tool}: {}", clip::middle(output, LONGEST_QUOTED_RESULT))
        }
    };
    conversation.turns.iter().map(turn).collect::<Vec<_>>().join("\n\n")
}
