//! Rejecting, and taking that back. Each write names the content that it replaces, so typing is never lost.

use super::briefing::{tell_of_edits, tell_of_rejection, tell_of_return};
use super::file::with_text;
use super::{File, Item, Shape, settle};
use crate::chat::Chat;
use crate::protocol::{
    Cause, Change, Content, Entry, Event, Level, Provenance, Reviewing, Signals, Step, Version, Way, refuse,
};
use crate::text::hunks::{self, Hunk};
use crate::text::{clip, count};
use crate::workspace::entry_on_disk;
use anyhow::{Context, Result, anyhow, bail};
use std::collections::BTreeSet;
use std::path::Path;

/// Bounds the memory that a rejection of very many files takes.
const WRITTEN_AT_ONCE: usize = 100;
const REJECTION: Provenance = Provenance { cause: Cause::Rejection, unreviewed: false };
const RETURN: Provenance = Provenance { cause: Cause::Rejection, unreviewed: true };

/// The file stays in the log's list, so that `u` in its buffer makes the hunk unreviewed again.
pub async fn reject_hunk(chat: &Chat, file: &File, hunk: usize) -> Result<()> {
    let (Some(now), Shape::Edited, true) = (&file.now, &file.shape, file.is_in_place()) else {
        return reject_files(chat, std::slice::from_ref(&file.item)).await;
    };
    if file.is_uncertain && !confirms(chat, &file.name).await {
        return Ok(());
    }
    let Hunk { old, new } = file.hunks[hunk].clone();
    let place = format!("{} at line {}", file.name, new.start + 1);
    let text = hunks::apply(&file.after, &file.before, [&Hunk { old: new, new: old }]);
    let change = restore(&file.item.path, Some(with_text(now, &text)?), file.now.clone());
    chat.log().append(Entry::Reviewing(Reviewing::Rejecting));
    write(chat, &[change], REJECTION).await?;
    tell_of_edits(chat, [file]);
    tell_of_rejection(chat, &[place]);
    Ok(())
}

/// One that cannot be rejected stays unreviewed, and does not hold up the others.
pub async fn reject_files(chat: &Chat, items: &[Item]) -> Result<()> {
    let items = without_doubtful(chat, items).await;
    chat.log().append(Entry::Reviewing(Reviewing::Rejecting));
    let mut rejected = Vec::new();
    let mut failures = Vec::new();
    for some in items.chunks(WRITTEN_AT_ONCE) {
        let mut files = Vec::new();
        for item in some {
            match File::examine(chat, item).await {
                Some(file) => files.push(file),
                None => settle(chat, item.paths().cloned()),
            }
        }
        tell_of_edits(chat, &files);
        if files.len() > 1 && undo(chat, &files).await.is_ok() {
            rejected.extend(files.into_iter().map(|file| file.name));
            continue;
        }
        for file in files {
            match undo(chat, std::slice::from_ref(&file)).await {
                Ok(()) => rejected.push(file.name),
                Err(error) => failures.push(error),
            }
        }
    }
    tell_of_rejection(chat, &rejected);
    let Some(first) = failures.first() else { return Ok(()) };
    bail!("{} could not be rejected: {first:#}", count(failures.len(), "file"))
}

/// Leaves out what somebody else may have made, unless the user says otherwise.
async fn without_doubtful<'a>(chat: &Chat, items: &'a [Item]) -> Vec<&'a Item> {
    let (doubtful, certain): (Vec<&Item>, Vec<&Item>) = {
        let files = &chat.log().state().unreviewed.files;
        items
            .iter()
            .partition(|item| item.paths().filter_map(|path| files.get(path)).any(|file| file.is_uncertain))
    };
    let subject = match doubtful[..] {
        [] => return certain,
        [only] => chat.workspace().name(&only.path),
        _ => count(doubtful.len(), "file"),
    };
    if confirms(chat, &subject).await { items.iter().collect() } else { certain }
}

async fn confirms(chat: &Chat, subject: &str) -> bool {
    let title = format!("Somebody else may have changed {}", clip::headline(subject, 80));
    let choices = [("Leave it unreviewed".to_owned(), false), ("Reject it all the same".to_owned(), true)];
    chat.link().pick(&title, choices, &Signals::default()).await.unwrap_or(false)
}

