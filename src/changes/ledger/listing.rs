//! Looking at one folder: which members are as they were, which need a copy, and which are build output.

use super::git::Index;
use super::picture::{Folder, Known, Node, Sight, Source};
use crate::log::Versions;
use crate::platform::stirring::Watches;
use crate::platform::{Stamp, files};
use crate::protocol::FileKind;
use crate::text::document::strays;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use std::collections::HashMap;
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::sync::Arc;

const IGNORE_FILE: &str = ".gitignore";
const VERSION_CONTROL: [&str; 4] = [".git", ".hg", ".svn", ".jj"];
/// Build output, whether or not anything ignores it.
const ALWAYS_OUTPUT: [&str; 6] =
    ["node_modules", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".tox"];
/// A folder that has one of these is the same.
const SIGNS_OF_OUTPUT: [&str; 3] = ["CACHEDIR.TAG", "pyvenv.cfg", "CMakeCache.txt"];
/// Build output where it is ignored.
const OUTPUT_IF_IGNORED: [&str; 24] = [
    "target",
    "build",
    "_build",
    "dist",
    "out",
    "obj",
    "bin",
    "vendor",
    "deps",
    "coverage",
    "venv",
    ".venv",
    ".cache",
    ".next",
    ".nuxt",
    ".svelte-kit",
    ".turbo",
    ".gradle",
    ".build",
    ".zig-cache",
    "zig-out",
    ".direnv",
    ".terraform",
    "Pods",
];

/// What a folder inherits from those above it.
#[derive(Clone, Default)]
pub struct Rules {
    /// The innermost last.
    ignores: Arc<Vec<Arc<Gitignore>>>,
    is_ignored: bool,
}

pub struct Visit {
    path: PathBuf,
    rules: Rules,
    /// Every folder below is to be visited too.
    is_deep: bool,
    /// Git's index spares copies on the first look only.
    is_first: bool,
    index: Option<Arc<Index>>,
}

pub struct Listed {
    pub path: PathBuf,
    pub folder: Folder,
    pub below: Vec<Visit>,
}

pub struct Listing<'a> {
    pub known: &'a HashMap<PathBuf, Folder>,
    pub remembered: &'a HashMap<PathBuf, Folder>,
    pub watches: &'a Watches,
    pub state: &'a Path,
    pub versions: &'a Versions,
    pub sight: Sight,
}

impl Rules {
    fn with(&self, folder: &Path, file: &Path) -> Self {
        let mut builder = GitignoreBuilder::new(folder);
        builder.add(file);
        let mut ignores = self.ignores.to_vec();
        ignores.extend(builder.build().ok().map(Arc::new));
        Self { ignores: Arc::new(ignores), is_ignored: self.is_ignored }
    }

    fn ignore(&self, path: &Path, is_folder: bool) -> bool {
        let mut verdicts = self.ignores.iter().rev().map(|ignores| ignores.matched(path, is_folder));
        self.is_ignored
            || verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
    }
}

impl Visit {
    pub fn whole(root: &Path, is_first: bool) -> Self {
        let global = GitignoreBuilder::new(root).build_global().0;
        let mut rules = Rules { ignores: Arc::new(vec![Arc::new(global)]), is_ignored: false };
        let top = super::git::top_of(root);
        if let Some(top) = top {
            rules = rules.with(top, &top.join(".git/info/exclude"));
            let above: Vec<&Path> =
                root.ancestors().skip(1).take_while(|folder| folder.starts_with(top)).collect();
            for folder in above.into_iter().rev() {
                rules = rules.with(folder, &folder.join(IGNORE_FILE));
            }
        }
        let index = top.filter(|_| is_first).map(|top| Index::read(top, root));
        Self { path: root.to_owned(), rules, is_deep: true, is_first, index }
    }

    pub fn again(rules: Rules, path: PathBuf) -> Self {
        Self { path, rules, is_deep: false, is_first: false, index: None }
    }
}

