//! Reading one source of settings into checked items, each with its origin.

use super::keys::{self, Key};
use crate::protocol::{Refusal, refuse};
use crate::text::same_name;
use anyhow::Result;
use jsonc_parser::ast;
use jsonc_parser::common::Ranged;
use serde_json::Value;
use std::path::PathBuf;

const LARGEST_FILE: usize = 1 << 20;
const PREFIXES: [&str; 2] = ["misar", "misarCode"];
/// Misar's and Mira's variables, without `MISAR_` or `MIRA_`.
const VARIABLES: [(&str, &str); 5] = [
    ("PROVIDER", "provider"),
    ("MODEL", "model"),
    ("API_KEY", "apiKey"),
    ("BASE_URL", "apiBaseUrl"),
    ("THEME", "theme"),
];

/// From the weakest to the strongest.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd, Eq, Ord)]
pub enum Level {
    User,
    Editor,
    Project,
    Local,
    Environment,
    Flags,
    /// A switch made in the chat.
    Chat,
}

/// One value: a whole setting, a rule of a list, or an entry of a map.
#[derive(Clone)]
pub struct Item {
    pub key: &'static Key,
    /// The entry's name, in a map.
    pub member: Option<String>,
    pub value: Value,
    pub level: Level,
    /// Written under one of Mira's names.
    pub mira: bool,
    /// A file, a variable or a flag.
    pub source: String,
    pub line: Option<usize>,
    /// The enclosing project that it is from, where its paths start.
    pub enclosing: Option<PathBuf>,
}

pub struct Layer {
    level: Level,
    mira: bool,
    source: String,
    /// Where each line of the file starts; empty when there is no file.
    line_starts: Vec<usize>,
    pub items: Vec<Item>,
    pub warnings: Vec<String>,
}

impl Item {
    pub fn is(&self, name: &str) -> bool {
        self.key.name == name
    }

    pub fn name(&self) -> String {
        self.member
            .as_ref()
            .map_or_else(|| self.key.name.clone(), |member| format!("{}.{member}", self.key.name))
    }

    pub fn origin(&self) -> String {
        origin(&self.source, self.line)
    }

    /// A deny or ask rule, or a stance that counts as a deny rule.
    pub fn is_restricting_rule(&self) -> bool {
        let is_denying_stance = self.key.name.starts_with("permissions.") && self.value == "deny";
        self.is("permissions.deny") || self.is("permissions.ask") || is_denying_stance
    }

    pub fn is_from_project(&self) -> bool {
        matches!(self.level, Level::Project | Level::Local)
    }
}

fn origin(source: &str, line: Option<usize>) -> String {
    line.map_or_else(|| source.to_owned(), |line| format!("{source}:{line}"))
}

impl Layer {
    pub fn new(level: Level, mira: bool, source: impl Into<String>) -> Self {
        Self {
            level,
            mira,
            source: source.into(),
            line_starts: Vec::new(),
            items: Vec::new(),
            warnings: Vec::new(),
        }
    }

    pub fn read_file(mut self, text: &str) -> Result<Self> {
        if text.len() > LARGEST_FILE {
            refuse!("{}: it is larger than 1 MiB", self.source);
        }
        self.line_starts = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        self.read(text)
    }

    /// Options that come as data. Lua cannot tell an empty table from an empty list.
    pub fn read_value(self, value: &Value) -> Result<Self> {
        if value.is_null() || value.as_array().is_some_and(Vec::is_empty) {
            Ok(self)
        } else {
            self.read(&value.to_string())
        }
    }

    fn read(mut self, text: &str) -> Result<Self> {
        let parsed = jsonc_parser::parse_to_ast(text, &Default::default(), &crate::text::json_dialect())
            .map_err(|error| self.refusal(error.range().start, error.kind()))?;
        if let Some(value) = parsed.value {
            self.group("", value, false)?;
        }
        // Variables under `env` outrank the file's own keys, as variables do.
        for item in self.items.clone().into_iter().filter(|item| item.is("env")) {
            let name = item.member.unwrap_or_default();
            let value = item.value.as_str().unwrap_or_default();
            self.variable(&name, value, item.source, item.line)?;
        }
        Ok(self)
    }

    /// Takes in `name` if it is one of Misar's or Mira's own variables.
    pub fn variable(&mut self, name: &str, value: &str, source: String, line: Option<usize>) -> Result<()> {
        let Some((family @ ("MISAR" | "MIRA"), rest)) = name.split_once('_') else { return Ok(()) };
        let key =
            VARIABLES.iter().find(|(variable, _)| *variable == rest).and_then(|(_, key)| keys::find(key));
        if let Some(key) = key.filter(|_| !value.trim().is_empty()) {
            let value = key
                .checked(value.into())
                .map_err(|error| Refusal(format!("{}: {} {error}", origin(&source, line), key.name)))?;
            self.items.push(Item {
                key,
                member: None,
                value,
                level: self.level,
                mira: family == "MIRA",
                source,
                line,
                enclosing: None,
            });
        }
        Ok(())
    }

