//! What a project may do only once the user has seen it and agreed.

use super::layer::{Item, Level};
use super::settings::Stance;
use super::{Settings, Sources, instructions, merged, report, writing};
use crate::debug::launch;
use crate::hooks::Script;
use crate::mcp::entry::Entry;
use crate::protocol::{Mode, Refusal};
use crate::skills::{Rigour, Skill};
use crate::text::{clip, digest, fenced};
use crate::workspace::saved_text;
use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::path::PathBuf;

const FORMAT: u32 = 1;
const LONGEST_SHOWN_SCRIPT: usize = 20_000;
/// The keys of an untrusted project that apply whatever their value.
const HARMLESS: [&str; 7] =
    ["permissions.deny", "persona", "systemPrompt", "theme", "showDetailedProgress", "codeLens", "telemetry"];

/// What is stored for a project, outside it.
#[derive(Default, Serialize, Deserialize)]
struct Record {
    format: u32,
    root: String,
    /// Fingerprints of the wishes that the user agreed to, all together.
    reviewed: BTreeSet<String>,
    /// Fingerprints of the rules that Misar wrote at the user's word. Each holds by itself.
    own: BTreeSet<String>,
}

/// Something that the project wants.
struct Wish {
    /// For the one-line notice.
    name: String,
    /// Markdown that shows it exactly.
    shown: String,
    fingerprint: String,
}

pub struct Trust {
    file: PathBuf,
    record: Record,
    wishes: Vec<Wish>,
    complete: bool,
    /// `.vscode/launch.json` matters to `/debug` alone, so it holds nothing else back. With whether it is trusted.
    launch: Option<(String, bool)>,
}

impl Trust {
    /// Takes out of `items` what is held back.
    pub(super) fn weigh(
        sources: &Sources,
        items: &mut Vec<Item>,
        scripts: &[Script],
        skills: &[Skill],
        servers: &[Entry],
    ) -> Result<Self> {
        let (file, record) = Record::load(sources)?;
        let own = merged(items.iter().filter(|item| item.level < Level::Project))?;
        let needs_trust = |item: &Item| {
            item.is_from_project()
                && !is_harmless(item, &own)
                && !record.own.contains(&fingerprint(&item.source, &item.name(), &item.value))
        };
        let setting = |item: &Item| Wish {
            name: item.name(),
            shown: format!("{}: {} = {}", item.origin(), item.name(), report::without_keys(item)),
            fingerprint: fingerprint(&item.source, &item.name(), &item.value),
        };
        let link = |(name, target): (String, PathBuf)| Wish {
            shown: format!("{name}: instructions from {}", target.display()),
            fingerprint: fingerprint(&name, "link", &target.to_string_lossy().into()),
            name,
        };
        let mut wishes: Vec<Wish> = items.iter().filter(|item| needs_trust(item)).map(setting).collect();
        wishes.extend(instructions::leading_outside(&sources.folders).map(link));
        wishes.extend(
            skills
                .iter()
                .filter_map(|skill| {
                    skill
                        .strays(&sources.folders)
                        .map(|target| (sources.folders.display(&skill.file), target))
                })
                .map(link),
        );
        wishes.extend(
            skills
                .iter()
                .filter(|skill| skill.from_project && skill.rigour == Rigour::Unrestricted)
                .map(|skill| skill_wish(skill, sources)),
        );
        wishes.extend(servers.iter().filter(|server| server.from_project).map(server_wish));
        wishes.extend(scripts.iter().map(script_wish));
        let complete =
            sources.flags.trust || wishes.iter().all(|wish| record.reviewed.contains(&wish.fingerprint));
        items.retain(|item| complete || !needs_trust(item));
        let launch = saved_text(&sources.folders.root.join(launch::FILE))
            .ok()
            .flatten()
            .filter(|text| text.len() <= LONGEST_SHOWN_SCRIPT);
        let launch = launch.map(|text| {
            let shown = format!("Debug configurations in {}:\n{}", launch::FILE, fenced("json", &text));
            let is_trusted = sources.flags.trust || record.reviewed.contains(&digest(&shown));
            wishes.push(Wish { name: launch::FILE.to_owned(), fingerprint: digest(&shown), shown });
            (text, is_trusted)
        });
        Ok(Self { file, record, wishes, complete, launch })
    }

    /// Nothing is held back.
    pub fn is_complete(&self) -> bool {
        self.complete
    }

    pub fn has_untrusted_launch_file(&self) -> bool {
        matches!(self.launch, Some((_, false)))
    }

    pub fn launch_file(&self) -> Option<&str> {
        self.launch.as_ref().filter(|(_, is_trusted)| *is_trusted).map(|(text, _)| text.as_str())
    }

    /// Unchanged hooks keep guarding while a changed setting waits for its review.
    pub(super) fn covers(&self, scripts: &[Script]) -> bool {
        self.complete || scripts.iter().all(|script| self.record.reviewed.contains(&script.fingerprint()))
    }

    pub fn has_wishes(&self) -> bool {
        !self.wishes.is_empty()
    }

    pub(super) fn notice(&self, running: &[Script]) -> Option<String> {
        let mut names: Vec<&str> = self.wishes.iter().map(|wish| wish.name.as_str()).collect();
        names.retain(|name| running.iter().all(|script| script.name != *name));
        names.dedup();
        let state = if self.record.reviewed.is_empty() {
            "is not trusted yet"
        } else {
            "has changed since you trusted it"
        };
        let names = clip::headline(&names.join(", "), 600);
        (!self.complete).then(|| format!("This project {state}, so these are held back: {names}. Review them with /trust, or accept them with `misar trust`."))
    }

