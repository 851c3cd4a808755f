//! The menu for `/` commands and `@` mentions.

use super::messages::{Menu, MenuItem, Op};
use super::shim::Shim;
use crate::agent::native::context::SOURCES;
use crate::commands::{self, Completion};
use crate::model::catalogue::all_known;
use crate::project::Project;
use crate::symbols::{self, Outline};
use crate::text::fuzzy::{self, Letters};
use crate::workspace::search;
use rayon::prelude::*;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::sync::{mpsc, oneshot};
use tokio::task::{JoinHandle, block_in_place, spawn_blocking};

const MOST_ITEMS: usize = 50;
const MOST_MENTIONED_SYMBOLS: usize = 10;
/// Shorter words are not worth an index.
const SHORTEST_SYMBOL: usize = 3;
const MOST_PATHS_TO_INDEX_UNASKED: usize = 20_000;
/// A new `@` lists the files again if the list is older than this.
const FRESH: Duration = Duration::from_secs(3);
/// How long the old list is held back for the new one.
const LISTING_PATIENCE: Duration = Duration::from_millis(10);

pub struct Query {
    pub project: Arc<Project>,
    /// The input, up to the cursor.
    pub text: String,
    /// Where the menu goes, if the editor waits for it.
    pub reply: Option<oneshot::Sender<serde_json::Value>>,
}

type Paths = Vec<ListedPath>;

struct ListedPath {
    name: String,
    letters: Letters,
}

struct Completer {
    project: Arc<Project>,
    paths: Paths,
    listing: Option<JoinHandle<Paths>>,
    listed: Option<Instant>,
}

pub fn start(shim: Shim) -> mpsc::UnboundedSender<Query> {
    let (queries, mut waiting) = mpsc::unbounded_channel::<Query>();
    tokio::spawn(async move {
        let mut kept: Option<Completer> = None;
        let mut next = waiting.recv().await;
        while let Some(Query { project, text, reply }) = next {
            kept.take_if(|completer| !Arc::ptr_eq(&completer.project, &project));
            let completer =
                kept.get_or_insert(Completer { project, paths: Vec::new(), listing: None, listed: None });
            // A menu that waits for the index gives way to the next key.
            let menu = tokio::select! {
                biased;
                newer = waiting.recv(), if reply.is_none() => { next = newer; continue }
                menu = completer.menu(&text) => menu,
            };
            if let Some(reply) = reply {
                let _ = reply.send(serde_json::to_value(menu).unwrap_or_default());
            } else {
                let _ = shim.run([Op::Menu { text, menu }]).await;
            }
            next = waiting.recv().await;
        }
    });
    queries
}

impl Completer {
    async fn menu(&mut self, text: &str) -> Menu {
        let word = text.rsplit(char::is_whitespace).next().unwrap_or_default();
        let before = text[..text.len() - word.len()].trim();
        let items = match (word.split_at_checked(1), commands::parse(before)) {
            (Some(("@", typed)), _) => self.mentions(typed).await,
            (Some(("/", typed)), _) if before.is_empty() => self.commands(typed),
            (_, Some((row, ""))) => self.arguments(row.completion, word).await,
            _ => Vec::new(),
        };
        Menu { replaces: word.len(), items }
    }

    fn commands(&self, typed: &str) -> Vec<MenuItem> {
        let sources = self.project.sources();
        let (mut skills, _) = crate::skills::load(&sources.folders, &|trigger| sources.is_reserved(trigger));
        // Where a trigger is in several places, the user's own is the one that needs no trust.
        skills.sort_by(|a, b| (&a.trigger, a.from_project).cmp(&(&b.trigger, b.from_project)));
        skills.dedup_by(|a, b| a.trigger == b.trigger);
        let prompts = self.project.mcp().prompts();
        let built_in = commands::table().map(|row| (row.name, row.about));
        let skills = skills.iter().map(|skill| (skill.trigger.as_str(), skill.description.as_str()));
        let prompts = prompts.iter().map(|prompt| (prompt.name.as_str(), prompt.description()));
        ranked(typed, "/", built_in.chain(skills).chain(prompts))
    }

    async fn arguments(&self, completion: Completion, word: &str) -> Vec<MenuItem> {
        match completion {
            Completion::Words(words) => ranked(word, "", words().into_iter()),
            Completion::Models => {
                let known = all_known(&self.project.sources().state);
                let models: Vec<(String, String)> =
                    known.iter().map(|facts| (facts.name(), facts.summary())).collect();
                ranked(word, "", models.iter().map(|(name, about)| (name.as_str(), about.as_str())))
            }
            Completion::Symbols if !word.is_empty() => {
                let outlines = self.project.symbols().outlines(self.project.workspace()).await;
                self.definitions(&outlines.unwrap_or_default(), word, "", MOST_ITEMS)
            }
            Completion::Symbols | Completion::Nothing => Vec::new(),
        }
    }

