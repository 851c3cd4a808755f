//! Showing a change set to the user, and keeping the parts that they accept.

use super::{Gate, Invocation, denied};
use crate::policy::{Policy, Verdict};
use crate::protocol::{Change, Choice, FileReview, Mode, Question, QuestionKind, ReviewKind, ToolResult};
use crate::text::{count, hunks};
use anyhow::Result;

pub(super) enum Reviewed {
    Refused(Box<ToolResult>),
    /// What to apply, and what the model should hear about the rest.
    Kept(Vec<Change>, Vec<String>),
}

impl Gate {
    pub(super) async fn review(&self, invocation: &Invocation<'_>, changes: Vec<Change>) -> Result<Reviewed> {
        let (reason, rules, insists) = match self.decide(invocation) {
            Verdict::Allow => return Ok(Reviewed::Kept(changes, Vec::new())),
            Verdict::Deny(reason) => return Ok(Reviewed::Refused(denied(&reason).into())),
            Verdict::Ask { reason, rules, insists } => (reason, rules, insists),
        };
        let files: Vec<FileReview> = changes.iter().map(|change| self.preview(change)).collect();
        let relaxed = Policy { mode: Mode::AcceptEdits, allow: Vec::new(), ..self.policy() };
        let is_plain_edit = relaxed.decide(&invocation.request) == Verdict::Allow;
        let mut choices = vec![Choice::new('y', "accept")];
        choices.push(Choice::new(
            'c',
            if is_plain_edit {
                "accept all edits in this chat"
            } else {
                "accept, and allow this in this chat"
            },
        ));
        choices.extend(self.always_choice(&rules));
        self.trim_to_once(invocation, &mut choices);
        let title = match &files[..] {
            [file] if file.kind == ReviewKind::Remove => "Delete this file?".to_owned(),
            [_] => "Apply this change?".to_owned(),
            _ => format!("Apply these changes to {}?", count(files.len(), "file")),
        };
        let remedy = self.remedy(&rules, insists, is_plain_edit);
        // That ordinary edits are reviewed needs no saying.
        let reason = if is_plain_edit { String::new() } else { reason };
        let question = Question {
            kind: QuestionKind::Review,
            title,
            reason,
            choices,
            remedy,
            files: files.clone(),
            ..Question::default()
        };
        let answer = self.ask(question).await;
        let all_rejected = answer.rejected.len() >= files.iter().map(FileReview::parts).sum();
        let Some(choice) = answer.choice.filter(|_| !all_rejected) else {
            return Ok(Reviewed::Refused(self.refused(&answer).into()));
        };
        if let Some(refusal) = self.recheck(invocation)? {
            return Ok(Reviewed::Refused(refusal.into()));
        }
        match choice {
            0 => {}
            1 if is_plain_edit => self.accept_edits_for_now(),
            _ => self.grant(invocation, &rules, choice == 2)?,
        }

        let (mut kept, mut remarks) = (Vec::new(), Vec::new());
        for (index, (change, file)) in changes.into_iter().zip(files).enumerate() {
            let accepted: Vec<usize> =
                (0..file.parts()).filter(|part| !answer.rejected.contains(&(index, *part))).collect();
            if accepted.len() == file.parts() {
                kept.push(change);
            } else if accepted.is_empty() {
                remarks.push(format!("The user rejected the change to {}.", file.name));
            } else {
                let after =
                    hunks::apply(&file.before, &file.after, accepted.iter().map(|part| &file.hunks[*part]));
                let (left_out, share) =
                    (hunks::unified(&after, &file.after), format!("{} of {}", accepted.len(), file.parts()));
                remarks.push(format!("The user kept {share} hunks in {}. This was rejected and is not in the file:\n{left_out}", file.name));
                kept.push(Change::Write { path: file.path, before: Some(file.before), after });
            }
        }
        remarks.extend((!answer.comment.is_empty()).then(|| format!("The user said: {}", answer.comment)));
        Ok(Reviewed::Kept(kept, remarks))
    }
}
