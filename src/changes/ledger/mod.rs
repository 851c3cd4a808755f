//! Recording what programs change in a project.
//!
//! The ledger keeps a picture of the tree, with a copy of each file or the name of its blob in git. Whatever
//! runs a program is bracketed: the picture is brought up to date before and after, and what differs is its doing.

mod capture;
mod git;
mod journal;
mod listing;
mod picture;
mod steps;
mod sweeping;

pub use capture::Effort;
pub use git::head;
pub use steps::Record;

use crate::log::{ChatLog, Store, Versions};
use crate::platform::Stamp;
use crate::protocol::{Cause, Entry, Saving};
use anyhow::Result;
use journal::Journal;
use picture::{Difference, Node, Picture, Sight, TooManyFiles};
use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

pub struct Ledger {
    root: PathBuf,
    /// Misar's own folder, which is no part of any project.
    state: PathBuf,
    store: Arc<Store>,
    books: Mutex<Books>,
    open_brackets: AtomicUsize,
    /// What the user or an edit tool is writing, or has written since the picture was last brought up to date.
    claims: Mutex<Claims>,
}

#[derive(Default)]
enum Books {
    #[default]
    Unopened,
    Open(Box<Open>),
    /// The tree has too many files.
    Hopeless,
}

struct Open {
    picture: Picture,
    versions: Arc<Versions>,
    /// `None` if nothing is to be stored.
    journal: Option<Journal>,
    brackets: BTreeMap<u64, Watching>,
    last_bracket: u64,
}

#[derive(Default)]
struct Claims {
    /// By edit tools.
    writing: Vec<PathBuf>,
    /// By the user. A save that fails never says that it is done.
    saving: Vec<PathBuf>,
    written: Vec<PathBuf>,
    /// Those of `written` that the user saved.
    saved: Vec<PathBuf>,
}

struct Watching {
    chat: String,
    differences: BTreeMap<PathBuf, Seen>,
}

struct Seen {
    difference: Difference,
    /// Another chat's program was running too.
    is_shared: bool,
}

/// One program's time. It must be ended.
pub struct Bracket {
    id: u64,
    head: Option<String>,
    other_hosts: Vec<journal::Neighbour>,
    /// Files that will not be recorded. Only a ledger's first bracket names them.
    pub beyond_budget: Vec<PathBuf>,
}

/// Who is running during a bracket.
pub struct Author {
    pub cause: Cause,
    /// It may well move HEAD itself.
    pub uses_git: bool,
}

/// While it lives, changes at its paths are not put down to any program.
pub struct Claim<'a> {
    ledger: &'a Ledger,
    paths: Vec<PathBuf>,
}

impl Author {
    pub fn of(cause: Cause) -> Self {
        Self { cause, uses_git: false }
    }
}

impl Ledger {
    pub fn new(root: PathBuf, state: PathBuf, store: Arc<Store>) -> Self {
        Self {
            root,
            state,
            store,
            books: Mutex::default(),
            open_brackets: 0.into(),
            claims: Mutex::default(),
        }
    }

    /// Fails if a file's present content cannot be kept, and gives `None` for a tree with too many files. It blocks.
    pub fn begin(&self, chat: &ChatLog, effort: &Effort) -> Result<Option<Bracket>> {
        let mut books = self.books.lock().unwrap();
        let is_first = matches!(*books, Books::Unopened);
        if is_first {
            *books = Books::Open(Box::new(self.open(chat.is_stored())?));
        }
        let Books::Open(open) = &mut *books else { return Ok(None) };
        // From here on, claims are noted.
        self.open_brackets.fetch_add(1, Ordering::SeqCst);
        if let Err(error) = self.catch_up(open, effort) {
            self.open_brackets.fetch_sub(1, Ordering::SeqCst);
            if !error.is::<TooManyFiles>() {
                return Err(error);
            }
            *books = Books::Hopeless;
            return Ok(None);
        }
        open.last_bracket += 1;
        let id = open.last_bracket;
        let chat = chat.id();
        let mut other_hosts = Vec::new();
        if let Some(journal) = &mut open.journal {
            journal.begin(id, &chat);
            other_hosts = journal.neighbours();
        }
        open.brackets.insert(id, Watching { chat, differences: BTreeMap::new() });
        let beyond_budget = if id == 1 { open.picture.uncopied() } else { Vec::new() };
        Ok(Some(Bracket { id, head: head(&self.root), other_hosts, beyond_budget }))
    }

