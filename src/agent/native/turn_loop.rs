//! The loop of one run: ask the model, carry out its calls, and again until it has answered.

use super::compaction::Compactor;
use super::connect::connect;
use super::flow::{self, Flow, Next};
use super::inline_edit::Target;
use super::stall::Stall;
use super::{context, guidance};
use crate::chat::opening::close_open_calls;
use crate::gate::{CallMode, Gate};
use crate::host::job::Job;
use crate::model::conversation::{Conversation, NUDGE, Turn, bytes_for};
use crate::model::{Endpoint, Flaw, ModelRequest, Streamed, Trouble, prints_a_call};
use crate::protocol::{
    Choice, Entry, Event, Level, Message, Mode, Outcome, Prompt, Question, QuestionKind, Reply, ToolCall,
    ToolResult, refuse,
};
use crate::text::clip;
use crate::{prompt, tools};
use anyhow::{Result, anyhow, bail};
use futures_util::StreamExt;
use serde_json::Value;

const MOST_CONCURRENT_READS: usize = 8;
/// How often one request is mended and sent again.
const MOST_REMEDIES: u32 = 2;
const CUT_OFF: &str =
    "Not run: the token limit cut your reply off, so nothing was changed. Send less at a time.";

/// What a run works towards, beyond an answer.
pub enum Course<'a> {
    Free,
    InlineEdit(Target),
    Flow(Box<Flow<'a>>),
}

impl<'a> From<Option<Flow<'a>>> for Course<'a> {
    fn from(flow: Option<Flow<'a>>) -> Self {
        flow.map_or(Self::Free, |flow| Self::Flow(Box::new(flow)))
    }
}

struct TurnLoop<'a> {
    job: &'a Job,
    gate: &'a Gate,
    course: Course<'a>,
    stall: Stall,
    turns_left: u32,
    /// Shortening has not helped in this run, so only an overflow tries it again.
    cannot_shorten: bool,
}

/// An error means that the prompt was not taken; later failures are logged, and end in an outcome.
pub async fn start<'a>(
    job: &'a Job,
    prompt: Prompt,
    preface: Vec<crate::protocol::Attachment>,
    course: Course<'a>,
) -> Result<Outcome> {
    let gate = &job.gate;
    let endpoint = gate.config.endpoint()?;
    let message = context::message(gate, &prompt, preface).await?;
    if matches!(&course, Course::Flow(flow) if flow.is_new()) || matches!(course, Course::Free) {
        flow::leave(gate);
    }
    Ok(Box::pin(run(job, endpoint, Some(message), course)).await)
}

/// Goes on from where a run failed or was stopped, with no new message.
pub async fn retry(job: &Job) -> Result<Outcome> {
    let (endpoint, flow) = (job.gate.config.endpoint()?, Flow::resume(&job.gate).await?);
    if flow.is_none() && is_answered(&job.gate) {
        refuse!("Nothing is waiting for an answer. Send a message, or /rewind to change one.");
    }
    // Some APIs refuse a request that ends with the model's own words.
    let entries = job.gate.chat.state().entries.clone();
    if !is_answered(&job.gate)
        && matches!(Conversation::of("", &entries, "").turns.last(), Some(Turn::Assistant { .. }))
    {
        job.gate.chat.append(Entry::Briefing {
            topic: NUDGE.to_owned(),
            text: "You were cut short. Go on.".to_owned(),
        });
    }
    Ok(Box::pin(run(job, endpoint, None, flow.into())).await)
}

/// Whether the model has had the last word, and finished it. Misar's own calls since then do not count.
fn is_answered(gate: &Gate) -> bool {
    let answered = |entry: &std::sync::Arc<Entry>| match &**entry {
        Entry::Assistant(reply) => Some(reply.calls.is_empty() && !reply.cut_off && !reply.stopped),
        Entry::User(_) => Some(false),
        Entry::Briefing { topic, .. } => (topic == guidance::PHASE || topic == NUDGE).then_some(false),
        _ => None,
    };
    gate.chat.state().entries.iter().rev().find_map(answered).unwrap_or(true)
}

