//! What a review leaves of each call.
//!
//! Only text that was shown is ever written. So a hunk that several calls made is written whole, by the first.

use super::approval::{Span, grant, refused};
use super::proposal::Share;
use super::review::{Part, Review, Sheet};
use super::{Effect, Halt, verdict};
use crate::gate::Invocation;
use crate::policy::Verdict;
use crate::protocol::{Change, Denial, ReviewKind, ToolResult};
use crate::text::hunks;

/// What is left of a call's changes.
#[derive(Default)]
pub struct Accepted {
    pub changes: Vec<Change>,
    /// What the model should hear about those that the user left out.
    pub rejections: Vec<String>,
    /// The same for those that the user edited.
    pub revisions: Vec<String>,
    /// The same for those that other calls have dealt with, and the user's reason.
    pub remarks: Vec<String>,
    /// The user has neither seen it nor asked for just this.
    pub is_unseen: bool,
}

impl Review {
    pub(super) fn settle(&self, call: usize, invocation: &Invocation) -> Result<Effect, Halt> {
        let run = invocation.run;
        if let Verdict::Deny(reason) = &self.verdicts[&call] {
            return Err(Halt::denied(reason));
        }
        let own: Vec<(&Sheet, &Share)> =
            self.sheets.iter().filter_map(|sheet| Some((sheet, sheet.share(call)?))).collect();
        let mut accepted = Accepted::default();
        for (sheet, share) in &own {
            sheet.settle(share, &mut accepted);
        }
        let has_kept = own.iter().any(|(sheet, _)| sheet.parts.iter().any(|part| part.is_due_to(call)));
        if !own.iter().any(|(sheet, _)| sheet.is_asked)
            && let Some(cancelled) = invocation.siblings.cancellation()
        {
            return Err(Halt(Box::new(cancelled)));
        }
        if run.is_stopped() || !has_kept && !accepted.rejections.is_empty() {
            return Err(refused(invocation, &self.answer));
        }
        if !accepted.rejections.is_empty() && !self.answer.comment.is_empty() {
            invocation.siblings.note_rejection(&self.answer);
            accepted.remarks.push(format!("The user said: {}", self.answer.comment));
        }
        if own.iter().any(|(_, share)| self.lacks_move_for(share)) {
            let output = "Not done: this builds on a move that was not made.";
            return Err(Halt(Box::new(ToolResult::declined(Denial::Rejected, "not moved", output))));
        }
        verdict::recheck(invocation)?;
        if let Verdict::Ask { rules, .. } = &self.verdicts[&call] {
            if self.span == Span::ThisChat && self.is_plain_edit {
                run.accept_edits_for_now();
            } else if has_kept && own.iter().all(|(sheet, _)| sheet.is_shown()) {
                grant(invocation, rules, self.span)?;
            }
        }
        if accepted.changes.is_empty() {
            let summary = if has_kept { "with an earlier edit" } else { "no change" };
            let result = accepted.told_in(ToolResult::done(summary, ""));
            return Ok(Effect::Report(Box::new(result)));
        }
        Ok(Effect::Edit(accepted))
    }

    pub fn note_made(&mut self, call: usize) {
        for part in self.sheets.iter_mut().flat_map(|sheet| &mut sheet.parts) {
            part.is_made |= part.is_due_to(call);
        }
    }

    fn lacks_move_for(&self, share: &Share) -> bool {
        self.sheets.iter().any(|sheet| {
            matches!(&sheet.item.change, Change::Move { to, .. } if share.path.starts_with(to))
                && sheet.item.shares.iter().any(|mover| mover.call < share.call)
                && !sheet.parts.iter().all(|part| part.is_made)
        })
    }
}

impl Part {
    /// One that nobody was asked about has no decision.
    fn stays(&self) -> bool {
        self.is_kept != Some(false)
    }

    fn is_due_to(&self, call: usize) -> bool {
        self.stays() && self.calls.contains(&call)
    }
}

impl Sheet {
    pub fn is_shown(&self) -> bool {
        self.is_asked && !self.parts.is_empty()
    }

    pub fn share(&self, call: usize) -> Option<&Share> {
        self.item.shares.iter().find(|share| share.call == call)
    }

    fn settle(&self, share: &Share, accepted: &mut Accepted) {
        let call = share.call;
        let name = &self.file.name;
        let own = self.parts.iter().filter(|part| part.calls.contains(&call)).count();
        let kept = self.parts.iter().filter(|part| part.is_due_to(call)).count();
        if own == 0 && self.original.is_none() {
            return accepted.remarks.push(format!("This reply's other edits of {name} cancel this one out."));
        }
        if kept == 0 {
            return accepted.rejections.push(format!("The user rejected the change to {name}."));
        }
        if kept < own {
            let with_own = self.text_with(|part| part.stays() || part.calls.contains(&call));
            accepted.rejections.push(format!(
                "The user kept {kept} of {own} hunks in {name}. This was rejected and is not in the file:\n{}",
                hunks::unified(&self.text_with(Part::stays), &with_own)
            ));
        }
        if !self.parts.iter().any(|part| part.is_due_to(call) && !part.is_made) {
            return accepted
                .remarks
                .push(format!("Edited {name}, in one with an earlier call's edit there."));
        }
        if let Some(original) = self.original.as_ref().filter(|_| !self.parts.iter().any(|part| part.is_made))
        {
            let diff = hunks::unified(original, &self.file.after);
            accepted.revisions.push(format!("The user edited what you proposed for {name}:\n{diff}"));
        }
        accepted.is_unseen |= !self.is_asked;
        accepted.changes.push(match self.file.kind {
            ReviewKind::Edit => Change::Write {
                path: share.path.clone(),
                before: Some(self.text_with(|part| part.is_made)),
                after: self.text_with(|part| part.is_made || part.is_due_to(call)),
            },
            _ => self.item.change.clone(),
        });
    }

    fn text_with(&self, is_wanted: impl Fn(&Part) -> bool) -> String {
        let wanted = self.file.hunks.iter().zip(&self.parts).filter(|(_, part)| is_wanted(part));
        hunks::apply(&self.file.before, &self.file.after, wanted.map(|(hunk, _)| hunk))
    }
}

impl Accepted {
    /// Adds what the model and the user should hear of the review.
    pub fn told_in(&self, mut result: ToolResult) -> ToolResult {
        for line in self.revisions.iter().chain(&self.rejections).chain(&self.remarks) {
            if !result.output.is_empty() {
                result.output.push('\n');
            }
            result.output.push_str(line);
        }
        if !self.revisions.is_empty() {
            result.caveats.push("As you edited it.".to_owned());
        }
        if !self.rejections.is_empty() {
            result.caveats.push("Applied in part.".to_owned());
        }
        result
    }
}
