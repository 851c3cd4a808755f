//! The deny rules of other projects, which hold for their files wherever a chat belongs.

use super::rule_of;
use super::sources::restricting_layers;
use crate::policy::{Folders, OtherProjects, Rule};
use crate::workspace::paths;
use anyhow::Result;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

#[derive(Debug)]
pub struct Neighbours {
    folders: Folders,
    /// By folder, the rules of all other projects that it lies in.
    known: Mutex<HashMap<PathBuf, Arc<[Rule]>>>,
}

impl Neighbours {
    pub fn new(folders: Folders) -> Self {
        Self { folders, known: Mutex::default() }
    }

    fn rules_of(&self, root: &Path) -> Vec<Rule> {
        if !root.join(".misar").exists() && !root.join(".mira").exists() {
            return Vec::new();
        }
        self.read(root).unwrap_or_else(|error| {
            // Nobody can tell what those rules were meant to keep back.
            let origin = format!("settings that cannot be read: {error:#}");
            let whole = |kind| Rule::parse(kind, &origin, &[], &self.folders, &paths::resolved);
            ["Read", "Write"].into_iter().flat_map(whole).collect()
        })
    }

    fn read(&self, root: &Path) -> Result<Vec<Rule>> {
        let mut rules = Vec::new();
        for layer in restricting_layers(root, &self.folders)? {
            for item in layer.items.iter().filter(|item| !item.is("permissions.ask")) {
                rules.extend(rule_of(item, &self.folders)?);
            }
        }
        Ok(rules)
    }
}

impl OtherProjects for Neighbours {
    fn deny_rules(&self, folder: &Path) -> Arc<[Rule]> {
        // The chat's own project and those around it are in its settings.
        let is_own = self.folders.root.starts_with(folder) || folder == self.folders.home;
        let Some(parent) = folder.parent().filter(|_| !is_own) else { return Arc::default() };
        if let Some(rules) = self.known.lock().unwrap().get(folder) {
            return rules.clone();
        }
        let inherited = self.deny_rules(parent);
        let own = self.rules_of(folder);
        let rules = if own.is_empty() { inherited } else { [&inherited[..], &own].concat().into() };
        self.known.lock().unwrap().insert(folder.to_owned(), rules.clone());
        rules
    }
}
