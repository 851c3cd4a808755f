//! `/rewind`: taking back messages, and all that their runs changed. It needs no git.

mod modes;
mod schedule;
mod undoing;

use super::{Call, Completion, Ended, Row, Timing};
use crate::changes::ledger;
use crate::changes::stretches::{self, Stretch};
use crate::chat::Run;
use crate::gate;
use crate::protocol::{Cause, Change, Entry, Event, Level, Provenance, refuse};
use crate::text::{clip, count};
use anyhow::{Result, ensure};
use std::collections::BTreeSet;
use undoing::Undoing;

#[derive(Clone, Copy, PartialEq)]
enum Scope {
    Both,
    Files,
    Conversation,
}

const SCOPES: [(Scope, &str); 3] =
    [(Scope::Both, "both"), (Scope::Files, "files"), (Scope::Conversation, "conversation")];

pub const ROWS: &[Row] =
    &[Row::new("rewind", "[number]", "go back to an earlier message", |call| Box::pin(perform(call)))
        .timed(|_, _| Timing::Interrupting)
        .completed(Completion::Words(|| vec![(UNDO, "take the last rewind back")]))];

const UNDO: &str = "undo";
/// Beyond these, what was left as it is is only counted.
const MOST_REMARKS: usize = 20;

async fn perform(call: Call) -> Result<Ended> {
    let run = call.run().await?;
    if call.argument.eq_ignore_ascii_case(UNDO) {
        unrewind(&run).await?;
    } else {
        rewind(&run, &call.argument).await?;
    }
    call.reconfigured().await
}

/// `argument` is a message's number, then optionally a scope.
async fn rewind(run: &Run, argument: &str) -> Result<()> {
    let messages: Vec<String> = run.log().state().messages().map(String::from).collect();
    if messages.is_empty() {
        refuse!("This chat has no message to go back to.");
    }
    let mut words = argument.split_whitespace();
    let Some(message) = which_message(run, &messages, words.next()).await? else { return Ok(()) };
    let stretches = stretches::of(run.log().state().steps_since(message));
    if !stretches.is_empty() {
        tell_if_head_moved(run, message);
    }
    let Some(scope) = which_scope(run, &stretches, words.next()).await? else { return Ok(()) };

    let stretches = if scope == Scope::Conversation { Vec::new() } else { stretches };
    let Some(undoing) = Undoing::of(run, stretches).await else { return Ok(()) };
    run.log().append(Entry::Rewinding);
    let mut report = vec![format!("Went back to before message {}.", message + 1)];
    report.extend(restore(run, &undoing).await?);
    report.extend(lasting_effects(run, message));
    report.push("`/rewind undo` takes this back.".to_owned());
    if scope == Scope::Files {
        let told = format!(
            "The user took back your changes to files since their message {}. Read files again before editing.",
            message + 1
        );
        run.log().append(Entry::Briefing {
            topic: "rewind".to_owned(),
            text: crate::prompt::tagged("rewind", "", &told),
        });
    } else {
        run.log().append(Entry::Rewound { messages: message });
        run.log().show();
        run.link().emit(Event::Unsent { text: messages[message].clone() });
    }
    conclude(run, &undoing, &report)
}

async fn unrewind(run: &Run) -> Result<()> {
    let Some(stretches) = run.log().state().steps_of_rewind().map(stretches::of) else {
        refuse!("There is no rewind to take back.")
    };
    let Some(undoing) = Undoing::of(run, stretches).await else { return Ok(()) };
    let mut report = vec!["Took the rewind back.".to_owned()];
    report.extend(restore(run, &undoing).await?);
    let has_messages = run.log().state().has_rewound_messages();
    run.log().append(Entry::Unrewound);
    if has_messages {
        run.log().show();
    } else {
        let told = "The user has brought back the changes to files that they took back. Read files again before editing.";
        run.log().append(Entry::Briefing {
            topic: "rewind".to_owned(),
            text: crate::prompt::tagged("rewind", "", told),
        });
    }
    conclude(run, &undoing, &report)
}