async fn undo(chat: &Chat, files: &[File]) -> Result<()> {
    let mut changes = Vec::new();
    for file in files {
        changes.push(match (&file.shape, &file.item.moved_from) {
            (Shape::Unreadable(why), _) => bail!("{}: {why}", file.name),
            (_, Some(source)) => Change::Move { from: file.item.path.clone(), to: source.clone() },
            _ => restore(&file.item.path, file.base.clone(), file.now.clone()),
        });
    }
    write(chat, &with_folders(chat, changes), REJECTION).await?;
    // One that is edited in place stays listed for `u`, as after a hunk.
    let whole = files.iter().filter(|file| file.shape != Shape::Edited);
    settle(chat, whole.flat_map(|file| file.item.paths()).cloned());
    Ok(())
}

/// Folders that went with the files come back first, and those that came with them go if they are empty.
fn with_folders(chat: &Chat, changes: Vec<Change>) -> Vec<Change> {
    let paths = changes.iter().flat_map(|change| [change.path(), change.destination()]);
    let above: BTreeSet<&Path> = paths.flat_map(|path| path.ancestors().skip(1)).collect();
    let mut returning = Vec::new();
    let mut going = Vec::new();
    for path in above {
        let Some(span) = chat.log().state().unreviewed.folders.get(path).cloned() else { continue };
        match (span.before, entry_on_disk(path)) {
            (Some(before), Ok(None)) => {
                returning.push(restore(path, Some(Content::new(Vec::new(), before.kind)), None))
            }
            (None, Ok(Some(now))) if now.kind.is_folder() => going.push(restore(path, None, Some(now))),
            _ => {}
        }
    }
    returning.into_iter().chain(changes).chain(going.into_iter().rev()).collect()
}

/// What the last rejection undid is made again, and is unreviewed again.
pub async fn take_back_rejection(chat: &Chat) -> Result<()> {
    let Some(steps) = chat.log().state().unreviewed.last_rejection().map(<[Step]>::to_vec) else {
        refuse!("There is no rejection to take back.")
    };
    let mut changes = Vec::new();
    for step in steps.iter().rev() {
        let name = chat.workspace().name(&step.path);
        changes.extend(
            reversal(chat, step).await.with_context(|| format!("Cannot bring back the change to {name}"))?,
        );
    }
    write(chat, &changes, RETURN).await?;
    chat.log().append(Entry::Reviewing(Reviewing::Unrejected));
    let files = steps.iter().filter(|step| step.is_of_file());
    tell_of_return(chat, &files.map(|step| chat.workspace().name(&step.path)).collect::<Vec<_>>());
    Ok(())
}

/// `None` if there is nothing to do.
async fn reversal(chat: &Chat, step: &Step) -> Result<Option<Change>> {
    match &step.way {
        Way::Renamed(to) => return Ok(Some(Change::Move { from: to.clone(), to: step.path.clone() })),
        Way::Carried => return Ok(None),
        Way::Written => {}
    }
    let kept =
        |version: &Option<Version>| version.as_ref().map(|version| chat.log().kept(version)).transpose();
    let wanted = kept(&step.before)?;
    let left = kept(&step.after)?;
    let now = chat.writer().present(&step.path).await?.content;
    if Content::alike(now.as_ref(), left.as_ref()) {
        return Ok(Some(restore(&step.path, wanted, now)));
    }
    if Content::alike(now.as_ref(), wanted.as_ref()) {
        return Ok(None);
    }
    let text = |content: &Option<Content>| content.as_ref()?.text();
    let (Some(left), Some(wanted), Some(current), Some(content)) =
        (text(&left), text(&wanted), text(&now), &now)
    else {
        bail!("you have changed it since")
    };
    let merged = hunks::merge(&left, &wanted, &current)
        .map_err(|line| anyhow!("you have changed line {line} since"))?;
    Ok(Some(restore(&step.path, Some(with_text(content, &merged)?), now)))
}

fn restore(path: &Path, content: Option<Content>, over: Option<Content>) -> Change {
    Change::Restore { path: path.to_owned(), content, over, save: false }
}

async fn write(chat: &Chat, changes: &[Change], provenance: Provenance) -> Result<()> {
    for landed in chat.writer().apply(changes, provenance).await? {
        for step in landed.steps.iter().filter(|step| step.is_of_file()) {
            chat.link().emit(Event::FileEdited { path: step.path.clone() });
            if let Some(why) = &landed.unsaved {
                let name = chat.workspace().name(&step.path);
                chat.link().remark(Level::Info, format!("{name} is changed in its buffer only: {why}."));
            }
        }
    }
    chat.project().symbols().note_change();
    Ok(())
}
