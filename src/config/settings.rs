//! Every setting, declared once. Validation, the JSON schema, the help and the Lua types come from here.

use crate::model::Wire;
use crate::model::catalogue::Price;
use crate::protocol::{Mode, Persona};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Settings for Misar, the coding agent.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Settings {
    /// Who serves the model: a built-in provider, or a name under `providers`.
    pub provider: String,
    /// The model's name, as the provider knows it.
    pub model: Option<String>,
    /// The provider's key.
    pub api_key: Option<String>,
    /// A shell command that prints the key. It runs once, before the first request.
    pub api_key_command: Option<String>,
    /// The provider's address, with or without its /v1.
    pub api_base_url: Option<String>,
    /// Your own providers, by name.
    pub providers: BTreeMap<String, Provider>,
    /// US dollars for a million tokens, by model, where the provider's list has no price.
    pub prices: BTreeMap<String, Price>,
    /// The most tokens in one reply. Unset leaves it to the server.
    #[schemars(range(min = 1))]
    pub max_tokens: Option<u64>,
    /// The model's context size in tokens; a chat is shortened as it nears this. Unset is the model's own.
    #[schemars(range(min = 1))]
    pub context_window: Option<u64>,
    /// How long a server may send nothing; 0 waits for ever. Unset is 600, or for ever for a local server.
    pub stream_timeout_seconds: Option<u64>,
    /// The mode that chats start in.
    pub permission_mode: Mode,
    /// Makes the default mode acceptEdits.
    pub auto_accept_changes: bool,
    /// Rules, and what the default mode asks about.
    pub permissions: Permissions,
    /// More allow rules.
    pub always_allowed: Vec<String>,
    /// The most requests to the model in one run.
    #[schemars(range(min = 1))]
    pub max_turns: u32,
    /// Pause after this many turns in a row that only read; 0 never does.
    pub max_read_only_turns: u32,
    /// The command that /swe and /test run. Unset is found from the project's files.
    pub test_command: Option<String>,
    /// How long /swe may work, not counting its waits for you.
    #[schemars(range(min = 0))]
    pub swe_minutes: f64,
    /// The agent's manner and focus.
    pub persona: Persona,
    /// Your own instructions, added to every chat.
    pub system_prompt: Option<String>,
    /// Attach the active file, its diagnostics, imported types and tests, and the names of the open files.
    pub auto_context: bool,
    /// Whether an inline edit is reviewed first or applied at once.
    pub inline_edit_mode: InlineEditMode,
    /// Show a line for every tool call, and live output. Off shows only changes and failures.
    pub show_detailed_progress: bool,
    /// The editor reopens the project's last chat if it is no older than this.
    #[schemars(range(min = 0))]
    pub restore_session_hours: f64,
    /// Delete chats older than this; 0 stores none. Unset keeps them all.
    #[schemars(range(min = 0))]
    pub session_retention_hours: Option<f64>,
    /// Variables for commands and hooks.
    pub env: BTreeMap<String, String>,
    /// The shell that runs commands. Unset is bash, or else sh.
    pub shell: Option<String>,
    /// How long a hook may take.
    #[schemars(range(min = 1))]
    pub hook_timeout_seconds: u64,
    /// How long an MCP server may take to answer.
    #[schemars(range(min = 1))]
    pub mcp_timeout_seconds: u64,
    /// The editor that plain `misar` opens, if it names nvim or vim.
    pub editor: Option<String>,
    /// Colours for `misar -p`. The editor follows its colour scheme.
    pub theme: Theme,
    /// Map <Leader>me, mf, mr and mt, and the keys that accept a completion, where they are free.
    pub keymaps: bool,
    /// The key that starts every answer to an approval or review.
    pub key_prefix: String,
    /// The misar binary. Read from the editor's options only.
    pub host_path: Option<String>,
    /// Offer Explain, Fix, Refactor and Tests above functions and types, and as code actions.
    pub code_lens: bool,
    /// Suggest code as you type, where the provider has a completion endpoint or `completionModel` is set.
    pub inline_completions: bool,
    /// Switches completions on or off by filetype; `*` is every other.
    pub completion_filetypes: BTreeMap<String, bool>,
    /// The model for completions, as NAME or PROVIDER:NAME.
    pub completion_model: Option<String>,
    /// Accepted; Misar has no telemetry.
    pub telemetry: bool,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Provider {
    #[serde(alias = "baseUrl", alias = "api_base_url")]
    pub api_base_url: Option<String>,
    #[serde(alias = "api_key")]
    pub api_key: Option<String>,
    #[serde(alias = "api_key_command")]
    pub api_key_command: Option<String>,
    #[serde(alias = "api_key_env")]
    pub api_key_env: Option<String>,
    pub model: Option<String>,
    pub wire: Option<Wire>,
    #[serde(alias = "tools_as_text")]
    pub tools_as_text: bool,
    pub headers: BTreeMap<String, String>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Permissions {
    /// Reading in the project, in the default mode. `deny` holds in every mode.
    pub file_read: Stance,
    /// Editing and creating, in the default mode. `deny` holds in every mode.
    pub file_write: Stance,
    /// Commands and git writes, in the default mode. `deny` holds in every mode.
    pub command_execution: Stance,
    /// Rules for what needs no asking. Those of all levels add up.
    pub allow: Vec<String>,
    /// Rules for what always asks, in every mode and whatever is allowed. Those of all levels add up.
    pub ask: Vec<String>,
    /// Rules for what is never done. Those of all levels add up.
    pub deny: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Stance {
    Auto,
    Ask,
    Deny,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum InlineEditMode {
    Diff,
    Direct,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Theme {
    Dark,
    Light,
}

impl Default for Permissions {
    fn default() -> Self {
        Self {
            file_read: Stance::Auto,
            file_write: Stance::Ask,
            command_execution: Stance::Ask,
            allow: Vec::new(),
            ask: Vec::new(),
            deny: Vec::new(),
        }
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            provider: "misar".to_owned(),
            model: None,
            api_key: None,
            api_key_command: None,
            api_base_url: None,
            providers: BTreeMap::new(),
            prices: BTreeMap::new(),
            max_tokens: None,
            context_window: None,
            stream_timeout_seconds: None,
            permission_mode: Mode::Default,
            auto_accept_changes: false,
            permissions: Permissions::default(),
            always_allowed: Vec::new(),
            max_turns: 40,
            max_read_only_turns: 10,
            test_command: None,
            swe_minutes: 30.0,
            persona: Persona::Default,
            system_prompt: None,
            auto_context: true,
            inline_edit_mode: InlineEditMode::Diff,
            show_detailed_progress: true,
            restore_session_hours: 24.0,
            session_retention_hours: None,
            env: BTreeMap::new(),
            shell: None,
            hook_timeout_seconds: 30,
            mcp_timeout_seconds: 300,
            editor: None,
            theme: Theme::Dark,
            keymaps: true,
            key_prefix: "<C-g>".to_owned(),
            host_path: None,
            code_lens: true,
            inline_completions: true,
            completion_filetypes: BTreeMap::new(),
            completion_model: None,
            telemetry: false,
        }
    }
}
