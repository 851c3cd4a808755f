//! Asking whether a call may go ahead, and remembering a yes for as long as the user says.

use super::{Gate, Passage, denied};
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
        passage: &Passage<'_>,
        asking: Option<(String, String)>,
    ) -> Result<Option<ToolResult>> {
        let (reason, rules) = match self.decide(passage) {
            Verdict::Allow => return Ok(None),
            Verdict::Deny(reason) => return Ok(Some(denied(&reason))),
            Verdict::Ask { reason, rules } => (reason, rules),
        };
        let (title, body) = match asking {
            Some(asking) => asking,
            None => {
                let name = |access: &Access| match access {
                    Access::File(_, place) => Some(self.workspace.name(&place.real)),
                    _ => None,
                };
                let names: Vec<String> = passage.request.accesses.iter().filter_map(name).collect();
                (format!("Let {} read this?", passage.request.tool), fenced("", &names.join("\n")))
            }
        };
        let mut choices = vec![Choice::new('y', "yes, once"), Choice::new('c', "yes, for this chat")];
        choices.extend(self.always_choice(&rules));
        self.trim_if_strict(&mut choices);
        let body = clip::printable(&self.masked(&body)).into_owned();
        let question = Question {
            title,
            body,
            reason,
            choices,
            remedy: self.remedy(&rules, false),
            ..Question::default()
        };
        let answer = self.ask(question).await;
        match answer.choice {
            None => return Ok(Some(self.refused(&answer))),
            Some(FOR_THIS_CHAT) if rules.is_empty() => {
                self.grants.lock().unwrap().calls.insert(passage.identity());
            }
            Some(choice @ (FOR_THIS_CHAT | ALWAYS)) => self.grant(&rules, choice == ALWAYS)?,
            Some(_) => {}
        }
        self.recheck(passage)
    }

    /// A strict skill honours no lasting yes, so it offers none.
    pub(super) fn trim_if_strict(&self, choices: &mut Vec<Choice>) {
        if self.policy().strict {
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

    pub(super) fn grant(&self, rules: &[String], always: bool) -> Result<()> {
        let sources = &self.config.sources;
        let parsed = rules.iter().map(|rule| sources.rule(rule, "this chat")).collect::<Result<Vec<_>>>()?;
        self.grants.lock().unwrap().rules.extend(parsed);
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
    pub(super) fn remedy(&self, rules: &[String], is_plain_edit: bool) -> String {
        let flags = if is_plain_edit { "--mode acceptEdits or --yolo" } else { "--yolo" };
        match rules.len() {
            _ if self.policy().strict => "a terminal or the editor".to_owned(),
            1..=MOST_RULES => format!("{flags}, or {} under permissions.allow", serde_json::json!(rules)),
            _ => flags.to_owned(),
        }
    }
}
