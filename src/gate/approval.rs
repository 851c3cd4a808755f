//! Asking whether a call may go ahead, and remembering a yes for as long as the user says.

use super::{Gate, Invocation, denied};
use crate::config::writing;
use crate::policy::{Access, Verdict};
use crate::protocol::{Answer, Choice, Level, Question, ToolResult, ToolState};
use crate::text::{clip, fenced};
use anyhow::Result;

const FOR_THIS_CHAT: usize = 1;
const ALWAYS: usize = 2;
/// More rules than this are no longer a narrow grant that a user can check.
const MOST_RULES: usize = 5;
const UNATTENDED: &str = "needs approval";
const REJECTED_BECAUSE: &str = "rejected: ";

impl ToolResult {
    /// Nobody was there to ask.
    pub fn went_unanswered(&self) -> bool {
        self.state == ToolState::Declined && self.summary == UNATTENDED
    }

    /// The user said why not, which asks for another try.
    pub fn was_sent_back(&self) -> bool {
        self.state == ToolState::Declined && self.summary.starts_with(REJECTED_BECAUSE)
    }
}

impl Gate {
    /// `None` if the call may go ahead, else its result. `asking` is the question's title and body,
    /// unless it is about a read.
    pub(super) async fn approve(
        &self,
        invocation: &Invocation<'_>,
        asking: Option<(String, String)>,
    ) -> Result<Option<ToolResult>> {
        let (reason, rules, insists) = match self.decide(invocation) {
            Verdict::Allow => return Ok(None),
            Verdict::Deny(reason) => return Ok(Some(denied(&reason))),
            Verdict::Ask { reason, rules, insists } => (reason, rules, insists),
        };
        let (title, body) = match asking {
            Some(asking) => asking,
            None => {
                let name = |access: &Access| match access {
                    Access::File(_, place) => Some(self.workspace.name(&place.real)),
                    _ => None,
                };
                let names: Vec<String> = invocation.request.accesses.iter().filter_map(name).collect();
                (format!("Let {} read this?", invocation.request.tool), fenced("", &names.join("\n")))
            }
        };
        // A rule for an MCP tool covers any arguments, which the question alone would not show.
        let for_chat = match (&invocation.request.accesses[..], &rules[..]) {
            ([Access::External { .. }], [_]) => "yes, and to any call of this tool in this chat",
            _ => "yes, for this chat",
        };
        let mut choices = vec![Choice::new('y', "yes, once"), Choice::new('c', for_chat)];
        choices.extend(self.always_choice(&rules));
        self.trim_to_once(invocation, &mut choices);
        let body = clip::printable(&body).into_owned();
        let question = Question {
            title,
            body,
            reason,
            choices,
            remedy: self.remedy(&rules, insists, false),
            ..Question::default()
        };
        let answer = self.ask(question).await;
        match answer.choice {
            None => return Ok(Some(self.refused(&answer))),
            Some(choice @ (FOR_THIS_CHAT | ALWAYS)) => self.grant(invocation, &rules, choice == ALWAYS)?,
            Some(_) => {}
        }
        self.recheck(invocation)
    }

    /// Offers no lasting yes where none would be honoured.
    pub(super) fn trim_to_once(&self, invocation: &Invocation, choices: &mut Vec<Choice>) {
        if self.policy().strict || invocation.has_concern() {
            choices.truncate(1);
        }
    }

    pub(super) fn always_choice(&self, rules: &[String]) -> Option<Choice> {
        let shown: Vec<String> =
            rules.iter().map(|rule| format!("`{}`", clip::headline(rule, 200))).collect();
        let storable =
            rules.iter().all(|rule| self.masked(rule) == *rule) && self.workspace.folders.is_project();
        let label = format!("always: add {} to settings.local.json", shown.join(", "));
        ((1..=MOST_RULES).contains(&rules.len()) && storable).then(|| Choice::new('w', label))
    }

    /// With no rules, it grants just this call with just these arguments.
    pub(super) fn grant(&self, invocation: &Invocation, rules: &[String], always: bool) -> Result<()> {
        let sources = &self.config.sources;
        let mut grants = self.grants.lock().unwrap();
        if rules.is_empty() {
            grants.calls.insert(invocation.identity());
        }
        for rule in rules {
            grants.rules.push(sources.rule(rule, "this chat")?.into_grant());
        }
        if always && let Err(error) = writing::allow_always(sources, rules) {
            self.link.remark(Level::Warning, format!("The rule holds for this chat only: {error:#}"));
        }
        Ok(())
    }

    pub(super) fn refused(&self, answer: &Answer) -> ToolResult {
        if self.signals.stop.is_cancelled() {
            ToolResult::declined("stopped", "Not done: the user stopped the run.")
        } else if answer.unattended {
            ToolResult::declined(
                UNATTENDED,
                "Not done: this needs approval, and nobody is there to give it. Go on without it.",
            )
        } else if answer.comment.is_empty() {
            ToolResult::declined("rejected", "Not done: the user rejected this.")
        } else {
            let summary = format!("{REJECTED_BECAUSE}{}", clip::headline(&answer.comment, 80));
            ToolResult::declined(
                summary,
                format!("Not done: the user rejected this, saying: {}", answer.comment),
            )
        }
    }

    /// What would have let an unattended run go ahead.
    pub fn remedy(&self, rules: &[String], insists: bool, is_plain_edit: bool) -> String {
        let flags = if is_plain_edit { "--mode acceptEdits or --yolo" } else { "--yolo" };
        match rules.len() {
            _ if insists => "a terminal or the editor".to_owned(),
            1..=MOST_RULES => format!("{flags}, or {} under permissions.allow", serde_json::json!(rules)),
            _ => flags.to_owned(),
        }
    }
}
