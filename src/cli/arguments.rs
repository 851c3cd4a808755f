//! The flags and commands, from which `--help`, the completions and the man page come.

use crate::protocol::{Mode, Named, Persona};
use clap::builder::{PossibleValue, TypedValueParser};
use clap::{Arg, Parser, Subcommand, ValueHint};
use std::ffi::OsStr;
use std::marker::PhantomData;
use std::path::PathBuf;

const MORE: &str = "The exit status is 0 if the run finished; 1 if it failed, stalled, was stopped or hit a limit; 2 for bad usage or settings.

Settings are in ~/.misar/settings.json and the project's .misar folder. MISAR_PROVIDER, MISAR_MODEL, MISAR_API_KEY, MISAR_BASE_URL and MISAR_THEME override them.

In the editor, `:help misar` is the manual.";

/// An AI coding agent for Neovim, Vim and the command line.
///
/// With no command and no prompt, it opens your editor with the chat.
#[derive(Parser)]
#[command(version, after_long_help = MORE)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Option<Command>,
    /// Files to open in the editor
    #[arg(conflicts_with = "prompt")]
    pub files: Vec<PathBuf>,
    /// Run once without an editor; piped stdin joins the prompt
    #[arg(short, long, num_args = 0..=1, default_missing_value = "")]
    pub prompt: Option<String>,
    /// Print JSON; with -p, an event a line
    #[arg(long, global = true)]
    pub json: bool,
    /// anthropic, openai, gemini, openrouter, ollama, local, …, or one of your own
    #[arg(long, global = true, value_name = "NAME", value_hint = ValueHint::Other)]
    pub provider: Option<String>,
    /// The model, as the provider names it
    #[arg(long, global = true, value_name = "NAME", value_hint = ValueHint::Other)]
    pub model: Option<String>,
    /// What needs your approval
    #[arg(long, global = true, value_parser = ByName::<Mode>(PhantomData))]
    pub mode: Option<Mode>,
    /// The agent's manner
    #[arg(long, global = true, value_parser = ByName::<Persona>(PhantomData))]
    pub persona: Option<Persona>,
    /// Never ask; deny rules still hold
    #[arg(long, global = true, conflicts_with = "mode")]
    pub yolo: bool,
    /// Trust the project's settings and hooks for this run only
    #[arg(long, global = true)]
    pub trust: bool,
    /// Continue the project's last chat
    #[arg(short, long = "continue", conflicts_with = "resume")]
    pub continues: bool,
    /// Continue this chat
    #[arg(short, long, value_name = "ID", value_hint = ValueHint::Other)]
    pub resume: Option<String>,
    /// Show tools' output, and log more
    #[arg(long, global = true)]
    pub verbose: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Show the settings in force, and where each came from
    Config,
    /// Trust this project's settings and hooks as they are now
    Trust {
        /// Stop trusting it
        #[arg(long)]
        revoke: bool,
        /// Go on with your own provider, and without a changed hook, instead of the project's
        #[arg(long, conflicts_with = "revoke")]
        decline: bool,
    },
    /// List the models of your providers and this machine
    Models {
        /// Only those that match, fuzzily
        query: Vec<String>,
        /// Make this your usual model, downloading it if it is a local one
        #[arg(long = "use", value_name = "NAME", value_hint = ValueHint::Other, conflicts_with = "query")]
        usual: Option<String>,
    },
    /// Offer the MCP servers over HTTP on loopback, behind a bearer token
    Serve {
        /// 0 picks a free one
        #[arg(long, default_value_t = 0)]
        port: u16,
    },
    /// Check the installation and the settings
    Doctor,
    /// Print completions for a shell
    Completions {
        /// bash, zsh, fish, elvish or powershell
        shell: clap_complete::Shell,
    },
    /// Print the man page
    Man,
}

/// What the shim runs. These stand apart, so that no help or completion shows them.
#[derive(Parser)]
#[command(disable_help_flag = true, disable_help_subcommand = true)]
pub enum ShimCommand {
    /// Serves the shim on stdin and stdout.
    Host {
        editor: String,
        shim_version: String,
    },
    LogFile,
    /// The findings of `doctor` as JSON, given the editor's options on stdin.
    EditorHealth,
}

/// Takes a name in any spelling, and offers the usual ones to shells.
#[derive(Clone)]
struct ByName<T>(PhantomData<T>);

impl<T: Named + Send + Sync> TypedValueParser for ByName<T> {
    type Value = T;

    fn parse_ref(
        &self,
        command: &clap::Command,
        flag: Option<&Arg>,
        typed: &OsStr,
    ) -> Result<T, clap::Error> {
        (T::named as fn(&str) -> _).parse_ref(command, flag, typed)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(T::ALL.iter().map(|(_, name, about)| PossibleValue::new(name).help(about))))
    }
}
