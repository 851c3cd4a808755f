//! A change set from proposal to the report that the model gets.

use super::review::Reviewed;
use super::{Gate, Invocation};
use crate::changes::writer::{Landed, Writer};
use crate::protocol::{Change, Detail, Event, Location, Seen, ToolResult};
use crate::text::{clip, hunks};
use anyhow::Result;

const MOST_DIAGNOSED: usize = 20;
const LONGEST_DIFF: usize = 20_000;

impl Gate {
    pub fn writer(&self) -> Writer<'_> {
        Writer { workspace: &self.workspace, chat: &self.chat }
    }

    /// Applies all of the changes or none, and announces them.
    pub async fn write(&self, changes: &[Change]) -> Result<Vec<Landed>> {
        let landed = self.writer().apply(changes).await?;
        for step in landed.iter().flat_map(|landed| &landed.steps).filter(|step| step.is_of_file()) {
            self.link.emit(Event::FileEdited { path: step.path.clone() });
        }
        Ok(landed)
    }

    pub(super) async fn edit(
        &self,
        invocation: &Invocation<'_>,
        mut changes: Vec<Change>,
    ) -> Result<ToolResult> {
        changes.retain(
            |change| !matches!(change, Change::Write { before: Some(before), after, .. } if before == after),
        );
        if changes.is_empty() {
            let unchanged = ToolResult::done("no change", "Nothing changed: the file already has this text.");
            return Ok(self.approve(&invocation.reads_only(), None).await?.unwrap_or(unchanged));
        }
        // Nobody should be asked about a change that cannot be made.
        if let Err(error) = self.writer().check(&changes).await {
            return self.approve(&invocation.reads_only(), None).await?.ok_or(error);
        }
        let (changes, remarks) = match self.review(invocation, changes).await? {
            Reviewed::Refused(result) => return Ok(*result),
            Reviewed::Kept(changes, remarks) => (changes, remarks),
        };
        let known = self.workspace.diagnostics(Vec::new()).await.unwrap_or_default();
        let landed = self.write(&changes).await?;
        let mut result = self.report(&changes, &landed, remarks);
        let new = self.new_diagnostics(&changes, known).await;
        if !new.is_empty() {
            result.output.push_str(&format!("\nNew diagnostics:\n{}", new.join("\n")));
            result.caveats.push(crate::text::count(new.len(), "new diagnostic"));
        }
        Ok(result)
    }

    async fn new_diagnostics(&self, changes: &[Change], mut known: Vec<Location>) -> Vec<String> {
        let written = changes
            .iter()
            .filter(|change| matches!(change, Change::Write { .. }))
            .map(|change| change.path().to_owned());
        let waited = self
            .signals
            .stop
            .run_until_cancelled(self.workspace.diagnostics(written.take(MOST_DIAGNOSED).collect()))
            .await;
        let (now, cx) = (waited.and_then(Result::ok).unwrap_or_default(), self.context());
        // An edit moves the old ones to other lines.
        let is_new = |item: &&Location| {
            known
                .iter()
                .position(|old| (&old.file, &old.text) == (&item.file, &item.text))
                .map(|at| known.remove(at))
                .is_none()
        };
        now.iter().filter(is_new).filter_map(|item| cx.remark(item)).take(MOST_DIAGNOSED).collect()
    }

    fn report(&self, changes: &[Change], landed: &[Landed], remarks: Vec<String>) -> ToolResult {
        let (mut lines, mut diffs, mut seen) = (Vec::new(), String::new(), Vec::new());
        let (mut added, mut removed, mut caveats) = (0, 0, Vec::new());
        for (change, landed) in changes.iter().zip(landed) {
            let name = self.workspace.name(change.path());
            if let Change::Move { to, .. } = change {
                lines.push(format!("Moved {name} to {}.", self.workspace.name(to)));
                continue;
            }
            if landed.steps.is_empty() {
                lines.push(format!("The folder {name} stays: it is not empty."));
                continue;
            }
            let size = hunks::size(&hunks::of(&landed.before, &landed.after));
            (added, removed) = (added + size.0, removed + size.1);
            if diffs.len() < LONGEST_DIFF {
                let heading = if changes.len() > 1 { format!("--- {name}\n") } else { String::new() };
                diffs.extend([heading, hunks::unified(&landed.before, &landed.after)]);
            }
            let Change::Write { path, before, after } = change else {
                lines.push(format!("Removed {name}."));
                continue;
            };
            lines.push(format!(
                "{} {name} (+{} -{}).",
                if before.is_some() { "Edited" } else { "Created" },
                size.0,
                size.1
            ));
            let drift = hunks::unified(&crate::text::document::to_lf(after), &landed.after);
            if !drift.is_empty() {
                let drift = clip::start(&drift, LONGEST_DIFF);
                lines.push(format!("The user's typing or format-on-save changed it further:\n{drift}"));
            }
            lines.extend(landed.unsaved.as_ref().map(|why| {
                format!("The edit is in the editor's buffer, and the file on disk differs: {why}.")
            }));
            caveats.extend(landed.unsaved.as_ref().map(|why| format!("{name} is not saved: {why}.")));
            if drift.len() <= LONGEST_DIFF
                && self.chat.state().has_seen(path, before.as_deref().unwrap_or_default())
            {
                seen.push(Seen::whole(path, &landed.after));
            }
        }
        let summary = if added + removed > 0 { format!("+{added} -{removed}") } else { String::new() };
        caveats.extend(
            remarks
                .iter()
                .any(|remark| !remark.starts_with("The user said"))
                .then(|| "Applied in part.".to_owned()),
        );
        let output = clip::middle(&[lines, remarks].concat().join("\n"), 3 * LONGEST_DIFF);
        let detail = Some(Detail::Diff(clip::start(&diffs, LONGEST_DIFF).into_owned()));
        ToolResult { detail, seen, caveats, ..ToolResult::done(summary, output) }
    }
}
