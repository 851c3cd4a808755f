//! What a chat's entries add up to.

mod unreviewed;

use crate::protocol::{
    Cause, Change, Entry, Mode, ModelChoice, Persona, Seen, Spent, Stage, Standing, Step, ToolCall, Usage,
    combine,
};
use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use unreviewed::Unreviewed;

#[derive(Default)]
pub struct State {
    /// The conversation, without what was rewound.
    pub entries: Vec<Arc<Entry>>,
    /// What the user calls the chat.
    pub name: Option<String>,
    /// Switches made in this chat.
    pub mode: Option<Mode>,
    pub persona: Option<Persona>,
    pub model: Option<ModelChoice>,
    /// Where the chat's requests have gone since the last switch of model.
    pub served: Option<ModelChoice>,
    /// Rewinding gives no money back, so this counts everything.
    pub spent: Spent,
    pub unreviewed: Unreviewed,
    /// Every change to a file or folder.
    steps: Vec<DatedStep>,
    /// Where the steps of a checkpoint start, until its outcome is logged.
    unsettled: Option<usize>,
    /// Each with the number of steps before it.
    heads: Vec<(usize, String)>,
    last_rewind: Option<Rewind>,
    talk: Talk,
}

/// What it takes to take a rewind back.
struct Rewind {
    /// Where its own steps start.
    first_step: usize,
    /// The conversation before it, unless that was left alone or has gone on since.
    earlier: Option<Earlier>,
}

struct Earlier {
    entries: Vec<Arc<Entry>>,
    /// What each step's `messages` was.
    dates: Vec<usize>,
}

struct DatedStep {
    /// How many user messages came before it.
    messages: usize,
    step: Step,
}

/// The part of the state that a rewind works out anew.
#[derive(Default)]
struct Talk {
    messages: usize,
    briefings: HashMap<String, String>,
    seen: HashMap<(PathBuf, String), Vec<Range<usize>>>,
    open_calls: Vec<ToolCall>,
    external_tools: String,
    stage: Option<Stage>,
    staged: Vec<Change>,
}

impl State {
    pub fn of(entries: Vec<Entry>) -> Self {
        let mut state = Self::default();
        for entry in entries {
            state.apply(Arc::new(entry));
        }
        state
    }

    pub fn apply(&mut self, entry: Arc<Entry>) {
        match &*entry {
            Entry::Assistant(reply) if !reply.server.is_empty() => {
                self.pay(reply.usage, reply.cost);
                self.note_server(&reply.server);
                self.spent.context = reply.usage.input.saturating_add(reply.usage.output);
            }
            Entry::Spent { usage, cost } => self.pay(*usage, *cost),
            Entry::Pruned { .. } | Entry::Compacted { .. } | Entry::Rewound { .. } => self.spent.context = 0,
            Entry::Changed { steps } => self.unreviewed.take_steps(steps),
            Entry::Reviewing(reviewing) => self.unreviewed.take(reviewing),
            Entry::Rewinding => self.unreviewed.begin_rewind(),
            Entry::Unrewound => self.unreviewed.take_rewind_back(),
            _ => {}
        }
        match &*entry {
            Entry::Model { choice } => {
                self.model.clone_from(choice);
                self.served = None;
            }
            Entry::Served { choice } => self.served = Some(choice.clone()),
            Entry::Named { name } => self.name = Some(name.clone()),
            Entry::Mode { mode } => self.mode = *mode,
            Entry::Persona { persona } => self.persona = *persona,
            Entry::Checkpoint { steps } => {
                self.unsettled = Some(self.steps.len());
                self.record(steps);
            }
            Entry::Changed { steps } => {
                self.steps.truncate(self.unsettled.take().unwrap_or(usize::MAX));
                self.record(steps);
            }
            Entry::Head { commit } => self.heads.push((self.steps.len(), commit.clone())),
            Entry::Rewinding => {
                self.last_rewind = Some(Rewind { first_step: self.steps.len(), earlier: None })
            }
            Entry::Rewound { messages } => return self.rewind(*messages),
            Entry::Unrewound => return self.unrewind(),
            Entry::User(_) => {
                if let Some(rewind) = &mut self.last_rewind {
                    rewind.earlier = None;
                }
                self.talk.apply(&entry);
            }
            other => self.talk.apply(other),
        }
        self.entries.push(entry);
    }

