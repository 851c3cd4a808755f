//! One host's picture on disk: a line for each change to a folder, and for each bracket's start and end.
//!
//! It tells what a program changed even if the host died under it, and spares the next host its copies.
//! It is locked for as long as its host lives.

use super::picture::{Folder, Picture, Source};
use crate::log::Versions;
use crate::platform::private_file;
use crate::text::document::strays;
use anyhow::Result;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

const FOLDER: &str = "journals";
/// Each line starts with one of these. Lines of folders without copies need not be parsed to find the copies.
const WITH_COPIES: &str = "copies ";
const WITHOUT_COPIES: &str = "folder ";
const BEGIN: &str = "begin ";
const END: &str = "end ";

pub struct Journal {
    path: PathBuf,
    file: File,
}

/// Another host's journal at one moment.
#[derive(PartialEq)]
pub struct Neighbour {
    path: PathBuf,
    length: u64,
}

/// The journal of a host that has died, which this one has locked.
struct Left {
    path: PathBuf,
    file: File,
    text: String,
}

/// A bracket that never ended.
pub struct Orphan {
    journal: Left,
    id: String,
    /// Where its first line is.
    start: usize,
}

impl Journal {
    pub fn create(store: &Path) -> Result<Self> {
        let folder = store.join(FOLDER);
        crate::platform::private_folder(&folder)?;
        let name = format!("{:016x}", fastrand::u64(..));
        // Under a hidden name until it is locked, or another host could take it for a dead one's.
        let draft = folder.join(format!(".{name}"));
        let file = private_file().create_new(true).append(true).open(&draft)?;
        file.lock()?;
        let path = folder.join(name);
        std::fs::rename(draft, &path)?;
        Ok(Self { path, file })
    }

    pub fn note(&mut self, picture: &Picture, touched: &[PathBuf]) {
        if touched.is_empty() {
            return;
        }
        let mut lines = BufWriter::with_capacity(256 << 10, &self.file);
        let mut write = || {
            for path in touched {
                let folder = picture.folder(path);
                let has_copies = folder.is_some_and(|folder| copies(folder).next().is_some());
                lines.write_all(if has_copies { WITH_COPIES } else { WITHOUT_COPIES }.as_bytes())?;
                serde_json::to_writer(&mut lines, &(strays::name_of(path), folder))?;
                lines.write_all(b"\n")?;
            }
            lines.flush()
        };
        warn_of(write());
    }

    pub fn begin(&mut self, bracket: u64, chat: &str) {
        // The line break in front ends what a full disk may have cut short.
        warn_of(self.file.write_all(format!("\n{BEGIN}{bracket} {chat}\n").as_bytes()));
    }

    pub fn end(&mut self, bracket: u64) {
        warn_of(self.file.write_all(format!("\n{END}{bracket}\n").as_bytes()));
    }

    pub fn neighbours(&self) -> Vec<Neighbour> {
        let others =
            all_in(self.path.parent().unwrap_or(&self.path)).into_iter().filter(|path| *path != self.path);
        others.filter_map(|path| Some(Neighbour { length: path.metadata().ok()?.len(), path })).collect()
    }

    /// Whether another host has run a program since its journal was as in `earlier`.
    pub fn had_company(&self, earlier: &[Neighbour]) -> bool {
        let is_running = |other: &Neighbour| {
            let is_alive = File::open(&other.path).is_ok_and(|file| file.try_lock_shared().is_err());
            is_alive && !open_brackets(&text_of(&other.path)).is_empty()
        };
        self.neighbours().iter().any(|other| !earlier.contains(other) || is_running(other))
    }
}

impl Orphan {
    /// The tree as it was when the bracket began.
    pub fn folders(&self) -> HashMap<PathBuf, Folder> {
        replay(&self.journal.text[..self.start], &[WITH_COPIES, WITHOUT_COPIES])
    }

