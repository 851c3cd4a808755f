//! A change set from proposal to the report that the model gets.

use super::review::Reviewed;
use super::writer::{Landed, Writer};
use super::{Gate, Passage};
use crate::protocol::{Change, Detail, Event, Seen, ToolResult};
use crate::text::{MASK, clip, hunks};
use anyhow::{Result, ensure};

const LONGEST_DIFF: usize = 20_000;

impl Gate {
    pub fn writer(&self) -> Writer<'_> {
        Writer { workspace: &self.workspace, chat: &self.chat }
    }

    /// Applies all of the changes or none, and announces them.
    pub async fn write(&self, changes: &[Change]) -> Result<Vec<Landed>> {
        let landed = self.writer().apply(changes).await?;
        for step in landed.iter().flat_map(|landed| &landed.steps) {
            self.link.emit(Event::FileEdited { path: step.path.clone() });
        }
        Ok(landed)
    }

    pub(super) async fn edit(&self, passage: &Passage<'_>, mut changes: Vec<Change>) -> Result<ToolResult> {
        changes.retain(
            |change| !matches!(change, Change::Write { before: Some(before), after, .. } if before == after),
        );
        if changes.is_empty() {
            let unchanged = ToolResult::done("no change", "Nothing changed: the file already has this text.");
            return Ok(self.approve(&passage.reads_only(), None).await?.unwrap_or(unchanged));
        }
        for change in &changes {
            if let Change::Write { before, after, .. } = change {
                let copied =
                    after.contains(MASK) && !before.as_ref().is_some_and(|before| before.contains(MASK));
                ensure!(!copied, "`{MASK}` stands for a key that you were not shown. Edit around it");
            }
        }
        // Nobody should be asked about a change that cannot be made.
        if let Err(error) = self.writer().check(&changes).await {
            return self.approve(&passage.reads_only(), None).await?.ok_or(error);
        }
        let (changes, remarks) = match self.review(passage, changes).await? {
            Reviewed::Refused(result) => return Ok(*result),
            Reviewed::Kept(changes, remarks) => (changes, remarks),
        };
        let landed = self.write(&changes).await?;
        Ok(self.report(&changes, &landed, remarks))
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
