//! What a chat has done to files: listing it, and taking it back. It needs no git.

use crate::gate::Gate;
use crate::protocol::{Change, Content, Entry, Event, Level, Location, Notice, Question, Version, refuse};
use crate::text::{clip, count, hunks};
use anyhow::Result;
use std::collections::BTreeMap;
use std::path::PathBuf;

/// One file's versions around each of the agent's changes, oldest first.
type History = Vec<(Option<Version>, Option<Version>)>;

/// The changes made since the user message with this index was sent.
fn histories(gate: &Gate, message: usize) -> BTreeMap<PathBuf, History> {
    let mut files: BTreeMap<PathBuf, History> = BTreeMap::new();
    for (_, step) in gate.chat.state().steps.iter().filter(|(sent, _)| *sent > message) {
        files.entry(step.path.clone()).or_default().push((step.before.clone(), step.after.clone()));
    }
    files
}

fn digest(version: &Option<Version>) -> Option<&str> {
    version.as_ref().map(|version| version.digest.as_str())
}

fn content(gate: &Gate, version: &Option<Version>) -> Result<Option<Content>> {
    version.as_ref().map(|version| gate.chat.kept(version)).transpose()
}

fn text(content: &Option<Content>) -> Option<String> {
    content.as_ref()?.text()
}

/// Whether two versions say the same, however a buffer's round trip has spelt them.
fn alike(a: &Option<Content>, b: &Option<Content>) -> bool {
    a.as_ref().map(|content| &content.bytes) == b.as_ref().map(|content| &content.bytes)
        || text(a).is_some() && text(a) == text(b)
}

pub async fn list_changes(gate: &Gate) -> Result<()> {
    let mut items = Vec::new();
    for (file, history) in histories(gate, 0) {
        let (first, now) = (content(gate, &history[0].0)?, gate.writer().present(&file).await?.content);
        let item = |line: usize, text: String| Location { file: file.clone(), line, text };
        match (text(&first), text(&now)) {
            _ if alike(&first, &now) => {}
            (Some(before), Some(after)) => {
                let (old, new) = (crate::text::lines(&before), crate::text::lines(&after));
                items.extend(hunks::between(&old, &new).into_iter().map(|hunk| {
                    let sample = new[hunk.new.clone()]
                        .iter()
                        .chain(&old[hunk.old.clone()])
                        .find(|line| !line.trim().is_empty());
                    let text = format!(
                        "+{} -{} {}",
                        hunk.new.len(),
                        hunk.old.len(),
                        clip::headline(sample.unwrap_or(&""), 100)
                    );
                    item((hunk.new.start + 1).min(new.len().max(1)), text)
                }));
            }
            _ => items.push(item(
                1,
                if first.is_none() {
                    "new file"
                } else if now.is_none() {
                    "deleted"
                } else {
                    "changed"
                }
                .to_owned(),
            )),
        }
    }
    match items.is_empty() {
        true => gate.link.remark(Level::Info, "This chat has changed no files."),
        false => gate.link.emit(Event::Locations {
            title: "Misar: this chat's changes".to_owned(),
            items,
            opens: true,
        }),
    }
    Ok(())
}

async fn pick(
    gate: &Gate,
    title: &str,
    labels: impl IntoIterator<Item = impl Into<String>>,
) -> Option<usize> {
    gate.link.ask(Question::picker(title, labels.into_iter().map(Into::into)), &gate.signals).await.choice
}

/// `argument` is a message's number, then optionally `both`, `files` or `conversation`.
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
            let Some(choice) =
                pick(gate, "Go back to before which message?", labels.collect::<Vec<_>>()).await
            else {
                return Ok(());
            };
            choice
        }
    };
    let mut files = histories(gate, message);
    files.retain(|_, history| digest(&history[0].0) != digest(&history[history.len() - 1].1));
    let scope = match words.next() {
        Some(word) => ["both", "files", "conversation"].iter().position(|scope| *scope == word),
        None if files.is_empty() => Some(0),
        None => {
            let changed = count(files.len(), "file");
            let labels = [
                format!("The conversation and {changed}"),
                format!("Only the {changed}"),
                "Only the conversation".to_owned(),
            ];
            let Some(scope) = pick(gate, "Rewind what?", labels).await else { return Ok(()) };
            Some(scope)
        }
    };
    let Some(scope) = scope else {
        refuse!("After its number, /rewind takes `both`, `files` or `conversation`.")
    };

    let mut report = vec![format!("Went back to before message {}.", message + 1)];
    if scope != 2 {
        let (mut changes, mut judged) = (Vec::new(), Vec::new());
        for (path, history) in files {
            let name = gate.workspace.name(&path);
            let now = gate.writer().present(&path).await?.content;
            match undoing(gate, path.clone(), now.clone(), &history).await? {
                Undo::By(change) => {
                    changes.push(change);
                    judged.push((path, now));
                }
                Undo::Needless => {}
                Undo::Declined => report.push(format!("{name} has your own changes, and was left as it is.")),
                Undo::Cancelled => return Ok(()),
            }
        }
        // The user may have typed while a question about another file was open.
        for (path, then) in judged {
            if !alike(&gate.writer().present(&path).await?.content, &then) {
                refuse!(
                    "{} changed meanwhile, so nothing was rewound. Try again.",
                    gate.workspace.name(&path)
                );
            }
        }
        if !changes.is_empty() {
            gate.write(&changes).await?;
            report.insert(1, format!("Restored {}.", count(changes.len(), "file")));
        }
    }
    report.extend(lasting_effects(gate, message));
    if scope == 1 {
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
    gate.chat.append(Entry::Notice(Notice { level: Level::Info, text: report.join(" ") }));
    Ok(())
}

enum Undo {
    By(Change),
    Needless,
    Declined,
    Cancelled,
}

async fn undoing(gate: &Gate, path: PathBuf, now: Option<Content>, history: &History) -> Result<Undo> {
    let original = content(gate, &history[0].0)?;
    if alike(&now, &original) {
        return Ok(Undo::Needless);
    }
    // Going back a change at a time finds the user's edits between the agent's, and after them.
    let (mut untouched, mut expected, mut merged) = (true, now.clone(), text(&now));
    for (before, after) in history.iter().rev() {
        let (before, after) = (content(gate, before)?, content(gate, after)?);
        untouched &= alike(&after, &expected);
        merged = merged.and_then(|merged| hunks::merge(&text(&after)?, &text(&before)?, &merged).ok());
        expected = before;
    }
    let restore = original.map_or(Change::Remove { path: path.clone() }, |content| Change::Restore {
        path: path.clone(),
        content,
    });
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
    let answer = gate
        .link
        .ask(Question::picker(&title, options.iter().map(|option| option.0.to_owned())), &gate.signals)
        .await;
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
