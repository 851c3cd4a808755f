//! The slash commands. This table drives parsing, `/help` and completion.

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
    Models,
    Model,
    Setup,
    Retry,
    Compact,
    Context,
    Cost,
    Task(&'static Task),
    InlineEdit,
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
    row("mode", "[name]", "choose what needs your approval", Slash::Mode),
    row("explore", "[text]", "switch to read-only", Slash::Enter(Mode::Explore)),
    row("plan", "[text]", "get a plan before anything changes", Slash::Enter(Mode::Plan)),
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
    row("trust", "[revoke]", "review the project's hooks and settings", Slash::Trust),
];

/// The command, which may be shortened if it stands alone, and its argument; `None` for an ordinary message, such as one that starts with a path.
pub fn parse(text: &str) -> Result<Option<(Slash, &str)>> {
    let Some(rest) = text.trim().strip_prefix('/') else { return Ok(None) };
    let (name, argument) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
    if name.is_empty() || !name.chars().all(|c| c.is_alphanumeric() || matches!(c, '-' | '_')) {
        return Ok(None);
    }
    let begun: Vec<&Row> = TABLE.iter().filter(|row| row.name.starts_with(&name.to_lowercase())).collect();
    let only = begun.first().filter(|_| begun.len() == 1 && argument.trim().is_empty());
    match begun.iter().find(|row| row.name.len() == name.len()).or(only) {
        Some(row) => Ok(Some((row.slash, argument.trim()))),
        None if std::path::Path::new("/").join(name).is_dir() => Ok(None),
        None => refuse!(
            "There is no command /{name}.{} /help lists them.",
            suggestion(name, TABLE.iter().map(|row| row.name))
        ),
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
        Slash::Trust => vec![("revoke", "stop trusting this project")],
        _ => Vec::new(),
    }
}

pub fn help() -> String {
    let line =
        |row: &Row| format!("- `{}` {}\n", format!("/{} {}", row.name, row.argument).trim_end(), row.about);
    format!(
        "{}\n`@path` attaches a file or folder. `:help misar` has the rest.",
        TABLE.iter().map(line).collect::<String>()
    )
}
