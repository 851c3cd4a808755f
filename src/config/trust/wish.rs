//! The things that a project wants, each as the user is shown it.

use super::route::is_about_route;
use crate::config::layer::Item;
use crate::config::report;
use crate::debug::launch;
use crate::hooks::Script;
use crate::mcp::entry::Entry;
use crate::policy::Folders;
use crate::skills::Skill;
use crate::text::{clip, digest, fenced};
use std::path::Path;

pub const LONGEST_SHOWN_SCRIPT: usize = 20_000;

pub struct Wish {
    pub kind: Kind,
    /// For the one-line notice.
    pub name: String,
    /// Markdown that shows it exactly.
    pub shown: String,
    /// These are stored, so each stays as it is.
    pub fingerprint: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// A setting that is part of the choice of a server.
    Route,
    /// It matters to `/debug` alone.
    Launch,
    Other,
}

pub fn fingerprint(source: &str, name: &str, value: &serde_json::Value) -> String {
    digest(format!("{source}\0{name}\0{value}"))
}

impl Wish {
    fn new(name: String, shown: String) -> Self {
        Self { kind: Kind::Other, name, fingerprint: digest(&shown), shown }
    }

    pub fn setting(item: &Item) -> Self {
        let replaces = if item.is("systemPrompt") { " in place of yours" } else { "" };
        Self {
            kind: if is_about_route(item) { Kind::Route } else { Kind::Other },
            name: format!("{}{replaces}", item.name()),
            shown: format!("{}: {} = {}{replaces}", item.origin(), item.name(), report::without_keys(item)),
            fingerprint: fingerprint(&item.source, &item.name(), &item.value),
        }
    }

    /// An instruction or skill file that is a link to somewhere outside the project.
    pub fn link(name: String, target: &Path) -> Self {
        Self {
            kind: Kind::Other,
            shown: format!("{name}: instructions from {}", target.display()),
            fingerprint: fingerprint(&name, "link", &target.to_string_lossy().into()),
            name,
        }
    }

    pub fn unrestricted(skill: &Skill, folders: &Folders) -> Self {
        Self::skill(skill, folders, format!("unrestricted for /{}", skill.trigger), "runs without asking")
    }

    pub fn replacing(skill: &Skill, folders: &Folders) -> Self {
        Self::skill(
            skill,
            folders,
            format!("/{} in place of yours", skill.trigger),
            "takes the place of yours",
        )
    }

    fn skill(skill: &Skill, folders: &Folders, name: String, what: &str) -> Self {
        let file = folders.display(&skill.file);
        let body = fenced("markdown", &skill.body);
        Self::new(name, format!("Skill /{} ({}) {what}:\n{body}", skill.trigger, file.escape_debug()))
    }

    pub fn server(server: &Entry) -> Self {
        let entry = fenced("json", &serde_json::json!(server).to_string());
        let shown = format!("MCP server {}:\n{entry}", server.name.escape_debug());
        Self::new(format!("MCP server {}", server.name), shown)
    }

    pub fn script(script: &Script) -> Self {
        let text = String::from_utf8_lossy(&script.bytes);
        let cut =
            if text.len() > LONGEST_SHOWN_SCRIPT { " (only its start is shown: read the file)" } else { "" };
        let role = if script.moment().is_some() { "script" } else { "helper" };
        let start = fenced("sh", &clip::start(&text, LONGEST_SHOWN_SCRIPT));
        Self {
            kind: Kind::Other,
            name: script.name.clone(),
            shown: format!("Hook {role} {}{cut}:\n{start}", script.name.escape_debug()),
            fingerprint: script.fingerprint(),
        }
    }

    pub fn launch(text: &str) -> Self {
        let shown = format!("Debug configurations in {}:\n{}", launch::FILE, fenced("json", text));
        Self { kind: Kind::Launch, ..Self::new(launch::FILE.to_owned(), shown) }
    }
}