async fn run<'a>(job: &'a Job, endpoint: Endpoint, message: Option<Message>, course: Course<'a>) -> Outcome {
    let gate = &job.gate;
    gate.link.emit(Event::RunStarted);
    guidance::at_start(gate).await;
    super::skills::inject(gate);
    message.into_iter().for_each(|message| gate.chat.append(Entry::User(message)));
    let clock = if let Course::Flow(flow) = &course { Some(flow.clock()) } else { None };
    let turns_left = gate.config.settings.max_turns;
    let mut run = TurnLoop { job, gate, course, stall: Stall::default(), turns_left, cannot_shorten: false };
    let work = async {
        let endpoint = connect(gate, &gate.config, endpoint).await?;
        for late in gate.await_servers().await {
            gate.link.remark(
                Level::Warning,
                format!("The MCP server {late} has not started yet, so the run goes on without its tools."),
            );
        }
        if let Course::Flow(flow) = &mut run.course {
            let next = flow.open(is_answered(gate)).await?;
            if let Some(outcome) = run.follow(next).await {
                return Ok(outcome);
            }
        }
        run.turns(&endpoint).await
    };
    let ended = tokio::select! {
        ended = Box::pin(work) => ended,
        Some(never) = async { Some(clock?.enforce(gate).await) } => never,
    };
    let outcome = match ended {
        Ok(outcome) if outcome != Outcome::Stopped || !gate.signals.stop.is_cancelled() => outcome,
        Err(error) if !gate.signals.stop.is_cancelled() => {
            run.end(Outcome::Failed, Level::Error, &format!("{error:#}"))
        }
        _ if clock.is_some_and(|clock| clock.is_up(gate)) => run.end(
            Outcome::Limit,
            Level::Warning,
            &format!("Stopped at the limit of {} minutes (`sweMinutes`).", gate.config.settings.swe_minutes),
        ),
        _ => run.end(Outcome::Stopped, Level::Info, "Stopped."),
    };
    if let Course::Flow(flow) = run.course {
        flow.pause();
    }
    gate.link.emit(Event::RunFinished { outcome });
    outcome
}

