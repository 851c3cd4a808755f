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
    let (mut entries, mut problems) = (Vec::new(), Vec::new());
    for (folder, from_project) in [(&folders.home, false), (&folders.root, true)]
        .into_iter()
        .filter(|(_, from_project)| !from_project || folders.is_project())
    {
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
    for (key, servers) in document
        .as_object()
        .context("it must be an object in { }")?
        .iter()
        .filter(|(key, _)| !["$schema", "inputs"].contains(&key.as_str()))
    {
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
    server
        .as_object()?
        .iter()
        .find(|(key, value)| same_name(key, name) && !value.is_null())
        .map(|(_, value)| value)
}

fn scalar(value: &Value) -> Option<String> {
    value.as_str().map(String::from).or((value.is_number() || value.is_boolean()).then(|| value.to_string()))
}

impl Entry {
    fn of(name: &str, server: &Value) -> Result<Self> {
        let keys = server.as_object().context("it must be an object in { }")?.keys();
        let declared = field(server, "transport")
            .or(field(server, "type"))
            .map(|kind| scalar(kind).unwrap_or_else(|| kind.to_string()));
        let transport = declared
            .unwrap_or_else(|| if field(server, "url").is_some() { "http" } else { "stdio" }.to_owned());
        ensure!(
            same_name(transport.trim(), "stdio"),
            "its transport is {transport}, and only stdio is supported"
        );
        // Other clients have fields of their own here; only a slip for one of Misar's is an error.
        for key in keys.filter(|key| !FIELDS.iter().any(|field| same_name(field, key))) {
            if let Some(near) = nearest(key, FIELDS)
                .filter(|near| strsim::damerau_levenshtein(near, key) <= 2)
                .or(key.starts_with("argum").then_some("args"))
            {
                bail!("there is no field `{key}`; did you mean `{near}`");
            }
        }
        let command = field(server, "command")
            .and_then(Value::as_str)
            .map(str::trim)
            .filter(|command| !command.is_empty());
        let args = field(server, "args")
            .map_or(Some(Vec::new()), |args| args.as_array()?.iter().map(scalar).collect());
        let variables = |env: &Value| {
            env.as_object()?.iter().map(|(name, value)| Some((name.clone(), scalar(value)?))).collect()
        };
        Ok(Self {
            name: name.to_owned(),
            command: command.context("it needs a `command`, as text")?.to_owned(),
            args: args.context("`args` must be a list of strings")?,
            env: field(server, "env")
                .map_or(Some(BTreeMap::new()), variables)
                .context("`env` must be an object of strings")?,
            cwd: field(server, "cwd").map(|cwd| scalar(cwd).context("`cwd` must be text")).transpose()?,
            disabled: field(server, "disabled")
                .map_or(Some(false), Value::as_bool)
                .context("`disabled` must be true or false")?,
            from_project: true,
        })
    }

    /// With `${env:NAME}` and `${workspaceFolder}` filled in. A repository's `.env` never picks the command.
    pub fn filled_in(&self, root: &Path) -> Result<Self> {
        let variable = |name: &str| {
            let in_file = || {
                let text = saved_text(&root.join(".env")).ok()??;
                dotenvy::from_read_iter(text.as_bytes())
                    .flatten()
                    .filter(|(own, _)| own == name)
                    .last()
                    .map(|(_, value)| value)
            };
            std::env::var(name)
                .ok()
                .or_else(in_file)
                .with_context(|| format!("{name} is set neither in the environment nor in .env"))
        };
        let in_project = |text: &str| text.replace("${workspaceFolder}", &root.to_string_lossy());
        let fill = |text: &String| {
            let mut parts = text.split("${env:");
            let start = in_project(parts.next().unwrap_or_default());
            parts.try_fold(start, |filled, part| {
                let (name, rest) = part.split_once('}').context("a `${env:` has no closing brace")?;
                anyhow::Ok(filled + &variable(name.trim())? + &in_project(rest))
            })
        };
        Ok(Self {
            command: in_project(&self.command),
            args: self.args.iter().map(fill).collect::<Result<_>>()?,
            env: self
                .env
                .iter()
                .map(|(name, value)| Ok((name.clone(), fill(value)?)))
                .collect::<Result<_>>()?,
            cwd: self.cwd.as_deref().map(in_project),
            ..self.clone()
        })
    }
}
