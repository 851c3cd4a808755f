//! Settings from every level, merged, with a project's share held back until it is trusted.

mod endpoint;
#[cfg(test)]
mod generated;
pub mod instructions;
mod keys;
mod layer;
mod ownership;
pub mod report;
mod settings;
pub mod trust;
pub mod writing;

pub use settings::{InlineEditMode, Settings};

use crate::hooks::{Hooks, Script};
use crate::mcp;
use crate::model::catalogue::Facts;
use crate::model::providers::key_variables;
use crate::policy::{Folders, Policy, Rule, Unasked};
use crate::process::Environment;
use crate::protocol::{Mode, ModelChoice, Persona, Profile, Refusal};
use crate::skills::{self, Rigour, Skill};
use crate::workspace::{paths, saved_text};
use anyhow::{Context, Result};
use layer::{Item, Layer, Level};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use settings::{Stance, Theme};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use trust::Trust;

pub const SERVE_TOKEN: &str = "MISAR_SERVE_TOKEN";
pub const USER_FILE: &str = ".misar/settings.json";
pub const LOCAL_FILE: &str = ".misar/settings.local.json";

/// Each file with its level, and whether it is Mira's; weakest first.
const FILES: [(&str, Level, bool); 6] = [
    (".mira.json", Level::User, true),
    (USER_FILE, Level::User, false),
    (".mira/settings.json", Level::Project, true),
    (".misar/settings.json", Level::Project, false),
    (".mira/settings.local.json", Level::Local, true),
    (LOCAL_FILE, Level::Local, false),
];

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
    /// Where chats, trust and logs are kept.
    pub state: PathBuf,
    pub flags: Flags,
    pub editor: Vec<Value>,
    /// The model that the chat has switched to.
    pub switch: Option<ModelChoice>,
    /// Keys that commands have printed, by command.
    fetched_keys: Arc<Mutex<Vec<(String, String)>>>,
}

pub struct Config {
    pub settings: Settings,
    pub sources: Sources,
    pub trust: Trust,
    pub hooks: Hooks,
    pub skills: Vec<Skill>,
    pub servers: Vec<mcp::entry::Entry>,
    pub warnings: Vec<String>,
    /// In force, weakest first.
    items: Vec<Item>,
    allow: Vec<Rule>,
    deny: Vec<Rule>,
    /// The keys at every level, in force or not.
    written_keys: Vec<String>,
    /// Keys pasted during set-up, by provider.
    stored_keys: BTreeMap<String, String>,
    /// What is known of the model.
    pub facts: Facts,
}

impl Sources {
    pub fn here(flags: Flags) -> Result<Self> {
        let home = paths::resolved(&std::env::home_dir().context("HOME is not set")?);
        let root =
            paths::project_root(&std::env::current_dir().context("the working directory is gone")?, &home);
        let state = std::env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
        let state = state.unwrap_or_else(|| home.join(".local/state")).join("misar");
        Ok(Self {
            folders: Folders { root, home },
            state,
            flags,
            editor: Vec::new(),
            switch: None,
            fetched_keys: Arc::default(),
        })
    }

    pub fn rule(&self, text: &str, origin: &str) -> Result<Rule> {
        Rule::parse(text, origin, &crate::tools::names(), &self.folders, &paths::resolved)
            .map_err(|error| Refusal(format!("{origin}: cannot read the rule `{text}`: {error}")).into())
    }

