//! Settings from every level, merged, with a project's share held back until it is trusted.

mod endpoint;
#[cfg(test)]
mod generated;
pub mod instructions;
mod keys;
mod layer;
mod neighbours;
mod ownership;
pub mod report;
mod secrets;
mod settings;
mod sources;
pub mod trust;
pub mod writing;

pub use settings::{InlineEditMode, Settings};
pub use sources::{Flags, Sources};

use crate::hooks::{Hooks, Script};
use crate::mcp;
use crate::model::catalogue::Facts;
use crate::policy::{Folders, Place, Policy, Rule, Unasked, Use};
use crate::protocol::{Mode, ModelChoice, Profile};
use crate::skills::{self, Skill};
use crate::workspace::paths;
use anyhow::Result;
use layer::{Item, Level};
use neighbours::Neighbours;
use serde_json::Value;
use settings::{Stance, Theme};
use sources::{LOCAL_FILE, USER_FILE, variables};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;
use trust::{Offered, Trust};

pub const SERVE_TOKEN: &str = "MISAR_SERVE_TOKEN";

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
    ask: Vec<Rule>,
    deny: Vec<Rule>,
    neighbours: Arc<Neighbours>,
    /// The keys at every level, in force or not.
    written_keys: Vec<String>,
    /// Keys pasted during set-up, by provider.
    stored_keys: BTreeMap<String, String>,
    /// What is known of the model.
    pub facts: Facts,
}

impl Config {
    pub fn load(sources: &Sources) -> Result<Self> {
        let mut items = Vec::new();
        let mut warnings = Vec::new();
        for layer in sources.layers()? {
            items.extend(layer.items);
            warnings.extend(layer.warnings);
        }
        items.sort_by_key(|item| (item.level, !item.mira));
        let key_items = items.iter().filter(|item| item.is("apiKey"));
        let written_keys = key_items.filter_map(|item| item.value.as_str().map(String::from)).collect();
        // A broken rule stops the run even while it is held back.
        for item in &items {
            rule_of(item, &sources.folders)?;
        }
        let root = &sources.folders.root;
        let scripts = if sources.folders.is_project() { Script::find(root) } else { Vec::new() };
        let (skills, broken_skills) = skills::load(&sources.folders, &|trigger| sources.is_reserved(trigger));
        let (servers, broken_servers) = mcp::entry::load(&sources.folders);
        warnings.extend(broken_skills.into_iter().chain(broken_servers));
        let mut offered =
            Offered { items, hooks: Hooks { found: scripts, ..Hooks::default() }, skills, servers };
        let trust = Trust::weigh(sources, &mut offered)?;
        let Offered { items, mut hooks, mut skills, mut servers } = offered;
        if trust.doubt().is_some() {
            servers.clear();
        }
        warnings.extend(hooks.in_force().filter_map(|script| Some(script.runnable(root).err()?.to_string())));
        warnings.extend(crate::hooks::misnamed(root));
        warnings.extend(trust.notice());

        let mut allow = Vec::new();
        let mut ask = Vec::new();
        let mut deny = Vec::new();
        for item in &items {
            match rule_of(item, &sources.folders)? {
                None => {}
                Some(rule) if item.is("permissions.ask") => ask.push(rule),
                Some(rule) if item.is_restricting_rule() => deny.push(rule),
                Some(rule) if trust.is_own(item) => allow.push(rule.into_grant()),
                Some(rule) => allow.push(rule),
            }
        }
        // A link must not be a way round a rule.
        let is_denied = |skill: &Skill| {
            let real = paths::resolved(&skill.file);
            real != skill.file && deny.iter().any(|rule| rule.denies_file(Use::Read, &Place::at(&real)))
        };
        skills.retain(|skill| !is_denied(skill));
        let items = ownership::for_chosen_provider(items, &mut warnings);
        let settings = merged(&items)?;
        hooks.timeout = Duration::from_secs(settings.hook_timeout_seconds);
        let stored_keys = writing::stored_keys(&sources.folders.home)?;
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
            ask,
            deny,
            neighbours: Arc::new(Neighbours::new(sources.folders.clone())),
            written_keys,
            stored_keys,
            facts: Facts::default(),
        };
        config.facts = config.model_facts();
        Ok(config)
    }

    /// Whether a flag or a variable says which provider to use.
    pub fn is_told_provider(&self) -> bool {
        self.items
            .iter()
            .any(|item| item.is("provider") && matches!(item.level, Level::Environment | Level::Flags))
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
        let folders = self.sources.folders.clone();
        let allow = [&self.allow, granted].concat();
        Policy {
            folders,
            mode,
            allow,
            ask: self.ask.clone(),
            deny: self.deny.clone(),
            other_projects: Some(self.neighbours.clone()),
            run_unasked: Vec::new(),
            by_default: Unasked { reads, writes, commands },
            strict: false,
        }
    }

    pub fn profile(&self, chat: &crate::log::State, mode: Mode) -> Profile {
        let settings = &self.settings;
        Profile {
            spent: chat.spent,
            phase: chat.stage().map(|stage| match &stage.phases[..] {
                [_] => stage.workflow.clone(),
                phases => format!("{}: {}", stage.workflow, phases[stage.at]),
            }),
            mode,
            model: self.model().unwrap_or_default(),
            persona: chat.persona.unwrap_or(settings.persona),
            context_window: self.facts.context,
            detailed_progress: settings.show_detailed_progress,
            code_lens: settings.code_lens,
            light_theme: settings.theme == Theme::Light,
            key_prefix: settings.key_prefix.clone(),
        }
    }

    pub fn shell(&self) -> String {
        let usual = || if which::which("bash").is_ok() { "bash" } else { "sh" }.to_owned();
        self.settings.shell.clone().unwrap_or_else(usual)
    }
}

/// The rule that an item is, or counts as.
fn rule_of(item: &Item, folders: &Folders) -> Result<Option<Rule>> {
    let text = match (item.key.name.as_str(), item.value.as_str().unwrap_or_default()) {
        ("permissions.allow" | "permissions.ask" | "permissions.deny" | "alwaysAllowed", rule) => rule,
        ("permissions.fileRead", "deny") => "Read",
        ("permissions.fileWrite", "deny") => "Write",
        ("permissions.commandExecution", "deny") => "Bash",
        _ => return Ok(None),
    };
    let root = item.enclosing.as_ref().unwrap_or(&folders.root).clone();
    let folders = Folders { root, home: folders.home.clone() };
    sources::rule_from(&folders, text, &item.origin()).map(Some)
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
    let switch = level("autoAcceptChanges");
    let mode = level("permissionMode");
    settings.permission_mode = match (settings.permission_mode, settings.auto_accept_changes) {
        (Mode::Default, true) if switch >= mode => Mode::AcceptEdits,
        (Mode::AcceptEdits, false) if switch > mode => Mode::Default,
        (mode, _) => mode,
    };
    Ok(settings)
}
