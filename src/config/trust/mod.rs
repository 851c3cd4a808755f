//! What a project may do only once the user has seen it and agreed.

mod harmless;
mod record;
mod route;
mod weighing;
mod wish;

pub(super) use weighing::Offered;

use super::Sources;
use super::layer::Item;
use crate::protocol::refuse;
use crate::text::{clip, fenced};
use anyhow::Result;
use record::Record;
use std::path::Path;
use wish::{Kind, Wish};

pub struct Trust {
    record: Record,
    /// `--trust` was given.
    is_taken_on_faith: bool,
    wishes: Vec<Wish>,
    /// The text of `.vscode/launch.json`, if it is trusted.
    launch: Option<String>,
    /// Where the project's settings would send code, if they say.
    wanted_route: Option<String>,
    has_pre_hook: bool,
    /// Going on would send code elsewhere than the project says, or said when it was trusted.
    route_is_in_doubt: bool,
    /// Going on would do without a pre-hook that the user has trusted.
    guard_is_down: bool,
}

impl Trust {
    fn is_granted(&self, wish: &Wish) -> bool {
        self.is_taken_on_faith || self.record.reviewed.contains(&wish.fingerprint)
    }

    fn held_back(&self) -> impl Iterator<Item = &Wish> {
        self.wishes.iter().filter(|wish| wish.kind != Kind::Launch && !self.is_granted(wish))
    }

    /// Nothing is held back.
    pub fn is_complete(&self) -> bool {
        self.held_back().next().is_none() && self.doubt().is_none()
    }

    pub fn has_untrusted_launch_file(&self) -> bool {
        self.launch.is_none() && self.wishes.iter().any(|wish| wish.kind == Kind::Launch)
    }

    pub fn launch_file(&self) -> Option<&str> {
        self.launch.as_deref()
    }

    pub(super) fn follows_link(&self, name: String, target: &Path) -> bool {
        self.is_granted(&Wish::link(name, target))
    }

    /// Whether Misar wrote this rule for an "always".
    pub(super) fn is_own(&self, item: &Item) -> bool {
        self.record.own.contains(&wish::fingerprint(&item.source, &item.name(), &item.value))
    }

    /// Whether there is anything to decide or to show.
    pub fn has_wishes(&self) -> bool {
        !self.wishes.is_empty() || self.doubt().is_some()
    }

    /// Why nothing may be sent or run until the user has decided.
    pub fn doubt(&self) -> Option<&'static str> {
        if self.guard_is_down {
            Some("this project's pre-tool-use hook has changed or gone since you trusted it")
        } else if self.route_is_in_doubt && self.record.route.is_some() {
            Some("this project has changed where your code goes since you trusted it")
        } else if self.route_is_in_doubt {
            Some("this project's settings say where your code goes, and are not trusted yet")
        } else {
            None
        }
    }

    pub fn ensure_settled(&self) -> Result<()> {
        let Some(doubt) = self.doubt() else { return Ok(()) };
        refuse!(
            "Nothing is sent or run: {doubt}. Review that with /trust, accept it with `misar trust` (or --trust \
             for one run), or go on with your own settings after `misar trust --decline`."
        )
    }

    pub(super) fn notice(&self) -> Option<String> {
        let mut named = std::collections::HashSet::new();
        let names: Vec<&str> =
            self.held_back().map(|wish| wish.name.as_str()).filter(|name| named.insert(*name)).collect();
        if names.is_empty() {
            return None;
        }
        let names = clip::headline(&names.join(", "), 600);
        let was_trusted = !self.record.reviewed.is_empty();
        let state = if was_trusted { "has changed since you trusted it" } else { "is not trusted yet" };
        Some(format!(
            "This project {state}, so these are held back: {names}. Review them with /trust, or accept them with \
             `misar trust`."
        ))
    }

    /// Markdown that shows exactly what the project wants.
    pub fn description(&self) -> String {
        described(self.wishes.iter())
    }

    /// The same, for what is not trusted yet.
    pub fn news(&self) -> String {
        described(self.wishes.iter().filter(|wish| !self.is_granted(wish)))
    }

    /// Trusts the wishes as they were when this was loaded.
    pub fn grant(&self) -> Result<()> {
        let mut record = self.record.clone();
        record.reviewed = self.wishes.iter().map(|wish| wish.fingerprint.clone()).collect();
        record.format = record::FORMAT;
        record.route = self.wanted_route.clone();
        record.declined_route = None;
        record.is_guarded = self.has_pre_hook;
        record.save()
    }

    /// Settles the doubt for the user's own settings, until the project wants something else.
    pub fn decline(&self) -> Result<()> {
        let mut record = self.record.clone();
        if self.route_is_in_doubt {
            for wish in self.wishes.iter().filter(|wish| wish.kind == Kind::Route) {
                record.reviewed.remove(&wish.fingerprint);
            }
            record.route = None;
            record.declined_route = self.wanted_route.clone();
        }
        if self.guard_is_down {
            record.is_guarded = false;
        }
        record.save()
    }
}

fn described<'a>(wishes: impl Iterator<Item = &'a Wish>) -> String {
    let (mut parts, settings): (Vec<String>, Vec<String>) =
        wishes.map(|wish| wish.shown.clone()).partition(|shown| shown.contains('\n'));
    if !settings.is_empty() {
        parts.insert(0, format!("Settings:\n{}", fenced("", &settings.join("\n"))));
    }
    clip::printable(&parts.join("\n\n")).into_owned()
}

pub fn revoke(sources: &Sources) -> Result<()> {
    match std::fs::remove_file(Record::file(sources)) {
        Err(error) if error.kind() != std::io::ErrorKind::NotFound => Err(error.into()),
        _ => Ok(()),
    }
}

/// Lets these allow rules of the local settings file apply, and nothing else in it.
pub(super) fn vouch_for(sources: &Sources, rules: &[String]) -> Result<()> {
    let mut record = Record::load(sources)?;
    for rule in rules {
        record.own.insert(wish::fingerprint(super::LOCAL_FILE, "permissions.allow", &rule.as_str().into()));
    }
    record.save()
}
