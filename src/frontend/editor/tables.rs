//! What both shims must agree on, and need even without a host: sizes, options, keys, patterns and wording.
//!
//! They read it from `plugin/misar.json`, which `generated` writes. Patterns are Vim's, and `%s` is printf's.

use crate::protocol::Mode;
use crate::view::bar::Activity;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

type Text = &'static str;
type Options = serde_json::Map<String, Value>;

/// Declares a struct together with its one value, so that each fact stands beside its name.
macro_rules! table {
    ($name:ident { $($(#[$about:meta])* $field:ident: $kind:ty = $value:expr,)* }) => {
        #[derive(Serialize, JsonSchema)]
        pub struct $name { $($(#[$about])* $field: $kind,)* }

        impl Default for $name {
            fn default() -> Self {
                Self { $($field: $value,)* }
            }
        }
    };
}

table!(Tables {
    version: Text = env!("CARGO_PKG_VERSION"),
    status: InitialStatus = InitialStatus::default(),
    layout: Layout = Layout::default(),
    windows: Windows = Windows::default(),
    keys: Keys = Keys::default(),
    help: Help = Help::default(),
    hints: Hints = Hints::default(),
    patterns: Patterns = Patterns::default(),
    limits: Limits = Limits::default(),
    lenses: Vec<Lens> = vec![
        Lens { name: "Explain", keys: "<Leader>me", command: "/explain" },
        Lens { name: "Fix", keys: "<Leader>mf", command: "/fix" },
        Lens { name: "Refactor", keys: "<Leader>mr", command: "/refactor" },
        Lens { name: "Tests", keys: "<Leader>mt", command: "/unit-tests" },
    ],
    words: Words = Words::default(),
    host: Host = Host::default(),
    install: Install = Install::default(),
});

table!(InitialStatus {
    state: Activity = Activity::Idle,
    mode: Mode = Mode::Default,
    model: Text = "",
    tokens: u64 = 0,
    cached: u64 = 0,
    running: usize = 0,
    waiting: usize = 0,
    unreviewed: usize = 0,
    chat: Text = "",
});

table!(Layout {
    /// The chat's share of the screen's width. It never takes more than half.
    percent: u32 = 42,
    narrowest: u32 = 40,
    widest: u32 = 100,
    input_lowest: u32 = 3,
    input_highest: u32 = 12,
    prompt_width: u32 = 70,
    prompt_height: u32 = 3,
    help_width: u32 = 48,
    /// The lines left above a hunk that is scrolled to.
    above_hunk: u32 = 3,
});

const FILL: &str = "eob: ,fold: ,lastline: ";

table!(Windows {
    /// For both of the chat's windows.
    chat: Options = options(json!({
        "number": false,
        "relativenumber": false,
        "signcolumn": "no",
        "foldcolumn": "0",
        "colorcolumn": "",
        "cursorline": false,
        "cursorcolumn": false,
        "list": false,
        "spell": false,
        "diff": false,
        "scrollbind": false,
        "cursorbind": false,
        "wrap": true,
        "linebreak": true,
        "breakindent": true,
        "scrolloff": 0,
        "winfixwidth": true,
        "fillchars": FILL,
        "statuscolumn": " ",
    })),
    transcript: Options = options(json!({
        "winfixheight": false,
        "foldmethod": "manual",
        "foldenable": true,
        "foldlevel": 0,
        "foldminlines": 1,
        "breakindentopt": "list:-1",
        "conceallevel": 2,
        "concealcursor": "nc",
    })),
    transcript_in_neovim: Options = options(json!({
        "foldtext": "",
        "winhighlight": "Folded:None",
        "statusline": "%#WinSeparator#%{repeat('─', winwidth(0))}",
    })),
    transcript_in_vim: Options = options(json!({
        "foldtext": "getline(v:foldstart)",
        "fillchars": format!("{FILL},stl:─,stlnc:─"),
    })),
    input: Options = options(json!({
        "winbar": "",
        "winfixheight": true,
        "foldenable": false,
        "conceallevel": 0,
    })),
    popup: Options = options(json!({
        "winbar": "",
        "wrap": true,
        "linebreak": true,
        "number": false,
        "relativenumber": false,
    })),
});

fn options(object: Value) -> Options {
    serde_json::from_value(object).expect("options are an object")
}

table!(Keys {
    /// For both of the chat's buffers.
    chat: Vec<NormalKey> = vec![
        normal("<C-c>", Action::Stop, "stop the run"),
        normal("g?", Action::Help, "show the keys"),
    ],
    transcript: Vec<NormalKey> = vec![
        normal("<CR>", Action::Activate, "go to the path, pick the answer or open the fold"),
        normal("gf", Action::Activate, "go to the path"),
        normal("gy", Action::Yank, "yank the code block"),
        normal("<Tab>", Action::ToggleFold, "open or close the fold"),
        normal("]]", Action::NextMessage, "next message"),
        normal("[[", Action::PreviousMessage, "previous message"),
        normal("i", Action::Type, "type a message"),
        normal("a", Action::Type, "type a message"),
        normal("q", Action::Hide, "hide the chat"),
    ],
    popup: Vec<NormalKey> = vec![
        normal("q", Action::ClosePopup, "close"),
        normal("<Esc>", Action::ClosePopup, "close"),
        normal("<C-c>", Action::ClosePopup, "close"),
    ],
    help: Vec<NormalKey> = vec![normal("g?", Action::ClosePopup, "close")],
    comparison: Vec<NormalKey> = vec![normal("q", Action::CloseComparison, "close")],
    /// For every buffer that takes a prompt.
    prompt: Vec<PromptKey> = vec![
        PromptKey { mode: "n", keys: "<CR>", action: PromptAction::Submit },
        PromptKey { mode: "i", keys: "<CR>", action: PromptAction::PickOrSubmit },
        PromptKey { mode: "i", keys: "<C-j>", action: PromptAction::NewLine },
        PromptKey { mode: "i", keys: "<S-CR>", action: PromptAction::NewLine },
        PromptKey { mode: "i", keys: "<Tab>", action: PromptAction::NextItem },
        PromptKey { mode: "i", keys: "<S-Tab>", action: PromptAction::PreviousItem },
    ],
    input: Vec<PromptKey> = vec![
        PromptKey { mode: "i", keys: "<Up>", action: PromptAction::Older },
        PromptKey { mode: "i", keys: "<Down>", action: PromptAction::Newer },
    ],
    ghost: Vec<GhostKey> = vec![
        GhostKey { keys: "<Tab>", part: Part::All },
        GhostKey { keys: "<C-l>", part: Part::All },
        GhostKey { keys: "<C-Down>", part: Part::Line },
        GhostKey { keys: "<C-Right>", part: Part::Word },
    ],
    /// What follows the prefix in the answer to any kind of question.
    letters: Vec<char> = "yncwrehdaxAXmqz123456789".chars().collect(),
});

#[derive(Serialize, JsonSchema)]
struct NormalKey {
    keys: Text,
    action: Action,
    description: String,
}

fn normal(keys: Text, action: Action, description: Text) -> NormalKey {
    NormalKey { keys, action, description: format!("Misar: {description}") }
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    Stop,
    Help,
    Activate,
    Yank,
    ToggleFold,
    NextMessage,
    PreviousMessage,
    Type,
    Hide,
    ClosePopup,
    CloseComparison,
}

#[derive(Serialize, JsonSchema)]
struct PromptKey {
    mode: Text,
    keys: Text,
    action: PromptAction,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum PromptAction {
    Submit,
    PickOrSubmit,
    NewLine,
    NextItem,
    PreviousItem,
    Older,
    Newer,
}

#[derive(Serialize, JsonSchema)]
struct GhostKey {
    keys: Text,
    part: Part,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Part {
    All,
    Line,
    Word,
}

#[derive(Serialize, JsonSchema)]
struct Lens {
    /// What follows `Misar` in the names of its command and its maps.
    name: Text,
    keys: Text,
    command: Text,
}

table!(Help {
    title: Text = "Misar keys (q closes)",
    lines: Vec<Text> = vec![
        " Input",
        "   Enter    send; during a run, queue",
        "   C-j      new line",
        "   Up Down  earlier prompts",
        "   / @      commands and mentions; Tab picks",
        " Transcript",
        "   Enter    go to path:line, answer, or unfold",
        "   Tab      open or close the fold",
        "   gy       yank the code block",
        "   ]] [[    next and previous message",
        "   i q      type a message; hide the chat",
        " Both, in Normal mode",
        "   C-c      stop; again to kill the tool",
    ],
    /// A highlight group, and the pattern that it colours.
    colours: Vec<(Text, Text)> = vec![("MisarHeading", r"^ \S.*"), ("MisarKey", r"^   .\{8}")],
});

table!(Hints {
    idle: Text = "Enter send · C-j new line · g? keys",
    pasting: Text = "Esc Enter send",
    /// Takes one of the next two.
    running: Text = "Enter queue · %s",
    stop: Text = "■ C-c stop",
    stop_while_typing: Text = "■ C-c C-c stop",
    placeholder: Text = "Ask Misar…",
    /// Takes the name of the selection that waits, as does the next.
    placeholder_about: Text = "Ask about %s",
    about: Text = " ↳ %s",
});

table!(Patterns {
    /// The text before the cursor that brings up the menu.
    menu: Text = r"^\s*/\S*\s\=\S*$\|\%(^\|\_s\)@\S*$",
    /// An argument of `:Misar` that is no message.
    no_message: Text = r"^\%(/explore\)\=\s*$",
    /// Command modifiers that place the chat anew.
    placing: Text = r"tab\|vertical\|horizontal\|left\|right",
    /// A command line whose range is not the visual selection.
    numbered_range: Text = r"^\s*[-+0-9.,;$%]*\s*Misar",
    message: Text = "^## You$",
    /// Wrapped list items hang under their text.
    list_item: Text = r"^\s*\%([-*+]\|\d\+\.\) ",
    /// The encodings that the editor finds again by itself.
    detected_encoding: Text = r"^\%(utf-8\|latin1\)$",
    /// What must be typed after Ctrl-V, to keep abbreviations and 'expandtab' out of it.
    literal: Text = "[[:punct:][:space:]]",
    parts: Parts = Parts::default(),
});

table!(Parts {
    all: Text = ".*",
    line: Text = "^[[:space:]]*[^\n]*",
    word: Text = r"^[[:space:]]*\%(\k\+\|.\)",
});

table!(Limits {
    open_files: u32 = 30,
    /// Of the quickfix list, and of diagnostics.
    items: u32 = 300,
});

table!(Words {
    unsupported: Text = "Misar needs Neovim 0.10, or Vim 9.0.0438 with +job, +textprop and nocompatible.",
    no_question: Text = "Misar is not asking anything.",
    wrong_answer: Text = "That key does not answer this question.",
    why_not: Text = "Why not? The agent will be told",
    command_title: Text = "Edit the command. Enter runs it",
    revising: Text = ":w returns to the review with this text; :q! without.",
    comment: Text = "Comment. It is sent when the review ends",
    edit_title: Text = "Edit %s",
    editing: Text = "Misar is editing %s",
    comparing: Text = "q closes this view.",
    /// Takes the last line of a suggestion that fits, and the number of those that do not.
    more_lines: Text = "%s … %d more",
});

table!(Host {
    /// Takes the plugin's folder. It is the last argument of the next five.
    remedy: Text = "Run :MisarInstall or `cargo build --release` in %s, or set `hostPath`.",
    not_found: Text = "The misar binary was not found. %s",
    not_a_program: Text = "hostPath is %s, which is not a program. %s",
    cannot_run: Text = "%s cannot be run. %s",
    did_not_start: Text = "The host did not start: %s. %s",
    mismatch: Text = "%s is `%s`, but the plugin is %s. %s",
    being_built: Text = "The host is still being built. The chat starts once it is.",
    stopped: Text = "The host has stopped. The next command starts it again, with this chat. See :MisarLog.",
    stopped_bar: Text = " stopped",
    bad_options: Text = "The options must be plain data: strings, numbers, booleans and tables.",
    running: Text = "Host: %s (running)",
    not_running: Text = "Host: %s (starts on first use)",
    /// How a problem reads in the chat.
    in_chat: Text = "✗ %s",
    /// How it reads on the command line.
    as_message: Text = "Misar: %s",
    /// Below the plugin's folder.
    built_path: Text = "/target/release/misar",
});

table!(Install {
    /// Cargo's. The target folder follows.
    arguments: Vec<Text> = vec!["build", "--release", "--locked", "--color", "never", "--target-dir"],
    environment: Options =
        options(json!({"CARGO_TERM_PROGRESS_WHEN": "always", "CARGO_TERM_PROGRESS_WIDTH": "80"})),
    /// Captures the steps done, and all steps.
    steps_pattern: Text = r"Building \[.*\] \(\d\+\)/\(\d\+\)",
    noise_pattern: Text = r"^\s*\%(Building\|Compiling\|Download\|Fetch\|$\)",
    /// These last steps take as long as all the others, so the time shows that it has not hung.
    slow_steps: u32 = 2,
    /// Globs below the plugin's folder. An editor must restart once any of them has changed.
    shim_files: Vec<Text> = vec!["/autoload/**", "/lua/**", "/plugin/*"],
    progress: Text = " Misar is building: %s · %d:%02d ",
    fetching: Text = "fetching",
    optimising: Text = "optimising",
    under_way: Text = "Misar is being built already.",
    embedded: Text = "This copy came with the misar binary. `cargo install` updates both.",
    no_cargo: Text =
        concat!("Misar needs Rust ", env!("CARGO_PKG_RUST_VERSION"), " and a C compiler to build: see rustup.rs."),
    failed: Text = "Misar did not build (:sb misar://build): %s",
    built: Text = "Misar is built.",
    needs_restart: Text = "Misar is built. Restart the editor to use it.",
});
