//! Showing a change set to the user, and keeping the parts that they accept.

use super::approval::{Span, grant, refused, remedy, spans};
use super::preview::preview;
use super::{Halt, verdict};
use crate::gate::{CallMode, Invocation};
use crate::policy::{Policy, Verdict};
use crate::protocol::{Answer, Change, Decision, FileReview, Mode, Question, QuestionKind, ReviewKind};
use crate::text::{count, hunks};

/// What is left of a change set.
#[derive(Default)]
pub struct Accepted {
    pub changes: Vec<Change>,
    /// What the model should hear about the rest.
    pub rejections: Vec<String>,
    pub comment: String,
    /// The user has neither seen it nor asked for just this.
    pub is_unseen: bool,
}

pub(super) async fn review(invocation: &Invocation<'_>, changes: Vec<Change>) -> Result<Accepted, Halt> {
    let run = invocation.run;
    let (reason, rules, insists) = match verdict::of(invocation) {
        Verdict::Allow => {
            let is_unseen = invocation.mode != CallMode::Unreviewed;
            return Ok(Accepted { changes, is_unseen, ..Accepted::default() });
        }
        Verdict::Deny(reason) => return Err(Halt::denied(&reason)),
        Verdict::Ask { reason, rules, insists } => (reason, rules, insists),
    };
    let files: Vec<FileReview> = changes.iter().map(|change| preview(run.workspace(), change)).collect();
    let relaxed = Policy { mode: Mode::AcceptEdits, allow: Vec::new(), ..run.policy() };
    let is_plain_edit = relaxed.decide(&invocation.request) == Verdict::Allow;
    let for_chat =
        if is_plain_edit { "accept all edits in this chat" } else { "accept, and allow this in this chat" };
    let question = Question {
        kind: QuestionKind::Review,
        title: title(&files),
        // That ordinary edits are reviewed needs no saying.
        reason: if is_plain_edit { String::new() } else { reason },
        remedy: remedy(&rules, insists, is_plain_edit),
        files: files.clone(),
        ..Question::default()
    };
    let parts: usize = files.iter().map(FileReview::parts).sum();
    let (span, answer) = match run.choose(question, spans(invocation, &rules, "accept", for_chat)).await {
        Decision::Yes(span, answer) if answer.rejected.len() < parts => (span, answer),
        Decision::Yes(_, answer) | Decision::No(answer) => return Err(refused(run, &answer)),
    };
    verdict::recheck(invocation)?;
    if span == Span::ThisChat && is_plain_edit {
        run.accept_edits_for_now();
    } else {
        grant(invocation, &rules, span)?;
    }
    Ok(without_rejected(changes, files, answer))
}

fn title(files: &[FileReview]) -> String {
    match files {
        [file] if file.kind == ReviewKind::Remove => "Delete this file?".to_owned(),
        [_] => "Apply this change?".to_owned(),
        _ => format!("Apply these changes to {}?", count(files.len(), "file")),
    }
}

fn without_rejected(changes: Vec<Change>, files: Vec<FileReview>, answer: Answer) -> Accepted {
    let mut accepted = Accepted { comment: answer.comment, ..Accepted::default() };
    for (index, (change, file)) in changes.into_iter().zip(files).enumerate() {
        let kept: Vec<usize> =
            (0..file.parts()).filter(|part| !answer.rejected.contains(&(index, *part))).collect();
        if kept.len() == file.parts() {
            accepted.changes.push(change);
        } else if kept.is_empty() {
            accepted.rejections.push(format!("The user rejected the change to {}.", file.name));
        } else {
            let after = hunks::apply(&file.before, &file.after, kept.iter().map(|part| &file.hunks[*part]));
            accepted.rejections.push(format!(
                "The user kept {} of {} hunks in {}. This was rejected and is not in the file:\n{}",
                kept.len(),
                file.parts(),
                file.name,
                hunks::unified(&after, &file.after)
            ));
            accepted.changes.push(Change::Write { path: file.path, before: Some(file.before), after });
        }
    }
    accepted
}
