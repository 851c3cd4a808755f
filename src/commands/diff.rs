//! What a chat has done to files, and `/diff`, which lists it.

use crate::gate::Gate;
use crate::protocol::{Content, Event, Level, Location, Version};
use crate::text::{clip, hunks};
use anyhow::{Context, Result};
use std::collections::BTreeMap;
use std::path::PathBuf;

/// Each file that the chat has changed, as it was before.
fn originals(gate: &Gate) -> BTreeMap<PathBuf, Option<Version>> {
    let mut files = BTreeMap::new();
    for step in gate.chat.state().file_steps() {
        files.entry(step.path.clone()).or_insert_with(|| step.before.clone());
    }
    files
}

fn text(content: &Option<Content>) -> Option<String> {
    content.as_ref()?.text()
}

pub async fn list_changes(gate: &Gate) -> Result<()> {
    let mut items = Vec::new();
    for (file, original) in originals(gate) {
        let first = original.map(|version| gate.chat.kept(&version)).transpose();
        let first = first.with_context(|| format!("Cannot compare {}", gate.workspace.name(&file)))?;
        let now = gate.writer().present(&file).await?.content;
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
        true => gate.link.remark(Level::Info, "This chat has changed no files."),
        false => gate.link.emit(Event::Locations {
            title: "Misar: this chat's changes".to_owned(),
            items,
            opens: true,
        }),
    }
    Ok(())
}
