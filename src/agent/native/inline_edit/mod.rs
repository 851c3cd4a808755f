//! An edit of just the selection: the model writes the new text, and Misar puts it in place.

mod placeholder;
mod reading;
mod replacement;

use super::definitions::select_definition;
use crate::changes::writer::ReadOnly;
use crate::chat::Run;
use crate::config::InlineEditMode;
use crate::gate::{self, CallMode, Origin};
use crate::model::Flaw;
use crate::protocol::{
    Change, Denial, EditorRequest, Focus, Named, Outcome, Prompt, ToolResult, ToolState, refuse,
};
use crate::text::document::to_lf;
use crate::text::selection::Selection;
use crate::text::{clip, lines};
use crate::tools::RangeEdit;
use anyhow::{Context, Result, bail, ensure};
use replacement::{Assignment, Objection};
use std::ops::ControlFlow::{self, Break, Continue};
use std::ops::Range;
use std::path::PathBuf;

pub struct Target {
    path: PathBuf,
    selection: Selection,
    /// The buffer when the selection was made. What is typed later is merged, as for any edit.
    snapshot: String,
    instruction: String,
    /// The replies in a row that could not be used.
    misses: u32,
}

impl Target {
    pub async fn of(run: &Run, prompt: &mut Prompt) -> Result<Self> {
        if prompt.focus.selection.is_none() && run.capabilities().buffers {
            let editor = run.workspace().editor.as_ref().context("there is no editor")?;
            prompt.focus = editor.ask(EditorRequest::LastSelection).await?;
            if prompt.focus.selection.is_none() {
                prompt.focus.snapshot = Some(select_definition(run, &mut prompt.focus).await?);
            }
        }
        let Focus { file, selection: Some(selection), snapshot: Some(snapshot), .. } = &mut prompt.focus
        else {
            refuse!("An inline edit needs a selection: select some text in the editor first.");
        };
        let Some(file) = file else { refuse!("An inline edit needs a buffer with a file name.") };
        if run.mode().is_read_only() {
            refuse!("{} mode is read-only. `/mode default` leaves it.", run.mode().name());
        }
        let path = run.workspace().place(file).real;
        let snapshot = to_lf(snapshot);
        let rewrite =
            Change::Write { path: path.clone(), before: Some(snapshot.clone()), after: snapshot.clone() };
        if let Err(error) = run.chat().writer().check(&[rewrite]).await
            && error.is::<ReadOnly>()
        {
            refuse!("{} is read-only.", run.workspace().name(&path));
        }
        // In a file with mixed endings, some of the buffer's lines end in a carriage return.
        for line in &mut selection.lines {
            if line.ends_with('\r') {
                line.pop();
            }
        }
        Ok(Self { path, selection: selection.clone(), snapshot, instruction: prompt.text.clone(), misses: 0 })
    }

    /// The run goes on if the model should try again.
    pub async fn apply(&mut self, run: &Run, reply: &str) -> Result<ControlFlow<Outcome>> {
        let all = lines(&self.snapshot);
        let touched = self.touched(all.len());
        let old = self.selection.text();
        let assignment = Assignment {
            instruction: &self.instruction,
            selected: &old,
            above: &all[..touched.start],
            below: &all[touched.end..],
        };
        let new = match assignment.replacement(&to_lf(reply)) {
            Ok(new) => new,
            Err(Objection::NoBlock) => {
                bail!("The model gave no replacement, so nothing was changed: {}", clip::headline(reply, 200))
            }
            Err(objection) => {
                let advice = assignment.advice(Some(&objection));
                return self.ask_again(run, &objection.to_string(), &advice);
            }
        };
        let after = match self.edited(&new) {
            Ok(after) => after,
            Err(error) => {
                let advice = assignment.advice(None);
                return self.ask_again(run, &error.to_string(), &advice);
            }
        };
        self.misses = 0;
        let change = Change::Write { path: self.path.clone(), before: Some(self.snapshot.clone()), after };
        let edit =
            crate::tools::call_of(RangeEdit { path: run.workspace().name(&self.path), old, new, change });
        let direct = run.config().settings.inline_edit_mode == InlineEditMode::Direct;
        let mode = if direct { CallMode::Unreviewed } else { CallMode::Reviewed };
        let result = gate::call(run, Origin::Chat, edit, mode).await;
        match result.state {
            ToolState::Declined if result.denial == Some(Denial::SentBack) => Ok(Continue(())),
            ToolState::Declined if result.denial == Some(Denial::Policy) => {
                bail!("The inline edit was not made: {}.", result.summary)
            }
            ToolState::Failed => bail!("The inline edit was not made: {}.", result.summary),
            _ => Ok(Break(Outcome::Finished)),
        }
    }

    fn ask_again(&mut self, run: &Run, why: &str, advice: &str) -> Result<ControlFlow<Outcome>> {
        self.misses += 1;
        ensure!(
            self.misses < Flaw::TRIES,
            "Nothing was changed: {why}. Gave up after {} tries.",
            self.misses
        );
        gate::record(
            run,
            Origin::Chat,
            ToolResult {
                label: format!("Edit {}", run.workspace().name(&self.path)),
                state: ToolState::Failed,
                ..ToolResult::done(clip::headline(why, 80), format!("Nothing was changed: {why}. {advice}"))
            },
        );
        Ok(Continue(()))
    }

    /// The indexes of the selection's lines, in a file of this many.
    fn touched(&self, lines: usize) -> Range<usize> {
        (self.selection.line - 1).min(lines)..self.selection.last_line().min(lines)
    }

    fn edited(&self, new: &str) -> Result<String> {
        let all = lines(&self.snapshot);
        let touched = self.touched(all.len());
        let middle = self.selection.replaced(new)?;
        let ends_line =
            all[touched.clone()].last().is_none_or(|line| line.ends_with('\n')) && !middle.is_empty();
        let above = all[..touched.start].concat();
        let line_break = if ends_line { "\n" } else { "" };
        let below = all[touched.end..].concat();
        Ok(format!("{above}{middle}{line_break}{below}"))
    }
}