    fn pay(&mut self, usage: Usage, cost: Option<f64>) {
        let spent = &mut self.spent;
        let total = spent.total;
        spent.total = Usage {
            input: total.input.saturating_add(usage.input),
            output: total.output.saturating_add(usage.output),
            cached: total.cached.saturating_add(usage.cached),
            cache_written: total.cache_written.saturating_add(usage.cache_written),
        };
        spent.requests += 1;
        spent.known_cost += cost.unwrap_or_default();
        spent.unpriced += u64::from(cost.is_none());
    }

    /// Format 1 has no `Served` entries: there, only a reply names its provider, before its address.
    fn note_server(&mut self, server: &str) {
        let provider = server.rsplit_once(' ').map_or(server, |(provider, _)| provider);
        if self.served.as_ref().is_none_or(|served| served.provider != provider) {
            self.served = Some(ModelChoice { provider: provider.to_owned(), model: String::new() });
        }
    }

    fn record(&mut self, steps: &[Step]) {
        let messages = self.talk.messages;
        self.steps.extend(steps.iter().map(|step| DatedStep { messages, step: step.clone() }));
    }

    fn rewind(&mut self, messages: usize) {
        if let Some(rewind) = &mut self.last_rewind {
            let dates = self.steps.iter().map(|dated| dated.messages).collect();
            rewind.earlier = Some(Earlier { entries: self.entries.clone(), dates });
        }
        self.entries.truncate(self.position_of(messages));
        self.fold_talk();
        for dated in &mut self.steps {
            dated.messages = dated.messages.min(messages);
        }
    }

    fn unrewind(&mut self) {
        let Some(earlier) = self.last_rewind.take().and_then(|rewind| rewind.earlier) else { return };
        self.entries = earlier.entries;
        self.fold_talk();
        for (at, dated) in self.steps.iter_mut().enumerate() {
            dated.messages = earlier.dates.get(at).copied().unwrap_or(self.talk.messages);
        }
    }

    fn fold_talk(&mut self) {
        self.talk = Talk::default();
        for entry in &self.entries {
            self.talk.apply(entry);
        }
    }

    /// The steps of the last rewind, if there is one to take back.
    pub fn steps_of_rewind(&self) -> Option<impl Iterator<Item = &Step>> {
        let later = self.steps.get(self.last_rewind.as_ref()?.first_step..)?;
        Some(later.iter().map(|dated| &dated.step).filter(|step| step.provenance.cause == Cause::Rewind))
    }

    /// Whether taking the last rewind back would bring messages back.
    pub fn has_rewound_messages(&self) -> bool {
        self.last_rewind.as_ref().is_some_and(|rewind| rewind.earlier.is_some())
    }

    pub fn last_head(&self) -> Option<&str> {
        self.heads.last().map(|(_, commit)| commit.as_str())
    }

    /// The commit under the first step since the user message with this index.
    pub fn head_since(&self, message: usize) -> Option<&str> {
        let first = self.steps.iter().position(|dated| dated.messages > message)?;
        self.heads.iter().rfind(|(steps_before, _)| *steps_before <= first).map(|(_, commit)| commit.as_str())
    }

    /// The index in `entries` of the user message with this index.
    pub fn position_of(&self, message: usize) -> usize {
        let mut messages =
            self.entries.iter().enumerate().filter(|(_, entry)| matches!(***entry, Entry::User(_)));
        messages.nth(message).map_or(self.entries.len(), |(at, _)| at)
    }

    pub fn messages(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().filter_map(|entry| match &**entry {
            Entry::User(message) => Some(message.text.as_str()),
            _ => None,
        })
    }

