//! Deciding whether a phase is over. The model's word counts for nothing here.

use super::verifying::RETRIES;
use super::{Flow, Next, evidence};
use crate::protocol::{Choice, Entry, Mode, Outcome, Question, QuestionKind, ToolState};
use crate::workflows::Exit;
use anyhow::Result;

impl Flow<'_> {
    /// The model has answered.
    pub async fn proceed(&mut self) -> Result<Next> {
        match self.phase().exit {
            Exit::Answer => self.advance().await,
            Exit::Approval => self.seek_approval().await,
            Exit::Tests => self.run_tests().await,
            Exit::Review => self.review().await,
            Exit::Findings if self.stage.round + 1 < self.parts.len() => self.repeat().await,
            Exit::Findings => Ok(self.list_findings()),
            Exit::ProgramEnded if self.gate.debugger.is_running() && self.gate.workspace.editor.is_some() => {
                Ok(Next::End(Outcome::Finished))
            }
            Exit::ProgramEnded if self.every_launch_failed() => {
                Ok(self.finish(Outcome::Failed, "No program could be debugged."))
            }
            Exit::ProgramEnded => Ok(self.finish(Outcome::Finished, "")),
        }
    }

    pub(super) fn replies(&self) -> Vec<String> {
        let text = |entry: &std::sync::Arc<Entry>| {
            if let Entry::Assistant(reply) = &**entry { Some(reply.text.clone()) } else { None }
        };
        self.gate.chat.state().since_workflow().iter().filter_map(text).collect()
    }

    fn every_launch_failed(&self) -> bool {
        let worked = |entry: &std::sync::Arc<Entry>| match &**entry {
            Entry::ToolResult(result) if result.label.starts_with("Debug ") => {
                Some(result.state == ToolState::Done)
            }
            _ => None,
        };
        self.gate.chat.state().since_workflow().iter().filter_map(worked).max() == Some(false)
    }

    async fn seek_approval(&mut self) -> Result<Next> {
        let gate = self.gate;
        let planned = self.replies().last().and_then(|plan| evidence::named_file(gate, plan));
        let command = self.runner.as_ref().and_then(|_| self.test_command(planned.as_slice()));
        if gate.mode() != Mode::BypassPermissions || gate.workspace.editor.is_some() {
            let mut choices = vec![Choice::new('y', "yes")];
            choices.extend(
                (gate.mode() == Mode::Default).then(|| Choice::new('c', "yes, and accept its edits")),
            );
            let question = Question {
                kind: QuestionKind::Offer,
                title: "Carry out this plan?".to_owned(),
                body: command
                    .as_ref()
                    .map(|command| {
                        format!("It is then verified with:\n{}", crate::text::fenced("sh", command))
                    })
                    .unwrap_or_default(),
                choices,
                remedy: format!("-c --yolo -p /{}", self.workflow.name),
                ..Question::default()
            };
            let answer = gate.ask(question).await;
            match answer.choice {
                None if answer.unattended || gate.signals.stop.is_cancelled() => {
                    return Ok(Next::End(Outcome::Stopped));
                }
                None => return Ok(Next::Amend(answer.comment)),
                Some(0) => {}
                Some(_) => gate.accept_edits_for_now(),
            }
        }
        gate.grants.lock().unwrap().test_command = command;
        self.advance().await
    }

    async fn review(&mut self) -> Result<Next> {
        let gate = self.gate;
        if gate.chat.state().staged().is_empty() {
            return Ok(self.finish(Outcome::Failed, "No edit was made."));
        }
        let result = gate.commit_staged().await;
        gate.chat.append(Entry::ToolResult(result.clone()));
        match result.state {
            ToolState::Done => Ok(self.finish(Outcome::Finished, "")),
            _ if gate.signals.stop.is_cancelled() || result.went_unanswered() => {
                Ok(Next::End(Outcome::Stopped))
            }
            ToolState::Declined if !result.was_sent_back() => {
                Ok(self.finish(Outcome::Stopped, "Nothing was changed."))
            }
            ToolState::Failed if self.stage.round >= RETRIES => {
                Ok(self.finish(Outcome::Failed, "The edits could not be applied."))
            }
            ToolState::Failed => {
                // They were worked out from text that is no longer there.
                gate.chat.append(Entry::Staged { changes: Vec::new() });
                gate.chat.append(Entry::Briefing {
                    topic: "staged".to_owned(),
                    text: "The staged edits were dropped. Read the files and make them again.".to_owned(),
                });
                self.repeat().await
            }
            ToolState::Declined => {
                gate.overlay_staged().await;
                self.repeat().await
            }
        }
    }
}
