//! `/trust`, and the same question where nothing can go on without its answer.

use crate::config::trust;
use crate::gate::Gate;
use crate::protocol::{Choice, Event, Level, Question, QuestionKind, refuse};
use anyhow::Result;

enum Decision {
    Trust,
    Decline,
}

pub async fn trust(gate: &Gate, argument: &str) -> Result<()> {
    let Gate { config, link, .. } = gate;
    let trust = &config.trust;
    match argument {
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
        "" => _ = ask(gate).await?,
        _ => refuse!("/trust takes nothing, or `revoke`."),
    }
    Ok(())
}

/// Gives whether the user has decided.
pub async fn ask(gate: &Gate) -> Result<bool> {
    let trust = &gate.config.trust;
    let mut decisions = vec![(Choice::new('y', "trust all of this, until it changes"), Decision::Trust)];
    let mut reason = "hooks and servers run as you, and these settings change what the agent may do and where your code goes";
    if let Some(doubt) = trust.doubt() {
        decisions.push((Choice::new('o', "go on with my own settings"), Decision::Decline));
        reason = doubt;
    }
    let question = Question {
        kind: QuestionKind::Offer,
        title: format!("Trust {}?", gate.config.sources.folders.root.display()),
        body: trust.news(),
        reason: reason.to_owned(),
        choices: decisions.iter().map(|(choice, _)| choice.clone()).collect(),
        remedy: "`misar trust` or --trust".to_owned(),
        ..Question::default()
    };
    let Some(choice) = gate.ask(question).await.choice else { return Ok(false) };
    match decisions[choice].1 {
        Decision::Trust => {
            trust.grant()?;
            gate.link.remark(Level::Info, "This project is trusted. `/trust revoke` takes that back.");
        }
        Decision::Decline => {
            trust.decline()?;
            gate.link.remark(Level::Info, "Your own settings hold here. `/trust` takes the project's.");
        }
    }
    Ok(true)
}
