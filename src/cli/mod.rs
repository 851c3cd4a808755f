//! The command line, which picks a frontend.

mod arguments;
mod doctor;
mod launch;
mod man;

use crate::chat::Start;
use crate::commands::model_list;
use crate::config::{Config, Flags, Sources, report, trust, writing};
use crate::frontend::editor::Launch;
use crate::frontend::headless;
use crate::logging;
use crate::protocol::{Mode, Outcome, Prompt, refuse};
use crate::text::clip;
use crate::text::document::Document;
use anyhow::{Context, Result};
use arguments::{Arguments, Command, ShimCommand};
use clap::{CommandFactory, Parser};
use std::io::{IsTerminal, Read, Write};

const LARGEST_INPUT: u64 = 16 << 20;

/// The exit status.
pub async fn main() -> u8 {
    let ended = match ShimCommand::try_parse() {
        Ok(command) => serve_shim(command).await,
        Err(_) => run(Arguments::parse()).await,
    };
    match ended {
        Ok(outcome) => outcome.exit_status(),
        Err(error) => {
            complain(&format!("{error:#}"));
            Outcome::of_error(&error).exit_status()
        }
    }
}

fn sources_here(flags: Flags) -> Result<Sources> {
    let directory = std::env::current_dir().context("the working directory is gone")?;
    Sources::at(&directory, flags, crate::commands::names())
}

async fn serve_shim(command: ShimCommand) -> Result<Outcome> {
    let sources = || sources_here(Flags::default());
    match command {
        ShimCommand::Host { shim_version, .. } if shim_version != env!("CARGO_PKG_VERSION") => {
            refuse!("this binary is version {}, but the plugin is {shim_version}", env!("CARGO_PKG_VERSION"));
        }
        ShimCommand::Host { editor, .. } if editor == "vim" => crate::frontend::editor::vim::serve().await?,
        ShimCommand::Host { .. } => crate::frontend::editor::nvim::serve().await?,
        ShimCommand::LogFile => say(&logging::file(&sources()?.state).to_string_lossy())?,
        ShimCommand::EditorHealth => {
            let mut sources = sources()?;
            sources.editor = serde_json::from_str(&piped_input()?)?;
            return doctor::report(&sources, true).await;
        }
    }
    Ok(Outcome::Finished)
}

async fn run(arguments: Arguments) -> Result<Outcome> {
    let Arguments { provider, model, mode, persona, trust, json, verbose, .. } = arguments;
    let mode = if arguments.yolo { Some(Mode::BypassPermissions) } else { mode };
    let sources = sources_here(Flags { provider, model, mode, persona, trust })?;
    let start = match arguments.resume {
        Some(chat) => Start::Chat(chat),
        None if arguments.continues => Start::Latest,
        None => Start::Usual,
    };
    let manner = headless::Manner { json, verbose, stays: false };
    match (arguments.command, arguments.prompt) {
        (Some(Command::Serve { port }), None) => {
            let prompt = Prompt { text: format!("/mcp serve {port}"), ..Prompt::default() };
            return headless::run(sources, start, prompt, headless::Manner { stays: true, ..manner }).await;
        }
        (Some(_), Some(_)) => refuse!("-p cannot go with a command. Put the whole prompt in quotes."),
        (Some(Command::Config), _) => show_config(&sources, json)?,
        (Some(Command::Trust { decline: true, .. }), _) => decline_trust(&sources)?,
        (Some(Command::Trust { revoke, .. }), _) => change_trust(&sources, revoke)?,
        (Some(Command::Models { usual: Some(name), .. }), _) => {
            let prompt = Prompt { text: format!("/setup {name}"), ..Prompt::default() };
            return headless::run(sources, start, prompt, manner).await;
        }
        (Some(Command::Models { query, .. }), _) => list_models(&sources, &query.join(" "), json).await?,
        (Some(Command::Doctor), _) => return doctor::report(&sources, json).await,
        (Some(Command::Completions { shell }), _) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "misar", &mut script);
            say(&String::from_utf8(script)?)?;
        }
        (Some(Command::Man), _) => say(&man::page(Arguments::command())?)?,
        (None, Some(text)) => {
            let prompt = Prompt { text, piped: piped_input()?, ..Prompt::default() };
            if prompt.text.trim().is_empty() && prompt.piped.trim().is_empty() {
                refuse!("The prompt is empty. Give it after -p, or pipe it in.");
            }
            return headless::run(sources, start, prompt, manner).await;
        }
        (None, None) if json => refuse!("--json goes with -p, config, models or doctor."),
        (None, None) => {
            let launch = Launch { flags: sources.flags.clone(), start, verbose };
            launch::editor(&sources, &arguments.files, &launch)?;
        }
    }
    Ok(Outcome::Finished)
}

