//! Running an approved command, and squaring the editor with what it did to files.

use super::{Gate, Invocation};
use crate::exec::Program;
use crate::protocol::{Event, Level, ToolResult, ToolState};
use crate::text::clip::{self, Ends};
use anyhow::Result;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::SystemTime;

const LIVE_LINES: usize = 6;

/// A program can put a file's time of modification back, but not that of its last change.
#[derive(PartialEq)]
struct Stamp {
    modified: SystemTime,
    changed: [i64; 2],
    size: u64,
}

fn stamp(path: &Path) -> Option<Stamp> {
    let metadata = path.metadata().ok()?;
    let changed = [metadata.ctime(), metadata.ctime_nsec()];
    Some(Stamp { modified: metadata.modified().ok()?, changed, size: metadata.len() })
}

impl Gate {
    /// Lets a tool finish after the first Stop, and tells the user how to end it sooner.
    pub(super) async fn patiently<T>(&self, work: impl Future<Output = T>) -> T {
        let mut work = std::pin::pin!(work);
        if let Some(done) = self.signals.stop.run_until_cancelled(work.as_mut()).await {
            return done;
        }
        self.link.remark(Level::Info, "Stopping when this tool ends. Stop again to kill it.");
        work.await
    }

    pub(super) async fn run(&self, invocation: &Invocation<'_>, programs: &[Program]) -> Result<ToolResult> {
        let live = |output: &Ends| {
            let text = self.masked(&clip::as_displayed(&output.text()));
            let last: Vec<_> =
                text.lines().rev().take(LIVE_LINES).map(|line| clip::start(line, 200)).collect();
            let output = last.into_iter().rev().collect::<Vec<_>>().join("\n");
            self.link.emit(Event::Tool {
                id: invocation.id.to_owned(),
                label: invocation.label.clone(),
                output,
            });
        };
        let mut result = ToolResult { irreversible: true, ..ToolResult::default() };
        for program in programs {
            let finished = self.patiently(program.run(&self.environment, &self.signals.kill, live)).await?;
            let output = clip::as_displayed(&finished.output.text());
            result.output.extend([output.as_str(), if output.is_empty() { "" } else { "\n" }]);
            result.summary = finished.ending.to_string();
            if !finished.ending.is_success() {
                result.state = ToolState::Failed;
                break;
            }
            result.output.push_str(&program.afterword);
        }
        result.output.push_str(&format!("[{}]", result.summary));
        Ok(result)
    }

    /// Does work that may change files, and then brings the editor's buffers up to date.
    pub(super) async fn with_buffer_reload(
        &self,
        work: impl Future<Output = Result<ToolResult>>,
    ) -> Result<ToolResult> {
        let loaded = self.workspace.buffers(false).await?;
        anyhow::ensure!(!self.signals.stop.is_cancelled(), "the user stopped the run before it began");
        let stamps: Vec<_> = loaded.keys().map(|path| (path, stamp(path))).collect();
        let outcome = work.await;
        let changed: Vec<_> = stamps
            .into_iter()
            .filter(|(path, before)| stamp(path) != *before)
            .map(|(path, _)| path)
            .collect();
        if !changed.is_empty() {
            let mut buffers = self.workspace.buffers(false).await?;
            buffers.retain(|path, _| changed.contains(&path));
            for (path, _) in buffers.iter().filter(|(_, buffer)| buffer.unsaved) {
                let name = self.workspace.name(path);
                self.link.remark(
                    Level::Warning,
                    format!("{name} was changed on disk. Your unsaved buffer is as you left it."),
                );
            }
            *self.workspace.last_reload.lock().unwrap() = Some(tokio::time::Instant::now());
            if let Err(error) = self.workspace.refresh(&buffers).await {
                self.link.remark(Level::Warning, format!("A buffer could not be reloaded: {error:#}"));
            }
        }
        let mut result = outcome?;
        let unsaved: Vec<String> = loaded
            .iter()
            .filter(|(_, buffer)| buffer.unsaved)
            .map(|(path, _)| self.workspace.name(path))
            .collect();
        if !unsaved.is_empty() {
            result
                .output
                .push_str(&format!("\n[This did not see the unsaved changes in: {}]", unsaved.join(", ")));
        }
        Ok(result)
    }
}
