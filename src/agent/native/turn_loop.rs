//! The loop of one run: ask the model, carry out its calls, and again until it has answered.

use super::compaction::Compactor;
use super::connect::connect;
use super::flow::{self, Flow, Next};
use super::inline_edit::Target;
use super::stall::Stall;
use super::{context, guidance, skills, tool_list};
use crate::chat::{Purpose, Run};
use crate::gate::{self, CallMode};
use crate::model::conversation::{Conversation, NUDGE, Turn, bytes_for};
use crate::model::{Endpoint, Flaw, ModelRequest, Streamed, Trouble, prints_a_call};
use crate::prompt;
use crate::protocol::{
    Attachment, Choice, Decision, Entry, Event, Level, Message, Mode, Outcome, Prompt, Question,
    QuestionKind, Remedy, Reply, ToolCall, ToolResult, refuse,
};
use crate::text::clip;
use anyhow::{Result, anyhow, bail};
use serde_json::Value;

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
    run: &'a Run,
    course: Course<'a>,
    stall: Stall,
    turns_left: u32,
    /// Shortening has not helped in this run, so only an overflow tries it again.
    cannot_shorten: bool,
}

/// An error means that the prompt was not taken; later failures are logged, and end in an outcome.
pub async fn start<'a>(
    run: &'a Run,
    prompt: Prompt,
    preface: Vec<Attachment>,
    course: Course<'a>,
) -> Result<Outcome> {
    let endpoint = run.config().endpoint()?;
    let message = context::message(run, &prompt, preface).await?;
    if matches!(&course, Course::Flow(flow) if flow.is_new()) || matches!(course, Course::Free) {
        flow::leave(run);
    }
    Ok(Box::pin(work(run, endpoint, Some(message), course)).await)
}

/// Goes on from where a run failed or was stopped, with no new message.
pub async fn retry(run: &Run) -> Result<Outcome> {
    let (endpoint, flow) = (run.config().endpoint()?, Flow::resume(run).await?);
    if flow.is_none() && is_answered(run) {
        refuse!("Nothing is waiting for an answer. Send a message, or /rewind to change one.");
    }
    // Some APIs refuse a request that ends with the model's own words.
    let entries = run.log().state().entries.clone();
    if !is_answered(run)
        && matches!(Conversation::of("", &entries, "").turns.last(), Some(Turn::Assistant { .. }))
    {
        run.log().append(Entry::Briefing {
            topic: NUDGE.to_owned(),
            text: "You were cut short. Go on.".to_owned(),
        });
    }
    Ok(Box::pin(work(run, endpoint, None, flow.into())).await)
}

/// Whether the model has had the last word, and finished it. Misar's own calls since then do not count.
fn is_answered(run: &Run) -> bool {
    let answered = |entry: &std::sync::Arc<Entry>| match &**entry {
        Entry::Assistant(reply) => Some(reply.calls.is_empty() && !reply.cut_off && !reply.stopped),
        Entry::User(_) => Some(false),
        Entry::Briefing { topic, .. } => (topic == guidance::PHASE || topic == NUDGE).then_some(false),
        _ => None,
    };
    run.log().state().entries.iter().rev().find_map(answered).unwrap_or(true)
}

async fn work<'a>(run: &'a Run, endpoint: Endpoint, message: Option<Message>, course: Course<'a>) -> Outcome {
    run.link().emit(Event::RunStarted);
    guidance::at_start(run).await;
    skills::inject(run);
    if let Some(message) = message {
        run.log().append(Entry::User(message));
    }
    let clock = if let Course::Flow(flow) = &course { Some(flow.clock()) } else { None };
    let turns_left = run.config().settings.max_turns;
    let mut turns = TurnLoop { run, course, stall: Stall::default(), turns_left, cannot_shorten: false };
    let ended = tokio::select! {
        ended = Box::pin(turns.begin(endpoint)) => ended,
        Some(never) = async { Some(clock?.enforce(run).await) } => never,
    };
    let outcome = match ended {
        Ok(outcome) if outcome != Outcome::Stopped || !run.is_stopped() => outcome,
        Err(error) if !run.is_stopped() => turns.end(Outcome::Failed, Level::Error, &format!("{error:#}")),
        _ if clock.is_some_and(|clock| clock.is_up(run)) => {
            let minutes = run.config().settings.swe_minutes;
            turns.end(
                Outcome::Limit,
                Level::Warning,
                &format!("Stopped at the limit of {minutes} minutes (`sweMinutes`)."),
            )
        }
        _ => turns.end(Outcome::Stopped, Level::Info, "Stopped."),
    };
    if let Course::Flow(flow) = turns.course {
        flow.pause();
    }
    run.link().emit(Event::RunFinished { outcome });
    outcome
}

