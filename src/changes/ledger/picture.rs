//! The tree as it was last seen, and what has become different since.

use super::capture::{Effort, capture};
use super::listing::{Listing, Rules, Visit};
use crate::log::Versions;
use crate::platform::Stamp;
use crate::platform::stirring::{Stirred, Watches};
use crate::protocol::FileKind;
use crate::text::document::strays;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

pub const MOST_FILES: usize = 500_000;

#[derive(Debug)]
pub struct TooManyFiles;

impl std::fmt::Display for TooManyFiles {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "the project has over {MOST_FILES} files")
    }
}

impl std::error::Error for TooManyFiles {}

#[derive(Default, Serialize, Deserialize)]
pub struct Folder {
    pub members: BTreeMap<String, Node>,
    /// Those that it inherits.
    #[serde(skip)]
    pub rules: Rules,
    /// A file in it has a name elsewhere too, where a write raises no event here.
    #[serde(skip)]
    pub has_shared_file: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Node {
    File(Known),
    Folder {
        mode: u32,
        inode: u64,
    },
    /// A folder of build output, which is not looked into.
    Output,
}

/// A file or a link.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Known {
    pub stamp: Stamp,
    pub kind: FileKind,
    pub source: Source,
    /// It was read so soon after a change that another could leave its stamp as it is.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_fresh: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_ignored: bool,
}

/// Where its bytes can be had.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    /// In the store, under this digest.
    Copy(Box<str>),
    /// In git, as this blob.
    Blob(Box<str>),
    /// It is too large, or cannot be read.
    Nowhere,
    /// It has yet to be copied.
    Pending,
}

#[derive(Clone)]
pub struct Difference {
    pub path: PathBuf,
    pub before: Option<Node>,
    pub after: Option<Node>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Sight {
    /// Nobody wants the differences.
    Unwatched,
    AfterProgram,
}

#[derive(Default)]
pub struct Update {
    pub differences: Vec<Difference>,
    /// The folders that are not as they were.
    pub touched: Vec<PathBuf>,
    /// Why the picture is not whole. It is tried again next time.
    pub failure: Option<anyhow::Error>,
}

pub struct Picture {
    root: PathBuf,
    state: PathBuf,
    folders: HashMap<PathBuf, Folder>,
    /// The copies that an earlier host made, until the first look.
    remembered: HashMap<PathBuf, Folder>,
    watches: Watches,
    /// Folders to look at whether or not an event names them.
    suspects: BTreeSet<PathBuf>,
    is_stale: bool,
}

impl Picture {
    pub fn blank(root: PathBuf, state: PathBuf) -> Self {
        Self::of(root, state, HashMap::new())
    }

    pub fn of(root: PathBuf, state: PathBuf, folders: HashMap<PathBuf, Folder>) -> Self {
        let watches = Watches::new();
        Self {
            root,
            state,
            folders,
            remembered: HashMap::new(),
            watches,
            suspects: BTreeSet::new(),
            is_stale: true,
        }
    }

    pub fn remember(&mut self, folders: HashMap<PathBuf, Folder>) {
        self.remembered = folders;
    }

    pub fn folder(&self, path: &Path) -> Option<&Folder> {
        self.folders.get(path)
    }

    pub fn uncopied(&self) -> Vec<PathBuf> {
        let mut paths = Vec::new();
        for (path, folder) in &self.folders {
            let lost = folder.files().filter(|(_, known)| known.source == Source::Nowhere);
            paths.extend(lost.map(|(name, _)| path.join(strays::path_of(name))));
        }
        paths.sort();
        paths
    }

    pub fn update(&mut self, sight: Sight, versions: &Versions, effort: &Effort) -> Update {
        let mut update = Update::default();
        let visits = self.due();
        if visits.is_empty() {
            return update;
        }
        let mut fresh = match self.list(visits, sight, versions) {
            Ok(fresh) => fresh,
            Err(error) => {
                self.is_stale = true;
                return Update { failure: Some(error.into()), ..update };
            }
        };
        self.remembered = HashMap::new();
        let unvisited = self.folders.iter().filter(|(path, _)| !fresh.contains_key(*path));
        let unvisited: Vec<&Folder> = unvisited.map(|(_, folder)| folder).collect();
        update.failure = capture(&mut fresh, &unvisited, versions, effort).err();
        // Parents come first, so a folder that has ceased to be one is known by its turn.
        for (path, folder) in fresh {
            if self.is_folder(&path) {
                self.replace(path, folder, sight, &mut update);
            }
        }
        update
    }

