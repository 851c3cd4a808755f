//! Making an accepted change set, and the report that the model gets.

use crate::changes::writer::Landed;
use crate::chat::Run;
use crate::gate::authorise::Accepted;
use crate::protocol::{Cause, Change, Detail, Event, Location, Provenance, Seen, ToolResult};
use crate::text::document::to_lf;
use crate::text::{clip, count, hunks};
use anyhow::Result;

const MOST_DIAGNOSED: usize = 20;
const LONGEST_DIFF: usize = 20_000;

/// Applies all of the changes or none, and announces them. Outside the gate, it is for what the user asks for.
pub async fn write(run: &Run, changes: &[Change], provenance: Provenance) -> Result<Vec<Landed>> {
    let landed = run.chat().writer().apply(changes, provenance).await?;
    for step in landed.iter().flat_map(|landed| &landed.steps).filter(|step| step.is_of_file()) {
        run.link().emit(Event::FileEdited { path: step.path.clone() });
    }
    Ok(landed)
}

pub async fn apply(run: &Run, accepted: Accepted) -> Result<ToolResult> {
    let known = run.workspace().diagnostics(Vec::new()).await.unwrap_or_default();
    let landed =
        write(run, &accepted.changes, Provenance { cause: Cause::Edit, unreviewed: accepted.is_unseen })
            .await?;
    let mut report = Report::default();
    for (change, landed) in accepted.changes.iter().zip(&landed) {
        report.add(run, change, landed, accepted.changes.len() > 1);
    }
    let mut result = report.into_result(&accepted);
    let new = new_diagnostics(run, &accepted.changes, known).await;
    if !new.is_empty() {
        result.output.push_str(&format!("\nNew diagnostics:\n{}", new.join("\n")));
        result.caveats.push(count(new.len(), "new diagnostic"));
    }
    Ok(result)
}

async fn new_diagnostics(run: &Run, changes: &[Change], mut known: Vec<Location>) -> Vec<String> {
    let written = changes.iter().filter(|change| matches!(change, Change::Write { .. }));
    let paths = written.take(MOST_DIAGNOSED).map(|change| change.path().to_owned()).collect();
    let waited = run.signals().stop.run_until_cancelled(run.workspace().diagnostics(paths)).await;
    let cx = run.context();
    let mut new = Vec::new();
    for item in waited.and_then(Result::ok).unwrap_or_default() {
        // An edit moves the old ones to other lines.
        if let Some(at) = known.iter().position(|old| old.file == item.file && old.text == item.text) {
            known.remove(at);
        } else if new.len() < MOST_DIAGNOSED {
            new.extend(cx.remark(&item));
        }
    }
    new
}

#[derive(Default)]
struct Report {
    lines: Vec<String>,
    diffs: String,
    seen: Vec<Seen>,
    caveats: Vec<String>,
    added: usize,
    removed: usize,
}

impl Report {
    fn add(&mut self, run: &Run, change: &Change, landed: &Landed, is_one_of_many: bool) {
        let name = run.workspace().name(change.path());
        if let Change::Move { to, .. } = change {
            return self.lines.push(format!("Moved {name} to {}.", run.workspace().name(to)));
        }
        if landed.steps.is_empty() {
            return self.lines.push(format!("The folder {name} stays: it is not empty."));
        }
        let (added, removed) = hunks::size(&hunks::of(&landed.before, &landed.after));
        self.added += added;
        self.removed += removed;
        if self.diffs.len() < LONGEST_DIFF {
            if is_one_of_many {
                self.diffs.push_str(&format!("--- {name}\n"));
            }
            self.diffs.push_str(&hunks::unified(&landed.before, &landed.after));
        }
        let Change::Write { path, before, after } = change else {
            return self.lines.push(format!("Removed {name}."));
        };
        let verb = if before.is_some() { "Edited" } else { "Created" };
        self.lines.push(format!("{verb} {name} (+{added} -{removed})."));
        let drift = hunks::unified(&to_lf(after), &landed.after);
        if !drift.is_empty() {
            let drift = clip::start(&drift, LONGEST_DIFF);
            self.lines.push(format!("The user's typing or format-on-save changed it further:\n{drift}"));
        }
        if let Some(why) = &landed.unsaved {
            self.lines
                .push(format!("The edit is in the editor's buffer, and the file on disk differs: {why}."));
            self.caveats.push(format!("{name} is not saved: {why}."));
        }
        if drift.len() <= LONGEST_DIFF
            && run.log().state().has_seen(path, before.as_deref().unwrap_or_default())
        {
            self.seen.push(Seen::whole(path, &landed.after));
        }
    }

    fn into_result(self, accepted: &Accepted) -> ToolResult {
        let has_size = self.added + self.removed > 0;
        let summary = if has_size { format!("+{} -{}", self.added, self.removed) } else { String::new() };
        let output = self.lines.join("\n");
        let detail = Some(Detail::Diff(clip::start(&self.diffs, LONGEST_DIFF).into_owned()));
        let result =
            accepted.told_in(ToolResult { caveats: self.caveats, ..ToolResult::done(summary, output) });
        let output = clip::middle(&result.output, 3 * LONGEST_DIFF);
        ToolResult { detail, seen: self.seen, output, ..result }
    }
}