    async fn refresh_paths(&mut self, typed: &str) {
        if self.listing.is_none()
            && self.listed.is_none_or(|listed| typed.is_empty() && listed.elapsed() > FRESH)
        {
            let root = self.project.workspace().folders.root.clone();
            self.listing = Some(spawn_blocking(move || project_paths(&root)));
        }
        let patience = if self.listed.is_none() {
            Duration::MAX
        } else if typed.is_empty() {
            LISTING_PATIENCE
        } else {
            Duration::ZERO
        };
        if let Some(listing) =
            self.listing.as_mut().filter(|listing| listing.is_finished() || !patience.is_zero())
            && let Ok(paths) = tokio::time::timeout(patience, listing).await
        {
            self.paths = paths.unwrap_or_default();
            self.listing = None;
            self.listed = Some(Instant::now());
        }
    }

    fn best_paths(&self, typed: &str) -> Vec<&str> {
        if typed.is_empty() {
            return self.paths.iter().take(MOST_ITEMS).map(|path| path.name.as_str()).collect();
        }
        let wanted = Letters::of(typed);
        let possible = self.paths.par_iter().filter(|path| path.letters.include(wanted));
        let candidates = possible.map(|path| (path.name.as_str(), path.name.as_str()));
        block_in_place(|| fuzzy::best(typed, candidates, MOST_ITEMS))
    }

    async fn mentions(&mut self, typed: &str) -> Vec<MenuItem> {
        self.refresh_paths(typed).await;
        let has_lsp = self.project.workspace().has_lsp();

        let resources = self.project.mcp().resources();
        let resources = resources
            .iter()
            .map(|(name, listing)| (name.as_str(), listing["name"].as_str().unwrap_or_default()));
        let sources = SOURCES.into_iter().filter(|(name, _)| has_lsp || *name != "diagnostics");
        let paths = self.best_paths(typed).into_iter();
        let paths = paths.map(|path| (path, if path.ends_with('/') { "folder" } else { "" }));
        let mut items = ranked(typed, "@", sources.chain(resources).chain(paths));
        if typed.len() >= SHORTEST_SYMBOL && !typed.contains('/') {
            if self.paths.len() <= MOST_PATHS_TO_INDEX_UNASKED {
                self.project.symbols().prepare();
            }
            // Symbols go below the files that have the word as it was typed, and above the looser matches.
            let has_word = |item: &MenuItem| item.word.to_lowercase().contains(&typed.to_lowercase());
            let close = items.iter().take(MOST_MENTIONED_SYMBOLS).take_while(|item| has_word(item)).count();
            let definitions =
                self.definitions(&self.project.symbols().so_far(), typed, "@", MOST_MENTIONED_SYMBOLS);
            let (near, far): (Vec<_>, Vec<_>) = definitions.into_iter().partition(has_word);
            items.splice(close..close, near);
            items.extend(far);
        }
        items
    }

    fn definitions(
        &self,
        outlines: &[Arc<Outline>],
        typed: &str,
        sigil: &str,
        limit: usize,
    ) -> Vec<MenuItem> {
        let mut items = Vec::new();
        for (outline, symbol) in block_in_place(|| symbols::search(outlines, typed, limit)) {
            let file = self.project.workspace().name(&outline.path);
            items.push(item(sigil, &symbol.name, &format!("{file}:{}", symbol.rows().start + 1)));
        }
        items
    }
}

/// Files and folders, shallow ones first.
fn project_paths(root: &std::path::Path) -> Paths {
    let (files, folders) = search::tree(root, |_| true);
    let named = |path: &PathBuf, ending: &str| {
        Some([path.to_str()?.get(root.as_os_str().len() + 1..)?, ending].concat())
    };
    let mut paths: Vec<String> = files
        .iter()
        .filter_map(|file| named(file, ""))
        .chain(folders.iter().filter_map(|folder| named(folder, "/")))
        .collect();
    paths.sort_unstable();
    paths.sort_by_cached_key(|path| (path.starts_with('.'), path.trim_end_matches('/').matches('/').count()));
    paths.into_iter().map(|name| ListedPath { letters: Letters::of(&name), name }).collect()
}

fn item(sigil: &str, name: &str, about: &str) -> MenuItem {
    MenuItem {
        word: format!("{sigil}{}", name.replace(' ', "\\ ")),
        menu: crate::text::clip::headline(about, 60),
    }
}

fn ranked<'a>(
    typed: &str,
    sigil: &str,
    candidates: impl Iterator<Item = (&'a str, &'a str)>,
) -> Vec<MenuItem> {
    let shown =
        fuzzy::ranked(typed, candidates).into_iter().filter(|(name, _)| !name.contains(char::is_control));
    shown.take(MOST_ITEMS).map(|(name, about)| item(sigil, name, about)).collect()
}