fn conclude(run: &Run, undoing: &Undoing, report: &[String]) -> Result<()> {
    ensure!(!undoing.has_failed, report.join(" "));
    run.log().note(Level::Info, report.join(" "));
    Ok(())
}

fn tell_if_head_moved(run: &Run, message: usize) {
    let Some(then) = run.log().state().head_since(message).map(String::from) else { return };
    if let Some(now) = ledger::head(run.project().root()).filter(|now| *now != then) {
        let text = format!(
            "HEAD has moved from {then:.8} to {now:.8}. A rewind changes only files: commits, branches and the index stay."
        );
        run.link().remark(Level::Warning, text);
    }
}

/// Its index. `None` if the user cancels.
async fn which_message(run: &Run, messages: &[String], typed: Option<&str>) -> Result<Option<usize>> {
    let Some(typed) = typed else {
        let labels = messages.iter().map(|text| clip::headline(text, 70)).zip(0..).collect();
        return Ok(run.pick("Go back to before which message?", labels).await);
    };
    match typed.parse::<usize>() {
        Ok(number) if (1..=messages.len()).contains(&number) => Ok(Some(number - 1)),
        _ => refuse!("/rewind takes a message number from 1 to {}.", messages.len()),
    }
}

/// `None` if the user cancels.
async fn which_scope(run: &Run, stretches: &[Stretch], typed: Option<&str>) -> Result<Option<Scope>> {
    if let Some(typed) = typed {
        let Some((scope, _)) = SCOPES.iter().find(|(_, name)| typed.eq_ignore_ascii_case(name)) else {
            refuse!("After its number, /rewind takes `both`, `files` or `conversation`.")
        };
        return Ok(Some(*scope));
    }
    if stretches.is_empty() {
        return Ok(Some(Scope::Both));
    }
    let changed = count(stretches::files(stretches), "file");
    let scopes = vec![
        (format!("The conversation and {changed}"), Scope::Both),
        (format!("Only the {changed}"), Scope::Files),
        ("Only the conversation".to_owned(), Scope::Conversation),
    ];
    Ok(run.pick("Rewind what?", scopes).await)
}

/// Makes the changes, and gives what there is to say about them.
async fn restore(run: &Run, undoing: &Undoing<'_>) -> Result<Vec<String>> {
    let mut restored = BTreeSet::new();
    let mut report = Vec::new();
    for batch in undoing.schedule.batches() {
        let landed = gate::write(run, batch, Provenance { cause: Cause::Rewind, unreviewed: false })
            .await
            .map_err(|error| match restored.len() {
                0 => error,
                files => error.context(format!("The rewind stopped after {}", count(files, "file"))),
            })?;
        for (change, landed) in batch.iter().zip(landed) {
            if matches!(change, Change::Move { .. }) || landed.steps.iter().any(|step| step.is_of_file()) {
                restored.insert(change.destination());
            }
            if landed.unsaved.is_some() {
                let name = run.workspace().name(change.path());
                report.push(format!(
                    "{name} is restored in its unsaved buffer only: save it to change the file."
                ));
            }
        }
    }
    if !restored.is_empty() {
        report.insert(0, format!("Restored {}.", count(restored.len(), "file")));
    }
    report.extend(undoing.remarks.iter().take(MOST_REMARKS).cloned());
    if undoing.remarks.len() > MOST_REMARKS {
        report.push(format!("So were {} more.", undoing.remarks.len() - MOST_REMARKS));
    }
    Ok(report)
}

fn lasting_effects(run: &Run, message: usize) -> Option<String> {
    let state = run.log().state();
    let commands = state.entries[state.position_of(message)..].iter().filter_map(|entry| match &**entry {
        Entry::ToolResult(result) if result.irreversible => Some(result.label.as_str()),
        _ => None,
    });
    let commands = commands.collect::<Vec<_>>().join("; ");
    (!commands.is_empty()).then(|| {
        format!(
            "What these did to git, build output or anything outside the project stays: {}.",
            clip::start(&commands, 600)
        )
    })
}
