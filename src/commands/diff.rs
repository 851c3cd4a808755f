//! What a chat has done to files, and `/diff`, which lists it.

use super::row::beside;
use super::{Call, Ended, Row};
use crate::chat::Run;
use crate::protocol::{Content, Event, Level, Location, Version};
use crate::text::{clip, hunks};
use anyhow::{Context, Result};
use std::collections::BTreeMap;
use std::path::PathBuf;

pub const ROWS: &[Row] =
    &[Row::new("diff", "", "list this chat's changes in quickfix", |call| Box::pin(diff(call)))
        .timed(beside)];

async fn diff(call: Call) -> Result<Ended> {
    list_changes(&call.run().await?).await.map(|()| Ended::DONE)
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

async fn list_changes(run: &Run) -> Result<()> {
    let mut items = Vec::new();
    for (file, original) in originals(run) {
        let first = original.map(|version| run.log().kept(&version)).transpose();
        let first = first.with_context(|| format!("Cannot compare {}", run.workspace().name(&file)))?;
        let now = run.chat().writer().present(&file).await?.content;
        let item = |line: usize, text: String| Location { file: file.clone(), line, text };
        match (text(&first), text(&now)) {
            _ if Content::alike(first.as_ref(), now.as_ref()) => {}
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
        true => run.link().remark(Level::Info, "This chat has changed no files."),
        false => run.link().emit(Event::Locations {
            title: "Misar: this chat's changes".to_owned(),
            items,
            opens: true,
        }),
    }
    Ok(())
}
