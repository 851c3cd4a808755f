//! What a chat has done to files, and `/diff`, which lists it.

use crate::gate::Gate;
use crate::protocol::{Content, Event, Level, Location, Version};
use crate::text::{clip, hunks};
use anyhow::Result;
use std::collections::BTreeMap;
use std::path::PathBuf;

/// One file's versions around each of the agent's changes, oldest first.
pub type History = Vec<(Option<Version>, Option<Version>)>;

/// The changes made since the user message with this index was sent.
pub fn histories(gate: &Gate, message: usize) -> BTreeMap<PathBuf, History> {
    let mut files: BTreeMap<PathBuf, History> = BTreeMap::new();
    for (_, step) in gate.chat.state().steps.iter().filter(|(sent, _)| *sent > message) {
        files.entry(step.path.clone()).or_default().push((step.before.clone(), step.after.clone()));
    }
    files
}

pub fn content(gate: &Gate, version: &Option<Version>) -> Result<Option<Content>> {
    version.as_ref().map(|version| gate.chat.kept(version)).transpose()
}

pub fn text(content: &Option<Content>) -> Option<String> {
    content.as_ref()?.text()
}

pub async fn list_changes(gate: &Gate) -> Result<()> {
    let mut items = Vec::new();
    for (file, history) in histories(gate, 0) {
        let (first, now) = (content(gate, &history[0].0)?, gate.writer().present(&file).await?.content);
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