    pub fn briefing(&self, topic: &str) -> Option<&str> {
        self.talk.briefings.get(topic).map(String::as_str)
    }

    /// The workflow that is under way.
    pub fn stage(&self) -> Option<&Stage> {
        self.talk.stage.as_ref()
    }

    pub fn is_in(&self, workflow: &str) -> bool {
        self.stage().is_some_and(|stage| stage.workflow == workflow)
    }

    pub fn staged(&self) -> &[Change] {
        &self.talk.staged
    }

    /// The entries from the message on that began the last workflow.
    pub fn since_workflow(&self) -> &[Arc<Entry>] {
        let begun = self
            .entries
            .iter()
            .rposition(|entry| matches!(&**entry, Entry::Phase(stage) if stage.standing == Standing::Begun));
        let asked =
            self.entries[..begun.unwrap_or(0)].iter().rposition(|entry| matches!(**entry, Entry::User(_)));
        &self.entries[asked.unwrap_or(0)..]
    }

    pub fn external_tools(&self) -> &str {
        &self.talk.external_tools
    }

    /// Calls that have no result yet.
    pub fn open_calls(&self) -> &[ToolCall] {
        &self.talk.open_calls
    }

    /// The steps made since the user message with this index was sent.
    pub fn steps_since(&self, message: usize) -> impl Iterator<Item = &Step> {
        self.steps.iter().filter(move |dated| dated.messages > message).map(|dated| &dated.step)
    }

    /// Every change to a file or link. One that was moved has a step at each of its places.
    pub fn file_steps(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().map(|dated| &dated.step).filter(|step| step.is_of_file())
    }

    /// The steps of a checkpoint that a crash cut short.
    pub fn unsettled_steps(&self) -> Option<Vec<Step>> {
        Some(self.steps[self.unsettled?..].iter().map(|dated| dated.step.clone()).collect())
    }

    /// Whether the model has been shown every line of this text of this file.
    pub fn has_seen(&self, path: &Path, text: &str) -> bool {
        self.has_been_shown(&Seen::whole(path, text))
    }

    pub fn has_been_shown(&self, part: &Seen) -> bool {
        let mut ranges =
            self.talk.seen.get(&(part.path.clone(), part.digest.clone())).cloned().unwrap_or_default();
        ranges.sort_by_key(|range| range.start);
        let mut reach = part.lines.start;
        for range in ranges {
            if range.start <= reach {
                reach = reach.max(range.end);
            }
        }
        reach >= part.lines.end
    }
}

impl Talk {
    fn apply(&mut self, entry: &Entry) {
        match entry {
            Entry::Briefing { topic, text } => {
                self.briefings.insert(topic.clone(), text.clone());
            }
            Entry::User(message) => {
                self.messages += 1;
                for seen in message.attachments.iter().flat_map(|attachment| &attachment.seen) {
                    self.see(seen);
                }
            }
            Entry::Pruned { before: 1.. } | Entry::Compacted { .. } => self.seen.clear(),
            Entry::Phase(stage) if matches!(stage.standing, Standing::Done | Standing::Left) => {
                self.stage = None;
                self.staged = Vec::new();
            }
            Entry::Phase(stage) => self.stage = Some(stage.clone()),
            Entry::Staged { changes } if changes.is_empty() => self.staged.clear(),
            Entry::Staged { changes } => {
                for change in changes {
                    combine(&mut self.staged, change.clone());
                }
            }
            Entry::Tools { digest } => self.external_tools.clone_from(digest),
            Entry::Assistant(reply) => self.open_calls.clone_from(&reply.calls),
            Entry::ToolResult(result) => {
                self.open_calls.retain(|call| call.id != result.id);
                for seen in &result.seen {
                    self.see(seen);
                }
            }
            _ => {}
        }
    }

    fn see(&mut self, seen: &Seen) {
        self.seen.entry((seen.path.clone(), seen.digest.clone())).or_default().push(seen.lines.clone());
    }
}
