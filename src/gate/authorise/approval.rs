//! Asking whether a call may go ahead, and remembering a yes for as long as the user says.

use super::{Halt, verdict};
use crate::config::writing;
use crate::gate::{CallMode, Invocation};
use crate::policy::{Access, Verdict};
use crate::protocol::{Answer, Choice, Decision, Denial, Level, Question, Remedy, Revision, ToolResult};
use crate::text::{clip, fenced};
use crate::tools::Kind;
use anyhow::Result;

/// More rules than this are no longer a narrow grant that a user can check.
const MOST_RULES: usize = 5;

/// How long a yes holds.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Span {
    Once,
    ThisChat,
    Always,
}

pub(super) async fn approve_reading(invocation: &Invocation<'_>) -> Result<(), Halt> {
    let files = invocation.request.accesses.iter().filter_map(verdict::file_of);
    let names: Vec<String> = files.map(|file| invocation.run.workspace().name(file)).collect();
    let title = format!("Let {} read this?", invocation.request.tool);
    approve(invocation, &title, &fenced("", &names.join("\n"))).await
}

/// Asks only if the policy says so.
pub(super) async fn approve(invocation: &Invocation<'_>, title: &str, body: &str) -> Result<(), Halt> {
    let (reason, rules, insists) = match verdict::of(invocation) {
        Verdict::Allow => return Ok(()),
        Verdict::Deny(reason) => return Err(Halt::denied(&reason)),
        Verdict::Ask { reason, rules, insists } => (reason, rules, insists),
    };
    let _turn = invocation.siblings.turn_to_ask().await;
    if let Some(cancelled) = invocation.siblings.cancellation() {
        return Err(Halt(Box::new(cancelled)));
    }
    // A workflow's verdict is about the command that it chose.
    let is_editable = invocation.call.spec().kind == Kind::Command && invocation.is_the_models();
    let command = is_editable.then(|| invocation.call.subject());
    // A rule for an MCP tool covers any arguments, which the question alone would not show.
    let for_chat = match (&invocation.request.accesses[..], &rules[..]) {
        ([Access::External { .. }], [_]) => "yes, and to any call of this tool in this chat",
        _ => "yes, for this chat",
    };
    let question = Question {
        title: title.to_owned(),
        body: clip::printable(body).into_owned(),
        reason,
        remedy: remedy(&rules, insists, false),
        command: command.clone(),
        ..Question::default()
    };
    match invocation.run.choose(question, spans(invocation, &rules, "yes, once", for_chat)).await {
        Decision::Yes(span, _) => grant(invocation, &rules, span)?,
        Decision::No(Answer { revision: Some(Revision::Command(line)), .. }) if is_editable => {
            if command.as_ref() != Some(&line) {
                return Err(rewritten(line));
            }
        }
        Decision::No(answer) => return Err(refused(invocation, &answer)),
    }
    verdict::recheck(invocation)
}

fn rewritten(command: String) -> Halt {
    let output = format!("Your command was not run. The user changed it to:\n{}", fenced("sh", &command));
    let result = ToolResult::declined(Denial::Rejected, "edited", output);
    Halt(Box::new(ToolResult { rewritten: Some(command), ..result }))
}

/// The ways to say yes. No lasting one is offered where it would not be honoured.
pub(super) fn spans(
    invocation: &Invocation,
    rules: &[String],
    once: &str,
    for_chat: &str,
) -> Vec<(Choice, Span)> {
    let run = invocation.run;
    let mut spans = vec![(Choice::new('y', once), Span::Once)];
    if run.policy().strict || invocation.has_concern() || invocation.mode == CallMode::Reviewed {
        return spans;
    }
    spans.push((Choice::new('c', for_chat), Span::ThisChat));
    let is_storable =
        run.project().folders().is_project() && rules.iter().all(|rule| run.masked(rule) == *rule);
    if is_storable && (1..=MOST_RULES).contains(&rules.len()) {
        let shown: Vec<String> =
            rules.iter().map(|rule| format!("`{}`", clip::headline(rule, 200))).collect();
        let label = format!("always: add {} to settings.local.json", shown.join(", "));
        spans.push((Choice::new('w', label), Span::Always));
    }
    spans
}

/// With no rules, it grants just this call with just these arguments.
pub(super) fn grant(invocation: &Invocation, rules: &[String], span: Span) -> Result<()> {
    if span == Span::Once {
        return Ok(());
    }
    let run = invocation.run;
    let sources = &run.config().sources;
    let mut grants = run.chat().grants();
    if rules.is_empty() {
        grants.calls.insert(invocation.identity());
    }
    for rule in rules {
        grants.rules.push(sources.rule(rule, "this chat")?.into_grant());
    }
    if span == Span::Always
        && let Err(error) = writing::allow_always(sources, rules)
    {
        run.link().remark(Level::Warning, format!("The rule holds for this chat only: {error:#}"));
    }
    Ok(())
}

pub(super) fn refused(invocation: &Invocation, answer: &Answer) -> Halt {
    invocation.siblings.note_rejection(answer);
    let result = if invocation.run.is_stopped() {
        ToolResult::declined(Denial::Interrupted, "stopped", "Not done: the user stopped the run.")
    } else if answer.unattended {
        let output = "Not done: this needs approval, and nobody is there to give it. Go on without it.";
        ToolResult::declined(Denial::Unattended, "needs approval", output)
    } else if answer.comment.is_empty() {
        ToolResult::declined(Denial::Rejected, "rejected", "Not done: the user rejected this.")
    } else {
        let summary = format!("rejected: {}", clip::headline(&answer.comment, 80));
        let output = format!("Not done: the user rejected this, saying: {}", answer.comment);
        ToolResult::declined(Denial::SentBack, summary, output)
    };
    Halt(Box::new(result))
}

/// What would have let an unattended run go ahead.
pub fn remedy(rules: &[String], insists: bool, is_plain_edit: bool) -> Remedy {
    if insists {
        return Remedy::Presence;
    }
    let rules = if rules.len() <= MOST_RULES { rules.to_vec() } else { Vec::new() };
    Remedy::Permission { rules, is_plain_edit }
}
