//! Misar's own agent: a loop of requests to a model, whose calls pass the gate.

pub mod compaction;
pub mod connect;
pub mod context;
pub mod definitions;
pub mod flow;
pub mod guidance;
pub mod inline_edit;
pub mod skills;
mod stall;
pub mod tool_list;
pub mod turn_loop;

use super::Agent;
use crate::chat::Run;
use crate::protocol::{Attachment, Outcome, Prompt, commands};
use anyhow::Result;
use flow::Flow;
use turn_loop::Course;

pub struct Native;

#[async_trait::async_trait]
impl Agent for Native {
    async fn run(&self, run: &Run, prompt: Prompt, preface: Vec<Attachment>) -> Result<Outcome> {
        // A plain message goes on with the workflow that is under way. A command leaves it.
        let is_plain = preface.is_empty() && commands::split(&prompt.text).is_none();
        let course = if is_plain { Flow::resume(run).await?.into() } else { Course::Free };
        turn_loop::start(run, prompt, preface, course).await
    }
}
