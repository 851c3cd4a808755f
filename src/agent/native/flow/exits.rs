//! Deciding whether a phase is over. The model's word counts for nothing here.

use super::verifying::RETRIES;
use super::{Flow, Next, evidence};
use crate::gate::{self, CallMode, Origin};
use crate::protocol::{
    Choice, Decision, Denial, Entry, Mode, Outcome, Question, QuestionKind, Remedy, ToolState,
};
use crate::text::fenced;
use crate::tools::{self, ChangeSet};
use crate::workflows::Exit;
use anyhow::Result;

/// What approving a plan says about its edits.
enum Edits {
    AsUsual,
    Accepted,
}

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
            Exit::ProgramEnded
                if self.run.chat().debugger().is_running() && self.run.capabilities().outlasts_runs =>
            {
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
        self.run.log().state().since_workflow().iter().filter_map(text).collect()
    }

    fn every_launch_failed(&self) -> bool {
        let state = self.run.log().state();
        let mut launches = Vec::new();
        for entry in state.since_workflow() {
            match &**entry {
                Entry::Assistant(reply) => {
                    launches.extend(
                        reply.calls.iter().filter(|call| call.name == "debug_launch").map(|call| &call.id),
                    );
                }
                Entry::ToolResult(result)
                    if result.state == ToolState::Done && launches.contains(&&result.id) =>
                {
                    return false;
                }
                _ => {}
            }
        }
        !launches.is_empty()
    }

    async fn seek_approval(&mut self) -> Result<Next> {
        let run = self.run;
        let planned = self.replies().last().and_then(|plan| evidence::named_file(run, plan));
        let command = self.runner.as_ref().and_then(|_| self.test_command(planned.as_slice()));
        if run.mode() != Mode::BypassPermissions || run.capabilities().attended {
            match self.ask_about_plan(command.as_deref()).await {
                Decision::No(answer) if answer.unattended || run.is_stopped() => {
                    return Ok(Next::End(Outcome::Stopped));
                }
                Decision::No(answer) => return Ok(Next::Amend(answer.comment)),
                Decision::Yes(Edits::AsUsual, _) => {}
                Decision::Yes(Edits::Accepted, _) => run.accept_edits_for_now(),
            }
        }
        run.chat().grants().test_command = command;
        self.advance().await
    }

    async fn ask_about_plan(&self, test_command: Option<&str>) -> Decision<Edits> {
        let mut options = vec![(Choice::new('y', "yes"), Edits::AsUsual)];
        if self.run.mode() == Mode::Default {
            options.push((Choice::new('c', "yes, and accept its edits"), Edits::Accepted));
        }
        let body =
            test_command.map(|command| format!("It is then verified with:\n{}", fenced("sh", command)));
        let question = Question {
            kind: QuestionKind::Offer,
            title: "Carry out this plan?".to_owned(),
            body: body.unwrap_or_default(),
            remedy: Remedy::Workflow(self.workflow.name),
            ..Question::default()
        };
        self.run.choose(question, options).await
    }

    /// Puts all that is staged through the gate as one call.
    async fn review(&mut self) -> Result<Next> {
        let run = self.run;
        let staged = run.log().state().staged().to_vec();
        if staged.is_empty() {
            return Ok(self.finish(Outcome::Failed, "No edit was made."));
        }
        run.drop_overlay();
        let call = tools::call_of(ChangeSet::of(staged, run.workspace()));
        let result = gate::call(run, Origin::Chat, call, CallMode::Usual).await;
        match result.state {
            ToolState::Done => Ok(self.finish(Outcome::Finished, "")),
            _ if run.is_stopped() || result.denial == Some(Denial::Unattended) => {
                Ok(Next::End(Outcome::Stopped))
            }
            ToolState::Declined if result.denial != Some(Denial::SentBack) => {
                Ok(self.finish(Outcome::Stopped, "Nothing was changed."))
            }
            ToolState::Failed if self.stage.round >= RETRIES => {
                Ok(self.finish(Outcome::Failed, "The edits could not be applied."))
            }
            ToolState::Failed => {
                // They were worked out from text that is no longer there.
                run.log().append(Entry::Staged { changes: Vec::new() });
                run.log().append(Entry::Briefing {
                    topic: "staged".to_owned(),
                    text: "The staged edits were dropped. Read the files and make them again.".to_owned(),
                });
                self.repeat().await
            }
            ToolState::Declined => {
                run.overlay_staged().await;
                self.repeat().await
            }
        }
    }
}
