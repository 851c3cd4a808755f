//! What host and shim say to each other, as plain data. Buffer requests are in `protocol::EditorRequest`.

use crate::chat::Start;
use crate::config::Flags;
use crate::protocol::{Level, Location, Mode, Prompt, Typing, View};
use crate::text::document::strays;
use crate::view::Style;
use crate::view::bar::Activity;
use crate::view::keys::{Binding, Key};
use crate::view::review::Decorations;
use crate::view::transcript::Frame;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::path::PathBuf;

/// What the command line asked for, when it opened the editor.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Launch {
    pub flags: Flags,
    pub start: Start,
    pub verbose: bool,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Input {
    /// Always the first. `launch` is a [`Launch`] in JSON; `chat` is set when a host is being replaced.
    Hello {
        launch: String,
        /// The folder that the shim was loaded from.
        plugin: PathBuf,
        chat: String,
        #[serde(with = "strays::path")]
        directory: PathBuf,
    },
    /// A command is being used. `directory` is that of the window in which the user edits.
    Used {
        #[serde(with = "strays::path")]
        directory: PathBuf,
        /// The cursor is in the chat's own windows, so the chat that they show is meant.
        in_chat: bool,
        /// The command needs a chat.
        opens: bool,
    },
    /// That window has another directory now, or another window has taken its place.
    Moved {
        #[serde(with = "strays::path")]
        directory: PathBuf,
        /// The chat's windows are on screen.
        visible: bool,
    },
    Submit(Box<Prompt>),
    Stop,
    Quit,
    Press(Press),
    Picked {
        question: u64,
        choice: Option<usize>,
    },
    /// Empty if the user gave up.
    Entered {
        question: u64,
        text: String,
    },
    /// What the user has made of a proposed file or, with none, of a command.
    Revised {
        question: u64,
        file: Option<usize>,
        text: String,
    },
    /// A buffer under review was edited, or its window resized.
    Changed {
        buffer: u64,
    },
    /// A file that Misar has loaded has the swap file of another editor, which may have crashed.
    SwapFile {
        #[serde(with = "strays::path")]
        path: PathBuf,
        unsaved: bool,
    },
    /// A buffer is being written to this file.
    Saving {
        stage: crate::protocol::Saving,
        #[serde(with = "strays::path")]
        path: PathBuf,
    },
    /// The transcript's buffer is a new one.
    Redraw,
    /// Enter in the transcript, at this row and byte.
    Activate {
        row: usize,
        column: usize,
    },
    Yank {
        row: usize,
    },
    /// Up or down in the input, which holds `text`.
    Recall {
        older: bool,
        text: String,
    },
    /// `text` is the input up to the cursor.
    Complete {
        text: String,
    },
}

/// What happens in the user's own buffers. None of it opens a chat.
#[derive(Deserialize)]
#[serde(tag = "report", rename_all = "snake_case")]
pub enum Report {
    Options {
        options: String,
    },
    Inserting,
    Typed(Typing),
    /// The cursor has left the place that was typed at.
    Left,
    Viewed(View),
    /// The answer to a request that took time.
    Redeemed {
        ticket: u64,
        #[serde(default)]
        answer: Value,
    },
}

#[derive(Debug, Deserialize)]
pub struct Press {
    /// The question that was on screen.
    pub question: u64,
    pub key: Key,
    pub comment: Option<String>,
    #[serde(default)]
    pub buffer: u64,
    #[serde(default)]
    pub row: usize,
    /// The first and last row in the window.
    #[serde(default)]
    pub visible: (usize, usize),
    /// That of the last `ReviewScroll`.
    #[serde(default)]
    pub moves: u64,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(tag = "op", rename_all = "snake_case")]
