//! What a chat has done to files, and `/diff`, which lists it.

use super::row::beside;
use super::{Call, Ended, Row};
use crate::chat::Run;
use crate::protocol::{Content, Event, FileKind, Level, Location, Version};
use crate::text::patch::writing::{self, GitMode, Side};
use crate::text::{clip, hunks, lines};
use anyhow::{Context, Result};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub const ROWS: &[Row] =
    &[Row::new("diff", "", "list this chat's changes in quickfix", |call| Box::pin(diff(call)))
        .timed(beside)];

const NO_CHANGES: &str = "This chat has changed no files.";

async fn diff(call: Call) -> Result<Ended> {
    let run = call.run().await?;
    if !run.capabilities().buffers {
        return print_patch(&run).await;
    }
    let mut items = Vec::new();
    for (file, original) in originals(&run) {
        items.extend(changes_to(&run, &file, original).await?);
    }
    if items.is_empty() {
        run.link().remark(Level::Info, NO_CHANGES);
    } else {
        let title = "Misar: this chat's changes".to_owned();
        run.link().emit(Event::Locations { title, items, opens: true });
    }
    Ok(Ended::DONE)
}

async fn print_patch(run: &Run) -> Result<Ended> {
    let mut text = String::new();
    for (file, original) in originals(run) {
        let name = run.workspace().name(&file);
        let first = original.map(|version| run.log().kept(&version)).transpose();
        let first = first.with_context(|| format!("Cannot compare {name}"))?;
        let now = run.chat().writer().present(&file).await?.content;
        text.push_str(&writing::of_file(&name, side(&first), side(&now)));
    }
    if text.is_empty() {
        run.link().remark(Level::Info, NO_CHANGES);
    } else {
        run.link().emit(Event::Patch { text });
    }
    Ok(Ended::DONE)
}

fn side(content: &Option<Content>) -> Option<Side<'_>> {
    let content = content.as_ref()?;
    let mode = match content.kind {
        FileKind::Folder { .. } => return None,
        FileKind::Link => GitMode::Link,
        FileKind::File { mode: Some(mode) } if mode & 0o100 != 0 => GitMode::Executable,
        FileKind::File { .. } => GitMode::Plain,
    };
    Some(Side { bytes: &content.bytes, mode })
}

/// Each file that the chat has changed, as it was before.
fn originals(run: &Run) -> BTreeMap<PathBuf, Option<Version>> {
    let mut files = BTreeMap::new();
    for step in run.log().state().file_steps() {
        files.entry(step.path.clone()).or_insert_with(|| step.before.clone());
    }
    files
}

fn text(content: &Option<Content>) -> Option<String> {
    content.as_ref()?.text()
}

async fn changes_to(run: &Run, file: &Path, original: Option<Version>) -> Result<Vec<Location>> {
    let first = original.map(|version| run.log().kept(&version)).transpose();
    let first = first.with_context(|| format!("Cannot compare {}", run.workspace().name(file)))?;
    let now = run.chat().writer().present(file).await?.content;
    if Content::alike(first.as_ref(), now.as_ref()) {
        return Ok(Vec::new());
    }
    if let Some(before) = text(&first)
        && let Some(after) = text(&now)
    {
        return Ok(changed_lines(file, &before, &after));
    }
    let what = match (first, now) {
        (None, _) => "new file",
        (_, None) => "deleted",
        _ => "changed",
    };
    Ok(vec![Location { file: file.to_owned(), line: 1, text: what.to_owned() }])
}

fn changed_lines(file: &Path, before: &str, after: &str) -> Vec<Location> {
    let old = lines(before);
    let new = lines(after);
    let locate = |hunk: hunks::Hunk| {
        let line = (hunk.new.start + 1).min(new.len().max(1));
        let added = &new[hunk.new];
        let removed = &old[hunk.old];
        let sample = added.iter().chain(removed).find(|line| !line.trim().is_empty());
        let sample = clip::headline(sample.unwrap_or(&""), 100);
        let text = format!("+{} -{} {sample}", added.len(), removed.len());
        Location { file: file.to_owned(), line, text }
    };
    hunks::between(&old, &new).into_iter().map(locate).collect()
}
