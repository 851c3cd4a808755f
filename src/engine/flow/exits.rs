//! Deciding whether a phase is over. The model's word counts for nothing here.

use super::{Flow, Next};
use crate::gate::Terms;
use crate::protocol::{Choice, Entry, Event, Location, Mode, Outcome, Question, QuestionKind, ToolState};
use crate::text::count;
use crate::workflows::{Exit, Rights};
use anyhow::{Context, Result};
use regex::Regex;
use serde_json::json;
use std::path::PathBuf;

const RETRIES: usize = 3;
const TEST_SECONDS: u64 = 1800;
const SEVERITIES: [&str; 4] = ["critical", "high", "medium", "low"];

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
            Exit::ProgramEnded => Ok(self.finish(Outcome::Finished, "")),
        }
    }

    async fn seek_approval(&mut self) -> Result<Next> {
        let gate = self.gate;
        if gate.mode() != Mode::BypassPermissions || gate.workspace.editor.is_some() {
            let command =
                self.runner.as_ref().map(|runner| runner.command(&gate.workspace.folders.root, &[]));
            let mut choices = vec![Choice::new('y', "yes")];
            choices.extend(
                (gate.mode() == Mode::Default).then(|| Choice::new('c', "yes, and accept its edits")),
            );
            let question = Question {
                kind: QuestionKind::Offer,
                title: "Carry out this plan?".to_owned(),
                body: command
                    .map(|command| {
                        format!("It is then verified with:\n{}", crate::text::fenced("sh", &command))
                    })
                    .unwrap_or_default(),
                choices,
                remedy: format!("-c --yolo -p /{}", self.workflow.name),
                ..Question::default()
            };
            let answer = gate.link.ask(question, &gate.signals).await;
            match answer.choice {
                None if answer.unattended || gate.signals.stop.is_cancelled() => {
                    return Ok(Next::End(Outcome::Stopped));
                }
                None => return Ok(Next::Amend(answer.comment)),
                Some(0) => {}
                Some(_) => gate.switch_mode(Mode::AcceptEdits),
            }
        }
        self.may_test = true;
        self.advance().await
    }

    /// The files that have been edited since the workflow began, and whether anything may have changed since the tests last ran.
    fn progress(&self) -> (Vec<PathBuf>, bool) {
        let (mut files, mut is_new) = (Vec::new(), false);
        for entry in self.gate.chat.state().since_workflow() {
            match &**entry {
                Entry::Changed { steps } => {
                    files.extend(steps.iter().map(|step| step.path.clone()).filter(|path| path.is_file()));
                    is_new |= !steps.is_empty();
                }
                Entry::ToolResult(result) if result.irreversible => is_new = !result.id.is_empty(),
                // The user may have changed anything in a pause.
                Entry::Phase(stage) if stage.standing == crate::protocol::Standing::Paused => {
                    is_new |= !files.is_empty()
                }
                _ => {}
            }
        }
        files.sort();
        files.dedup();
        (files, is_new)
    }

    async fn run_tests(&mut self) -> Result<Next> {
        let (gate, (files, is_new)) = (self.gate, self.progress());
        if !is_new {
            let text = if self.stage.round == 0 {
                "Nothing was changed, so there is nothing to run."
            } else {
                "The tests still fail, and no repair was made."
            };
            return Ok(self.finish(Outcome::Failed, text));
        }
        let own = if self.phase().rights == Rights::EditTests { &files[..] } else { &[] };
        let command = self
            .runner
            .as_ref()
            .context("there is no test command")?
            .command(&gate.workspace.folders.root, own);
        let call = crate::tools::parse(
            "run_command",
            &json!({"command": command, "timeout": TEST_SECONDS}).to_string(),
        )?;
        let mut result = gate
            .pass(
                "",
                call,
                if self.may_test && !gate.policy().strict { Terms::Approved } else { Terms::Usual },
            )
            .await;
        let (state, output) = (result.state, result.output.clone());
        result.output = format!("$ {command}\n{output}");
        gate.chat.append(Entry::ToolResult(result));
        self.may_test = state != ToolState::Declined;
        let unsaved = gate.workspace.buffers(true).await?.into_keys().find(|path| files.contains(path));
        let obstacle = match (state, unsaved) {
            _ if gate.signals.stop.is_cancelled() => return Ok(Next::End(Outcome::Stopped)),
            (ToolState::Declined, _) => "The tests were not run, so nothing is verified.".to_owned(),
            (_, Some(path)) => format!(
                "The edit to {} is not saved, so the tests did not see it. Save it first.",
                gate.workspace.name(&path)
            ),
            (ToolState::Done, _) => {
                return Ok(self.finish(Outcome::Finished, &format!("The tests pass: `{command}`")));
            }
            _ if output.ends_with("[exit 127]") || output.contains("No module named pytest") => {
                format!("`{command}` cannot be run. Install it, or set `testCommand`.")
            }
            _ if self.stage.round < RETRIES => return self.repeat().await,
            _ => {
                return Ok(self.finish(
                    Outcome::Failed,
                    &format!("The tests still fail after {RETRIES} repairs. /rewind takes the edits back."),
                ));
            }
        };
        anyhow::bail!(obstacle)
    }

    async fn review(&mut self) -> Result<Next> {
        let gate = self.gate;
        if gate.chat.state().staged().is_empty() {
            return Ok(self.finish(Outcome::Failed, "No edit was made."));
        }
        let result = gate.commit_staged().await;
        let (state, summary) = (result.state, result.summary.clone());
        gate.chat.append(Entry::ToolResult(result));
        match state {
            ToolState::Done => Ok(self.finish(Outcome::Finished, "")),
            _ if gate.signals.stop.is_cancelled() || summary == "needs approval" => {
                Ok(Next::End(Outcome::Stopped))
            }
            ToolState::Declined if !summary.starts_with("rejected: ") => {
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

    fn list_findings(&self) -> Next {
        let gate = self.gate;
        let pattern = Regex::new(
            r"(?im)^[-*0-9. ]*\[?(critical|high|medium|low)[\]*: ]+`?([^:`\n]+):([0-9]+)[-0-9]*`?[*: ]*(.*)",
        )
        .expect("a valid pattern");
        let mut findings: Vec<(Option<usize>, Location)> = Vec::new();
        for entry in gate.chat.state().since_workflow() {
            let Entry::Assistant(reply) = &**entry else { continue };
            findings.extend(pattern.captures_iter(&reply.text).map(|found| {
                let (_, [severity, name, line, text]) = found.extract();
                let (file, severity) = (gate.workspace.place(name.trim()).named, severity.to_lowercase());
                (
                    SEVERITIES.iter().position(|known| *known == severity),
                    Location {
                        file,
                        line: line.parse().unwrap_or(1),
                        text: format!("{severity}: {}", text.trim()),
                    },
                )
            }));
        }
        findings.sort_by_key(|(rank, _)| *rank);
        let mut text = format!("{}. Nothing was posted.", count(findings.len(), "finding"));
        if !findings.is_empty() && gate.workspace.editor.is_some() {
            text.push_str(" `:copen` lists them.");
            let items = findings.into_iter().map(|(_, finding)| finding).collect();
            gate.link.emit(Event::Locations {
                title: format!("Misar: review of {}", self.stage.argument),
                items,
                opens: false,
            });
        }
        self.finish(Outcome::Finished, &text)
    }
}
