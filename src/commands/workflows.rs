//! Beginning, going on with and leaving workflows, and `/retry`.

use super::{Call, Ended, Row, Timing};
use crate::agent::native::flow::{self, Flow};
use crate::agent::native::{skills, turn_loop};
use crate::chat::Chat;
use crate::protocol::refuse;
use anyhow::Result;

pub const ROWS: &[Row] = &[
    Row::new("swe", "bug", "fix a bug: locate, plan, implement, verify", |call| Box::pin(work(call, "swe")))
        .timed(|chat, argument| timing(chat, argument, "swe")),
    Row::new("compose", "change", "plan a change to many files, and review it as one", |call| {
        Box::pin(work(call, "compose"))
    })
    .timed(|chat, argument| timing(chat, argument, "compose")),
    Row::new("test", "[file]", "write tests for a file, and run them", |call| Box::pin(work(call, "test")))
        .timed(|chat, argument| timing(chat, argument, "test")),
    Row::new("review-pr", "number", "review a pull or merge request", |call| {
        Box::pin(work(call, "review-pr"))
    })
    .timed(|chat, argument| timing(chat, argument, "review-pr")),
    Row::new("debug", "[text]", "find a fault under the debugger", |call| Box::pin(work(call, "debug")))
        .timed(|chat, argument| timing(chat, argument, "debug")),
    Row::new("retry", "", "send the last request again", |call| Box::pin(retry(call))),
];

fn cancels(argument: &str) -> bool {
    argument.eq_ignore_ascii_case("cancel")
}

fn timing(chat: &Chat, argument: &str, name: &str) -> Timing {
    if cancels(argument) && chat.log().state().is_in(name) { Timing::Interrupting } else { Timing::InTurn }
}

async fn work(call: Call, name: &'static str) -> Result<Ended> {
    if cancels(&call.argument) {
        return cancel(call, name).await;
    }
    let run = call.run_with_model().await?;
    if call.argument.is_empty() && call.prompt.piped.is_empty() && run.log().state().is_in(name) {
        return turn_loop::retry(&run).await.map(Ended::Ran);
    }
    run.config().endpoint()?;
    let workflow = crate::workflows::named(name).expect("the row names a workflow");
    let flow = Flow::begin(&run, workflow, &call.argument, &call.prompt).await?;
    turn_loop::start(&run, call.prompt, Vec::new(), Some(flow).into()).await.map(Ended::Ran)
}

async fn cancel(call: Call, name: &str) -> Result<Ended> {
    let run = call.run().await?;
    if !run.log().state().is_in(name) {
        refuse!("No /{name} is under way.");
    }
    flow::leave(&run);
    Ok(Ended::DONE)
}

async fn retry(call: Call) -> Result<Ended> {
    let run = call.run_with_provider().await?;
    skills::stay_strict(&run);
    turn_loop::retry(&run).await.map(Ended::Ran)
}
