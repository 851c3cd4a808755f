//! The one way in which the engine asks the user anything.

use crate::text::hunks::Hunk;
use serde::Serialize;
use std::path::PathBuf;

#[derive(Debug, Clone, Default, Serialize)]
pub struct Question {
    pub id: u64,
    pub kind: QuestionKind,
    pub title: String,
    /// Markdown: what exactly is at stake.
    pub body: String,
    /// Why it is asked.
    pub reason: String,
    /// The ways to say yes; the first is what a plain "accept" picks. No is always possible.
    pub choices: Vec<Choice>,
    #[serde(skip)]
    pub remedy: Remedy,
    pub files: Vec<FileReview>,
    /// For each part of each file, what the user said to it before they edited one. May be empty.
    #[serde(skip)]
    pub decided: Vec<Vec<Option<bool>>>,
    /// The command at stake, if the user may edit it.
    #[serde(skip)]
    pub command: Option<String>,
}

/// What would have made a question needless, for a frontend that has nobody to ask.
#[derive(Debug, Clone, Default)]
pub enum Remedy {
    #[default]
    Nothing,
    /// A freer mode or, unless they are empty, these allow rules.
    Permission {
        rules: Vec<String>,
        is_plain_edit: bool,
    },
    /// Only a person will do.
    Presence,
    Bypass,
    Trust,
    UsualModel,
    Settings,
    WrittenSkill,
    MoreReadOnlyTurns,
    /// Going on with the chat in a mode that may write.
    WritingMode,
    /// Going on with this workflow in the mode that never asks.
    Workflow(&'static str),
}

/// An answer, where each way to say yes has a value.
pub enum Decision<T> {
    Yes(T, Answer),
    No(Answer),
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum QuestionKind {
    #[default]
    Approval,
    Review,
    /// A walk through the unreviewed changes, which are decided one by one. Any answer only ends it, as does a
    /// new message.
    Afterwards,
    /// An offer at a pause in the run. A new message dismisses it.
    Offer,
    /// A list that the user called up, so it may take the focus.
    Picker,
    /// A line of text that the user called up. It comes back as the answer's comment.
    Text,
    /// The same, not shown as it is typed.
    Secret,
}

#[derive(Debug, Clone, Serialize)]
pub struct Choice {
    /// Pickers' choices have none.
    pub key: Option<char>,
    pub label: String,
}

/// One file of a change set, for preview.
#[derive(Debug, Clone, Serialize)]
pub struct FileReview {
    #[serde(with = "crate::text::document::strays::path")]
    pub path: PathBuf,
    /// The path as users read it; "old → new" for a move.
    pub name: String,
    pub kind: ReviewKind,
    #[serde(skip)]
    pub before: String,
    #[serde(skip)]
    pub after: String,
    pub hunks: Vec<Hunk>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ReviewKind {
    Edit,
    Create,
    Remove,
    Move,
}

#[derive(Debug, Clone, Default)]
pub struct Answer {
    /// `None` is no.
    pub choice: Option<usize>,
    /// The user's words for the model.
    pub comment: String,
    /// With a yes to a review: the parts to leave out, as (file, part) indexes.
    pub rejected: Vec<(usize, usize)>,
    /// Nobody was there to ask.
    pub unattended: bool,
    /// With a no: what the user wants instead.
    pub revision: Option<Revision>,
}

#[derive(Debug, Clone)]
pub enum Revision {
    /// It is to run.
    Command(String),
    /// The review is to go on, with this text for the file that has this index.
    File { file: usize, text: String, decided: Vec<Vec<Option<bool>>> },
}

impl Choice {
    pub fn new(key: char, label: impl Into<String>) -> Self {
        Self { key: Some(key), label: label.into() }
    }

    /// An item of a picker.
    pub fn item(label: impl Into<String>) -> Self {
        Self { key: None, label: label.into() }
    }
}

impl<T> Decision<T> {
    pub fn chosen(self) -> Option<T> {
        match self {
            Self::Yes(value, _) => Some(value),
            Self::No(_) => None,
        }
    }
}

impl QuestionKind {
    /// Whether the frontend asks it in a dialog rather than in the transcript.
    pub fn is_dialog(self) -> bool {
        matches!(self, Self::Picker | Self::Text | Self::Secret)
    }
}

impl Question {
    pub fn picker(title: &str) -> Self {
        Self { kind: QuestionKind::Picker, title: title.to_owned(), ..Self::default() }
    }
}

impl FileReview {
    /// Whether it proposes a text.
    pub fn is_editable(&self) -> bool {
        matches!(self.kind, ReviewKind::Edit | ReviewKind::Create)
    }

    /// How many separate decisions it takes: one a hunk for an edit, else one.
    pub fn parts(&self) -> usize {
        if self.kind == ReviewKind::Edit { self.hunks.len() } else { 1 }
    }
}

impl Answer {
    pub fn choose(choice: usize) -> Self {
        Self { choice: Some(choice), ..Self::default() }
    }

    pub fn revised(revision: Revision) -> Self {
        Self { revision: Some(revision), ..Self::default() }
    }

    pub fn no(comment: impl Into<String>) -> Self {
        Self { comment: comment.into(), ..Self::default() }
    }
}