    /// Logs what has changed since the bracket began. It blocks.
    pub fn end(&self, bracket: Bracket, author: &Author, chat: &ChatLog) -> Record {
        let mut books = self.books.lock().unwrap();
        let Books::Open(open) = &mut *books else { return Record::default() };
        let failure = self.catch_up(open, &Effort::default()).err();
        self.open_brackets.fetch_sub(1, Ordering::SeqCst);
        let seen = open.brackets.remove(&bracket.id).map(|watching| watching.differences).unwrap_or_default();
        if open.brackets.is_empty() {
            self.claims.lock().unwrap().saving.clear();
        }
        let mut record = Record::default();
        if !seen.is_empty() {
            let has_moved = !author.uses_git && head(&self.root) != bracket.head;
            let had_company =
                open.journal.as_ref().is_some_and(|journal| journal.had_company(&bracket.other_hosts));
            let authored = seen.into_values().map(|seen| {
                let is_uncertain = has_moved || had_company || seen.is_shared;
                (seen.difference, if is_uncertain { Cause::Uncertain } else { author.cause })
            });
            record = steps::log(authored.collect(), &open.versions, chat, bracket.head);
        }
        record.failure = failure.map(|error| format!("{error:#}")).or(record.failure);
        if let Some(journal) = &mut open.journal {
            journal.end(bracket.id);
        }
        record
    }

