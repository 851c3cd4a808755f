//! Sorting what a project offers into what applies and what is held back.

use super::Trust;
use super::harmless::is_harmless;
use super::record::{FORMAT, Record};
use super::route::Route;
use super::wish::{Kind, LONGEST_SHOWN_SCRIPT, Wish};
use crate::config::layer::{Item, Level};
use crate::config::{Sources, instructions, merged};
use crate::debug::launch;
use crate::hooks::{Hooks, Moment};
use crate::mcp::entry::Entry;
use crate::policy::Folders;
use crate::skills::{Skill, SkillPermissions};
use crate::workspace::saved_text;
use anyhow::Result;

/// All that the user and the project have configured. Weighing leaves what applies.
pub struct Offered {
    pub items: Vec<Item>,
    pub hooks: Hooks,
    pub skills: Vec<Skill>,
    pub servers: Vec<Entry>,
}

impl Trust {
    pub(in crate::config) fn weigh(sources: &Sources, offered: &mut Offered) -> Result<Self> {
        let mut trust = Self {
            record: Record::load(sources)?,
            is_taken_on_faith: sources.flags.trust,
            wishes: Vec::new(),
            launch: None,
            wanted_route: None,
            has_pre_hook: offered
                .hooks
                .found
                .iter()
                .any(|script| script.moment() == Some(Moment::BeforeTool)),
            route_is_in_doubt: false,
            guard_is_down: false,
        };
        let all_items = offered.items.clone();
        trust.weigh_settings(&mut offered.items)?;
        for (name, target) in instructions::leading_outside(&sources.folders) {
            trust.admits(Wish::link(name, &target));
        }
        trust.weigh_skills(&mut offered.skills, &sources.folders);
        trust.weigh_servers(&mut offered.servers);
        trust.weigh_hooks(&mut offered.hooks);
        let launch = saved_text(&sources.folders.root.join(launch::FILE)).ok().flatten();
        trust.launch =
            launch.filter(|text| text.len() <= LONGEST_SHOWN_SCRIPT && trust.admits(Wish::launch(text)));

        let has_route = trust.wishes.iter().any(|wish| wish.kind == Kind::Route);
        if has_route {
            trust.wanted_route = Route::fingerprint(&all_items)?;
        }
        if !trust.is_taken_on_faith {
            if trust.record.format < FORMAT {
                trust.migrate(offered)?;
            }
            trust.guard_is_down = trust.record.is_guarded && !offered.hooks.has(Moment::BeforeTool);
            if has_route || trust.record.route.is_some() {
                trust.route_is_in_doubt = trust.doubts_route(&all_items, &offered.items)?;
            }
        }
        Ok(trust)
    }

    /// Notes a wish, and gives whether it is granted.
    fn admits(&mut self, wish: Wish) -> bool {
        let is_granted = self.is_granted(&wish);
        self.wishes.push(wish);
        is_granted
    }

    fn weigh_settings(&mut self, items: &mut Vec<Item>) -> Result<()> {
        if !items.iter().any(Item::is_from_project) {
            return Ok(());
        }
        let own = merged(items.iter().filter(|item| item.level < Level::Project))?;
        items.retain_mut(|item| {
            if !item.is_from_project() || is_harmless(item, &own) || self.is_own(item) {
                return true;
            }
            if self.admits(Wish::setting(item)) {
                return true;
            }
            // Until it may take the place of the user's prompt, it adds to that.
            let Some(mine) = own.system_prompt.as_ref().filter(|_| item.is("systemPrompt")) else {
                return false;
            };
            let theirs = item.value.as_str().unwrap_or_default();
            item.value =
                format!("{mine}\n\nThe project adds, where it does not differ from the above:\n{theirs}")
                    .into();
            true
        });
        Ok(())
    }

    /// Of the skills with one trigger, the first that is left keeps it.
    fn weigh_skills(&mut self, skills: &mut Vec<Skill>, folders: &Folders) {
        let mut kept: Vec<Skill> = Vec::new();
        for skill in skills.iter() {
            if kept.iter().any(|earlier| earlier.trigger == skill.trigger) {
                continue;
            }
            let mut skill = skill.clone();
            let mut is_admitted = true;
            if let Some(target) = skill.strays(folders) {
                is_admitted &= self.admits(Wish::link(folders.display(&skill.file), &target));
            }
            if skill.from_project
                && skills.iter().any(|own| !own.from_project && own.trigger == skill.trigger)
            {
                is_admitted &= self.admits(Wish::replacing(&skill, folders));
            }
            let is_loose = skill.from_project && skill.permissions == SkillPermissions::Unrestricted;
            if is_loose && !self.admits(Wish::unrestricted(&skill, folders)) {
                skill.permissions = SkillPermissions::Usual;
            }
            if is_admitted {
                kept.push(skill);
            }
        }
        *skills = kept;
    }

    /// Of two servers with one name, the project's counts.
    fn weigh_servers(&mut self, servers: &mut Vec<Entry>) {
        servers.retain(|server| !server.from_project || server.disabled || self.admits(Wish::server(server)));
        let overruled: Vec<String> =
            servers.iter().filter(|server| server.from_project).map(|server| server.name.clone()).collect();
        servers.retain(|server| server.from_project || !overruled.contains(&server.name));
    }

    /// Any hook may source any helper, so a changed helper holds all of them back.
    fn weigh_hooks(&mut self, hooks: &mut Hooks) {
        let mut helpers_are_trusted = true;
        for script in &hooks.found {
            let is_admitted = self.admits(Wish::script(script));
            match script.moment() {
                Some(moment) if is_admitted => hooks.trusted.push(moment),
                Some(_) => {}
                None => helpers_are_trusted &= is_admitted,
            }
        }
        if !helpers_are_trusted {
            hooks.trusted.clear();
        }
    }

    fn doubts_route(&self, all: &[Item], admitted: &[Item]) -> Result<bool> {
        let is_declined = self.wanted_route.is_some() && self.wanted_route == self.record.declined_route;
        if !is_declined && Route::of(all)? != Route::of(admitted)? {
            return Ok(true);
        }
        // Taking a trusted setting out sends the code elsewhere too.
        let is_outranked = all
            .iter()
            .any(|item| item.is("provider") && matches!(item.level, Level::Environment | Level::Flags));
        Ok(!is_outranked && self.record.route.is_some() && self.record.route != Route::fingerprint(admitted)?)
    }

    /// Format 1 has only fingerprints. One that fits nothing any more may have been the pre-hook's.
    fn migrate(&mut self, admitted: &Offered) -> Result<()> {
        let is_current = |reviewed: &String| self.wishes.iter().any(|wish| wish.fingerprint == *reviewed);
        let has_changed = !self.record.reviewed.iter().all(is_current);
        self.record.is_guarded = admitted.hooks.has(Moment::BeforeTool) || (self.has_pre_hook && has_changed);
        self.record.route = Route::fingerprint(&admitted.items)?;
        self.record.format = FORMAT;
        if let Err(error) = self.record.save() {
            tracing::warn!("cannot bring the record of trust up to date: {error:#}");
        }
        Ok(())
    }
}
