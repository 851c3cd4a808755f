//! Having the effect that was authorised. There is a file for each kind.

mod command;
mod debugger;
mod edit;
mod external;
mod program;
mod stage;

pub use edit::write;

use super::Invocation;
use super::authorise::{Authorised, Effect};
use crate::changes::ledger::Author;
use crate::protocol::{Cause, ToolResult};

pub async fn execute(authorised: Authorised<'_>) -> ToolResult {
    let (invocation, effect) = authorised.into_parts();
    let run = invocation.run;
    let done = match effect {
        Effect::Report(result) => Ok(*result),
        Effect::Edit(accepted) => edit::apply(run, accepted).await,
        Effect::Stage(changes) => stage::add(run, changes).await,
        Effect::Run(programs) => {
            program::watched(run, author(invocation, Cause::Command), command::run_all(invocation, &programs))
                .await
        }
        Effect::Invoke(route) => {
            program::watched(run, author(invocation, Cause::Server), external::invoke(invocation, &route))
                .await
        }
        Effect::Debug(command) => debugger::obey(run, command).await,
    };
    done.unwrap_or_else(|error| ToolResult::failed(&error))
}

fn author(invocation: &Invocation, cause: Cause) -> Author {
    let request = &invocation.request;
    let mut words = [&request.tool, &request.argument]
        .into_iter()
        .flat_map(|text| text.split(|c: char| !c.is_alphanumeric()));
    Author { cause, uses_git: words.any(|word| word == "git") }
}
