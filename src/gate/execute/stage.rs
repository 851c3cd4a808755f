//! Collecting edits for one review. Until then, only the chat's own reads see them.

use crate::chat::Run;
use crate::protocol::{Change, Entry, Seen, ToolResult, combine};
use crate::text::count;
use anyhow::{Result, ensure};
use std::collections::HashSet;

const MOST_FILES: usize = 20;

pub async fn add(run: &Run, changes: Vec<Change>) -> Result<ToolResult> {
    let workspace = run.workspace();
    let mut set = run.log().state().staged().to_vec();
    for change in &changes {
        let path = change.path();
        ensure!(
            !workspace.is_staged_away(path),
            "{} is moved or removed earlier in this change",
            workspace.name(path)
        );
        combine(&mut set, change.clone());
    }
    let files = set.iter().map(Change::path).collect::<HashSet<_>>().len();
    ensure!(
        files <= MOST_FILES,
        "one change may have {MOST_FILES} files. Finish these, and say what is left"
    );
    run.chat().writer().check(&set).await?;
    let mut seen = Vec::new();
    for change in &changes {
        if let Change::Write { path, before, after } = change
            && run.log().state().has_seen(path, before.as_deref().unwrap_or_default())
        {
            seen.push(Seen::whole(path, after));
        }
    }
    run.log().append(Entry::Staged { changes });
    run.overlay_staged().await;
    let output = format!("Staged; the change now has {}.", count(files, "file"));
    Ok(ToolResult { seen, ..ToolResult::done("staged", output) })
}
