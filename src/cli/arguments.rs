//! The flags and commands, from which `--help`, the completions and the man page come.

use crate::protocol::{Mode, Named, Persona};
use clap::{Parser, Subcommand};
use std::path::PathBuf;

/// An AI coding agent for Neovim, Vim and the command line.
///
/// With no command and no prompt, it opens your editor with the chat.
#[derive(Parser)]
#[command(version)]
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
    #[arg(long, global = true, value_name = "NAME")]
    pub provider: Option<String>,
    /// The model, as the provider names it
    #[arg(long, global = true, value_name = "NAME")]
    pub model: Option<String>,
    /// default, acceptEdits, plan, explore or bypassPermissions
    #[arg(long, global = true, value_parser = Mode::named)]
    pub mode: Option<Mode>,
    /// default, senior_dev, code_reviewer, tutor, architect or quick
    #[arg(long, global = true, value_parser = Persona::named)]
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
    #[arg(short, long, value_name = "ID")]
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
    },
    /// List the models of your providers and this machine
    Models {
        /// Only those that match, fuzzily
        query: Vec<String>,
        /// Make this your usual model, downloading it if it is a local one
        #[arg(long = "use", value_name = "NAME", conflicts_with = "query")]
        usual: Option<String>,
    },
    /// Offer the MCP servers over HTTP on loopback, behind a bearer token
    Serve {
        /// 0 picks a free one
        #[arg(long, default_value_t = 0)]
        port: u16,
    },
    /// Check the installation and the settings
    Doctor {
        /// Read the editor's options, as JSON, from stdin
        #[arg(long, hide = true)]
        editor_options: bool,
    },
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    Man,
    /// Print the path of the host's log
    #[command(hide = true)]
    LogFile,
    /// Serve an editor's shim on stdin and stdout
    #[command(hide = true)]
    Host { editor: String, shim_version: String },
}
