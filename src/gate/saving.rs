//! No program runs on a disk that lacks the agent's edits, so the buffers that hold some are saved first.

use crate::changes::attributes;
use crate::chat::Run;
use crate::protocol::{Cause, Content, Edited, EditorRequest, Level, Step, Version, Way, rebased};
use crate::text::hunks;
use crate::workspace::lock::{Lock, Purpose};
use anyhow::{Context, Result, bail, ensure};
use std::path::Path;
use std::time::Duration;

const WAIT_FOR_WRITER: Duration = Duration::from_secs(20);

/// A buffer with nothing but the user's own work stays unsaved.
pub async fn save_edits(run: &Run) -> Result<()> {
    for (path, buffer) in run.workspace().buffers(true).await? {
        let name = run.workspace().name(&path);
        let failure =
            || format!("not run: {name} has edits that are only in its buffer, and cannot be saved");
        if holds_edits(run, &path).await.with_context(failure)? {
            save(run, &path, buffer.id).await.with_context(failure)?;
            run.log().note(Level::Info, format!("Saved {name}, so that the agent's edits are on disk."));
        }
    }
    Ok(())
}

async fn holds_edits(run: &Run, path: &Path) -> Result<bool> {
    let edits = recent_edits(run, path);
    if edits.is_empty() {
        return Ok(false);
    }
    let present = run.chat().writer().present(path).await?;
    let buffer = text_of(present.content);
    let disk = text_of(present.on_disk);
    let stored = |version: Option<Version>| {
        anyhow::Ok(text_of(version.map(|version| run.log().kept(&version)).transpose()?))
    };
    for edit in edits {
        if is_further(&stored(edit.before)?, &stored(edit.after)?, &buffer, &disk) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn text_of(content: Option<Content>) -> String {
    content.and_then(|content| content.text()).unwrap_or_default()
}

/// The chat's edits of a file under any of its names, newest first. Those before a program's change were on disk.
fn recent_edits(run: &Run, path: &Path) -> Vec<Step> {
    let state = run.log().state();
    let steps: Vec<&Step> = state.steps_since(0).collect();
    let mut path = path.to_owned();
    let mut edits = Vec::new();
    for step in steps.into_iter().rev() {
        match (&step.way, step.provenance.cause) {
            (Way::Renamed(to), _) => path = rebased(&path, to, &step.path).unwrap_or(path),
            _ if step.path != path => {}
            (_, Cause::Command | Cause::Server) => break,
            (Way::Written, Cause::Edit) => edits.push(step.clone()),
            _ => {}
        }
    }
    edits
}

/// Whether `buffer` has a line of the edit from `before` to `after` added or removed that `disk` has not.
fn is_further(before: &str, after: &str, buffer: &str, disk: &str) -> bool {
    let has_more = |version: &str, rows: Vec<usize>, one: &str, other: &str| {
        let to_one = hunks::of(version, one);
        let to_other = hunks::of(version, other);
        let mut lines = rows.into_iter().map(|row| row..row + 1);
        lines
            .any(|line| hunks::relocate(&line, &to_one).is_ok() && hunks::relocate(&line, &to_other).is_err())
    };
    let edit = hunks::of(before, after);
    let added = edit.iter().flat_map(|hunk| hunk.new.clone()).collect();
    let removed = edit.iter().flat_map(|hunk| hunk.old.clone()).collect();
    has_more(after, added, buffer, disk) || has_more(before, removed, disk, buffer)
}

async fn save(run: &Run, path: &Path, buffer: u64) -> Result<()> {
    let editor = run.workspace().editor.as_ref().context("there is no editor")?;
    let _lock = Lock::within(WAIT_FOR_WRITER, &[path], Purpose::Writing)
        .await
        .context("another Misar or program has the folder locked")?;
    let old_attributes = attributes::of(path).ok();
    let saved: Edited = editor.ask(EditorRequest::Save { buffer }).await?;
    ensure!(!saved.stale, "the file has changed on disk since it was read. The user must :write or :edit it");
    if let Some(why) = saved.save_error {
        bail!(why);
    }
    // An editor may save by making a new file, and not pass all of these on.
    if let Some(old) = &old_attributes {
        attributes::put_back(path, old);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::is_further;

    #[test]
    fn only_a_buffer_that_has_more_of_an_edit_than_the_disk_holds_it() {
        // Each letter is a line.
        let file = |letters: &str| letters.chars().flat_map(|letter| [letter, '\n']).collect::<String>();
        for (before, after, buffer, disk, expected) in [
            ("uab", "uaB", "uaB", "ab", true),
            ("uab", "uaB", "uaX", "ab", true),
            ("uab", "ua", "ua", "ab", true),
            ("uab", "uaNb", "uaNXb", "ab", true),
            ("uab", "Uab", "Uab", "ab", true),
            ("uab", "uaB", "uab", "ab", false),
            ("ab", "aB", "uaB", "aB", false),
            ("ab", "aB", "aX", "aB", false),
            ("ab", "aB", "uaX", "aX", false),
        ] {
            let holds = is_further(&file(before), &file(after), &file(buffer), &file(disk));
            assert_eq!(holds, expected, "{before} {after} {buffer} {disk}");
        }
    }
}
