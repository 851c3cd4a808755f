//! The records of a chat's log. This is a stored format: see `log::file::FORMAT`.

use super::{Mode, Persona};
use crate::text::document::strays;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Entry {
    /// Guidance for the model. A later one on the same topic replaces it.
    Briefing {
        topic: String,
        text: String,
    },
    User(Message),
    Assistant(Reply),
    /// Written before any file is touched.
    Checkpoint {
        steps: Vec<Step>,
    },
    /// What became of the last checkpoint.
    Changed {
        steps: Vec<Step>,
    },
    /// The commit that was checked out when the next steps were made.
    Head {
        commit: String,
    },
    /// A rewind begins here.
    Rewinding,
    /// The last rewind has been taken back.
    Unrewound,
    ToolResult(ToolResult),
    /// A switch for this chat; `None` follows the settings again.
    Mode {
        mode: Option<Mode>,
    },
    Persona {
        persona: Option<Persona>,
    },
    /// The name that the user has given the chat.
    Named {
        name: String,
    },
    Model {
        choice: Option<ModelChoice>,
    },
    /// The provider and model that the chat's requests go to from here on. A reopened chat stays with it.
    Served {
        choice: ModelChoice,
    },
    /// Long tool output and attachments before this entry index are no longer sent, nor is any signed
    /// reasoning so far.
    Pruned {
        before: usize,
    },
    /// The summary stands in for the entries before this index, and signed reasoning so far is dropped.
    Compacted {
        summary: String,
        kept_from: usize,
    },
    /// The tools on offer beyond the basic ones changed to those with this digest, and signed reasoning so far is dropped.
    Tools {
        digest: String,
    },
    /// What a request cost that left no reply in the chat.
    Spent {
        usage: Usage,
        cost: Option<f64>,
    },
    /// Where a workflow now stands.
    Phase(Stage),
    /// Edits that wait for one review. They add to those before; none at all clears them.
    Staged {
        changes: Vec<super::Change>,
    },
    Notice(Notice),
    Reviewing(super::Reviewing),
    /// The conversation went back to where it had this many user messages.
    Rewound {
        messages: usize,
    },
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Message {
    pub text: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<Attachment>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Attachment {
    /// What the chat shows. Empty for a command's own instructions.
    pub label: String,
    pub text: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seen: Option<Seen>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub image: Option<Image>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Image {
    pub media_type: String,
    pub base64: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ModelChoice {
    pub provider: String,
    /// Empty for the provider's usual one.
    pub model: String,
}

/// Lines of one version of a file that the model has been shown.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Seen {
    #[serde(with = "strays::path")]
    pub path: PathBuf,
    pub digest: String,
    pub lines: Range<usize>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reply {
    pub text: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reasoning: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<ToolCall>,
    /// The server that sent it, which alone gets the calls' extra fields back.
    pub server: String,
    /// The server's own form of the reply or its reasoning, to be sent back untouched.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub native: Vec<Value>,
    pub usage: Usage,
    /// US dollars, if the price is known.
    pub cost: Option<f64>,
    /// The token limit ended it.
    pub cut_off: bool,
    /// The user ended it.
    pub stopped: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// As the model wrote them, which need not be JSON.
    pub arguments: String,
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub extra: Map<String, Value>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// The whole prompt, cached or not.
    pub input: u64,
    pub output: u64,
    pub cached: u64,
    pub cache_written: u64,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ToolResult {
    /// Empty when the user, not the model, made the call.
    pub id: String,
    /// "Read src/main.rs".
    pub label: String,
    pub state: ToolState,
    /// Why it was declined. Format 1 does not say.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub denial: Option<Denial>,
    /// "120 lines".
    pub summary: String,
    /// What the user should know beyond that.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub caveats: Vec<String>,
    /// What the model is told.
    pub output: String,
    /// What the user can unfold, where that is not `output`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<Detail>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub seen: Vec<Seen>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
    /// The files whose diffs it shows, from the project's root.
    #[serde(skip)]
    pub diffed: Vec<String>,
    /// An MCP server's answer as it came, for the REST API.
    #[serde(skip)]
    pub answer: Value,
    /// The status that a command exited with.
    #[serde(skip)]
    pub exit_status: Option<i32>,
    /// The command that the user wants run in place of this one.
    #[serde(skip)]
    pub rewritten: Option<String>,
    /// It ran a program whose effects no checkpoint holds.
    pub irreversible: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolState {
    #[default]
    Done,
    Failed,
    /// The user, a rule, a hook or the mode said no.
    Declined,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Denial {
    /// A rule, the mode or the phase.
    Policy,
    Hook,
    Rejected,
    /// The user said why not, which asks for another try.
    SentBack,
    /// Nobody was there to ask.
    Unattended,
    /// The run ended first.
    Interrupted,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Detail {
    Diff(String),
    Checklist(Vec<Task>),
}

#[derive(Debug, Clone, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Task {
    pub step: String,
    pub status: Progress,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Progress {
    Pending,
    #[serde(alias = "in_progress")]
    Active,
    #[serde(alias = "completed")]
    Done,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Stage {
    pub workflow: String,
    pub argument: String,
    pub phases: Vec<String>,
    pub at: usize,
    /// How often this phase has been repeated.
    pub round: usize,
    /// Seconds spent, without the waits for the user.
    pub worked: f64,
    pub standing: Standing,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    Begun,
    Going,
    Paused,
    Done,
    /// It ended short of its goal.
    Left,
}

/// One file or folder going from one version to another; `None` is nothing there.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Step {
    #[serde(with = "strays::path")]
    pub path: PathBuf,
    pub before: Option<Version>,
    pub after: Option<Version>,
    #[serde(default, skip_serializing_if = "Way::is_written")]
    pub way: Way,
    #[serde(flatten)]
    pub provenance: Provenance,
}

/// Who made a step, and whether the user saw it first. Format 1 has only edits, and none waits for a review.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Provenance {
    pub cause: Cause,
    /// It was made without a review.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unreviewed: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// An edit tool.
    #[default]
    Edit,
    /// A command, a git tool or a debugged program.
    Command,
    Hook,
    /// An MCP server.
    Server,
    /// It happened while one of those ran, but somebody else may have done it.
    Uncertain,
    Rewind,
    /// The user has rejected an unreviewed change, or taken that back.
    Rejection,
}

/// How a step came about.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Way {
    #[default]
    Written,
    /// The path was renamed to this, with all below it. The step has no versions.
    Renamed(#[serde(with = "strays::path")] PathBuf),
    /// A file left or arrived through the last rename.
    Carried,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Version {
    /// Names the stored bytes.
    pub digest: String,
    pub kind: FileKind,
    /// Stored where the file itself goes, and cannot pass them on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attributes: Option<Attributes>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FileKind {
    /// `None` leaves the permissions to the umask.
    File { mode: Option<u32> },
    /// The bytes are its target.
    Link,
    /// It has no bytes, and says nothing about what is in it.
    Folder { mode: Option<u32> },
}

/// What a file has beside its bytes and its mode.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Attributes {
    pub owner: u32,
    pub group: u32,
    /// Values in hexadecimal, by name. On Linux, access control lists are among them.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub extended: BTreeMap<String, String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    pub level: Level,
    pub text: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    Info,
    Warning,
    Error,
}

impl Step {
    pub fn new(path: PathBuf, before: Option<Version>, after: Option<Version>, way: Way) -> Self {
        Self { path, before, after, way, provenance: Provenance::default() }
    }

    /// Whether it is about one file or link, rather than a folder or a rename.
    pub fn is_of_file(&self) -> bool {
        let mut versions = self.before.iter().chain(&self.after);
        versions.any(|version| !version.kind.is_folder())
    }
}

impl Version {
    /// Whether it names these very bytes.
    pub fn is_of(&self, content: &super::Content) -> bool {
        self.kind.is_like(content.kind) && self.digest == crate::text::digest(&content.bytes)
    }
}

impl Way {
    fn is_written(&self) -> bool {
        *self == Self::Written
    }
}

impl FileKind {
    pub fn is_folder(self) -> bool {
        matches!(self, Self::Folder { .. })
    }

    pub fn mode(self) -> Option<u32> {
        match self {
            Self::File { mode } | Self::Folder { mode } => mode,
            Self::Link => None,
        }
    }

    /// Whether both are files, or links, or folders.
    pub fn is_like(self, other: Self) -> bool {
        std::mem::discriminant(&self) == std::mem::discriminant(&other)
    }
}

impl Image {
    /// The kinds that models take.
    pub const MEDIA_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

    pub fn data_url(&self) -> String {
        format!("data:{};base64,{}", self.media_type, self.base64)
    }
}

impl ToolCall {
    /// Servers parse past calls again, and refuse the whole request over a broken one.
    pub fn valid_arguments(&self) -> &str {
        let valid = self.arguments.trim_start().starts_with('{')
            && serde_json::from_str::<serde::de::IgnoredAny>(&self.arguments).is_ok();
        if valid { &self.arguments } else { "{}" }
    }

    pub fn object(&self) -> Map<String, Value> {
        serde_json::from_str(&self.arguments).unwrap_or_default()
    }
}

impl ToolResult {
    pub fn done(summary: impl Into<String>, output: impl Into<String>) -> Self {
        Self { summary: summary.into(), output: output.into(), ..Self::default() }
    }

    pub fn declined(denial: Denial, summary: impl Into<String>, output: impl Into<String>) -> Self {
        Self { state: ToolState::Declined, denial: Some(denial), ..Self::done(summary, output) }
    }

    /// A read that went well, which brief progress leaves out.
    pub fn is_routine(&self) -> bool {
        self.state == ToolState::Done && self.detail.is_none() && !self.irreversible
    }

    pub fn failed(error: &anyhow::Error) -> Self {
        let cause = crate::text::clip::headline(&error.root_cause().to_string(), 80);
        let summary = cause.split(". ").next().unwrap_or_default();
        Self { state: ToolState::Failed, ..Self::done(summary, format!("Error: {error:#}")) }
    }
}

impl Seen {
    pub fn new(path: &std::path::Path, text: &str, lines: Range<usize>) -> Self {
        Self { path: path.to_owned(), digest: crate::text::digest(text), lines }
    }

    pub fn whole(path: &std::path::Path, text: &str) -> Self {
        Self::new(path, text, 0..text.lines().count())
    }
}
