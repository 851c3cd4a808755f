//! Leading a run through a workflow's phases. Where it stands is in the log, so any later run can go on.

mod evidence;
mod exits;
mod pull_request;
mod verifying;

use super::guidance;
use crate::chat::Run;
use crate::gate::CallMode;
use crate::protocol::{Entry, Level, Named, Outcome, Prompt, Stage, Standing, refuse};
use crate::symbols::runner::Runner;
use crate::workflows::{self, Exit, Lead, Phase, Rights, Workflow};
use anyhow::Result;
use std::path::Path;
use std::time::{Duration, Instant};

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

/// The time worked, which stands still while a question is open.
#[derive(Clone, Copy)]
pub struct Clock {
    earlier: Duration,
    started: Instant,
    waited_before: Duration,
    pub limit: Option<Duration>,
}

impl Clock {
    fn worked(&self, run: &Run) -> Duration {
        self.earlier + self.started.elapsed().saturating_sub(run.link().waited() - self.waited_before)
    }

    pub fn is_up(&self, run: &Run) -> bool {
        self.limit.is_some_and(|limit| self.worked(run) >= limit)
    }

    /// Stops the run once the time is up. It never returns.
    pub async fn enforce<T>(self, run: &Run) -> T {
        if let Some(limit) = self.limit {
            while !self.is_up(run) {
                tokio::time::sleep(limit.saturating_sub(self.worked(run)).max(Duration::from_millis(200)))
                    .await;
            }
            run.signals().end_all();
        }
        std::future::pending().await
    }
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
        let active = prompt.focus.file.as_ref().filter(|_| workflow.phases[0].lead == Lead::Framework);
        let argument = Some(argument.to_owned())
            .filter(|typed| !typed.is_empty())
            .or(active.map(|file| run.workspace().name(&run.workspace().place(file).real)));
        if let Some(usage) = workflow.usage.filter(|_| argument.is_none() && prompt.piped.is_empty()) {
            refuse!("{usage}");
        }
        let (name, phases) =
            (workflow.name.to_owned(), workflow.phases.iter().map(|phase| phase.name.to_owned()).collect());
        let stage = Stage {
            workflow: name,
            argument: argument.unwrap_or_default(),
            phases,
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
        let Some((workflow, stage)) =
            stage.and_then(|stage| Some((workflows::named(&stage.workflow)?, stage)))
        else {
            return Ok(None);
        };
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
        let runner = workflow
            .phases
            .iter()
            .any(|phase| phase.exit == Exit::Tests)
            .then(|| verifying::runner(run, workflow, &stage, active))
            .transpose()?
            .flatten();
        let parts = if workflow.phases[0].lead == Lead::Diff {
            pull_request::parts(run, &stage.argument).await?
        } else {
            Vec::new()
        };
        let limit = Duration::try_from_secs_f64(run.config().settings.swe_minutes * 60.0)
            .ok()
            .filter(|limit| workflow.timed && !limit.is_zero());
        let clock = Clock {
            earlier: Duration::from_secs_f64(stage.worked),
            started: Instant::now(),
            waited_before: run.link().waited(),
            limit,
        };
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
        let (Phase { name, instructions, rights, .. }, Stage { workflow, round, .. }) =
            (self.phase(), &self.stage);
        let limit = if *rights == Rights::Read { " Here you can only read." } else { "" };
        guidance::brief(
            self.run,
            guidance::PHASE,
            &format!("/{workflow}, phase {name}, round {}.{limit}\n{instructions}", round + 1),
        );
    }

    async fn advance(&mut self) -> Result<Next> {
        (self.stage.at, self.stage.round) = (self.stage.at + 1, 0);
        self.enter().await
    }

    async fn repeat(&mut self) -> Result<Next> {
        self.stage.round += 1;
        self.enter().await
    }

    fn finish(&self, outcome: Outcome, text: &str) -> Next {
        let (standing, level) = if outcome == Outcome::Finished {
            (Standing::Done, Level::Info)
        } else {
            (Standing::Left, Level::Warning)
        };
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
                self.clock = Clock {
                    earlier: Duration::ZERO,
                    started: Instant::now(),
                    waited_before: self.run.link().waited(),
                    limit: None,
                };
            }
            self.stage.standing = Standing::Paused;
            self.log();
            self.run.chat().remind_of_workflow();
        }
    }
}
