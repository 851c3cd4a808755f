//! The slash commands. This table drives parsing, `/help` and completion.

pub mod diff;
pub mod memory;
pub mod model_list;
pub mod rewind;
pub mod select_model;
pub mod servers;
pub mod skill_creator;
pub mod symbols;
pub mod trust;
pub mod usage;

use crate::prompt::{self, Task};
use crate::protocol::{Mode, Named, Persona, refuse};
use crate::text::suggestion;
use anyhow::Result;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Slash {
    Help,
    New,
    Resume,
    Rewind,
    Diff,
    Mode,
    /// Switches to a mode, and sends any text.
    Enter(Mode),
    Persona,
    Memory,
    Trust,
    Mcp,
    Symbols,
    SkillCreator,
    /// Not in the table: a skill, an MCP prompt, a shortened name or a slip.
    Other,
    Models,
    Model,
    Setup,
    Retry,
    Compact,
    Context,
    Cost,
    Task(&'static Task),
    InlineEdit,
    Workflow(&'static str),
    /// Not in the table: a workflow's command with the word `cancel`.
    Cancel(&'static str),
}

pub struct Row {
    pub name: &'static str,
    pub argument: &'static str,
    pub about: &'static str,
    pub slash: Slash,
}

const fn row(name: &'static str, argument: &'static str, about: &'static str, slash: Slash) -> Row {
    Row { name, argument, about, slash }
}

pub const TABLE: &[Row] = &[
    row("help", "", "list these commands", Slash::Help),
    row("new", "", "start a fresh chat", Slash::New),
    row("resume", "[id]", "reopen an earlier chat", Slash::Resume),
    row("rewind", "[number]", "go back to an earlier message", Slash::Rewind),
    row("diff", "", "list this chat's changes in quickfix", Slash::Diff),
    row("symbols", "[query]", "find a definition, to go to or attach", Slash::Symbols),
    row("mode", "[name]", "choose what needs your approval", Slash::Mode),
    row("explore", "[text]", "switch to read-only", Slash::Enter(Mode::Explore)),
    row("plan", "[text]", "get a plan before anything changes", Slash::Enter(Mode::Plan)),
    row("swe", "bug", "fix a bug: locate, plan, implement, verify", Slash::Workflow("swe")),
    row("compose", "change", "plan a change to many files, and review it as one", Slash::Workflow("compose")),
    row("test", "[file]", "write tests for a file, and run them", Slash::Workflow("test")),
    row("review-pr", "number", "review a pull or merge request", Slash::Workflow("review-pr")),
    row("debug", "[text]", "find a fault under the debugger", Slash::Workflow("debug")),
    row("models", "[query]", "browse and switch models", Slash::Models),
    row("model", "name", "switch this chat's model", Slash::Model),
    row("setup", "[name]", "choose your usual model", Slash::Setup),
    row("retry", "", "send the last request again", Slash::Retry),
    row("compact", "[focus]", "summarise the chat to make room", Slash::Compact),
    row("context", "", "show what fills the model's window", Slash::Context),
    row("cost", "", "show this chat's tokens and cost", Slash::Cost),
    row("persona", "[name]", "choose the agent's manner", Slash::Persona),
    row("explain", "[text]", "explain the selection", Slash::Task(&prompt::EXPLAIN)),
    row("fix", "[text]", "repair the selection", Slash::Task(&prompt::FIX)),
    row("refactor", "[text]", "tidy the selection", Slash::Task(&prompt::REFACTOR)),
    row("unit-tests", "[text]", "write tests for the selection", Slash::Task(&prompt::TESTS)),
    row("inline-edit", "text", "change only the selection", Slash::InlineEdit),
    row("init", "", "write .misar/MISAR.md for this project", Slash::Task(&prompt::INIT)),
    row("memory", "[fact]", "show the instructions, or add a fact", Slash::Memory),
    row("skill-creator", "", "make a slash command of your own", Slash::SkillCreator),
    row("mcp", "[verb]", "show, restart, disable or serve MCP servers", Slash::Mcp),
    row("trust", "[revoke]", "review the project's hooks and settings", Slash::Trust),
];

/// The name after the slash, and the rest; `None` for an ordinary message, such as one that starts with a path.
pub fn split(text: &str) -> Option<(&str, &str)> {
    let rest = text.trim().strip_prefix('/')?;
    let (name, argument) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
    (!name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || matches!(c, '-' | '_')))
        .then_some((name, argument.trim()))
}

pub fn parse(text: &str) -> Option<(Slash, &str)> {
    let (name, argument) = split(text)?;
    let slash = match TABLE.iter().find(|row| row.name.eq_ignore_ascii_case(name)).map(|row| row.slash) {
        Some(Slash::Workflow(name)) if argument.eq_ignore_ascii_case("cancel") => Slash::Cancel(name),
        slash => slash.unwrap_or(Slash::Other),
    };
    Some((slash, argument))
}

/// Whether it is a command with too few words to be worth keeping.
pub fn is_short(text: &str) -> bool {
    split(text).is_some() && text.split_whitespace().nth(3).is_none()
}

/// Whether a skill may not have this trigger.
pub fn is_reserved(trigger: &str) -> bool {
    TABLE.iter().any(|row| row.name == trigger) || trigger.starts_with(crate::mcp::PREFIX)
}

/// The text with a shortened command, one that stands alone, spelt out. An unknown one is refused.
pub fn spelled_out(text: &str, triggers: &[&str]) -> Result<String> {
    let (name, argument) = split(text).unwrap_or_default();
    let (lower, names) =
        (name.to_lowercase(), || TABLE.iter().map(|row| row.name).chain(triggers.iter().copied()));
    let begun: Vec<&str> = names().filter(|known| known.starts_with(&lower)).collect();
    match begun[..] {
        _ if begun.contains(&lower.as_str()) || lower.starts_with(crate::mcp::PREFIX) => Ok(text.to_owned()),
        [only] if argument.is_empty() => Ok(format!("/{only}")),
        _ if std::path::Path::new("/").join(name).is_dir() => Ok(text.to_owned()),
        _ => refuse!("There is no command /{name}.{} /help lists them.", suggestion(name, names())),
    }
}

/// The names that a command takes as its argument, each with a line about it.
pub fn options(slash: Slash) -> Vec<(&'static str, &'static str)> {
    fn of<T: Named>() -> Vec<(&'static str, &'static str)> {
        T::ALL.iter().map(|row| (row.1, row.2)).collect()
    }
    match slash {
        Slash::Mode => of::<Mode>(),
        Slash::Persona => of::<Persona>(),
        Slash::Mcp => vec![
            ("restart", "start a server afresh"),
            ("disable", "stop a server"),
            ("serve", "offer the servers over HTTP"),
        ],
        Slash::Trust => vec![("revoke", "stop trusting this project")],
        _ => Vec::new(),
    }
}

pub fn help(skills: &[crate::skills::Skill]) -> String {
    let line = |command: String, about: &str| {
        format!("- `/{}` {}\n", command.trim_end(), crate::text::clip::headline(about, 200))
    };
    let built_in = TABLE.iter().map(|row| line(format!("{} {}", row.name, row.argument), row.about));
    let lines: String =
        built_in.chain(skills.iter().map(|skill| line(skill.trigger.clone(), &skill.description))).collect();
    format!("{lines}\n`@path` attaches a file or folder. `:help misar` has the rest.")
}