impl Listing<'_> {
    /// `None` if it cannot be listed. What was known of it then stays, unless its parent says that it is gone.
    pub fn of(&self, mut visit: Visit) -> Option<Listed> {
        // Watching first leaves no moment in which a change goes unnoticed.
        self.watches.add(&visit.path);
        let members = members_of(&visit.path)?;
        let known = self.known.get(&visit.path);
        let old = |name: &str| known?.members.get(name);
        let is_nested_repository = visit.is_first
            && members.iter().any(|(name, _)| name == ".git")
            && visit.index.as_ref().is_none_or(|index| !index.is_of(&visit.path));
        if is_nested_repository {
            visit.index = Some(Index::read(&visit.path, &visit.path));
        }
        let ignore_file =
            members.iter().find(|(name, _)| name == IGNORE_FILE).map(|(_, file)| Stamp::from(file));
        let rules = match ignore_file {
            Some(_) => visit.rules.with(&visit.path, &visit.path.join(IGNORE_FILE)),
            None => visit.rules.clone(),
        };
        let old_ignore_file = match old(IGNORE_FILE) {
            Some(Node::File(known)) => Some(known.stamp),
            _ => None,
        };
        let is_deep = visit.is_deep || ignore_file != old_ignore_file;

        let mut folder = Folder { rules: visit.rules.clone(), ..Folder::default() };
        let mut below = Vec::new();
        for (name, metadata) in members {
            if is_not_the_projects(&name) {
                continue;
            }
            let node = if metadata.is_dir() {
                let path = visit.path.join(strays::path_of(&name));
                let is_ignored = rules.ignore(&path, true);
                let node = self.folder(&visit, &path, &metadata, old(&name), is_ignored);
                let is_unvisited = old(&name) != Some(&node) || !self.known.contains_key(&path);
                if node != Node::Output && (is_deep || is_unvisited) {
                    let rules = Rules { is_ignored, ..rules.clone() };
                    below.push(Visit {
                        path,
                        rules,
                        is_deep: true,
                        is_first: visit.is_first,
                        index: visit.index.clone(),
                    });
                }
                node
            } else if metadata.is_file() || metadata.is_symlink() {
                folder.has_shared_file |= files::has_other_names(&metadata);
                Node::File(self.file(&visit, &rules, &name, &metadata, old(&name)))
            } else {
                continue;
            };
            folder.members.insert(name, node);
        }
        Some(Listed { path: visit.path, folder, below })
    }

    /// A folder stays what it was first taken for.
    fn folder(
        &self,
        visit: &Visit,
        path: &Path,
        metadata: &Metadata,
        old: Option<&Node>,
        is_ignored: bool,
    ) -> Node {
        let is_output = match old {
            Some(Node::Output) => true,
            Some(Node::Folder { .. }) => false,
            _ => {
                let is_named = |names: &[&str]| names.iter().any(|name| path.ends_with(name));
                let starts_ignoring = is_ignored && !visit.rules.is_ignored;
                let looks_so = is_named(&ALWAYS_OUTPUT)
                    || starts_ignoring && (self.sight == Sight::AfterProgram || is_named(&OUTPUT_IF_IGNORED))
                    || SIGNS_OF_OUTPUT.iter().any(|sign| path.join(sign).exists());
                path == self.state
                    || looks_so && visit.index.as_ref().is_none_or(|index| !index.has_files_below(path))
            }
        };
        if is_output {
            return Node::Output;
        }
        Node::Folder { mode: files::mode_of(metadata), inode: Stamp::from(metadata).inode }
    }

    fn file(
        &self,
        visit: &Visit,
        rules: &Rules,
        name: &str,
        metadata: &Metadata,
        old: Option<&Node>,
    ) -> Known {
        let stamp = Stamp::from(metadata);
        let unchanged = |node: Option<&Node>| match node {
            Some(Node::File(known)) if known.stamp == stamp && !known.is_fresh => Some(known.clone()),
            _ => None,
        };
        if let Some(known) = unchanged(old) {
            return known;
        }
        let earlier = self.remembered.get(&visit.path).and_then(|folder| folder.members.get(name));
        let is_still_there = |known: &Known| matches!(&known.source, Source::Copy(digest) if self.versions.get(digest).is_ok());
        if let Some(known) = unchanged(earlier).filter(is_still_there) {
            return known;
        }
        let kind = if metadata.is_symlink() {
            FileKind::Link
        } else {
            FileKind::File { mode: Some(files::mode_of(metadata)) }
        };
        let mut known = Known { stamp, kind, source: Source::Pending, is_fresh: false, is_ignored: false };
        match visit.index.as_ref().and_then(|index| index.clean_blob(&visit.path, name, stamp)) {
            Some(blob) => known.source = Source::Blob(blob.into()),
            None => known.is_ignored = rules.ignore(&visit.path.join(strays::path_of(name)), false),
        }
        known
    }
}

fn members_of(folder: &Path) -> Option<Vec<(String, Metadata)>> {
    if folder.is_symlink() {
        return None;
    }
    let mut members = Vec::new();
    for member in folder.read_dir().ok()? {
        let member = member.ok()?;
        match member.metadata() {
            Ok(metadata) => {
                members.push((strays::name_of(member.file_name().as_ref()).into_owned(), metadata))
            }
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => {}
            Err(_) => return None,
        }
    }
    Some(members)
}

/// Version control's own, an editor's swap file, or a draft of Misar's.
fn is_not_the_projects(name: &str) -> bool {
    let is_swap_file =
        name.starts_with('.') && matches!(name.as_bytes(), [.., b'.', b's', b'w', b'a'..=b'p' | b'x']);
    VERSION_CONTROL.contains(&name) || is_swap_file || name.starts_with(crate::changes::disk::DRAFT)
}
