//! What goes with handing a call to a program, which may read or change anything.

use crate::changes::ledger::Author;
use crate::chat::Run;
use crate::platform::Stamp;
use crate::protocol::{Level, ToolResult};
use anyhow::{Result, ensure};
use std::path::PathBuf;

pub async fn watched(
    run: &Run,
    author: Author,
    work: impl Future<Output = Result<ToolResult>>,
) -> Result<ToolResult> {
    let recorded = run.recording(author, Box::pin(with_buffer_reload(run, work)));
    let result = run.watching_for_secrets(Box::pin(recorded)).await.flatten();
    run.forget_start_up_files();
    result
}

/// Lets a tool finish after the first Stop, and tells the user how to end it sooner.
pub async fn patiently<T>(run: &Run, work: impl Future<Output = T>) -> T {
    let mut work = std::pin::pin!(work);
    if let Some(done) = run.signals().stop.run_until_cancelled(work.as_mut()).await {
        return done;
    }
    run.link().remark(Level::Info, "Stopping when this tool ends. Stop again to kill it.");
    work.await
}

/// Does work that may change files, and then brings the editor's buffers up to date.
async fn with_buffer_reload(run: &Run, work: impl Future<Output = Result<ToolResult>>) -> Result<ToolResult> {
    let loaded = run.workspace().buffers(false).await?;
    ensure!(!run.is_stopped(), "the user stopped the run before it began");
    let stamps: Vec<_> = loaded.keys().map(|path| (path, Stamp::of(path))).collect();
    let outcome = work.await;
    let differing = stamps.into_iter().filter(|(path, before)| Stamp::of(path) != *before);
    let changed: Vec<&PathBuf> = differing.map(|(path, _)| path).collect();
    if !changed.is_empty() {
        reload(run, &changed).await?;
    }
    let mut result = outcome?;
    let unsaved = loaded.iter().filter(|(_, buffer)| buffer.unsaved);
    let names: Vec<String> = unsaved.map(|(path, _)| run.workspace().name(path)).collect();
    if !names.is_empty() {
        result.output.push_str(&format!("\n[This did not see the unsaved changes in: {}]", names.join(", ")));
    }
    Ok(result)
}

async fn reload(run: &Run, changed: &[&PathBuf]) -> Result<()> {
    let workspace = run.workspace();
    let mut buffers = workspace.buffers(false).await?;
    buffers.retain(|path, _| changed.contains(&path));
    for (path, _) in buffers.iter().filter(|(_, buffer)| buffer.unsaved) {
        let name = workspace.name(path);
        let text = format!("{name} was changed on disk. Your unsaved buffer is as you left it.");
        run.link().remark(Level::Warning, text);
    }
    workspace.note_reload();
    if let Err(error) = workspace.refresh(&buffers).await {
        run.link().remark(Level::Warning, format!("A buffer could not be reloaded: {error:#}"));
    }
    Ok(())
}
