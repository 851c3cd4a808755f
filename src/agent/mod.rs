//! Who answers the user.

pub mod native;

use crate::chat::Run;
use crate::protocol::{Attachment, Outcome, Prompt};
use anyhow::Result;

#[async_trait::async_trait]
pub trait Agent: Send + Sync {
    /// `preface` comes from the command that the user ran, and goes right before their words.
    ///
    /// An error means that the prompt was not taken. Later failures are logged, and end in an outcome.
    async fn run(&self, run: &Run, prompt: Prompt, preface: Vec<Attachment>) -> Result<Outcome>;
}
