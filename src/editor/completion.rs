//! The menu for `/` commands and `@` mentions.

use super::messages::{Menu, MenuItem, Op};
use super::shim::Shim;
use crate::commands::{self, Slash};
use crate::engine::context::SOURCES;
use crate::model::catalogue::all_known;
use crate::text::fuzzy;
use crate::workspace::search;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use tokio::sync::{mpsc, oneshot};

const MOST_ITEMS: usize = 50;
/// A new `@` lists the files again if the list is older than this.
const FRESH: Duration = Duration::from_secs(3);

pub struct Query {
    /// The input, up to the cursor.
    pub text: String,
    /// Where the menu goes, if the editor waits for it.
    pub reply: Option<oneshot::Sender<serde_json::Value>>,
}

struct Completer {
    folders: crate::policy::Folders,
    hub: std::sync::Arc<crate::mcp::Hub>,
    state: PathBuf,
    has_diagnostics: bool,
    paths: Vec<String>,
    listed: Option<Instant>,
}

pub fn start(
    shim: Shim,
    engine: &crate::engine::Handle,
    has_diagnostics: bool,
) -> mpsc::UnboundedSender<Query> {
    let (folders, state, hub) = (engine.workspace.folders.clone(), engine.state.clone(), engine.hub.clone());
    let (queries, mut waiting) = mpsc::unbounded_channel::<Query>();
    tokio::spawn(async move {
        let mut completer =
            Completer { folders, state, hub, has_diagnostics, paths: Vec::new(), listed: None };
        while let Some(Query { text, reply }) = waiting.recv().await {
            if reply.is_none() && !waiting.is_empty() {
                continue;
            }
            let menu = tokio::task::block_in_place(|| completer.menu(&text));
            match reply {
                Some(reply) => drop(reply.send(serde_json::to_value(menu).unwrap_or_default())),
                None => drop(tokio::spawn({
                    let shim = shim.clone();
                    async move { shim.run([Op::Menu { text, menu }]).await }
                })),
            }
        }
    });
    queries
}

impl Completer {
    fn menu(&mut self, text: &str) -> Menu {
        let word = text.rsplit(char::is_whitespace).next().unwrap_or_default();
        let before = text[..text.len() - word.len()].trim();
        let items =
            if let Some(typed) = word.strip_prefix('@') {
                if self.listed.is_none_or(|listed| typed.is_empty() && listed.elapsed() > FRESH) {
                    (self.paths, self.listed) = (project_paths(&self.folders.root), Some(Instant::now()));
                }
                let resources = self.hub.resources();
                let paths = self
                    .paths
                    .iter()
                    .map(|path| (path.as_str(), if path.ends_with('/') { "folder" } else { "" }));
                ranked(
                    typed,
                    "@",
                    SOURCES
                        .into_iter()
                        .filter(|(name, _)| self.has_diagnostics || *name != "diagnostics")
                        .chain(resources.iter().map(|(name, listing)| {
                            (name.as_str(), listing["name"].as_str().unwrap_or_default())
                        }))
                        .chain(paths),
                )
            } else if let Some(typed) = word.strip_prefix('/').filter(|_| before.is_empty()) {
                let ((skills, _), prompts) =
                    (crate::skills::load(&self.folders, &commands::is_reserved), self.hub.prompts());
                let skills = skills.iter().map(|skill| (skill.trigger.as_str(), skill.description.as_str()));
                let prompts = prompts.iter().map(|prompt| (prompt.name.as_str(), prompt.description()));
                ranked(
                    typed,
                    "/",
                    commands::TABLE.iter().map(|row| (row.name, row.about)).chain(skills).chain(prompts),
                )
            } else if let Some((Slash::Model | Slash::Setup, "")) = commands::parse(before) {
                let models: Vec<(String, String)> =
                    all_known(&self.state).iter().map(|facts| (facts.name(), facts.summary())).collect();
                ranked(word, "", models.iter().map(|(name, about)| (name.as_str(), about.as_str())))
            } else if let Some((slash, "")) = commands::parse(before) {
                ranked(word, "", commands::options(slash).into_iter())
            } else {
                Vec::new()
            };
        Menu { replaces: word.len(), items }
    }
}

/// Files and their folders, shallow ones first.
fn project_paths(root: &Path) -> Vec<String> {
    let files = search::files(root, &Default::default(), |_| true);
    let mut paths: Vec<String> =
        files.iter().filter_map(|path| Some(path.strip_prefix(root).ok()?.to_str()?.to_owned())).collect();
    let folders: BTreeSet<&str> =
        paths.iter().flat_map(|path| path.match_indices('/').map(|(at, _)| &path[..=at])).collect();
    let folders: Vec<String> = folders.into_iter().map(String::from).collect();
    paths.extend(folders);
    paths.sort_by_cached_key(|path| {
        (path.starts_with('.'), path.trim_end_matches('/').matches('/').count(), path.clone())
    });
    paths
}

fn ranked<'a>(
    typed: &str,
    sigil: &str,
    candidates: impl Iterator<Item = (&'a str, &'a str)>,
) -> Vec<MenuItem> {
    let candidates = candidates.take(if typed.is_empty() { MOST_ITEMS } else { usize::MAX });
    let item = |(name, about): (&str, &str)| MenuItem {
        word: format!("{sigil}{}", name.replace(' ', "\\ ")),
        menu: crate::text::clip::headline(about, 60),
    };
    fuzzy::ranked(typed, candidates)
        .into_iter()
        .filter(|(name, _)| !name.contains(char::is_control))
        .take(MOST_ITEMS)
        .map(item)
        .collect()
}