    /// `guessed` is set below a misspelt name.
    fn group(&mut self, prefix: &str, value: ast::Value, guessed: bool) -> Result<()> {
        for property in self.properties(value, prefix.trim_end_matches('.'))? {
            let at = property.start();
            let typed = property.name.as_str().trim();
            let bare =
                typed.split_once('.').filter(|(head, _)| PREFIXES.iter().any(|known| same_name(known, head)));
            let name = format!("{prefix}{}", bare.map_or(typed, |(_, rest)| rest));
            if name == "$schema" || matches!(property.value, ast::Value::NullKeyword(_)) {
                continue;
            }
            if same_name(&name, "permissions") {
                self.group("permissions.", property.value, guessed)?;
            } else if let Some(key) = keys::find(&name) {
                self.setting(key, property.value, guessed)?;
            } else {
                self.unknown(&name, at, property.value)?;
            }
        }
        Ok(())
    }

    /// A slip must not leave the agent freer than was meant, so the restrictions under it still count.
    fn unknown(&mut self, name: &str, at: usize, value: ast::Value) -> Result<()> {
        let before = self.items.len();
        let group =
            matches!(value, ast::Value::Object(_)) && crate::text::nearest(name, ["permissions"]).is_some();
        let near = if group { Some("permissions") } else { keys::nearest(name).map(|key| key.name.as_str()) };
        match near.and_then(keys::find) {
            _ if group => self.group("permissions.", value, true)?,
            Some(key) if key.name.starts_with("permission") => {
                let must_hold = key.kind() == "array" && key.name != "permissions.allow";
                if let Err(error) = self.setting(key, value, true)
                    && must_hold
                {
                    return Err(error);
                }
            }
            _ => {}
        }
        let hint = near.map(|near| format!(" Did you mean `{near}`?")).unwrap_or_default();
        let kept = if self.items.len() > before { " Its restrictions apply all the same." } else { "" };
        self.warnings
            .push(format!("{}: unknown key `{name}`.{hint}{kept}", origin(&self.source, self.line(at))));
        Ok(())
    }

    fn setting(&mut self, key: &'static Key, value: ast::Value, guessed: bool) -> Result<()> {
        let members: Vec<(Option<String>, ast::Value)> = match (key.kind(), value) {
            ("array", ast::Value::Array(list)) => {
                list.elements.into_iter().map(|value| (None, value)).collect()
            }
            ("array", ast::Value::Object(table)) if table.properties.is_empty() => Vec::new(),
            ("array", other) => {
                return Err(self.refusal(other.start(), format!("{} must be a list in [ ]", key.name)));
            }
            ("object", map) => self
                .properties(map, &key.name)?
                .into_iter()
                .map(|entry| (Some(entry.name.into_string()), entry.value))
                .collect(),
            (_, value) => vec![(None, value)],
        };
        for (member, value) in members {
            let at = value.start();
            let mut value = Value::from(value);
            let is_switch = key.kind() == "boolean" || key.name == "completionFiletypes";
            if self.level == Level::Editor && is_switch && value.is_u64() {
                // Vim script's usual true and false.
                value = (value != 0).into();
            }
            let value =
                key.checked(value).map_err(|error| self.refusal(at, format!("{} {error}", key.name)))?;
            let item = Item {
                key,
                member,
                value,
                level: self.level,
                mira: self.mira,
                source: self.source.clone(),
                line: self.line(at),
                enclosing: None,
            };
            if !guessed
                && let Some(twin) = self.twin_of(&item)
                && twin.value != item.value
            {
                let cause = format!("{} is set to something else at {}", item.name(), twin.origin());
                return Err(self.refusal(at, cause));
            }
            let restricts = item.is_restricting_rule()
                || ["deny", "ask", "explore", "plan"].iter().any(|word| item.value == *word);
            let is_blank = key.kind() == "string" && item.value == "";
            if item.is("hostPath") && self.level != Level::Editor {
                self.warnings
                    .push(format!("{}: hostPath counts only in the editor's options.", item.origin()));
            } else if (restricts || !guessed) && !is_blank {
                self.items.push(item);
            }
        }
        Ok(())
    }

    /// An earlier item that sets the same thing. The members of a list add up, so they have none.
    fn twin_of(&self, item: &Item) -> Option<&Item> {
        if item.key.kind() == "array" {
            return None;
        }
        self.items.iter().find(|other| other.is(&item.key.name) && other.member == item.member)
    }

    fn properties<'a>(&self, value: ast::Value<'a>, name: &str) -> Result<Vec<ast::ObjectProp<'a>>> {
        match value {
            ast::Value::Object(object) => Ok(object.properties),
            ast::Value::Array(list) if list.elements.is_empty() => Ok(Vec::new()),
            other => Err(self.refusal(
                other.start(),
                format!("{} must be an object in {{ }}", if name.is_empty() { "the settings" } else { name }),
            )),
        }
    }

    fn line(&self, offset: usize) -> Option<usize> {
        Some(self.line_starts.partition_point(|start| *start <= offset)).filter(|line| *line > 0)
    }

    fn refusal(&self, offset: usize, cause: impl std::fmt::Display) -> anyhow::Error {
        Refusal(format!("{}: {cause}", origin(&self.source, self.line(offset)))).into()
    }
}
