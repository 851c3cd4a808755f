//! `/trust`, and the same question where nothing can go on without its answer.

use super::{Call, Completion, Ended, Row};
use crate::chat::Run;
use crate::config::trust;
use crate::protocol::{Choice, Event, Level, Question, QuestionKind, Remedy, refuse};
use anyhow::Result;

pub const ROWS: &[Row] =
    &[Row::new("trust", "[revoke]", "review the project's hooks and settings", |call| {
        Box::pin(review(call))
    })
    .completed(Completion::Words(|| vec![("revoke", "stop trusting this project")]))];

enum Decision {
    Trust,
    Decline,
}

#[derive(PartialEq)]
pub enum Asked {
    Decided,
    Undecided,
}

async fn review(call: Call) -> Result<Ended> {
    let run = &call.run().await?;
    let config = run.config();
    let link = run.link();
    let trust = &config.trust;
    match call.argument.as_str() {
        "revoke" => {
            trust::revoke(&config.sources)?;
            link.remark(Level::Info, "This project is no longer trusted.");
        }
        "" if !trust.has_wishes() => {
            link.remark(Level::Info, "This project asks for nothing that needs trust.")
        }
        "" if trust.is_complete() && !trust.has_untrusted_launch_file() => {
            let text = format!("Trusted; `/trust revoke` takes that back.\n\n{}", trust.description());
            link.emit(Event::Report { text });
        }
        "" => {
            ask(run).await?;
        }
        _ => refuse!("/trust takes nothing, or `revoke`."),
    }
    call.reconfigured().await
}

pub async fn ask(run: &Run) -> Result<Asked> {
    let trust = &run.config().trust;
    let mut decisions = vec![(Choice::new('y', "trust all of this, until it changes"), Decision::Trust)];
    let mut reason = "hooks and servers run as you, and these settings change what the agent may do and where your code goes";
    if let Some(doubt) = trust.doubt() {
        decisions.push((Choice::new('o', "go on with my own settings"), Decision::Decline));
        reason = doubt;
    }
    let question = Question {
        kind: QuestionKind::Offer,
        title: format!("Trust {}?", run.config().sources.folders.root.display()),
        body: trust.news(),
        reason: reason.to_owned(),
        remedy: Remedy::Trust,
        ..Question::default()
    };
    let Some(decision) = run.choose(question, decisions).await.chosen() else { return Ok(Asked::Undecided) };
    match decision {
        Decision::Trust => {
            trust.grant()?;
            run.link().remark(Level::Info, "This project is trusted. `/trust revoke` takes that back.");
        }
        Decision::Decline => {
            trust.decline()?;
            run.link().remark(Level::Info, "Your own settings hold here. `/trust` takes the project's.");
        }
    }
    Ok(Asked::Decided)
}