    fn due(&mut self) -> Vec<Visit> {
        let suspects = std::mem::take(&mut self.suspects);
        let is_stale = std::mem::take(&mut self.is_stale);
        match self.watches.take() {
            Stirred::Folders(mut stirred) if !is_stale => {
                stirred.extend(suspects);
                let visit = |path: PathBuf| Some(Visit::again(self.folders.get(&path)?.rules.clone(), path));
                stirred.into_iter().filter_map(visit).collect()
            }
            _ => vec![Visit::whole(&self.root, self.folders.is_empty())],
        }
    }

    fn list(
        &self,
        mut visits: Vec<Visit>,
        sight: Sight,
        versions: &Versions,
    ) -> Result<BTreeMap<PathBuf, Folder>, TooManyFiles> {
        let listing = Listing {
            known: &self.folders,
            remembered: &self.remembered,
            watches: &self.watches,
            state: &self.state,
            versions,
            sight,
        };
        let mut fresh = BTreeMap::new();
        let mut files = 0;
        while !visits.is_empty() {
            let round: Vec<_> =
                std::mem::take(&mut visits).into_par_iter().filter_map(|visit| listing.of(visit)).collect();
            for listed in round {
                files += listed.folder.members.len();
                visits.extend(listed.below);
                fresh.insert(listed.path, listed.folder);
            }
            if files > MOST_FILES {
                return Err(TooManyFiles);
            }
        }
        Ok(fresh)
    }

    fn is_folder(&self, path: &Path) -> bool {
        let member =
            || self.folders.get(path.parent()?)?.members.get(&*strays::name_of(path.file_name()?.as_ref()));
        path == self.root || matches!(member(), Some(Node::Folder { .. }))
    }

    fn replace(&mut self, path: PathBuf, folder: Folder, sight: Sight, update: &mut Update) {
        if folder.has_shared_file || folder.files().any(|(_, known)| known.source == Source::Pending) {
            self.suspects.insert(path.clone());
        }
        let old = self.folders.remove(&path);
        if old.as_ref().is_none_or(|old| old.members != folder.members) {
            update.touched.push(path.clone());
            let mut gone = old.unwrap_or_default().members;
            for (name, node) in &folder.members {
                self.compare(&path, name, gone.remove(name), Some(node), sight, update);
            }
            for (name, node) in gone {
                self.compare(&path, &name, Some(node), None, sight, update);
            }
        }
        self.folders.insert(path, folder);
    }

    fn compare(
        &mut self,
        folder: &Path,
        name: &str,
        before: Option<Node>,
        after: Option<&Node>,
        sight: Sight,
        update: &mut Update,
    ) {
        let is_folder = |node: Option<&Node>| matches!(node, Some(Node::Folder { .. }));
        let path = || folder.join(strays::path_of(name));
        if is_folder(before.as_ref()) && !is_folder(after) {
            let path = path();
            for (name, node) in self.folders.remove(&path).unwrap_or_default().members {
                self.compare(&path, &name, Some(node), None, sight, update);
            }
            update.touched.push(path);
        }
        let before = before.filter(|node| *node != Node::Output);
        let after = after.filter(|node| **node != Node::Output);
        if sight == Sight::AfterProgram && !is_same(before.as_ref(), after) {
            update.differences.push(Difference { path: path(), before, after: after.cloned() });
        }
    }
}

impl Folder {
    pub fn files(&self) -> impl Iterator<Item = (&String, &Known)> {
        self.members.iter().filter_map(|(name, node)| match node {
            Node::File(known) => Some((name, known)),
            _ => None,
        })
    }
}

/// Whether they surely hold the same.
pub fn is_same(a: Option<&Node>, b: Option<&Node>) -> bool {
    match (a, b) {
        (Some(Node::Folder { mode: a, .. }), Some(Node::Folder { mode: b, .. })) => a == b,
        (Some(Node::File(a)), Some(Node::File(b))) => match (&a.source, &b.source) {
            (Source::Copy(a_digest), Source::Copy(b_digest)) => a.kind == b.kind && a_digest == b_digest,
            _ => a.kind == b.kind && a.stamp == b.stamp,
        },
        _ => a == b,
    }
}
