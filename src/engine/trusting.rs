//! `/trust`.

use crate::config::trust;
use crate::gate::Gate;
use crate::protocol::{Choice, Event, Level, Question, QuestionKind, refuse};
use anyhow::Result;

pub async fn trust(gate: &Gate, argument: &str) -> Result<()> {
    let Gate { config, link, .. } = gate;
    let (trust, root) = (&config.trust, config.sources.folders.root.display());
    match argument {
        "revoke" => {
            trust::revoke(&config.sources)?;
            link.remark(Level::Info, "This project is no longer trusted.");
        }
        "" if !trust.has_wishes() => {
            link.remark(Level::Info, "This project asks for nothing that needs trust.")
        }
        "" if trust.is_complete() && !trust.has_untrusted_launch_file() => {
            link.emit(Event::Report {
                text: format!("Trusted; `/trust revoke` takes that back.\n\n{}", trust.description()),
            });
        }
        "" => {
            let question = Question {
                    kind: QuestionKind::Offer,
                    title: format!("Trust {root}?"),
                    body: trust.description(),
                    reason: "hooks and servers run as you, and these settings change what the agent may do and where your code goes".to_owned(),
                    choices: vec![Choice::new('y', "trust all of this, until it changes")],
                    remedy: "`misar trust` or --trust".to_owned(),
                    ..Question::default()
                };
            if gate.ask(question).await.choice.is_none() {
                return Ok(());
            }
            trust.grant()?;
            link.remark(Level::Info, "This project is trusted. `/trust revoke` takes that back.");
        }
        _ => refuse!("/trust takes nothing, or `revoke`."),
    }
    Ok(())
}
