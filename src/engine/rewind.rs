//! `/rewind`: taking back messages and the agent's edits. It needs no git.

use super::changes::{History, content, histories, text};
use crate::gate::Gate;
use crate::protocol::{Change, Content, Entry, Event, Level, Question, Version, refuse};
use crate::text::{clip, count, hunks};
use crate::workspace::on_disk;
use anyhow::Result;
use std::path::PathBuf;

fn digest(version: &Option<Version>) -> Option<&str> {
    version.as_ref().map(|version| version.digest.as_str())
}

#[derive(Clone, Copy, PartialEq)]
enum Scope {
    Both,
    Files,
    Conversation,
}

const SCOPES: [(Scope, &str); 3] =
    [(Scope::Both, "both"), (Scope::Files, "files"), (Scope::Conversation, "conversation")];

/// `argument` is a message's number, then optionally a scope.
pub async fn rewind(gate: &Gate, argument: &str) -> Result<()> {
    let messages: Vec<String> = gate.chat.state().messages().map(String::from).collect();
    if messages.is_empty() {
        refuse!("This chat has no message to go back to.");
    }
    let mut words = argument.split_whitespace();
    let message = match words.next().map(str::parse::<usize>) {
        Some(Ok(number)) if (1..=messages.len()).contains(&number) => number - 1,
        Some(_) => refuse!("/rewind takes a message number from 1 to {}.", messages.len()),
        None => {
            let labels = messages.iter().map(|text| clip::headline(text, 70));
            let Some(choice) = gate.pick("Go back to before which message?", labels).await else {
                return Ok(());
            };
            choice
        }
    };
    let mut files = histories(gate, message);
    files.retain(|_, history| digest(&history[0].0) != digest(&history[history.len() - 1].1));
    let scope = match words.next() {
        Some(word) => match SCOPES.iter().find(|(_, name)| word.eq_ignore_ascii_case(name)) {
            Some((scope, _)) => *scope,
            None => refuse!("After its number, /rewind takes `both`, `files` or `conversation`."),
        },
        None if files.is_empty() => Scope::Both,
        None => {
            let changed = count(files.len(), "file");
            let labels = [
                format!("The conversation and {changed}"),
                format!("Only the {changed}"),
                "Only the conversation".to_owned(),
            ];
            let Some(choice) = gate.pick("Rewind what?", labels).await else { return Ok(()) };
            SCOPES[choice].0
        }
    };

    let mut report = vec![format!("Went back to before message {}.", message + 1)];
    if scope != Scope::Conversation {
        let mut changes = Vec::new();
        for (path, history) in files {
            let name = gate.workspace.name(&path);
            match undoing(gate, path, &history).await? {
                Undo::By(change) => changes.push(change),
                Undo::Needless => {}
                Undo::Declined => report.push(format!("{name} has your own changes, and was left as it is.")),
                Undo::Cancelled => return Ok(()),
            }
        }
        if !changes.is_empty() {
            let landed = gate.write(&changes).await?;
            for (change, _) in changes.iter().zip(landed).filter(|(_, landed)| landed.unsaved.is_some()) {
                let name = gate.workspace.name(change.path());
                report.push(format!(
                    "{name} is restored in its unsaved buffer only: save it to change the file."
                ));
            }
            report.insert(1, format!("Restored {}.", count(changes.len(), "file")));
        }
    }
    report.extend(lasting_effects(gate, message));
    if scope == Scope::Files {
        let told = format!(
            "The user took back your changes to files since their message {}. Read files again before editing.",
            message + 1
        );
        gate.chat.append(Entry::Briefing {
            topic: "rewind".to_owned(),
            text: crate::prompt::tagged("rewind", "", &told),
        });
    } else {
        gate.chat.append(Entry::Rewound { messages: message });
        gate.chat.show();
        gate.link.emit(Event::Unsent { text: messages[message].clone() });
    }
    gate.chat.note(Level::Info, report.join(" "));
    Ok(())
}

enum Undo {
    By(Change),
    Needless,
    Declined,
    Cancelled,
}

async fn undoing(gate: &Gate, path: PathBuf, history: &History) -> Result<Undo> {
    let now = gate.writer().present(&path).await?.content;
    let original = content(gate, &history[0].0)?;
    if Content::alike(now.as_ref(), original.as_ref()) {
        return Ok(Undo::Needless);
    }
    // Going back a change at a time finds the user's edits between the agent's, and after them.
    let (mut untouched, mut expected, mut merged) = (true, now.clone(), text(&now));
    let (saved, mut agent_saved) = (on_disk(&path)?, false);
    for (before, after) in history.iter().rev() {
        let (before, after) = (content(gate, before)?, content(gate, after)?);
        untouched &= Content::alike(after.as_ref(), expected.as_ref());
        agent_saved |= Content::alike(after.as_ref(), saved.as_ref());
        merged = merged.and_then(|merged| hunks::merge(&text(&after)?, &text(&before)?, &merged).ok());
        expected = before;
    }
    let restore =
        Change::Restore { path: path.clone(), content: original, over: now.clone(), save: agent_saved };
    if untouched {
        return Ok(Undo::By(restore));
    }
    let mut options = vec![("Leave it as it is", None)];
    if let Some(after) = merged {
        options.insert(
            0,
            (
                "Take back the agent's edits and keep mine",
                Some(Change::Write { path: path.clone(), before: text(&now), after }),
            ),
        );
    }
    options.push(("Put it back as it was, dropping my changes too", Some(restore)));
    let title = format!("You changed {} too", gate.workspace.name(&path));
    let answer = gate.ask(Question::picker(&title, options.iter().map(|option| option.0.to_owned()))).await;
    Ok(match answer.choice {
        Some(choice) => options.swap_remove(choice).1.map_or(Undo::Declined, Undo::By),
        None if answer.unattended => Undo::Declined,
        None => Undo::Cancelled,
    })
}

fn lasting_effects(gate: &Gate, message: usize) -> Option<String> {
    let state = gate.chat.state();
    let commands = state.entries[state.position_of(message)..].iter().filter_map(|entry| match &**entry {
        Entry::ToolResult(result) if result.irreversible => Some(result.label.as_str()),
        _ => None,
    });
    let commands = commands.collect::<Vec<_>>().join("; ");
    (!commands.is_empty())
        .then(|| format!("What commands did cannot be undone: {}", clip::start(&commands, 600)))
}
