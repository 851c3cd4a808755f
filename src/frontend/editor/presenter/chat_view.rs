//! What the presenter keeps of one chat, on screen or not.

use crate::frontend::editor::messages::Op;
use crate::protocol::{Outcome, Question};
use crate::view::bar::Activity;
use crate::view::transcript::Transcript;
use std::sync::Arc;
use tokio::time::Instant;

#[derive(Default)]
pub struct ChatView {
    pub transcript: Transcript,
    /// The stored chat's id.
    pub id: String,
    pub title: String,
    /// The title is one that the user gave.
    pub is_named: bool,
    /// The question in its transcript.
    pub question: Option<Arc<Question>>,
    /// The picker or prompt that it has opened.
    pub dialog: Option<Arc<Question>>,
    pub busy_since: Option<Instant>,
    /// How its run ended. `MisarRunFinished` waits until it is idle, so that handlers see the state after the run.
    pub finished: Option<Outcome>,
    /// Whether the reply in progress has shown anything yet.
    pub is_speaking: bool,
    /// What it has for the input and the user's windows, which waits until it is the current chat.
    pub deferred: Vec<Op>,
}

impl ChatView {
    pub fn activity(&self) -> Activity {
        if self.question.is_some() || self.dialog.is_some() {
            Activity::Waiting
        } else if self.busy_since.is_some() {
            Activity::Running
        } else {
            Activity::Idle
        }
    }
}
