//! Leading a run through a workflow's phases. Where it stands is in the log, so any later run can go on.

mod clock;
mod evidence;
mod exits;
mod findings;
mod pull_request;
mod verifying;

use super::guidance;
use crate::chat::Run;
use crate::gate::CallMode;
use crate::protocol::{Entry, Level, Named, Outcome, Prompt, Stage, Standing, refuse};
use crate::symbols::runner::Runner;
use crate::workflows::{self, Exit, Lead, Phase, Rights, Workflow};
use anyhow::Result;
use clock::Clock;
use std::path::Path;
use std::time::Duration;

pub struct Flow<'a> {
    run: &'a Run,
    workflow: &'static Workflow,
    stage: Stage,
    clock: Clock,
    runner: Option<Runner>,
    /// A pull request, in pieces that fit the model.
    parts: Vec<pull_request::Part>,
}

/// What is to happen once the model has answered.
pub enum Next {
    /// The model has another turn.
    Ask,
    /// The same, after these words of the user's or any that are queued. With neither, the workflow is left.
    Amend(String),
    End(Outcome),
}

/// Ends the workflow that is under way, if any, short of its goal.
pub fn leave(run: &Run) {
    let Some(stage) = run.log().state().stage().cloned() else { return };
    let dropped =
        if run.log().state().staged().is_empty() { "" } else { " Its staged edits were not applied." };
    run.log().note(Level::Info, format!("Left /{}.{dropped}", stage.workflow));
    close(run, Stage { standing: Standing::Left, ..stage });
}

fn close(run: &Run, stage: Stage) {
    run.log().append(Entry::Phase(stage));
    run.chat().grants().test_command = None;
    run.chat().debugger().end();
    run.drop_overlay();
    run.announce();
}

impl<'a> Flow<'a> {
    /// Finds what would keep it from finishing before any request is made.
    pub async fn begin(
        run: &'a Run,
        workflow: &'static Workflow,
        argument: &str,
        prompt: &Prompt,
    ) -> Result<Self> {
        let argument = match &prompt.focus.file {
            Some(file) if argument.is_empty() && workflow.phases[0].lead == Lead::Framework => {
                run.workspace().name(&run.workspace().place(file).real)
            }
            _ => argument.to_owned(),
        };
        if let Some(usage) = workflow.usage
            && argument.is_empty()
            && prompt.piped.is_empty()
        {
            refuse!("{usage}");
        }
        let stage = Stage {
            workflow: workflow.name.to_owned(),
            argument,
            phases: workflow.phases.iter().map(|phase| phase.name.to_owned()).collect(),
            at: 0,
            round: 0,
            worked: 0.0,
            standing: Standing::Begun,
        };
        Self::at(run, workflow, stage, prompt.focus.file.as_deref()).await
    }

    /// The workflow that an earlier run left unfinished.
    pub async fn resume(run: &'a Run) -> Result<Option<Self>> {
        let stage = run.log().state().stage().filter(|stage| workflows::phase_at(stage).is_some()).cloned();
        let Some(stage) = stage else { return Ok(None) };
        let Some(workflow) = workflows::named(&stage.workflow) else { return Ok(None) };
        Self::at(run, workflow, Stage { standing: Standing::Going, ..stage }, None).await.map(Some)
    }

    async fn at(
        run: &'a Run,
        workflow: &'static Workflow,
        stage: Stage,
        active: Option<&Path>,
    ) -> Result<Self> {
        if run.mode().is_read_only() && workflow.phases.iter().any(|phase| phase.rights != Rights::Read) {
            refuse!(
                "/{} cannot work in {} mode, which is read-only. `/mode default` leaves that.",
                workflow.name,
                run.mode().name()
            );
        }
        let runs_tests = workflow.phases.iter().any(|phase| phase.exit == Exit::Tests);
        let runner = if runs_tests { verifying::runner(run, workflow, &stage, active)? } else { None };
        let parts = if workflow.phases[0].lead == Lead::Diff {
            pull_request::parts(run, &stage.argument).await?
        } else {
            Vec::new()
        };
        let limit = Duration::try_from_secs_f64(run.config().settings.swe_minutes * 60.0)
            .ok()
            .filter(|limit| workflow.timed && !limit.is_zero());
        let clock = Clock::start(run, Duration::from_secs_f64(stage.worked), limit);
        Ok(Self { run, workflow, stage, clock, runner, parts })
    }

    fn phase(&self) -> &'static Phase {
        &self.workflow.phases[self.stage.at]
    }

    pub fn is_new(&self) -> bool {
        self.stage.standing == Standing::Begun
    }

    pub fn clock(&self) -> Clock {
        self.clock
    }

    pub fn call_mode(&self) -> CallMode {
        match self.phase().rights {
            Rights::Read => CallMode::ReadOnly,
            Rights::Stage => CallMode::Staging,
            Rights::EditTests => CallMode::TestsOnly,
            Rights::All | Rights::Debug => CallMode::Usual,
        }
    }

    fn log(&mut self) {
        self.stage.worked = self.clock.worked(self.run).as_secs_f64();
        self.run.log().append(Entry::Phase(self.stage.clone()));
        self.stage.standing = Standing::Going;
        self.run.announce();
    }

    /// The run's first step. `answered` is set if the model owes no reply.
    pub async fn open(&mut self, answered: bool) -> Result<Next> {
        if self.is_new() {
            return self.enter().await;
        }
        self.run.overlay_staged().await;
        self.log();
        if answered { self.proceed().await } else { Ok(Next::Ask) }
    }

    async fn enter(&mut self) -> Result<Next> {
        self.log();
        if self.phase().exit.comes_first() && self.stage.round == 0 {
            return Box::pin(self.proceed()).await;
        }
        self.lead().await?;
        self.instruct();
        Ok(Next::Ask)
    }

    fn instruct(&self) {
        let Phase { name, instructions, rights, .. } = self.phase();
        let Stage { workflow, round, .. } = &self.stage;
        let limit = if *rights == Rights::Read { " Here you can only read." } else { "" };
        guidance::brief(
            self.run,
            guidance::PHASE,
            &format!("/{workflow}, phase {name}, round {}.{limit}\n{instructions}", round + 1),
        );
    }

    async fn advance(&mut self) -> Result<Next> {
        self.stage.at += 1;
        self.stage.round = 0;
        self.enter().await
    }

    async fn repeat(&mut self) -> Result<Next> {
        self.stage.round += 1;
        self.enter().await
    }

    fn finish(&self, outcome: Outcome, text: &str) -> Next {
        let is_done = outcome == Outcome::Finished;
        let standing = if is_done { Standing::Done } else { Standing::Left };
        let level = if is_done { Level::Info } else { Level::Warning };
        close(self.run, Stage { standing, ..self.stage.clone() });
        if !text.is_empty() {
            self.run.log().note(level, text.to_owned());
        }
        Next::End(outcome)
    }

    /// The run is over. If the workflow is not, says how to go on with it.
    pub fn pause(mut self) {
        self.run.drop_overlay();
        if self.run.log().state().stage().is_some() {
            // Going on after the limit is the user's word for as much time again.
            if self.clock.is_up(self.run) {
                self.clock = Clock::start(self.run, Duration::ZERO, None);
            }
            self.stage.standing = Standing::Paused;
            self.log();
            self.run.chat().remind_of_workflow();
        }
    }
}