fn say(text: &str) -> Result<()> {
    match writeln!(std::io::stdout(), "{}", clip::printable(text)) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

fn complain(text: &str) {
    eprintln!("misar: {}", clip::printable(text));
}

fn piped_input() -> Result<String> {
    let stdin = std::io::stdin();
    let mut bytes = Vec::new();
    if !stdin.is_terminal() {
        stdin.take(LARGEST_INPUT + 1).read_to_end(&mut bytes)?;
    }
    if bytes.len() as u64 > LARGEST_INPUT {
        refuse!("The piped input is larger than {} MiB.", LARGEST_INPUT >> 20);
    }
    match Document::decode(&bytes) {
        Ok(document) => Ok(document.text()),
        Err(error) => refuse!("Cannot read the piped input: {error}."),
    }
}

fn show_config(sources: &Sources, json: bool) -> Result<()> {
    let _ = writing::prepare_home(&sources.folders.home);
    let config = Config::load(sources)?;
    for warning in &config.warnings {
        complain(warning);
    }
    let rows = report::effective(&config);
    if json {
        return Ok(writeln!(std::io::stdout(), "{:#}", serde_json::Value::from(rows))?);
    }
    let line = |(name, row): (&String, &serde_json::Value)| {
        let value = if row["value"].is_null() { "unset".to_owned() } else { row["value"].to_string() };
        format!("{name:<29} {value:<22} {}", row["origin"].as_str().unwrap_or_default())
    };
    say(&rows.iter().map(line).collect::<Vec<_>>().join("\n"))
}

async fn list_models(sources: &Sources, query: &str, json: bool) -> Result<()> {
    let config = Config::load(sources)?;
    config.fetch_key(&Default::default()).await?;
    let list = model_list::search(&config, query, true).await;
    for problem in &list.problems {
        complain(problem);
    }
    if json {
        let facts: Vec<_> = list.rows.iter().map(|row| &row.facts).collect();
        return Ok(writeln!(std::io::stdout(), "{}", serde_json::to_string(&facts)?)?);
    }
    say(&list.rows.iter().map(model_list::Listed::label).collect::<Vec<_>>().join("\n"))
}

fn change_trust(sources: &Sources, revoke: bool) -> Result<()> {
    let root = sources.folders.root.display();
    if revoke {
        trust::revoke(sources)?;
        return say(&format!("{root} is no longer trusted."));
    }
    let trust = Config::load(sources)?.trust;
    if !trust.has_wishes() {
        return say(&format!("{root} asks for nothing that needs trust."));
    }
    trust.grant()?;
    say(&format!("{root} is trusted with this, until any of it changes:\n\n{}", trust.description()))
}

fn decline_trust(sources: &Sources) -> Result<()> {
    let trust = Config::load(sources)?.trust;
    if trust.doubt().is_none() {
        return say("Nothing waits for your decision here.");
    }
    trust.decline()?;
    say(&format!(
        "Your own settings hold in {}. `misar trust` takes the project's.",
        sources.folders.root.display()
    ))
}