impl TurnLoop<'_> {
    async fn begin(&mut self, endpoint: Endpoint) -> Result<Outcome> {
        let run = self.run;
        let endpoint = connect(run, run.config(), endpoint).await?;
        if run.chat().purpose() == Purpose::Conversation {
            for late in run.await_servers().await {
                let text = format!(
                    "The MCP server {late} has not started yet, so the run goes on without its tools."
                );
                run.link().remark(Level::Warning, text);
            }
        }
        if let Course::Flow(flow) = &mut self.course {
            let next = flow.open(is_answered(run)).await?;
            if let Some(outcome) = self.follow(next).await {
                return Ok(outcome);
            }
        }
        self.turns(&endpoint).await
    }

    async fn turns(&mut self, endpoint: &Endpoint) -> Result<Outcome> {
        let run = self.run;
        while self.turns_left > 0 {
            self.turns_left -= 1;
            guidance::each_turn(run);
            skills::inject(run);
            let Some(reply) = self.sound_reply(endpoint).await? else { return Ok(Outcome::Stopped) };
            run.log().append(Entry::Assistant(reply.clone()));
            run.announce();
            self.carry_out(&reply, endpoint).await;
            if run.is_stopped() {
                return Ok(Outcome::Stopped);
            }
            if let Some(outcome) = self.after(&reply).await? {
                return Ok(outcome);
            }
        }
        let text = format!(
            "Stopped at the limit of {} turns (`maxTurns`). Send a message to go on.",
            run.config().settings.max_turns
        );
        Ok(self.end(Outcome::Limit, Level::Warning, &text))
    }

    /// A reply that can be acted on, unless the user stops the run. A flawed one stays out of the chat.
    async fn sound_reply(&mut self, endpoint: &Endpoint) -> Result<Option<Reply>> {
        let run = self.run;
        let tools = tool_list::offer(run);
        let mut tries = 1;
        loop {
            let (flaw, reply) = match self.ask(endpoint, &tools).await? {
                Streamed::Whole(reply) if self.prints_a_call(&reply, &tools) => (Flaw::PrintedCall, reply),
                Streamed::Whole(reply) => return Ok(Some(reply)),
                Streamed::Flawed(flaw, reply) => (flaw, reply),
                Streamed::Stopped(partial) => {
                    run.log().append(Entry::Assistant(Reply { stopped: true, ..partial }));
                    return Ok(None);
                }
            };
            run.log().append(Entry::Spent { usage: reply.usage, cost: reply.cost });
            run.announce();
            if tries == Flaw::TRIES {
                let is_inline_edit = matches!(self.course, Course::InlineEdit(_));
                let way_on = if is_inline_edit { "Nothing was changed." } else { "/retry asks again." };
                bail!("{flaw} Gave up after {tries} tries.\n{way_on}");
            }
            tries += 1;
            let reason = format!("{flaw} Trying again ({tries} of {}).", Flaw::TRIES);
            run.link().emit(Event::Retrying { reason: run.masked(&reason) });
            let text = prompt::tagged(NUDGE, "", &run.masked(&flaw.nudge()));
            run.log().append(Entry::Briefing { topic: NUDGE.to_owned(), text });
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
        let run = self.run;
        let compactor = Compactor { run, endpoint };
        let mut remedies = MOST_REMEDIES;
        self.cannot_shorten = self.cannot_shorten || compactor.look_ahead().await;
        loop {
            let entries = run.log().state().entries.clone();
            let conversation = &Conversation::of(prompt::SYSTEM.trim_end(), &entries, &endpoint.server());
            let request = ModelRequest { conversation, tools, live: true };
            let failure = match endpoint.stream(&request, run.link(), &run.signals().stop).await {
                Err(failure) if remedies > 0 && failure.trouble != Trouble::Other => failure,
                streamed => return Ok(streamed?),
            };
            remedies -= 1;
            run.link().emit(Event::Retrying { reason: failure.cause.clone() });
            match failure.trouble {
                Trouble::StaleReasoning => run.log().append(Entry::Pruned { before: 0 }),
                _ => compactor.after_overflow().await.map_err(|error| anyhow!("{failure}\n{error:#}"))?,
            }
        }
    }

    async fn carry_out(&self, reply: &Reply, endpoint: &Endpoint) {
        if reply.cut_off {
            return self.run.chat().close_open_calls("cut off by the token limit", CUT_OFF);
        }
        let fit = |result| fitted(result, endpoint, reply.calls.len());
        gate::call_all(self.run, &reply.calls, self.call_mode(), fit).await;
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
                return target.apply(self.run, &reply.text).await;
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
        let goes_on = self.run.mode() == Mode::Plan && self.offer_plan().await;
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
        (self.stall, self.turns_left) = (Stall::default(), self.run.config().settings.max_turns);
        match next {
            Next::End(outcome) => Some(outcome),
            Next::Amend(comment) if !(self.take_comment(comment.clone()) || self.deliver_queued().await) => {
                // A command that is typed at the question only puts the answer off.
                if self.run.chat().inbox().is_empty() {
                    flow::leave(self.run);
                }
                Some(Outcome::Stopped)
            }
            _ => None,
        }
    }

    async fn deliver_queued(&mut self) -> bool {
        let mut delivered = false;
        while !self.run.is_stopped()
            && let Some(prompt) = self.run.chat().inbox().next_message()
        {
            match context::message(self.run, &prompt, Vec::new()).await {
                Ok(message) => {
                    self.say(message);
                    delivered = true;
                }
                Err(error) => {
                    self.run.link().remark(Level::Error, format!("{error:#}"));
                    self.run.link().emit(Event::Unsent { text: prompt.text });
                }
            }
        }
        delivered
    }

    /// The user's word starts the counts afresh.
    fn say(&mut self, message: Message) {
        self.run.end_unrestricted();
        guidance::each_turn(self.run);
        self.run.log().append(Entry::User(message));
        (self.stall, self.turns_left) = (Stall::default(), self.run.config().settings.max_turns);
    }

    async fn check_stall(&mut self, calls: &[ToolCall]) -> Option<Outcome> {
        let may_write = !self.run.mode().is_read_only() && self.call_mode() != CallMode::ReadOnly;
        let report =
            self.stall.after_turn(calls, may_write, self.run.config().settings.max_read_only_turns)?;
        self.run.log().note(Level::Warning, report);
        let choices = vec![Choice::new('y', "go on")];
        let remedy = Remedy::MoreReadOnlyTurns;
        let question = Question {
            kind: QuestionKind::Offer,
            title: "Let it go on?".to_owned(),
            choices,
            remedy,
            ..Question::default()
        };
        let answer = self.run.ask(question).await;
        let goes_on =
            answer.choice.is_some() || self.take_comment(answer.comment) || self.deliver_queued().await;
        (!goes_on).then_some(if self.run.is_stopped() { Outcome::Stopped } else { Outcome::Stalled })
    }

    /// Whether the run goes on: to carry the plan out, or to amend it.
    async fn offer_plan(&mut self) -> bool {
        if !self.run.chat().inbox().is_empty() {
            return false;
        }
        let question = Question {
            kind: QuestionKind::Offer,
            title: "Carry out this plan?".to_owned(),
            remedy: Remedy::WritingMode,
            ..Question::default()
        };
        let options = vec![
            (Choice::new('y', "yes, and review each edit"), Mode::Default),
            (Choice::new('c', "yes, and accept its edits"), Mode::AcceptEdits),
        ];
        match self.run.choose(question, options).await {
            Decision::Yes(Mode::AcceptEdits, _) => self.run.accept_edits_for_now(),
            Decision::Yes(mode, _) => self.run.switch_mode(mode),
            Decision::No(answer) => return self.take_comment(answer.comment),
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
        self.run.log().note(level, self.run.masked(text));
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
