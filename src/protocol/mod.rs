//! The vocabulary between the engine and its frontends: commands in, events out.

mod assist;
mod capabilities;
mod change;
pub mod commands;
mod editor;
mod entry;
mod link;
mod mode;
mod question;
mod unreviewed;

pub use assist::*;
pub use capabilities::*;
pub use change::*;
pub use editor::*;
pub use entry::*;
pub use link::*;
pub use mode::*;
pub use question::*;
pub use unreviewed::*;

use crate::text::selection::Selection;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;
use std::sync::Arc;

/// Names an open chat for as long as the host runs. A stored chat has an id of its own.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ChatId(pub u64);

/// What a chat is told to do.
#[derive(Debug)]
pub enum Command {
    Submit(Box<Prompt>),
    /// Reads the settings again, and opens the chat if it is not open yet.
    Refresh,
    Stop,
}

/// What the user sent, with what they were looking at.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Prompt {
    pub text: String,
    /// Text that came through a pipe. It is data: no command or mention in it counts.
    pub piped: String,
    pub focus: Focus,
    /// The words that were picked from the menu, as they stand in the text.
    pub picked: Vec<String>,
    /// Misar sent it, not the user.
    #[serde(skip)]
    pub unprompted: bool,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Focus {
    /// The active buffer's file.
    pub file: Option<PathBuf>,
    pub filetype: String,
    /// The editor itself encrypts that file.
    pub encrypted: bool,
    /// The cursor's line, from 1.
    pub line: usize,
    pub selection: Option<Selection>,
    /// The whole buffer as it was when selected. Sent for inline edits.
    pub snapshot: Option<String>,
    /// The definition at the cursor is to be the selection.
    pub on_definition: bool,
    pub open_files: Vec<PathBuf>,
    pub diagnostics: Vec<Location>,
}

/// A place in a file with a remark: a diagnostic, or an item of the quickfix list.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Location {
    #[serde(with = "crate::text::document::strays::path")]
    #[cfg_attr(test, schemars(with = "String"))]
    pub file: PathBuf,
    pub line: usize,
    pub text: String,
}

#[derive(Debug, Clone, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Event {
    /// Another chat, or another state of this one, replaces what is shown.
    Opened {
        chat: String,
        #[serde(skip)]
        entries: Vec<Arc<Entry>>,
    },
    Profile(Profile),
    RunStarted,
    Text {
        text: String,
    },
    Reasoning {
        text: String,
    },
    /// The model is writing a tool call.
    Drafting {
        tool: String,
        bytes: usize,
    },
    /// The reply's text so far has turned out to be reasoning. What was streamed is void, and comes again.
    Retracted,
    /// What was streamed since the last entry is void, and the request will be sent again.
    Retrying {
        reason: String,
    },
    /// A tool call has begun, or has printed more. `output` is its last few lines.
    Tool {
        id: String,
        label: String,
        output: String,
    },
    /// A line about slow work other than a tool; empty once that is over.
    Progress {
        text: String,
    },
    FileEdited {
        #[serde(with = "crate::text::document::strays::path")]
        path: PathBuf,
    },
    Asked(Arc<Question>),
    Answered {
        question: u64,
    },
    /// What is left of the open review of unreviewed changes.
    Remaining(Overview),
    /// A run has ended that made changes without a review. This many files have some.
    Unreviewed {
        files: usize,
    },
    /// A unified diff, to be passed on byte for byte.
    Patch {
        text: String,
    },
    /// The messages that wait for the current tool results.
    Queued {
        messages: Vec<String>,
    },
    /// Text that was not delivered, handed back to the user.
    Unsent {
        text: String,
    },
    /// The start of a message, for the user to finish.
    Draft {
        text: String,
    },
    Jump(Location),
    /// A slash command's answer, in Markdown.
    Report {
        text: String,
    },
    /// A remark that is not part of the chat.
    Remark(Notice),
    Locations {
        title: String,
        items: Vec<Location>,
        /// The user is waiting for the list, so it may take the focus.
        #[serde(skip)]
        opens: bool,
    },
    /// Where the debugged program is stopped, if it is.
    Paused {
        at: Option<Location>,
    },
    RunFinished {
        outcome: Outcome,
    },
    /// All of the `handled` submissions so far are done with; the last ended in `outcome`.
    Idle {
        handled: u64,
        outcome: Outcome,
    },
    #[serde(untagged)]
    Logged(Arc<Entry>),
}

/// What a chat has used.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct Spent {
    /// The last request and its reply; 0 after the chat was shortened.
    pub context: u64,
    pub requests: u64,
    pub total: Usage,
    /// US dollars, for the requests whose price is known.
    pub known_cost: f64,
    pub unpriced: u64,
}

impl Spent {
    pub fn cost(&self) -> Option<f64> {
        (self.unpriced == 0 && self.requests > 0).then_some(self.known_cost)
    }
}

/// The settings in force that frontends show or obey, and the chat's totals.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Profile {
    pub mode: Mode,
    pub model: String,
    pub persona: Persona,
    pub spent: Spent,
    /// "swe: plan", while a workflow is under way.
    pub phase: Option<String>,
    #[serde(skip)]
    pub context_window: Option<u64>,
    #[serde(skip)]
    pub detailed_progress: bool,
    #[serde(skip)]
    pub code_lens: bool,
    #[serde(skip)]
    pub light_theme: bool,
    #[serde(skip)]
    pub key_prefix: String,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    #[default]
    Finished,
    Stopped,
    Stalled,
    Limit,
    Failed,
    /// Bad usage or configuration.
    Refused,
}

/// Marks an error as the user's to fix: bad usage or configuration.
#[derive(Debug)]
pub struct Refusal(pub String);

impl std::fmt::Display for Refusal {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Refusal {}

impl Outcome {
    pub fn of_error(error: &anyhow::Error) -> Self {
        if error.is::<Refusal>() { Self::Refused } else { Self::Failed }
    }

    pub fn exit_status(self) -> u8 {
        match self {
            Self::Finished => 0,
            Self::Refused => 2,
            _ => 1,
        }
    }
}

/// Returns a [`Refusal`] with a formatted message.
macro_rules! refuse {
    ($($message:tt)*) => { return Err($crate::protocol::Refusal(format!($($message)*)).into()) };
}
pub(crate) use refuse;