    fn layers(&self) -> Result<Vec<Layer>> {
        let options = self
            .editor
            .iter()
            .map(|options| Layer::new(Level::Editor, false, "editor options").read_value(options));
        let mut layers = options.collect::<Result<Vec<_>>>()?;
        for (name, level, mira) in
            FILES.into_iter().filter(|file| file.1 == Level::User || self.folders.is_project())
        {
            let (path, source) = match level {
                Level::User => (self.folders.home.join(name), format!("~/{name}")),
                _ => (self.folders.root.join(name), name.to_owned()),
            };
            if let Some(text) = saved_text(&path).map_err(|error| Refusal(format!("{source}: {error}")))? {
                layers.push(Layer::new(level, mira, source).read_file(&text)?);
            }
        }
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

fn variables() -> impl Iterator<Item = (String, String)> {
    std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
}

impl Config {
    pub fn load(sources: &Sources) -> Result<Self> {
        let (mut items, mut warnings) = (Vec::new(), Vec::new());
        for layer in sources.layers()? {
            items.extend(layer.items);
            warnings.extend(layer.warnings);
        }
        items.sort_by_key(|item| (item.level, !item.mira));
        let written_keys = items
            .iter()
            .filter(|item| item.is("apiKey"))
            .filter_map(|item| item.value.as_str().map(String::from))
            .collect();
        // A broken rule stops the run even while it is held back.
        items.iter().try_for_each(|item| rule_of(item, sources).map(drop))?;
        let root = &sources.folders.root;
        let scripts = if sources.folders.is_project() { Script::find(root) } else { Vec::new() };
        let (mut skills, broken_skills) = skills::load(&sources.folders, &crate::commands::is_reserved);
        let (mut servers, broken_servers) = mcp::entry::load(&sources.folders);
        warnings.extend(broken_skills.into_iter().chain(broken_servers));
        let trust = Trust::weigh(sources, &mut items, &scripts, &skills, &servers)?;
        if !trust.is_complete() {
            servers.retain(|server| !server.from_project);
            skills.retain(|skill| skill.strays(&sources.folders).is_none());
            let loose =
                skills.iter_mut().filter(|skill| skill.from_project && skill.rigour == Rigour::Unrestricted);
            loose.for_each(|skill| skill.rigour = Rigour::Usual);
        }
        // Of two servers with one name, the project's counts.
        let overruled: Vec<String> =
            servers.iter().filter(|server| server.from_project).map(|server| server.name.clone()).collect();
        servers.retain(|server| server.from_project || !overruled.contains(&server.name));
        let scripts = if trust.covers(&scripts) { scripts } else { Vec::new() };
        let hooks = scripts.iter().filter(|script| script.moment().is_some());
        warnings
            .extend(hooks.filter_map(|script| script.runnable(root).err()).map(|error| error.to_string()));
        warnings.extend(crate::hooks::misnamed(root));
        warnings.extend(trust.notice(&scripts));

        let (mut allow, mut deny) = (Vec::new(), Vec::new());
        for item in &items {
            let list =
                if item.is("permissions.deny") || item.value == "deny" { &mut deny } else { &mut allow };
            list.extend(rule_of(item, sources)?);
        }
        // A link must not be a way round a rule.
        let is_denied = |skill: &Skill| {
            let real = paths::resolved(&skill.file);
            real != skill.file
                && deny
                    .iter()
                    .any(|rule| rule.denies_file(crate::policy::Use::Read, &crate::policy::Place::at(&real)))
        };
        skills.retain(|skill| !is_denied(skill));
        let items = ownership::for_chosen_provider(items, &mut warnings);
        let settings = merged(&items)?;
        let hooks = Hooks { scripts, timeout: Duration::from_secs(settings.hook_timeout_seconds) };
        let (stored_keys, facts) = (writing::stored_keys(&sources.folders.home)?, Facts::default());
        let mut config = Self {
            settings,
            sources: sources.clone(),
            trust,
            hooks,
            skills,
            servers,
            warnings,
            items,
            allow,
            deny,
            written_keys,
            stored_keys,
            facts,
        };
        config.facts = config.model_facts();
        Ok(config)
    }

    /// The same settings, as they would be after a switch to this model.
    pub fn switched(&self, provider: &str, model: &str) -> Result<Self> {
        let switch = Some(ModelChoice { provider: provider.to_owned(), model: model.to_owned() });
        Self::load(&Sources { switch, ..self.sources.clone() })
    }

    /// `granted` are the rules that the user has added in this chat.
    pub fn policy(&self, mode: Mode, granted: &[Rule]) -> Policy {
        let permissions = &self.settings.permissions;
        let [reads, writes, commands] =
            [permissions.file_read, permissions.file_write, permissions.command_execution]
                .map(|stance| stance == Stance::Auto);
        let (folders, allow) = (self.sources.folders.clone(), [&self.allow, granted].concat());
        Policy {
            folders,
            mode,
            allow,
            deny: self.deny.clone(),
            by_default: Unasked { reads, writes, commands },
            strict: false,
        }
    }

    pub fn profile(&self, chat: &crate::session::State) -> Profile {
        let settings = &self.settings;
        Profile {
            spent: chat.spent,
            phase: chat.stage().map(|stage| match &stage.phases[..] {
                [_] => stage.workflow.clone(),
                phases => format!("{}: {}", stage.workflow, phases[stage.at]),
            }),
            mode: chat.mode.unwrap_or(settings.permission_mode),
            model: self.model().unwrap_or_default(),
            persona: chat.persona.unwrap_or(settings.persona),
            context_window: self.facts.context,
            detailed_progress: settings.show_detailed_progress,
            light_theme: settings.theme == Theme::Light,
            key_prefix: settings.key_prefix.clone(),
        }
    }

    /// What commands and hooks run in: no model key, and no way into the editor.
    pub fn environment(&self) -> Environment {
        let (secrets, added) = (self.secrets(), self.settings.env.clone());
        let holds_key = |(_, value): &(String, String)| value.len() >= 8 && secrets.contains(value);
        let by_value = variables().chain(added.clone()).filter(holds_key).map(|(name, _)| name);
        let by_name = key_variables()
            .chain(["NVIM", "NVIM_LISTEN_ADDRESS", "VIM_SERVERNAME", SERVE_TOKEN])
            .map(String::from);
        Environment {
            directory: self.sources.folders.root.clone(),
            withheld: by_name.chain(by_value).collect(),
            added,
        }
    }

    pub fn shell(&self) -> String {
        let usual = || if which::which("bash").is_ok() { "bash" } else { "sh" }.to_owned();
        self.settings.shell.clone().unwrap_or_else(usual)
    }
}

/// The rule that an item is, or counts as.
fn rule_of(item: &Item, sources: &Sources) -> Result<Option<Rule>> {
    let text = match (item.key.name.as_str(), item.value.as_str().unwrap_or_default()) {
        ("permissions.allow" | "permissions.deny" | "alwaysAllowed", rule) => rule,
        ("permissions.fileRead", "deny") => "Read",
        ("permissions.fileWrite", "deny") => "Write",
        ("permissions.commandExecution", "deny") => "Bash",
        _ => return Ok(None),
    };
    sources.rule(text, &item.origin()).map(Some)
}

fn merged<'a>(items: impl IntoIterator<Item = &'a Item> + Clone) -> Result<Settings> {
    let mut tree = serde_json::to_value(Settings::default())?;
    for item in items.clone() {
        let slot = item.key.name.split('.').fold(&mut tree, |tree, name| &mut tree[name]);
        match (slot, &item.member) {
            // A stance of `deny` is a deny rule, and those are never overruled.
            (slot, _) if *slot == "deny" && item.key.name.starts_with("permissions.") => {}
            (Value::Array(list), _) => list.push(item.value.clone()),
            (map, Some(member)) => map[member] = item.value.clone(),
            (slot, None) => *slot = item.value.clone(),
        }
    }
    let mut settings: Settings = serde_json::from_value(tree)?;
    let level = |name| items.clone().into_iter().filter(|item| item.is(name)).map(|item| item.level).max();
    let (switch, mode) = (level("autoAcceptChanges"), level("permissionMode"));
    settings.permission_mode = match (settings.permission_mode, settings.auto_accept_changes) {
        (Mode::Default, true) if switch >= mode => Mode::AcceptEdits,
        (Mode::AcceptEdits, false) if switch > mode => Mode::Default,
        (mode, _) => mode,
    };
    Ok(settings)
}
