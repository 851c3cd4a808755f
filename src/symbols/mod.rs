//! The symbol index: built when first needed, and brought up to date before each use.

mod definitions;
mod imports;
mod languages;
pub mod map;
mod outline;
pub mod related;
pub mod runner;
pub mod testing;
pub mod traces;

pub use languages::{Family, Language};
pub use outline::{Kind, LARGEST_SOURCE, Outline, Symbol};

use crate::text::document::Document;
use crate::text::fuzzy;
use crate::workspace::watch::Watch;
use crate::workspace::{Workspace, search};
use anyhow::{Result, ensure};
use rayon::prelude::*;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;
use tokio::task::spawn_blocking;

const MOST_FILES: usize = 100_000;
const MOST_REMEMBERED_TEXTS: usize = 300;

#[derive(PartialEq)]
struct Stamp {
    modified: Option<SystemTime>,
    size: u64,
}

/// A file's outline as the disk had it.
struct Saved {
    stamp: Stamp,
    outline: Arc<Outline>,
}

pub struct Index {
    workspace: Arc<Workspace>,
    watch: Watch,
    /// Locked while the disk is read.
    saved: Mutex<HashMap<PathBuf, Saved>>,
    /// The saved outlines as the last reading left them, in path order.
    latest: Mutex<Arc<Vec<Arc<Outline>>>>,
    /// Outlines of single texts, such as unsaved buffers.
    loose: Mutex<HashMap<PathBuf, (String, Arc<Outline>)>>,
}

/// A symbol with its file.
pub type Found<'a> = (&'a Outline, &'a Symbol);

impl Index {
    pub fn new(workspace: Arc<Workspace>) -> Self {
        Self {
            workspace,
            watch: Watch::default(),
            saved: Mutex::default(),
            latest: Mutex::default(),
            loose: Mutex::default(),
        }
    }

    pub fn outline(&self, path: &Path, text: &str) -> Arc<Outline> {
        if let Some((_, outline)) = self.loose.lock().unwrap().get(path).filter(|(known, _)| known == text) {
            return outline.clone();
        }
        let outline = Arc::new(Outline::of(path, text));
        let mut loose = self.loose.lock().unwrap();
        if loose.len() >= MOST_REMEMBERED_TEXTS {
            loose.clear();
        }
        if text.len() <= LARGEST_SOURCE {
            loose.insert(path.to_owned(), (text.to_owned(), outline.clone()));
        }
        outline
    }

    /// For a change that the watch may not have reported yet.
    pub fn note_change(&self) {
        self.watch.trip();
    }

    /// Every source file as `workspace` has it now.
    pub async fn outlines(self: &Arc<Self>, workspace: &Workspace) -> Result<Arc<Vec<Arc<Outline>>>> {
        ensure!(self.workspace.folders.is_project(), "your home folder or / is no project to index");
        let index = self.clone();
        let unsaved = workspace.unsaved_texts(&workspace.folders.root).await?;
        let current = move || {
            index.read_disk()?;
            if unsaved.is_empty() {
                return Ok(index.so_far());
            }
            let mut outlines = index.so_far().to_vec();
            outlines.retain(|outline| !unsaved.contains_key(&outline.path));
            outlines.extend(unsaved.iter().map(|(path, text)| index.outline(path, text)));
            Ok(Arc::new(outlines))
        };
        spawn_blocking(current).await?
    }

    /// The saved files as they were last read, without waiting.
    pub fn so_far(&self) -> Arc<Vec<Arc<Outline>>> {
        self.latest.lock().unwrap().clone()
    }

    /// Starts on an index that is likely to be needed.
    pub fn prepare(self: &Arc<Self>) {
        if self.workspace.folders.is_project() && self.saved.try_lock().is_ok() {
            let index = self.clone();
            spawn_blocking(move || index.read_disk());
        }
    }

    fn read_disk(&self) -> Result<()> {
        let mut saved = self.saved.lock().unwrap();
        if !self.watch.take_change() {
            return Ok(());
        }
        let (files, folders) =
            search::tree(&self.workspace.folders.root, |path| Language::of(path).is_some());
        if files.len() > MOST_FILES {
            self.watch.trip();
            anyhow::bail!("the project has over {MOST_FILES} source files, too many to index");
        }
        self.watch.cover(folders);
        let known = &*saved;
        let fresh = Mutex::new(HashMap::with_capacity(files.len()));
        in_background(&files, |path| {
            if let Some(file) = Saved::read(path, known.get(path)) {
                fresh.lock().unwrap().insert(path.clone(), file);
            }
        });
        *saved = fresh.into_inner().unwrap();
        let mut outlines: Vec<Arc<Outline>> = saved.values().map(|file| file.outline.clone()).collect();
        outlines.sort_unstable_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
        *self.latest.lock().unwrap() = Arc::new(outlines);
        Ok(())
    }
}

impl Saved {
    /// Only a file that has changed since `earlier` is parsed again.
    fn read(path: &Path, earlier: Option<&Self>) -> Option<Self> {
        let file = path.symlink_metadata().ok()?;
        if !file.is_file() || file.len() > LARGEST_SOURCE as u64 {
            return None;
        }
        let stamp = Stamp { modified: file.modified().ok(), size: file.len() };
        if let Some(earlier) = earlier
            && earlier.stamp == stamp
        {
            return Some(Self { stamp, outline: earlier.outline.clone() });
        }
        let bytes = std::fs::read(path).ok()?;
        let text = Document::decode(&bytes).ok()?.text();
        Some(Self { stamp, outline: Arc::new(Outline::of(path, &text)) })
    }
}

/// Works on every core, on threads of their own that give way to the editor and to searches.
fn in_background(paths: &[PathBuf], work: impl Fn(&PathBuf) + Sync) {
    let pool =
        rayon::ThreadPoolBuilder::new().start_handler(|_| crate::platform::process::yield_priority()).build();
    pool.expect("threads can be started").install(|| paths.par_iter().with_max_len(8).for_each(&work));
}

/// The best fuzzy matches, with those that have just this name first.
pub fn search<'a>(outlines: &'a [Arc<Outline>], query: &str, limit: usize) -> Vec<Found<'a>> {
    let wanted = fuzzy::Letters::of(query);
    let candidates = outlines.par_iter().flat_map_iter(|outline| {
        outline
            .symbols
            .iter()
            .filter(|symbol| symbol.letters.include(wanted))
            .map(|symbol| (&*symbol.name, (&**outline, symbol)))
    });
    fuzzy::best(query, candidates, limit)
}

/// The symbols with just this name, with or without their owner's.
pub fn named<'a>(outlines: &'a [Arc<Outline>], name: &'a str) -> impl Iterator<Item = Found<'a>> {
    let all =
        outlines.iter().flat_map(|outline| outline.symbols.iter().map(move |symbol| (&**outline, symbol)));
    let dotted = name.replace("::", ".");
    all.filter(move |(_, symbol)| symbol.is_called(name) || symbol.is_called(&dotted))
}
