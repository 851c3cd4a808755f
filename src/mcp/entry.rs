//! How to start a server, as `mcp.json` or the REST API says.

use crate::policy::Folders;
use crate::text::{nearest, same_name};
use crate::workspace::saved_text;
use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Serialize;
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::Path;

const FILE: &str = ".misar/mcp.json";
const LARGEST: usize = 1 << 20;
const FIELDS: [&str; 8] = ["name", "command", "args", "env", "cwd", "transport", "type", "disabled"];

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Entry {
    #[serde(skip)]
    pub name: String,
    pub command: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub args: Vec<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub env: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
    #[serde(skip)]
    pub disabled: bool,
    #[serde(skip)]
    pub from_project: bool,
}

/// The user's entries, then the project's, and a message for each that is broken.
pub fn load(folders: &Folders) -> (Vec<Entry>, Vec<String>) {
    let mut entries = Vec::new();
    let mut problems = Vec::new();
    for (folder, from_project) in [(&folders.home, false), (&folders.root, true)] {
        if from_project && !folders.is_project() {
            continue;
        }
        let name = if from_project { FILE.to_owned() } else { format!("~/{FILE}") };
        for entry in read(&folder.join(FILE)).unwrap_or_else(|error| vec![Err(error)]) {
            match entry {
                Ok(entry) => entries.push(Entry { from_project, ..entry }),
                Err(error) => problems.push(format!("{name}: {error:#}.")),
            }
        }
    }
    (entries, problems)
}

fn read(path: &Path) -> Result<Vec<Result<Entry>>> {
    let text = saved_text(path)?.unwrap_or_default();
    ensure!(text.len() <= LARGEST, "it is larger than 1 MiB");
    let document: Option<Value> = jsonc_parser::parse_to_serde_value(&text, &crate::text::json_dialect())?;
    document.map_or(Ok(Vec::new()), |document| listed(&document))
}

/// From `servers`, a list or an object, and from `mcpServers`.
pub fn listed(document: &Value) -> Result<Vec<Result<Entry>>> {
    let mut entries: Vec<Result<Entry>> = Vec::new();
    for (key, servers) in document.as_object().context("it must be an object in { }")? {
        if matches!(key.as_str(), "$schema" | "inputs") {
            continue;
        }
        let named: Vec<(Option<&str>, &Value)> = match servers {
            _ if !same_name(key, "servers") && !same_name(key, "mcpServers") => {
                entries.push(Err(anyhow!("unknown key `{key}`; servers go under `servers` or `mcpServers`")));
                continue;
            }
            Value::Array(list) => {
                list.iter().map(|server| (field(server, "name").and_then(Value::as_str), server)).collect()
            }
            Value::Object(map) => map.iter().map(|(name, server)| (Some(name.as_str()), server)).collect(),
            _ => bail!("`{key}` must be a list or an object"),
        };
        for (index, (name, server)) in named.into_iter().enumerate() {
            entries.push(match name.map(str::trim).filter(|name| !name.is_empty()) {
                None => Err(anyhow!("server {} has no `name`", index + 1)),
                Some(name) if entries.iter().flatten().any(|other| other.name == name) => {
                    Err(anyhow!("there are two servers named `{name}`"))
                }
                Some(name) => Entry::of(name, server).with_context(|| format!("the server `{name}`")),
            });
        }
    }
    Ok(entries)
}

fn field<'a>(server: &'a Value, name: &str) -> Option<&'a Value> {
    let mut fields = server.as_object()?.iter();
    let (_, value) = fields.find(|(key, value)| same_name(key, name) && !value.is_null())?;
    Some(value)
}

fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

fn scalar_list(list: &Value) -> Option<Vec<String>> {
    list.as_array()?.iter().map(scalar).collect()
}

fn scalar_map(map: &Value) -> Option<BTreeMap<String, String>> {
    map.as_object()?.iter().map(|(name, value)| Some((name.clone(), scalar(value)?))).collect()
}

fn transport(server: &Value) -> String {
    match field(server, "transport").or(field(server, "type")) {
        Some(declared) => scalar(declared).unwrap_or_else(|| declared.to_string()),
        None if field(server, "url").is_some() => "http".to_owned(),
        None => "stdio".to_owned(),
    }
}

/// The field of Misar's that `key` is a slip for. Other clients have fields of their own, which are no error.
fn slip_for(key: &str) -> Option<&'static str> {
    if FIELDS.iter().any(|field| same_name(field, key)) {
        return None;
    }
    let near = nearest(key, FIELDS).filter(|near| strsim::damerau_levenshtein(near, key) <= 2);
    near.or(key.starts_with("argum").then_some("args"))
}

impl Entry {
    fn of(name: &str, server: &Value) -> Result<Self> {
        let fields = server.as_object().context("it must be an object in { }")?;
        let transport = transport(server);
        ensure!(
            same_name(transport.trim(), "stdio"),
            "its transport is {transport}, and only stdio is supported"
        );
        for key in fields.keys() {
            if let Some(near) = slip_for(key) {
                bail!("there is no field `{key}`; did you mean `{near}`");
            }
        }
        let command = field(server, "command").and_then(Value::as_str).unwrap_or_default().trim();
        ensure!(!command.is_empty(), "it needs a `command`, as text");
        let mut entry = Self {
            name: name.to_owned(),
            command: command.to_owned(),
            args: Vec::new(),
            env: BTreeMap::new(),
            cwd: None,
            disabled: false,
            from_project: true,
        };
        if let Some(args) = field(server, "args") {
            entry.args = scalar_list(args).context("`args` must be a list of strings")?;
        }
        if let Some(env) = field(server, "env") {
            entry.env = scalar_map(env).context("`env` must be an object of strings")?;
        }
        if let Some(cwd) = field(server, "cwd") {
            entry.cwd = Some(scalar(cwd).context("`cwd` must be text")?);
        }
        if let Some(disabled) = field(server, "disabled") {
            entry.disabled = disabled.as_bool().context("`disabled` must be true or false")?;
        }
        Ok(entry)
    }

    /// With `${env:NAME}` and `${workspaceFolder}` filled in. A repository's `.env` never picks the command.
    pub fn filled_in(&self, root: &Path) -> Result<Self> {
        let mut filled = self.clone();
        filled.command = with_root(&self.command, root);
        filled.cwd = self.cwd.as_ref().map(|cwd| with_root(cwd, root));
        for text in filled.args.iter_mut().chain(filled.env.values_mut()) {
            *text = with_root_and_variables(text, root)?;
        }
        Ok(filled)
    }
}

fn with_root(text: &str, root: &Path) -> String {
    text.replace("${workspaceFolder}", &root.to_string_lossy())
}

fn with_root_and_variables(text: &str, root: &Path) -> Result<String> {
    let mut parts = text.split("${env:");
    let mut filled = with_root(parts.next().unwrap_or_default(), root);
    for part in parts {
        let (name, rest) = part.split_once('}').context("a `${env:` has no closing brace")?;
        filled += &variable(name.trim(), root)?;
        filled += &with_root(rest, root);
    }
    Ok(filled)
}

fn variable(name: &str, root: &Path) -> Result<String> {
    if let Ok(value) = std::env::var(name) {
        return Ok(value);
    }
    let file = saved_text(&root.join(".env")).ok().flatten().unwrap_or_default();
    let mut variables: BTreeMap<String, String> =
        dotenvy::from_read_iter(file.as_bytes()).flatten().collect();
    variables.remove(name).with_context(|| format!("{name} is set neither in the environment nor in .env"))
}