    pub fn settle(mut self) {
        warn_of(self.journal.file.write_all(format!("\n{END}{}\n", self.id).as_bytes()));
    }
}

pub fn orphan_of(versions: &Versions, chat: &str) -> Option<Orphan> {
    left_in(versions.folder()?).find_map(|journal| {
        let (id, bracket) =
            open_brackets(&journal.text).into_iter().find(|(_, bracket)| bracket.chat == chat)?;
        Some(Orphan { id: id.to_owned(), start: bracket.start, journal })
    })
}

/// The folders of which dead hosts have copies. Their journals go, unless a bracket is still open.
pub fn inherit(store: &Path) -> HashMap<PathBuf, Folder> {
    let mut folders = HashMap::new();
    for journal in left_in(store) {
        folders.extend(replay(&journal.text, &[WITH_COPIES]));
        if open_brackets(&journal.text).is_empty() {
            let _ = std::fs::remove_file(&journal.path);
        }
    }
    folders
}

/// The copies that an open bracket needs. All other journals go, since their copies will.
pub fn digests_in_use(store: &Path, has_chat: impl Fn(&str) -> bool) -> Result<HashSet<String>> {
    let mut digests = HashSet::new();
    for journal in left_in(store) {
        let waiting = open_brackets(&journal.text);
        let starts: Vec<usize> =
            waiting.values().filter(|open| has_chat(open.chat)).map(|open| open.start).collect();
        if starts.is_empty() {
            std::fs::remove_file(&journal.path)?;
        }
        for start in starts {
            let folders = replay(&journal.text[..start], &[WITH_COPIES]);
            digests.extend(folders.values().flat_map(copies).map(String::from));
        }
    }
    Ok(digests)
}

fn copies(folder: &Folder) -> impl Iterator<Item = &str> {
    folder.files().filter_map(|(_, known)| match &known.source {
        Source::Copy(digest) => Some(&**digest),
        _ => None,
    })
}

fn all_in(folder: &Path) -> Vec<PathBuf> {
    crate::workspace::files_in(folder, |name| !name.starts_with('.'))
}

fn left_in(store: &Path) -> impl Iterator<Item = Left> {
    all_in(&store.join(FOLDER)).into_iter().filter_map(|path| {
        let file = File::options().append(true).open(&path).ok()?;
        file.try_lock().ok()?;
        Some(Left { text: text_of(&path), path, file })
    })
}

fn text_of(journal: &Path) -> String {
    String::from_utf8_lossy(&std::fs::read(journal).unwrap_or_default()).into_owned()
}

struct OpenBracket<'a> {
    chat: &'a str,
    start: usize,
}

/// By id.
fn open_brackets(text: &str) -> BTreeMap<&str, OpenBracket<'_>> {
    let mut open = BTreeMap::new();
    let mut start = 0;
    for line in text.split('\n') {
        if let Some((id, chat)) = line.strip_prefix(BEGIN).and_then(|rest| rest.split_once(' ')) {
            open.insert(id, OpenBracket { chat, start });
        } else if let Some(id) = line.strip_prefix(END) {
            open.remove(id);
        }
        start += line.len() + 1;
    }
    open
}

fn replay(text: &str, kinds: &[&str]) -> HashMap<PathBuf, Folder> {
    let mut folders = HashMap::new();
    for line in text.lines().filter_map(|line| kinds.iter().find_map(|kind| line.strip_prefix(kind))) {
        match serde_json::from_str::<(String, Option<Folder>)>(line) {
            Ok((name, Some(folder))) => _ = folders.insert(strays::path_of(&name), folder),
            Ok((name, None)) => _ = folders.remove(&strays::path_of(&name)),
            Err(error) => tracing::warn!("a line of a journal is damaged: {error}"),
        }
    }
    folders
}

/// The picture in memory is still true, so the run goes on.
fn warn_of(written: std::io::Result<()>) {
    if let Err(error) = written {
        tracing::warn!("the ledger's journal cannot be written: {error}");
    }
}
