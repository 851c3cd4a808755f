//! The one way from a tool call to its effect: authorise, execute, record.

mod authorise;
mod batch;
mod execute;
mod hooks;
mod invocation;
mod record;
mod saving;
mod siblings;
mod starring;

pub use authorise::remedy;
pub use execute::write;
pub use invocation::CallMode;
pub use record::{Origin, record};
pub use saving::save_edits;

use crate::chat::Run;
use crate::mcp;
use crate::protocol::{Event, ToolCall, ToolResult, ToolState};
use crate::text::clip;
use crate::tools::{self, Call, Kind};
use anyhow::{Result, bail, ensure};
use authorise::{Authorised, Declined, authorise};
use execute::execute;
use futures_util::StreamExt;
use invocation::Invocation;
use siblings::Siblings;

const MOST_CONCURRENT_READS: usize = 8;
const STOPPED: &str = "Not run: the user stopped the run.";

/// A call that Misar or the user makes.
pub async fn call(run: &Run, origin: Origin, call: Box<dyn Call>, mode: CallMode) -> ToolResult {
    call_amended(run, origin, call, mode, |result| result).await
}

/// The same, with a say in what is recorded.
pub async fn call_amended(
    run: &Run,
    origin: Origin,
    call: Box<dyn Call>,
    mode: CallMode,
    amend: impl FnOnce(ToolResult) -> ToolResult,
) -> ToolResult {
    record(run, origin, amend(pass(run, "", call, mode, &Siblings::default()).await))
}

/// The calls of one reply, until the user stops the run. Neighbouring reads run side by side, neighbouring
/// edits share a review, and all results are recorded in the order of the calls.
pub async fn call_all(
    run: &Run,
    mut calls: &[ToolCall],
    mode: CallMode,
    amend: impl Fn(ToolResult) -> ToolResult,
) {
    let siblings = Siblings::default();
    let finish = |result| _ = record(run, Origin::Chat, amend(result));
    let both_read = |a: &ToolCall, b: &ToolCall| tools::is_read_only(&a.name) && tools::is_read_only(&b.name);
    while let Some(next) = calls.chunk_by(both_read).next()
        && !run.is_stopped()
    {
        let reviewed = Box::pin(batch::review_together(run, calls, mode, &siblings, &finish)).await;
        if reviewed > 0 {
            calls = &calls[reviewed..];
            continue;
        }
        let passes: Vec<_> = next.iter().map(|call| parse_and_pass(run, call, mode, &siblings)).collect();
        let mut results = futures_util::stream::iter(passes).buffered(MOST_CONCURRENT_READS);
        while let Some(result) = results.next().await {
            finish(result);
        }
        calls = &calls[next.len()..];
    }
    run.chat().close_open_calls("stopped", STOPPED);
}

/// The result of a model's call, whatever is wrong with it.
async fn parse_and_pass(run: &Run, call: &ToolCall, mode: CallMode, siblings: &Siblings) -> ToolResult {
    if let Some(cancelled) = siblings.cancellation() {
        return result_of(run, call, cancelled);
    }
    match parse(run, call) {
        Ok(parsed) => pass(run, &call.id, parsed, mode, siblings).await,
        Err(error) => result_of(run, call, ToolResult::failed(&error)),
    }
}

/// `result`, with the id and the label of this call.
fn result_of(run: &Run, call: &ToolCall, result: ToolResult) -> ToolResult {
    let label =
        parse(run, call).map_or_else(|_| clip::headline(&call.name, 60), |parsed| label(run, &*parsed));
    ToolResult { id: call.id.clone(), label, ..result }
}

fn parse(run: &Run, call: &ToolCall) -> Result<Box<dyn Call>> {
    if !call.name.starts_with(mcp::PREFIX) {
        let parsed = tools::parse(&call.name, &call.arguments)?;
        ensure!(run.offers(parsed.spec().needs), "there is no tool `{}` here", call.name);
        return Ok(parsed);
    }
    if let Some(route) = run.mcp_tools().into_iter().find(|route| route.name == call.name) {
        return Ok(Box::new(tools::External { route, arguments: tools::object(&call.arguments)? }));
    }
    for (server, _) in run.mcp().states() {
        if call.name.starts_with(&format!("{}{}__", mcp::PREFIX, mcp::sanitised(&server))) {
            // That its server is down says more than that it is unknown.
            run.mcp().running(&server)?;
        }
    }
    bail!("there is no tool `{}`", call.name)
}

