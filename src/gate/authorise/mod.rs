//! Deciding whether a call may go ahead: the policy, the pre-hook, and the user.

mod approval;
mod preview;
mod proposal;
mod review;
mod settlement;
mod start_up;
mod verdict;

pub use approval::remedy;
pub use proposal::Proposal;
pub use review::Review;
pub use settlement::Accepted;

use super::{CallMode, Invocation, hooks, starring};
use crate::debug::DebugCommand;
use crate::exec::Program;
use crate::mcp::Route;
use crate::policy::Verdict;
use crate::protocol::{Change, Denial, Mode, Seen, ToolResult};
use crate::symbols::testing::is_to_tests;
use crate::text::fenced;
use crate::tools::{Action, Context, Tool, read::ReadFile};
use anyhow::anyhow;
use approval::{approve, approve_reading};

/// Leave to have one effect. Only this module can give it.
pub struct Authorised<'a> {
    invocation: &'a Invocation<'a>,
    effect: Effect,
}

pub enum Effect {
    /// The tool has looked, and has nothing to do.
    Report(Box<ToolResult>),
    Edit(Accepted),
    Stage(Vec<Change>),
    Run(Vec<Program>),
    Invoke(Route),
    Debug(DebugCommand),
}

/// With the result that the call gets instead.
pub enum Declined {
    /// By the policy or the pre-hook.
    AtOnce(Box<ToolResult>),
    AfterHook(Box<ToolResult>),
}

/// Ends a call's way through this module, with its result.
struct Halt(Box<ToolResult>);

impl<'a> Authorised<'a> {
    fn of(invocation: &'a Invocation<'a>, effect: Result<Effect, Halt>) -> Result<Self, Declined> {
        effect.map(|effect| Self { invocation, effect }).map_err(|Halt(result)| Declined::AfterHook(result))
    }

    pub fn runs_program(&self) -> bool {
        match &self.effect {
            Effect::Run(_) | Effect::Invoke(_) => true,
            Effect::Debug(command) => lets_program_run(command),
            Effect::Report(_) | Effect::Edit(_) | Effect::Stage(_) => false,
        }
    }

    pub fn into_parts(self) -> (&'a Invocation<'a>, Effect) {
        (self.invocation, self.effect)
    }
}

impl From<anyhow::Error> for Halt {
    fn from(error: anyhow::Error) -> Self {
        Self(Box::new(ToolResult::failed(&error)))
    }
}

impl Halt {
    fn denied(reason: &str) -> Self {
        let output = format!("Not done: {reason}. Do not try to get around this.");
        Self(Box::new(ToolResult::declined(Denial::Policy, reason, output)))
    }
}

pub async fn authorise<'a>(invocation: &'a Invocation<'a>) -> Result<Authorised<'a>, Declined> {
    admit(invocation).await.map_err(Declined::AtOnce)?;
    Authorised::of(invocation, effect_of(invocation).await)
}

/// The first half of [`authorise`]: the deny rules and the pre-hook.
pub async fn admit(invocation: &Invocation<'_>) -> Result<(), Box<ToolResult>> {
    if let Verdict::Deny(reason) = verdict::of(invocation) {
        return Err(Halt::denied(&reason).0);
    }
    if invocation.mode == CallMode::Reviewed || invocation.run.policy().mode != Mode::BypassPermissions {
        start_up::find(invocation.run, &invocation.request).await;
    }
    hooks::before(invocation).await.map_or(Ok(()), |blocked| Err(Box::new(blocked)))
}

/// The second half, for an edit that could not be part of its neighbours' review.
pub async fn admitted_earlier<'a>(invocation: &'a Invocation<'a>) -> Result<Authorised<'a>, Declined> {
    start_up::find(invocation.run, &invocation.request).await;
    Authorised::of(invocation, effect_of(invocation).await)
}

/// The second half, for an edit that has this place in a review.
pub fn as_reviewed<'a>(
    invocation: &'a Invocation<'a>,
    call: usize,
    review: &Review,
) -> Result<Authorised<'a>, Declined> {
    Authorised::of(invocation, review.settle(call, invocation))
}

pub fn asks(invocation: &Invocation) -> bool {
    matches!(verdict::of(invocation), Verdict::Ask { .. })
}

/// What an edit would change; `None` if there is nothing to ask about.
pub async fn work_out(invocation: &Invocation<'_>, cx: &Context<'_>) -> Option<Vec<Change>> {
    let action = invocation.run.signals().kill.run_until_cancelled(invocation.call.action(cx)).await?;
    let Ok(Action::Change(mut changes)) = action else { return None };
    starring::unstar(invocation.run, &mut changes).ok()?;
    let changes = real_changes(invocation, changes).ok()?;
    (!changes.is_empty()).then_some(changes)
}