pub enum Op {
    Highlights {
        links: &'static [(&'static str, &'static str)],
    },
    /// Replaces the transcript from a row on. `marks` are (row, start, end, style), with rows from `from`.
    Splice {
        from: usize,
        /// The lines go above the first instead.
        above: bool,
        lines: Vec<String>,
        marks: Vec<(usize, usize, usize, Style)>,
        bands: Vec<(usize, Style)>,
        folds: Vec<(usize, usize)>,
    },
    Bar {
        text: String,
    },
    Status(Status),
    Fire {
        event: &'static str,
        data: Value,
    },
    /// One line for a user who cannot see the chat or, with `always`, for any.
    Notify {
        text: String,
        #[cfg_attr(test, schemars(with = "String"))]
        level: Level,
        always: bool,
    },
    /// Replaces the keys that answer from any window. `notice` stays up while the chat is out of view.
    Question {
        keys: Vec<Map>,
        notice: String,
    },
    /// Says, until it is empty, that a chat other than the one on screen is asking.
    Elsewhere {
        notice: String,
    },
    Pick {
        question: u64,
        title: String,
        items: Vec<String>,
    },
    /// Asks for a line of text.
    Enter {
        question: u64,
        title: String,
        secret: bool,
    },
    /// Asks for the words that go with a no.
    AskWhy {
        question: u64,
    },
    EditCommand {
        question: u64,
        lines: Vec<String>,
    },
    /// Opens a scratch copy of a proposed file at `row`. Writing it sends `Revised`.
    EditProposal {
        question: u64,
        index: usize,
        #[serde(with = "strays::path")]
        #[cfg_attr(test, schemars(with = "String"))]
        path: PathBuf,
        lines: Vec<String>,
        row: usize,
    },
    /// Sets the input's text, or puts this above what is there.
    Input {
        text: String,
        keep: bool,
    },
    Menu {
        text: String,
        #[serde(flatten)]
        menu: Menu,
    },
    Jump {
        #[serde(with = "strays::path")]
        #[cfg_attr(test, schemars(with = "String"))]
        path: PathBuf,
        line: usize,
        column: usize,
    },
    /// Puts text in the input, and the cursor behind it.
    Draft {
        text: String,
    },
    Completions {
        enabled: bool,
        keys: bool,
    },
    /// Ghost text, if the cursor is still as in `typing`.
    Suggestion {
        text: String,
        typing: Typing,
    },
    Lensing {
        enabled: bool,
    },
    /// Rows, each with the text to show behind it.
    Lenses {
        buffer: u64,
        tick: u64,
        items: Vec<(usize, String)>,
    },
    /// While it is on, file buffers are reported as `Changed` when they are shown, changed or saved.
    Signing {
        enabled: bool,
    },
    /// Replaces the signs on a buffer's unreviewed rows.
    Signs {
        buffer: u64,
        signs: Vec<(usize, Style)>,
    },
    /// Asks for the words about a hunk.
    AskComment {
        question: u64,
    },
    ToggleFold,
    Register {
        lines: Vec<String>,
    },
    SetQuickfix {
        title: String,
        items: Vec<Location>,
    },
    OpenQuickfix,
    Paused {
        at: Option<Location>,
    },
    Unmap,
    /// Gets a file ready for review; `lines` makes it a scratch buffer, and `buffer` is the one it had. Gives a `Canvas`.
    ReviewLoad {
        #[serde(with = "strays::path")]
        #[cfg_attr(test, schemars(with = "String"))]
        path: PathBuf,
        /// For the scratch buffer's name.
        label: &'static str,
        lines: Option<Vec<String>>,
        keys: Vec<Map>,
        buffer: Option<u64>,
    },
    /// Puts a buffer under review on screen. Gives a `Canvas`.
    ReviewShow {
        buffer: u64,
        enter: bool,
    },
    ReviewMarks {
        buffer: u64,
        /// They replace the buffer's marks, and do not add to them.
        afresh: bool,
        #[serde(flatten)]
        decorations: Decorations,
    },
    /// Brings a hunk into view that starts at `row` and takes `height` rows of the screen.
    /// `hint` is for a user whose own window, or hidden chat, does not show that there is one.
    ReviewScroll {
        buffer: u64,
        row: usize,
        height: usize,
        enter: bool,
        hint: String,
        /// How often the cursor has been moved in this review.
        moves: u64,
    },
    SideBySide {
        #[serde(with = "strays::path")]
        #[cfg_attr(test, schemars(with = "String"))]
        path: PathBuf,
        /// For the two buffers' names.
        labels: [&'static str; 2],
        before: Vec<String>,
        after: Vec<String>,
    },
    ReviewClose,
}

#[derive(Clone, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Status {
    pub state: Activity,
    pub mode: Mode,
    pub model: String,
    pub tokens: u64,
    pub cached: u64,
    pub cost: Option<f64>,
    /// How many chats are in each of these states.
    pub running: usize,
    pub waiting: usize,
    /// How many files have unreviewed changes.
    pub unreviewed: usize,
    pub chat: String,
    pub question: Option<u64>,
    /// How many submissions this takes account of.
    pub submitted: u64,
    /// Those of them that would be lost if the host died now.
    pub unstored: Vec<u64>,
}

#[derive(Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Map {
    pub keys: String,
    /// The start of `keys` that waits for the rest however long it takes; may be empty.
    pub prefix: String,
    pub description: String,
    pub question: u64,
    pub key: Key,
    /// It works in Insert mode too.
    pub insert: bool,
}

#[derive(Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Menu {
    /// How many bytes before the cursor the items replace.
    pub replaces: usize,
    pub items: Vec<MenuItem>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct MenuItem {
    pub word: String,
    pub menu: String,
}

impl Map {
    pub fn all(question: u64, bindings: &[Binding], prefix: &str) -> Vec<Self> {
        let map = |binding: &Binding| Self {
            keys: binding.keys.clone(),
            prefix: if binding.keys.starts_with(prefix) { prefix } else { "" }.to_owned(),
            description: format!("Misar: {}", binding.label),
            question,
            key: binding.key,
            insert: ["<C-", "<M-", "<A-", "<F"]
                .iter()
                .any(|start| binding.keys.to_uppercase().starts_with(start)),
        };
        bindings.iter().map(map).collect()
    }
}

impl From<Frame> for Op {
    fn from(frame: Frame) -> Self {
        let mut lines = Vec::new();
        let mut marks = Vec::new();
        let mut bands = Vec::new();
        let mut folds = Vec::new();
        for (row, line) in frame.lines.into_iter().enumerate() {
            marks.extend(line.spans.into_iter().map(|(span, style)| (row, span.start, span.end, style)));
            bands.extend(line.band.map(|style| (row, style)));
            if line.folds > 0 {
                folds.push((row, row + line.folds));
            }
            // Editors store these two as each other, and neither may be part of a line.
            lines.push(if line.text.contains(['\0', '\n']) {
                line.text.replace(['\0', '\n'], " ")
            } else {
                line.text
            });
        }
        Self::Splice { from: frame.from, above: frame.above, lines, marks, bands, folds }
    }
}
