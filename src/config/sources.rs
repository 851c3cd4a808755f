//! Where settings come from: files, variables, flags and the editor.

use super::layer::{Item, Layer, Level};
use crate::policy::{Folders, Rule};
use crate::protocol::{Mode, ModelChoice, Persona, Refusal};
use crate::workspace::{paths, saved_text};
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

pub const USER_FILE: &str = ".misar/settings.json";
pub const LOCAL_FILE: &str = ".misar/settings.local.json";
/// Weakest first.
const FILES: [SettingsFile; 6] = [
    SettingsFile { name: ".mira.json", level: Level::User, mira: true },
    SettingsFile { name: USER_FILE, level: Level::User, mira: false },
    SettingsFile { name: ".mira/settings.json", level: Level::Project, mira: true },
    SettingsFile { name: ".misar/settings.json", level: Level::Project, mira: false },
    SettingsFile { name: ".mira/settings.local.json", level: Level::Local, mira: true },
    SettingsFile { name: LOCAL_FILE, level: Level::Local, mira: false },
];

struct SettingsFile {
    name: &'static str,
    level: Level,
    mira: bool,
}

/// What the command line says about settings.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Flags {
    pub provider: Option<String>,
    pub model: Option<String>,
    pub mode: Option<Mode>,
    pub persona: Option<Persona>,
    pub trust: bool,
}

/// Everything that settings are read from.
#[derive(Clone)]
pub struct Sources {
    pub folders: Folders,
    /// Where the user was when the project was first used.
    pub directory: PathBuf,
    /// Where chats, trust and logs are kept.
    pub state: PathBuf,
    pub flags: Flags,
    pub editor: Vec<Value>,
    /// The model that the chat has switched to.
    pub switch: Option<ModelChoice>,
    pub(super) command_names: Vec<&'static str>,
    /// Keys that commands have printed, by command.
    pub(super) fetched_keys: Arc<Mutex<Vec<(String, String)>>>,
}

impl Sources {
    /// For the project that `directory` lies in. No skill may take one of the `command_names`.
    pub fn at(directory: &Path, flags: Flags, command_names: Vec<&'static str>) -> Result<Self> {
        let home = paths::resolved(&std::env::home_dir().context("HOME is not set")?);
        let directory = paths::resolved(directory);
        let root = paths::marked_root(&directory, &home).unwrap_or(&directory).to_owned();
        let state = std::env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
        let state = state.unwrap_or_else(|| home.join(".local/state")).join("misar");
        Ok(Self {
            folders: Folders { root, home },
            directory,
            state,
            flags,
            editor: Vec::new(),
            switch: None,
            command_names,
            fetched_keys: Arc::default(),
        })
    }

    /// The same for another project. `--trust` was meant for this one, and a key command may mean another thing there.
    pub fn for_project(&self, root: &Path, directory: &Path) -> Self {
        Self {
            folders: Folders { root: root.to_owned(), home: self.folders.home.clone() },
            directory: directory.to_owned(),
            flags: Flags { trust: self.flags.trust && root == self.folders.root, ..self.flags.clone() },
            fetched_keys: Arc::default(),
            ..self.clone()
        }
    }

    /// Whether a skill may not have this trigger.
    pub fn is_reserved(&self, trigger: &str) -> bool {
        self.command_names.contains(&trigger) || trigger.starts_with(crate::mcp::PREFIX)
    }

    pub fn rule(&self, text: &str, origin: &str) -> Result<Rule> {
        rule_from(&self.folders, text, origin)
    }

    /// The deny and ask rules of the projects that this one lies in.
    fn enclosing_layers(&self) -> Result<Vec<Layer>> {
        let mut layers = Vec::new();
        for root in paths::enclosing(&self.folders.root, &self.folders.home).skip(1) {
            layers.extend(restricting_layers(root, &self.folders)?);
        }
        Ok(layers)
    }

    pub(super) fn layers(&self) -> Result<Vec<Layer>> {
        let mut layers = Vec::new();
        for options in &self.editor {
            layers.push(Layer::new(Level::Editor, false, "editor options").read_value(options)?);
        }
        for SettingsFile { name, level, mira } in FILES {
            if level != Level::User && !self.folders.is_project() {
                continue;
            }
            let (path, source) = match level {
                Level::User => (self.folders.home.join(name), format!("~/{name}")),
                _ => (self.folders.root.join(name), name.to_owned()),
            };
            layers.extend(file_layer(&path, source, level, mira)?);
        }
        layers.extend(self.enclosing_layers()?);
        let mut environment = Layer::new(Level::Environment, false, "");
        for (name, value) in variables() {
            environment.variable(&name, &value, name.clone(), None)?;
        }
        layers.push(environment);
        let Flags { provider, model, mode, persona, .. } = &self.flags;
        for (flag, value) in [
            ("--provider", json!({"provider": provider})),
            ("--model", json!({"model": model})),
            ("--mode", json!({"permissionMode": mode})),
            ("--persona", json!({"persona": persona})),
        ] {
            layers.push(Layer::new(Level::Flags, false, flag).read_value(&value)?);
        }
        layers.push(Layer::new(Level::Chat, false, "this chat").read_value(&json!(self.switch))?);
        Ok(layers)
    }
}

/// The deny and ask rules of the project at `root`, as seen from the one in `folders`.
pub(super) fn restricting_layers(root: &Path, folders: &Folders) -> Result<Vec<Layer>> {
    let mut layers = Vec::new();
    for SettingsFile { name, mira, .. } in FILES.into_iter().filter(|file| file.level != Level::User) {
        let path = root.join(name);
        // At the user's level, since they wait for no trust.
        let Some(mut layer) = file_layer(&path, folders.display(&path), Level::User, mira)? else { continue };
        layer.warnings.clear();
        layer.items.retain(Item::is_restricting_rule);
        for item in &mut layer.items {
            item.enclosing = Some(root.to_owned());
        }
        layers.push(layer);
    }
    Ok(layers)
}

fn file_layer(path: &Path, source: String, level: Level, mira: bool) -> Result<Option<Layer>> {
    let text = saved_text(path).map_err(|error| Refusal(format!("{source}: {error}")))?;
    text.map(|text| Layer::new(level, mira, source).read_file(&text)).transpose()
}

pub(super) fn rule_from(folders: &Folders, text: &str, origin: &str) -> Result<Rule> {
    Rule::parse(text, origin, &crate::tools::names(), folders, &paths::resolved)
        .map_err(|error| Refusal(format!("{origin}: cannot read the rule `{text}`: {error}")).into())
}

pub(super) fn variables() -> impl Iterator<Item = (String, String)> {
    std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
}
