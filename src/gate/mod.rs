//! The one way from a tool call to its effect: authorise, execute, record.

mod authorise;
mod execute;
mod hooks;
mod invocation;
mod record;
mod starring;

pub use authorise::remedy;
pub use execute::write;
pub use invocation::CallMode;
pub use record::{Origin, record};

use crate::chat::Run;
use crate::mcp;
use crate::protocol::{Event, ToolCall, ToolResult, ToolState};
use crate::text::clip;
use crate::tools::{self, Call};
use anyhow::{Result, bail, ensure};
use authorise::{Declined, authorise};
use execute::execute;
use futures_util::StreamExt;
use invocation::Invocation;

const MOST_CONCURRENT_READS: usize = 8;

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
    record(run, origin, amend(pass(run, "", call, mode).await))
}

/// The calls of one reply, until the user stops the run. Neighbouring reads run side by side, and all
/// results are recorded in the order of the calls.
pub async fn call_all(
    run: &Run,
    calls: &[ToolCall],
    mode: CallMode,
    amend: impl Fn(ToolResult) -> ToolResult,
) {
    let both_read = |a: &ToolCall, b: &ToolCall| tools::is_read_only(&a.name) && tools::is_read_only(&b.name);
    for batch in calls.chunk_by(both_read) {
        if run.is_stopped() {
            break;
        }
        let passes: Vec<_> = batch.iter().map(|call| parse_and_pass(run, call, mode)).collect();
        let mut results = futures_util::stream::iter(passes).buffered(MOST_CONCURRENT_READS);
        while let Some(result) = results.next().await {
            record(run, Origin::Chat, amend(result));
        }
    }
    run.chat().close_open_calls("stopped", "Not run: the user stopped the run.");
}

/// The result of a model's call, whatever is wrong with it.
async fn parse_and_pass(run: &Run, call: &ToolCall, mode: CallMode) -> ToolResult {
    match parse(run, call) {
        Ok(parsed) => pass(run, &call.id, parsed, mode).await,
        Err(error) => ToolResult {
            id: call.id.clone(),
            label: clip::headline(&call.name, 60),
            ..ToolResult::failed(&error)
        },
    }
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

/// Takes a call up to where it is recorded. The result's output is starred.
async fn pass(run: &Run, id: &str, mut call: Box<dyn Call>, mode: CallMode) -> ToolResult {
    let cx = run.context();
    let completed = call.fill_defaults(&cx).await;
    // Models like absolute paths; readers do not need the root each time.
    let label = call.label().replace(&format!(" {}/", run.project().root().display()), " ");
    run.link().emit(Event::Tool { id: id.to_owned(), label: label.clone(), output: String::new() });
    let ready = run.config().trust.ensure_settled().and(completed);
    let result = match ready.and_then(|()| Invocation::new(run, &cx, id, &label, &*call, mode)) {
        // On the heap, or every caller's future would carry all that any tool can do.
        Ok(invocation) => Box::pin(drive(&invocation)).await,
        Err(error) => {
            let failure = ToolResult::failed(&error);
            ToolResult { output: run.masked(&failure.output), ..failure }
        }
    };
    ToolResult { id: id.to_owned(), label, ..result }
}

/// The post-hook runs whenever the pre-hook has passed, even after the user's no.
async fn drive(invocation: &Invocation<'_>) -> ToolResult {
    let run = invocation.run;
    let mut touch = invocation.touch();
    run.heed_strict_skills(&touch);
    let has_leave = starring::reads_secret_with_leave(invocation);
    let mut result = match Box::pin(authorise(invocation)).await {
        Ok(authorised) => Box::pin(execute(authorised)).await,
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
