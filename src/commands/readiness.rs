//! Starting a run that needs a provider or a model, with the questions that must come first.

use super::Call;
use super::set_up::{self, SetUp};
use super::trust::{self, Asked};
use crate::chat::Run;
use anyhow::Result;

impl Call {
    /// For work that reaches a provider: nothing may be held back that decides which.
    pub async fn run_with_provider(&self) -> Result<Run> {
        loop {
            let run = self.run().await?;
            if run.config().trust.doubt().is_none() || trust::ask(&run).await? == Asked::Undecided {
                run.config().trust.ensure_settled()?;
                return Ok(run);
            }
        }
    }

    /// The same, with the set-up first if no model is chosen.
    pub async fn run_with_model(&self) -> Result<Run> {
        loop {
            let run = self.run_with_provider().await?;
            if run.config().is_set_up() || set_up::guide(&run).await? == SetUp::Cancelled {
                return Ok(run);
            }
        }
    }
}