/// What a read of a file is going to show the model. Nothing else of it is kept.
pub async fn foresee(invocation: &Invocation<'_>) -> Vec<Seen> {
    if invocation.call.spec().name == ReadFile::SPEC.name
        && verdict::of(invocation) == Verdict::Allow
        && let Ok(Action::Done(result)) = invocation.call.action(invocation.cx).await
    {
        return result.seen;
    }
    Vec::new()
}

/// Reads are approved before the tool looks; other actions once it has said what they are.
async fn effect_of(invocation: &Invocation<'_>) -> Result<Effect, Halt> {
    if invocation.only_reads() {
        approve_reading(invocation).await?;
    }
    let action =
        invocation.run.signals().kill.run_until_cancelled(invocation.call.action(invocation.cx)).await;
    match action.unwrap_or_else(|| Err(anyhow!("the user stopped it"))) {
        Ok(Action::Done(result)) => Ok(Effect::Report(Box::new(result))),
        Ok(Action::Change(changes)) => changing(invocation, changes).await,
        Ok(Action::Run { programs, shown }) => {
            starring::ensure_starless(invocation)?;
            approve(invocation, "Run this command?", &fenced("sh", &shown)).await?;
            Ok(Effect::Run(programs))
        }
        Ok(Action::Invoke { route }) => {
            starring::ensure_starless(invocation)?;
            let tool = route.listing["name"].as_str().unwrap_or_default();
            let arguments = fenced("json", &format!("{:#}", invocation.call.arguments()));
            approve(invocation, &format!("Let {} run {tool}?", route.server), &arguments).await?;
            Ok(Effect::Invoke(route))
        }
        Ok(Action::Debug { order, shown }) => debugging(invocation, order, &shown).await,
        Err(error) if invocation.only_reads() => Err(error.into()),
        Err(error) => Err(telling_failure(invocation, starring::explain_miss(invocation, error)).await),
    }
}

async fn changing(invocation: &Invocation<'_>, mut changes: Vec<Change>) -> Result<Effect, Halt> {
    let run = invocation.run;
    if let Err(error) = starring::unstar(run, &mut changes) {
        return Err(telling_failure(invocation, error).await);
    }
    if invocation.mode == CallMode::Staging {
        approve_reading(&invocation.reading_part()).await?;
        return Ok(Effect::Stage(changes));
    }
    let changes = real_changes(invocation, changes)?;
    if changes.is_empty() {
        approve_reading(&invocation.reading_part()).await?;
        let unchanged = ToolResult::done("no change", "Nothing changed: the file already has this text.");
        return Ok(Effect::Report(Box::new(unchanged)));
    }
    // Nobody should be asked about a change that cannot be made.
    if let Err(error) = run.chat().writer().check(&changes).await {
        return Err(telling_failure(invocation, error).await);
    }
    if verdict::of(invocation) == Verdict::Allow {
        let is_unseen = invocation.mode != CallMode::Unreviewed;
        return Ok(Effect::Edit(Accepted { changes, is_unseen, ..Accepted::default() }));
    }
    let mut proposal = Proposal::default();
    proposal.add(0, changes);
    Review::hold(run, proposal, &[(0, invocation)]).await.settle(0, invocation)
}

/// Those that change something, unless the phase rules one of them out.
fn real_changes(invocation: &Invocation, mut changes: Vec<Change>) -> Result<Vec<Change>, Halt> {
    let only_tests = || changes.iter().all(|change| is_to_tests(change, invocation.run.project().root()));
    if invocation.mode == CallMode::TestsOnly && !only_tests() {
        return Err(Halt::denied("only tests may change here. If the code is at fault, say so"));
    }
    changes.retain(
        |change| !matches!(change, Change::Write { before: Some(before), after, .. } if before == after),
    );
    Ok(changes)
}

async fn debugging(invocation: &Invocation<'_>, command: DebugCommand, shown: &str) -> Result<Effect, Halt> {
    starring::ensure_starless(invocation)?;
    let runs = lets_program_run(&command);
    if runs && invocation.run.mode().is_read_only() {
        return Err(Halt::denied("a read-only mode runs no program"));
    }
    let title = if runs { "Run this under the debugger?" } else { "Evaluate this in the program?" };
    approve(invocation, title, &fenced("", shown)).await?;
    Ok(Effect::Debug(command))
}

/// Why an edit fails can tell what a file holds, so the right to read it comes first.
async fn telling_failure(invocation: &Invocation<'_>, error: anyhow::Error) -> Halt {
    match approve_reading(&invocation.reading_part()).await {
        Ok(()) => error.into(),
        Err(refusal) => refusal,
    }
}

pub fn lets_program_run(command: &DebugCommand) -> bool {
    matches!(command, DebugCommand::Launch { .. } | DebugCommand::Resume { .. })
}