/// Models like absolute paths; readers do not need the root each time.
fn label(run: &Run, call: &dyn Call) -> String {
    call.label().replace(&format!(" {}/", run.project().root().display()), " ")
}

fn announce(run: &Run, id: &str, label: &str) {
    run.link().emit(Event::Tool { id: id.to_owned(), label: label.to_owned(), output: String::new() });
}

fn failure(run: &Run, error: &anyhow::Error) -> ToolResult {
    let failure = ToolResult::failed(error);
    ToolResult { output: run.masked(&failure.output), ..failure }
}

/// Takes a call up to where it is recorded. The result's output is starred.
async fn pass(run: &Run, id: &str, call: Box<dyn Call>, mode: CallMode, siblings: &Siblings) -> ToolResult {
    let mut arguments = call.arguments();
    let first = attempt(run, id, call, mode, siblings).await;
    let Some(command) = &first.rewritten else { return first };
    // The user's own command needs no approval, but the deny rules and the hooks have their say.
    arguments["command"] = command.as_str().into();
    let mut result = match tools::parse("run_command", &arguments.to_string()) {
        Ok(call) => Box::pin(attempt(run, id, call, CallMode::Approved, siblings)).await,
        Err(error) => ToolResult { id: first.id, label: first.label, ..failure(run, &error) },
    };
    result.output = format!("{}\n{}", first.output, result.output);
    result
}

async fn attempt(
    run: &Run,
    id: &str,
    mut call: Box<dyn Call>,
    mode: CallMode,
    siblings: &Siblings,
) -> ToolResult {
    let cx = run.context();
    let may_run = matches!(mode, CallMode::Usual | CallMode::Approved) && !run.mode().is_read_only();
    let commits = may_run && call.spec().kind == Kind::Commit;
    let saved = if commits { Box::pin(save_edits(run)).await } else { Ok(()) };
    let completed = call.fill_defaults(&cx).await;
    let label = label(run, &*call);
    announce(run, id, &label);
    let ready = run.config().trust.ensure_settled().and(saved).and(completed);
    let result = match ready.and_then(|()| Invocation::new(run, &cx, id, &label, &*call, mode, siblings)) {
        // On the heap, or every caller's future would carry all that any tool can do.
        Ok(invocation) => Box::pin(drive(&invocation, Box::pin(authorise(&invocation)))).await,
        Err(error) => failure(run, &error),
    };
    ToolResult { id: id.to_owned(), label, ..result }
}

async fn save_and_execute(run: &Run, authorised: Authorised<'_>) -> ToolResult {
    if authorised.runs_program()
        && let Err(error) = save_edits(run).await
    {
        return ToolResult::failed(&error);
    }
    execute(authorised).await
}

/// The post-hook runs whenever the pre-hook has passed, even after the user's no.
async fn drive<'a>(
    invocation: &Invocation<'_>,
    authorising: impl Future<Output = Result<Authorised<'a>, Declined>>,
) -> ToolResult {
    let run = invocation.run;
    let mut touch = invocation.touch();
    run.heed_strict_skills(&touch);
    let has_leave = starring::reads_secret_with_leave(invocation);
    let mut result = match authorising.await {
        Ok(authorised) => Box::pin(save_and_execute(run, authorised)).await,
        Err(Declined::AtOnce(result)) => return *result,
        Err(Declined::AfterHook(result)) => *result,
    };
    result.output = if has_leave { run.masked_lightly(&result.output) } else { run.masked(&result.output) };
    if result.state != ToolState::Declined {
        touch.paths.extend(result.diffed.clone());
        run.note_touch(touch);
    }
    if !invocation.only_reads() {
        run.symbols().note_change();
    }
    hooks::after(invocation, &mut result).await;
    result
}
