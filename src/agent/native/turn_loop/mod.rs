//! The loop of one run: ask the model, carry out its calls, and again until it has answered.

mod asking;
mod pauses;

use super::connect::connect;
use super::flow::{self, Flow};
use super::inline_edit::Target;
use super::stall::Stall;
use super::{context, guidance, skills};
use crate::chat::{Purpose, Run};
use crate::gate::{self, CallMode};
use crate::model::Endpoint;
use crate::model::conversation::{Conversation, NUDGE, Turn, bytes_for};
use crate::protocol::{
    Attachment, Entry, Event, Level, Message, Mode, Outcome, Prompt, Reply, ToolResult, refuse,
};
use crate::text::clip;
use anyhow::Result;
use pauses::Heard;
use std::ops::ControlFlow::{self, Break, Continue};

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

impl Course<'_> {
    fn is_inline_edit(&self) -> bool {
        matches!(self, Self::InlineEdit(_))
    }

    /// What to tell the user of a run that ends early. An inline edit cannot be gone on with.
    fn way_on(&self, usual: &'static str) -> &'static str {
        if self.is_inline_edit() { "Nothing was changed." } else { usual }
    }

    fn leaves_workflow(&self) -> bool {
        match self {
            Self::Free => true,
            Self::InlineEdit(_) => false,
            Self::Flow(flow) => flow.is_new(),
        }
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
    if course.leaves_workflow() {
        flow::leave(run);
    }
    Ok(Box::pin(work(run, endpoint, Some(message), course)).await)
}

/// Goes on from where a run failed or was stopped, with no new message.
pub async fn retry(run: &Run) -> Result<Outcome> {
    let endpoint = run.config().endpoint()?;
    let flow = Flow::resume(run).await?;
    if flow.is_none() && is_answered(run) {
        refuse!("Nothing is waiting for an answer. Send a message, or /rewind to change one.");
    }
    // Some APIs refuse a request that ends with the model's own words.
    let entries = run.log().state().entries.clone();
    let ends_with_model =
        matches!(Conversation::of("", &entries, "").turns.last(), Some(Turn::Assistant { .. }));
    if ends_with_model && !is_answered(run) {
        run.log().append(Entry::Briefing {
            topic: NUDGE.to_owned(),
            text: "You were cut short. Go on.".to_owned(),
        });
    }
    Ok(Box::pin(work(run, endpoint, None, flow.into())).await)
}

/// Whether the model has had the last word, and finished it. Misar's own calls since then do not count.
fn is_answered(run: &Run) -> bool {
    for entry in run.log().state().entries.iter().rev() {
        match &**entry {
            Entry::Assistant(reply) => return reply.calls.is_empty() && !reply.cut_off && !reply.stopped,
            Entry::User(_) => return false,
            Entry::Briefing { topic, .. } if topic == guidance::PHASE || topic == NUDGE => return false,
            _ => {}
        }
    }
    true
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
            if let Break(outcome) = self.follow(next).await {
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
            if let Break(outcome) = self.after(&reply).await? {
                return Ok(outcome);
            }
        }
        let text = format!(
            "Stopped at the limit of {} turns (`maxTurns`). Send a message to go on.",
            run.config().settings.max_turns
        );
        Ok(self.end(Outcome::Limit, Level::Warning, &text))
    }

    async fn carry_out(&self, reply: &Reply, endpoint: &Endpoint) {
        if reply.cut_off {
            return self.run.chat().close_open_calls("cut off by the token limit", CUT_OFF);
        }
        let fit = |result| fitted(result, endpoint, reply.calls.len());
        gate::call_all(self.run, &reply.calls, self.call_mode(), fit).await;
    }

    async fn after(&mut self, reply: &Reply) -> Result<ControlFlow<Outcome>> {
        let answered = reply.calls.is_empty();
        if answered && reply.cut_off {
            let way_on = self.course.way_on("Send a message to go on.");
            let text = format!(
                "The reply was cut off by the token limit (`maxTokens`) or the server's filter. {way_on}"
            );
            return Ok(Break(self.end(Outcome::Limit, Level::Warning, &text)));
        }
        if !self.course.is_inline_edit() && self.deliver_queued().await == Heard::Something {
            return Ok(Continue(()));
        }
        if !answered {
            return Ok(self.check_stall(&reply.calls).await);
        }
        match &mut self.course {
            Course::InlineEdit(target) => target.apply(self.run, &reply.text).await,
            Course::Flow(flow) => {
                let next = flow.proceed().await?;
                Ok(self.follow(next).await)
            }
            Course::Free if self.run.mode() == Mode::Plan => Ok(self.offer_plan().await),
            Course::Free => Ok(Break(Outcome::Finished)),
        }
    }

    fn call_mode(&self) -> CallMode {
        match &self.course {
            Course::Free => CallMode::Usual,
            Course::InlineEdit(_) => CallMode::ReadOnly,
            Course::Flow(flow) => flow.call_mode(),
        }
    }

    fn end(&self, outcome: Outcome, level: Level, text: &str) -> Outcome {
        self.run.log().note(level, self.run.masked(text));
        outcome
    }
}

/// One turn's results together may take two fifths of the window.
fn fitted(result: ToolResult, endpoint: &Endpoint, calls: usize) -> ToolResult {
    let Some(window) = endpoint.facts.context else { return result };
    let room = bytes_for(window * 2 / 5) / calls;
    if result.output.len() <= room {
        return result;
    }
    let kept = clip::middle(&result.output, room);
    let output = format!("{kept}\n[Cut to fit the model's context. Ask for less at a time.]");
    ToolResult { output, seen: Vec::new(), ..result }
}