    /// For a write by an edit tool. What a running program has done so far is noted first.
    pub fn claim(&self, paths: Vec<PathBuf>) -> Claim<'_> {
        self.catch_up_if_watching();
        self.claims.lock().unwrap().writing.extend(paths.iter().cloned());
        Claim { ledger: self, paths }
    }

    /// It does not block.
    pub fn note_save(self: &Arc<Self>, path: &Path, stage: Saving) {
        if self.open_brackets.load(Ordering::SeqCst) == 0 || !path.starts_with(&self.root) {
            return;
        }
        let mut claims = self.claims.lock().unwrap();
        if stage == Saving::Begun {
            return claims.saving.push(path.to_owned());
        }
        claims.saving.retain(|saving| saving != path);
        claims.written.push(path.to_owned());
        claims.saved.push(path.to_owned());
        let ledger = self.clone();
        tokio::task::spawn_blocking(move || ledger.catch_up_if_watching());
    }

    /// Logs what has changed since a host died while this chat ran a program. It blocks.
    pub fn recover(&self, chat: &ChatLog) -> Option<Record> {
        let versions = self.store.versions();
        versions.folder().filter(|folder| folder.is_dir())?;
        versions.hold().ok()?;
        let orphan = journal::orphan_of(versions, &chat.id())?;
        let mut picture = Picture::of(self.root.clone(), self.state.clone(), orphan.folders());
        let update = picture.update(Sight::AfterProgram, versions, &Effort::default());
        let authored = update.differences.into_iter().map(|difference| (difference, Cause::Uncertain));
        let record = steps::log(authored.collect(), versions, chat, None);
        orphan.settle();
        Some(record)
    }

    /// Drops the copies that nothing refers to: at once if chats have been deleted, else daily and in the background.
    pub fn tidy(&self, chats_deleted: bool) {
        let store = self.store.clone();
        if chats_deleted {
            sweeping::sweep(&store);
        } else if store.versions().is_sweep_due() {
            std::thread::spawn(move || sweeping::sweep(&store));
        }
    }

    fn open(&self, is_stored: bool) -> Result<Open> {
        let versions = if is_stored { self.store.versions().clone() } else { Arc::new(Versions::passing()?) };
        versions.hold()?;
        let mut picture = Picture::blank(self.root.clone(), self.state.clone());
        let mut journal = None;
        if let Some(folder) = versions.folder() {
            picture.remember(journal::inherit(folder));
            journal = Some(Journal::create(folder)?);
        }
        Ok(Open { picture, versions, journal, brackets: BTreeMap::new(), last_bracket: 0 })
    }

    fn catch_up_if_watching(&self) {
        if self.open_brackets.load(Ordering::SeqCst) == 0 {
            return;
        }
        tokio::task::block_in_place(|| {
            if let Books::Open(open) = &mut *self.books.lock().unwrap() {
                // What fails now is tried again, and reported, when a bracket ends.
                let _ = self.catch_up(open, &Effort::default());
            }
        });
    }

    /// Brings the picture up to date, and hands what differs to the chats whose programs are running.
    fn catch_up(&self, open: &mut Open, effort: &Effort) -> Result<()> {
        let sight = if open.brackets.is_empty() { Sight::Unwatched } else { Sight::AfterProgram };
        let mut claimed =
            HashSet::<PathBuf>::from_iter(std::mem::take(&mut self.claims.lock().unwrap().written));
        let update = open.picture.update(sight, &open.versions, effort);
        if let Some(journal) = &mut open.journal {
            journal.note(&open.picture, &update.touched);
        }
        // Those that came meanwhile may or may not have been seen, so they count now and next time.
        let mut claims = self.claims.lock().unwrap();
        claimed.extend(claims.written.iter().chain(&claims.writing).chain(&claims.saving).cloned());
        let saved = std::mem::take(&mut claims.saved);
        drop(claims);
        for watching in open.brackets.values_mut() {
            watching.disown(&saved);
        }
        let mut oldest_by_chat: BTreeMap<String, &mut Watching> = BTreeMap::new();
        for watching in open.brackets.values_mut() {
            oldest_by_chat.entry(watching.chat.clone()).or_insert(watching);
        }
        let is_shared = oldest_by_chat.len() > 1;
        for difference in update.differences {
            if !difference.path.ancestors().any(|path| claimed.contains(path)) {
                for watching in oldest_by_chat.values_mut() {
                    watching.add(difference.clone(), is_shared);
                }
            }
        }
        update.failure.map_or(Ok(()), Err)
    }
}

impl Watching {
    /// The editor's word of a save can come after its file was seen, and taken for the program's.
    fn disown(&mut self, saved: &[PathBuf]) {
        for path in saved {
            let seen = self.differences.get(path).and_then(|seen| seen.difference.after.as_ref());
            if let Some(Node::File(known)) = seen
                && path.symlink_metadata().is_ok_and(|now| Stamp::from(&now) == known.stamp)
            {
                self.differences.remove(path);
            }
        }
    }

    fn add(&mut self, difference: Difference, is_shared: bool) {
        match self.differences.get_mut(&difference.path) {
            Some(seen) => {
                // Somebody else's change lies between the two.
                seen.is_shared |= is_shared
                    || !picture::is_same(seen.difference.after.as_ref(), difference.before.as_ref());
                seen.difference.after = difference.after;
            }
            None => _ = self.differences.insert(difference.path.clone(), Seen { difference, is_shared }),
        }
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        self.ledger.catch_up_if_watching();
        let mut claims = self.ledger.claims.lock().unwrap();
        for path in self.paths.iter().rev() {
            if let Some(at) = claims.writing.iter().rposition(|claimed| claimed == path) {
                claims.writing.swap_remove(at);
            }
        }
    }
}

/// Logs the commit that the next steps are made on, unless the chat knows it.
pub fn note_head(chat: &ChatLog, commit: Option<String>) {
    if let Some(commit) = commit.filter(|commit| chat.state().last_head() != Some(commit)) {
        chat.append(Entry::Head { commit });
    }
}
