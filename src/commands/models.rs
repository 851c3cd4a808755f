//! Switching a chat's model: `/models` and `/model`.

use super::model_choice::{make_ready, make_usual, named, pick};
use super::{Call, Completion, Ended, Row, model_list};
use crate::chat::Run;
use crate::protocol::{Entry, Level, ModelChoice, refuse};
use anyhow::Result;

pub const ROWS: &[Row] = &[
    Row::new("models", "[query]", "browse and switch models", |call| Box::pin(models(call))),
    Row::new("model", "name", "switch this chat's model", |call| Box::pin(model(call)))
        .completed(Completion::Models),
];

async fn models(call: Call) -> Result<Ended> {
    browse(&call.run_with_provider().await?, &call.argument).await?;
    call.reconfigured().await
}

async fn model(call: Call) -> Result<Ended> {
    if call.argument.is_empty() {
        return models(call).await;
    }
    let run = call.run_with_provider().await?;
    switch(&run, named(&run, &call.argument)?).await?;
    call.reconfigured().await
}

async fn browse(run: &Run, query: &str) -> Result<()> {
    let listing = async { Ok(model_list::search(run.config(), query, false).await) };
    let list = run.showing("Listing models", listing).await?;
    for problem in &list.problems {
        run.link().remark(Level::Warning, problem);
    }
    if list.rows.is_empty() {
        refuse!("No model matches `{query}`. `/model PROVIDER:NAME` takes one that is not listed.");
    }
    let Some(choice) = pick(run, list.rows).await else { return Ok(()) };
    switch(run, choice).await
}

async fn switch(run: &Run, choice: ModelChoice) -> Result<()> {
    let Some(choice) = make_ready(run, choice).await? else { return Ok(()) };
    if !run.config().is_set_up() {
        return make_usual(run, &choice, None);
    }
    run.log().append(Entry::Model { choice: Some(choice) });
    Ok(())
}
