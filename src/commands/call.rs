//! What a command's handler is given, and what it gives back.

use crate::agent::Agent;
use crate::chat::{Chat, Opening, Roster, Run};
use crate::protocol::{Event, Outcome, Prompt, Signals, commands};
use anyhow::Result;
use std::sync::Arc;

pub struct Call {
    pub chat: Arc<Chat>,
    pub roster: Arc<Roster>,
    pub agent: Arc<dyn Agent>,
    pub prompt: Prompt,
    /// The text after the command's name.
    pub argument: String,
    pub signals: Signals,
}

pub enum Ended {
    Ran(Outcome),
    /// The user goes on in another chat.
    Left(Destination),
}

pub enum Destination {
    Open(Arc<Chat>),
    New(Opening),
}

impl Ended {
    pub const DONE: Self = Self::Ran(Outcome::Finished);
}

impl Call {
    pub fn new(chat: Arc<Chat>, roster: Arc<Roster>, agent: Arc<dyn Agent>, prompt: Prompt) -> Self {
        let argument = commands::split(&prompt.text).map_or("", |typed| typed.argument).to_owned();
        Self { chat, roster, agent, prompt, argument, signals: Signals::default() }
    }

    /// Reads the settings, and tells the frontend what they are.
    pub async fn run(&self) -> Result<Run> {
        self.chat.start_run(self.signals.clone()).await
    }

    /// Ends a command that has changed which settings are in force.
    pub async fn reconfigured(&self) -> Result<Ended> {
        self.run().await?;
        Ok(Ended::DONE)
    }

    /// Ends a command with its answer, in Markdown.
    pub fn report(&self, text: String) -> Result<Ended> {
        self.chat.link().emit(Event::Report { text });
        Ok(Ended::DONE)
    }
}
