//! The neighbouring edits of one reply, as one review.
//!
//! First each edit is admitted and worked out on top of those before it. Then the user is asked once. Last, all
//! calls take effect in their order, so that a read between two edits sees only what was accepted.

use super::authorise::{self, Declined, Proposal, Review};
use super::{CallMode, Invocation, STOPPED, Siblings};
use super::{announce, drive, failure, label, parse, parse_and_pass, result_of};
use crate::chat::Run;
use crate::protocol::{Change, Denial, Mode, Seen, ToolCall, ToolResult, ToolState};
use crate::tools::{self, Call, Context};
use std::future::ready;

struct Parsed {
    call: Box<dyn Call>,
    label: String,
}

/// Where a call stands when the user is asked.
enum Standing<'a> {
    /// It has yet to enter the gate.
    Waiting,
    /// The policy or the pre-hook said no.
    Refused(Box<ToolResult>),
    /// It is admitted, but cannot be worked out ahead. In its turn it fails, or asks by itself.
    Apart(Invocation<'a>),
    Proposed(Invocation<'a>),
}

/// What the calls so far would do.
struct Draft<'a> {
    run: &'a Run,
    proposal: Proposal,
    changes: Vec<Change>,
    foreseen: Vec<Seen>,
    /// A call has come on whose outcome nothing can be built.
    is_closed: bool,
}

/// Takes the first of `calls` through the gate if they can share a review, and gives how many those were.
pub(super) async fn review_together(
    run: &Run,
    calls: &[ToolCall],
    mode: CallMode,
    siblings: &Siblings,
    finish: &impl Fn(ToolResult),
) -> usize {
    let is_reviewed = run.mode() == Mode::Default && matches!(mode, CallMode::Usual | CallMode::TestsOnly);
    let calls = neighbours(calls);
    if !is_reviewed || calls.len() < 2 || siblings.cancellation().is_some() {
        return 0;
    }
    let cx = run.context();
    let with_label = |call: Box<dyn Call>| Parsed { label: label(run, &*call), call };
    let parsed: Vec<Option<Parsed>> =
        calls.iter().map(|call| parse(run, call).ok().map(with_label)).collect();
    let invoke = |at: usize| {
        let Parsed { call, label } = parsed[at].as_ref()?;
        Invocation::new(run, &cx, &calls[at].id, label, &**call, mode, siblings).ok()
    };
    if run.config().trust.ensure_settled().is_err() || !invoke(0).is_some_and(|first| authorise::asks(&first))
    {
        return 0;
    }

    let mut draft = Draft::new(run);
    let mut standings = Vec::new();
    while standings.len() < calls.len() && !draft.is_closed && !run.is_stopped() {
        let at = standings.len();
        standings.push(match invoke(at) {
            Some(invocation) => draft.take(at, invocation).await,
            None => Standing::Waiting,
        });
    }
    let proposal = draft.into_proposal();
    let mut proposers = Vec::new();
    for (at, standing) in standings.iter().enumerate() {
        if let Standing::Proposed(invocation) = standing {
            proposers.push((at, invocation));
        }
    }
    let mut review = Review::hold(run, proposal, &proposers).await;

    for (at, (call, standing)) in calls.iter().zip(&standings).enumerate() {
        let result = match standing {
            Standing::Waiting if run.is_stopped() => stopped(),
            Standing::Waiting => {
                finish(Box::pin(parse_and_pass(run, call, mode, siblings)).await);
                continue;
            }
            Standing::Refused(result) => (**result).clone(),
            Standing::Apart(invocation) => Box::pin(pass_apart(invocation)).await,
            Standing::Proposed(invocation) => Box::pin(pass_reviewed(invocation, at, &mut review)).await,
        };
        finish(result_of(run, call, result));
    }
    standings.len()
}

/// The edits that `calls` starts with, and the reads between them.
fn neighbours(calls: &[ToolCall]) -> &[ToolCall] {
    let edits = |call: &ToolCall| tools::is_edit(&call.name);
    if !calls.first().is_some_and(edits) {
        return &[];
    }
    let reach = calls.iter().take_while(|call| edits(call) || tools::is_read_only(&call.name)).count();
    &calls[..calls[..reach].iter().rposition(edits).map_or(0, |last| last + 1)]
}

fn stopped() -> ToolResult {
    ToolResult::declined(Denial::Interrupted, "stopped", STOPPED)
}

async fn pass_apart(admitted: &Invocation<'_>) -> ToolResult {
    let Invocation { run, cx, id, label, call, mode, siblings, .. } = *admitted;
    if let Some(result) = run.is_stopped().then(stopped).or_else(|| siblings.cancellation()) {
        return drive(admitted, ready(Err(Declined::AfterHook(Box::new(result))))).await;
    }
    // The calls before it may have changed what it touches.
    match Invocation::new(run, cx, id, label, call, mode, siblings) {
        Ok(invocation) => drive(&invocation, authorise::admitted_earlier(&invocation)).await,
        Err(error) => drive(admitted, ready(Err(Declined::AfterHook(Box::new(failure(run, &error)))))).await,
    }
}

async fn pass_reviewed(invocation: &Invocation<'_>, at: usize, review: &mut Review) -> ToolResult {
    let result = drive(invocation, ready(authorise::as_reviewed(invocation, at, review))).await;
    if result.state == ToolState::Done {
        review.note_made(at);
    }
    result
}

impl<'a> Draft<'a> {
    fn new(run: &'a Run) -> Self {
        Self {
            run,
            proposal: Proposal::default(),
            changes: Vec::new(),
            foreseen: Vec::new(),
            is_closed: false,
        }
    }

    async fn take<'b>(&mut self, at: usize, invocation: Invocation<'b>) -> Standing<'b> {
        let run = self.run;
        if invocation.only_reads() {
            self.foreseen.extend(authorise::foresee(&invocation).await);
            return Standing::Waiting;
        }
        announce(run, invocation.id, invocation.label);
        run.heed_strict_skills(&invocation.touch());
        if let Err(result) = authorise::admit(&invocation).await {
            return Standing::Refused(result);
        }
        let cx = Context { foreseen: &self.foreseen, ..run.context() };
        let Some(changes) = authorise::work_out(&invocation, &cx).await else {
            return Standing::Apart(invocation);
        };
        if !self.proposal.can_take(&changes) {
            self.is_closed = true;
            return Standing::Apart(invocation);
        }
        if run.chat().writer().check(&self.proposal.as_from_now(&changes)).await.is_err() {
            return Standing::Apart(invocation);
        }
        let mut seen = Vec::new();
        for change in &changes {
            if let Change::Write { path, before, after } = change
                && cx.has_seen(path, before.as_deref().unwrap_or_default())
            {
                seen.push(Seen::whole(path, after));
            }
        }
        self.foreseen.extend(seen);
        self.changes.extend(changes.iter().cloned());
        self.proposal.add(at, changes);
        run.overlay(self.changes.clone()).await;
        Standing::Proposed(invocation)
    }

    fn into_proposal(mut self) -> Proposal {
        std::mem::take(&mut self.proposal)
    }
}

impl Drop for Draft<'_> {
    fn drop(&mut self) {
        self.run.drop_overlay();
    }
}