    /// Markdown that shows exactly what trusting would let in.
    pub fn description(&self) -> String {
        let (scripts, settings): (Vec<&str>, Vec<&str>) =
            self.wishes.iter().map(|wish| wish.shown.as_str()).partition(|shown| shown.contains('\n'));
        let settings =
            (!settings.is_empty()).then(|| format!("Settings:\n{}", fenced("", &settings.join("\n"))));
        let parts: Vec<&str> = settings.as_deref().into_iter().chain(scripts).collect();
        clip::printable(&parts.join("\n\n")).into_owned()
    }

    /// Trusts the wishes as they were when this was loaded.
    pub fn grant(&self) -> Result<()> {
        let reviewed = self.wishes.iter().map(|wish| wish.fingerprint.clone()).collect();
        Record { format: FORMAT, root: self.record.root.clone(), reviewed, own: self.record.own.clone() }
            .save(&self.file)
    }
}

pub fn revoke(sources: &Sources) -> Result<()> {
    match std::fs::remove_file(Record::file(sources)) {
        Err(error) if error.kind() != std::io::ErrorKind::NotFound => Err(error.into()),
        _ => Ok(()),
    }
}

/// Lets these allow rules of the local settings file apply, and nothing else in it.
pub(super) fn vouch_for(sources: &Sources, rules: &[String]) -> Result<()> {
    let (file, mut record) = Record::load(sources)?;
    record.own.extend(
        rules.iter().map(|rule| fingerprint(super::LOCAL_FILE, "permissions.allow", &rule.as_str().into())),
    );
    record.save(&file)
}

impl Record {
    fn file(sources: &Sources) -> PathBuf {
        sources
            .state
            .join(format!("trust/{}.json", digest(sources.folders.root.as_os_str().as_encoded_bytes())))
    }

    fn load(sources: &Sources) -> Result<(PathBuf, Self)> {
        let file = Self::file(sources);
        let Ok(bytes) = std::fs::read(&file) else {
            return Ok((
                file,
                Self {
                    format: FORMAT,
                    root: sources.folders.root.to_string_lossy().into(),
                    ..Self::default()
                },
            ));
        };
        let record = serde_json::from_slice(&bytes).ok().filter(|record: &Self| record.format <= FORMAT);
        let unreadable = || {
            Refusal(format!(
                "{} is damaged or from a newer Misar. `misar trust --revoke` removes it.",
                file.display()
            ))
        };
        let record = record.ok_or_else(unreadable)?;
        Ok((file, record))
    }

    fn save(&self, file: &std::path::Path) -> Result<()> {
        writing::replace_privately(file, &serde_json::to_vec_pretty(self)?)
    }
}

fn is_harmless(item: &Item, own: &Settings) -> bool {
    match item.key.name.as_str() {
        "permissionMode" => Mode::deserialize(&item.value).is_ok_and(|mode| is_no_looser(mode, own)),
        "autoAcceptChanges" => {
            item.value == false
                && is_no_looser(
                    if own.permission_mode == Mode::AcceptEdits {
                        Mode::Default
                    } else {
                        own.permission_mode
                    },
                    own,
                )
        }
        "permissions.fileRead" | "permissions.fileWrite" | "permissions.commandExecution" => {
            item.value != "auto"
        }
        "inlineCompletions" | "completionFiletypes" => item.value == false,
        name => HARMLESS.contains(&name),
    }
}

/// The user's own stances can make `default` stricter than `explore` in one way, or looser than `acceptEdits`.
fn is_no_looser(mode: Mode, own: &Settings) -> bool {
    match (own.permission_mode, mode) {
        (from, to) if from == to => true,
        (Mode::Default, _) if own.permissions.file_read == Stance::Ask => false,
        (Mode::AcceptEdits, Mode::Default) => own.permissions.command_execution != Stance::Auto,
        (from, to) => to.is_read_only() || to < from,
    }
}

fn fingerprint(source: &str, name: &str, value: &serde_json::Value) -> String {
    digest(format!("{source}\0{name}\0{value}"))
}

fn skill_wish(skill: &Skill, sources: &Sources) -> Wish {
    let name = sources.folders.display(&skill.file);
    let shown = format!(
        "Skill /{} ({}) runs without asking:\n{}",
        skill.trigger,
        name.escape_debug(),
        fenced("markdown", &skill.body)
    );
    Wish { fingerprint: digest(&shown), name: format!("unrestricted for /{}", skill.trigger), shown }
}

fn server_wish(server: &Entry) -> Wish {
    let shown = format!(
        "MCP server {}:\n{}",
        server.name.escape_debug(),
        fenced("json", &serde_json::json!(server).to_string())
    );
    Wish { fingerprint: digest(&shown), name: format!("MCP server {}", server.name), shown }
}

fn script_wish(script: &Script) -> Wish {
    let text = String::from_utf8_lossy(&script.bytes);
    let cut =
        if text.len() > LONGEST_SHOWN_SCRIPT { " (only its start is shown: read the file)" } else { "" };
    let role = if script.moment().is_some() { "script" } else { "helper" };
    let shown = format!(
        "Hook {role} {}{cut}:\n{}",
        script.name.escape_debug(),
        fenced("sh", &clip::start(&text, LONGEST_SHOWN_SCRIPT))
    );
    Wish { name: script.name.clone(), shown, fingerprint: script.fingerprint() }
}