impl TurnLoop<'_> {
    async fn turns(&mut self, endpoint: &Endpoint) -> Result<Outcome> {
        let gate = self.gate;
        while self.turns_left > 0 {
            self.turns_left -= 1;
            guidance::each_turn(gate);
            super::skills::inject(gate);
            let Some(reply) = self.sound_reply(endpoint).await? else { return Ok(Outcome::Stopped) };
            gate.chat.append(Entry::Assistant(reply.clone()));
            gate.announce();
            self.carry_out(&reply, endpoint).await;
            if gate.signals.stop.is_cancelled() {
                return Ok(Outcome::Stopped);
            }
            if let Some(outcome) = self.after(&reply).await? {
                return Ok(outcome);
            }
        }
        let text = format!(
            "Stopped at the limit of {} turns (`maxTurns`). Send a message to go on.",
            gate.config.settings.max_turns
        );
        Ok(self.end(Outcome::Limit, Level::Warning, &text))
    }

    /// A reply that can be acted on, unless the user stops the run. A flawed one stays out of the chat.
    async fn sound_reply(&mut self, endpoint: &Endpoint) -> Result<Option<Reply>> {
        let gate = self.gate;
        let tools = gate.offer_tools();
        let mut tries = 1;
        loop {
            let (flaw, reply) = match self.ask(endpoint, &tools).await? {
                Streamed::Whole(reply) if self.prints_a_call(&reply, &tools) => (Flaw::PrintedCall, reply),
                Streamed::Whole(reply) => return Ok(Some(reply)),
                Streamed::Flawed(flaw, reply) => (flaw, reply),
                Streamed::Stopped(partial) => {
                    gate.chat.append(Entry::Assistant(Reply { stopped: true, ..partial }));
                    return Ok(None);
                }
            };
            gate.chat.append(Entry::Spent { usage: reply.usage, cost: reply.cost });
            gate.announce();
            if tries == Flaw::TRIES {
                let is_inline_edit = matches!(self.course, Course::InlineEdit(_));
                let way_on = if is_inline_edit { "Nothing was changed." } else { "/retry asks again." };
                bail!("{flaw} Gave up after {tries} tries.\n{way_on}");
            }
            tries += 1;
            let reason = format!("{flaw} Trying again ({tries} of {}).", Flaw::TRIES);
            gate.link.emit(Event::Retrying { reason: gate.masked(&reason) });
            let text = prompt::tagged(NUDGE, "", &gate.masked(&flaw.nudge()));
            gate.chat.append(Entry::Briefing { topic: NUDGE.to_owned(), text });
        }
    }

    /// An inline edit's answer is a code block, whatever that holds.
    fn prints_a_call(&self, reply: &Reply, tools: &[Value]) -> bool {
        reply.calls.is_empty()
            && !reply.cut_off
            && !matches!(self.course, Course::InlineEdit(_))
            && prints_a_call(&reply.text, tools)
    }

    /// One reply, with the chat shortened first if it must be.
    async fn ask(&mut self, endpoint: &Endpoint, tools: &[Value]) -> Result<Streamed> {
        let gate = self.gate;
        let compactor = Compactor { gate, endpoint };
        let mut remedies = MOST_REMEDIES;
        self.cannot_shorten = self.cannot_shorten || compactor.look_ahead().await;
        loop {
            let entries = gate.chat.state().entries.clone();
            let conversation = &Conversation::of(prompt::SYSTEM.trim_end(), &entries, &endpoint.server());
            let request = ModelRequest { conversation, tools, live: true };
            let failure = match endpoint.stream(&request, &gate.link, &gate.signals.stop).await {
                Err(failure) if remedies > 0 && failure.trouble != Trouble::Other => failure,
                streamed => return Ok(streamed?),
            };
            remedies -= 1;
            gate.link.emit(Event::Retrying { reason: failure.cause.clone() });
            match failure.trouble {
                Trouble::StaleReasoning => gate.chat.append(Entry::Pruned { before: 0 }),
                _ => compactor.after_overflow().await.map_err(|error| anyhow!("{failure}\n{error:#}"))?,
            }
        }
    }

    /// Logs one result for each call, in order. Neighbouring reads run side by side.
    async fn carry_out(&self, reply: &Reply, endpoint: &Endpoint) {
        let gate = self.gate;
        if reply.cut_off {
            return close_open_calls(&gate.chat, "cut off by the token limit", CUT_OFF);
        }
        let call_mode = self.call_mode();
        let both_read =
            |a: &ToolCall, b: &ToolCall| tools::is_read_only(&a.name) && tools::is_read_only(&b.name);
        for batch in reply.calls.chunk_by(both_read).take_while(|_| !gate.signals.stop.is_cancelled()) {
            let calls: Vec<_> = batch.iter().map(|call| gate.call(call, call_mode)).collect();
            let mut results = futures_util::stream::iter(calls).buffered(MOST_CONCURRENT_READS);
            while let Some(result) = results.next().await {
                gate.chat.append(Entry::ToolResult(fitted(result, endpoint, reply.calls.len())));
            }
        }
        close_open_calls(&gate.chat, "stopped", "Not run: the user stopped the run.");
    }

    /// The run's outcome, if it ends after this reply.
    async fn after(&mut self, reply: &Reply) -> Result<Option<Outcome>> {
        let answered = reply.calls.is_empty();
        if answered && reply.cut_off {
            let is_inline_edit = matches!(self.course, Course::InlineEdit(_));
            let way_on = if is_inline_edit { "Nothing was changed." } else { "Send a message to go on." };
            let text = format!(
                "The reply was cut off by the token limit (`maxTokens`) or the server's filter. {way_on}"
            );
            return Ok(Some(self.end(Outcome::Limit, Level::Warning, &text)));
        }
        if let Course::InlineEdit(target) = &mut self.course {
            if answered {
                return target.apply(self.gate, &reply.text).await;
            }
        } else if self.deliver_queued().await {
            return Ok(None);
        }
        if !answered {
            return Ok(self.check_stall(&reply.calls).await);
        }
        if let Course::Flow(flow) = &mut self.course {
            let next = flow.proceed().await?;
            return Ok(self.follow(next).await);
        }
        let goes_on = self.gate.mode() == Mode::Plan && self.offer_plan().await;
        Ok((!goes_on).then_some(Outcome::Finished))
    }

    fn call_mode(&self) -> CallMode {
        match &self.course {
            Course::Free => CallMode::Usual,
            Course::InlineEdit(_) => CallMode::ReadOnly,
            Course::Flow(flow) => flow.call_mode(),
        }
    }

    /// Each step of a workflow has the turns of a whole run.
    async fn follow(&mut self, next: Next) -> Option<Outcome> {
        (self.stall, self.turns_left) = (Stall::default(), self.gate.config.settings.max_turns);
        match next {
            Next::End(outcome) => Some(outcome),
            Next::Amend(comment) if !(self.take_comment(comment.clone()) || self.deliver_queued().await) => {
                // A command that is typed at the question only puts the answer off.
                if self.job.inbox.is_empty() {
                    flow::leave(self.gate);
                }
                Some(Outcome::Stopped)
            }
            _ => None,
        }
    }

    async fn deliver_queued(&mut self) -> bool {
        let mut delivered = false;
        while let Some(prompt) = self.job.inbox.next_message() {
            match context::message(self.gate, &prompt, Vec::new()).await {
                Ok(message) => {
                    self.say(message);
                    delivered = true;
                }
                Err(error) => {
                    self.gate.link.remark(Level::Error, format!("{error:#}"));
                    self.gate.link.emit(Event::Unsent { text: prompt.text });
                }
            }
        }
        delivered
    }

    /// The user's word starts the counts afresh.
    fn say(&mut self, message: Message) {
        self.gate.end_unrestricted();
        guidance::each_turn(self.gate);
        self.gate.chat.append(Entry::User(message));
        (self.stall, self.turns_left) = (Stall::default(), self.gate.config.settings.max_turns);
    }

    async fn check_stall(&mut self, calls: &[ToolCall]) -> Option<Outcome> {
        let may_write = !self.gate.mode().is_read_only() && self.call_mode() != CallMode::ReadOnly;
        let report =
            self.stall.after_turn(calls, may_write, self.gate.config.settings.max_read_only_turns)?;
        self.gate.chat.note(Level::Warning, report);
        let choices = vec![Choice::new('y', "go on")];
        let remedy = "a higher `maxReadOnlyTurns`, or 0".to_owned();
        let question = Question {
            kind: QuestionKind::Offer,
            title: "Let it go on?".to_owned(),
            choices,
            remedy,
            ..Question::default()
        };
        let answer = self.gate.ask(question).await;
        let goes_on =
            answer.choice.is_some() || self.take_comment(answer.comment) || self.deliver_queued().await;
        (!goes_on).then_some(if self.gate.signals.stop.is_cancelled() {
            Outcome::Stopped
        } else {
            Outcome::Stalled
        })
    }

    /// Whether the run goes on: to carry the plan out, or to amend it.
    async fn offer_plan(&mut self) -> bool {
        if !self.job.inbox.is_empty() {
            return false;
        }
        let question = Question {
            kind: QuestionKind::Offer,
            title: "Carry out this plan?".to_owned(),
            choices: vec![
                Choice::new('y', "yes, and review each edit"),
                Choice::new('c', "yes, and accept its edits"),
            ],
            remedy: "a second run with --continue and another --mode".to_owned(),
            ..Question::default()
        };
        let answer = self.gate.ask(question).await;
        let Some(choice) = answer.choice else { return self.take_comment(answer.comment) };
        if choice == 0 {
            self.gate.switch_mode(Mode::Default);
        } else {
            self.gate.accept_edits_for_now();
        }
        self.take_comment("The plan is approved. Carry it out.".to_owned())
    }

    fn take_comment(&mut self, text: String) -> bool {
        let said = !text.is_empty();
        if said {
            self.say(Message { text, ..Message::default() });
        }
        said
    }

    fn end(&self, outcome: Outcome, level: Level, text: &str) -> Outcome {
        self.gate.chat.note(level, self.gate.masked(text));
        outcome
    }
}

/// One turn's results together may take two fifths of the window.
fn fitted(result: ToolResult, endpoint: &Endpoint, calls: usize) -> ToolResult {
    match endpoint
        .facts
        .context
        .map(|window| bytes_for(window * 2 / 5) / calls)
        .filter(|room| result.output.len() > *room)
    {
        Some(room) => {
            let output = format!(
                "{}\n[Cut to fit the model's context. Ask for less at a time.]",
                clip::middle(&result.output, room)
            );
            ToolResult { output, seen: Vec::new(), ..result }
        }
        None => result,
    }
}
