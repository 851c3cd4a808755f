//! Where paths lead.

use crate::policy::Folders;
use std::path::{Component, Path, PathBuf};

/// As many as the kernel follows.
const MOST_LINKS: usize = 40;

/// The nearest folder upward with `.misar`, `.mira` or `.git`, short of the home folder and `/`.
pub fn marked_root<'a>(start: &'a Path, home: &'a Path) -> Option<&'a Path> {
    let marked = |folder: &&Path| [".misar", ".mira", ".git"].iter().any(|name| folder.join(name).exists());
    enclosing(start, home).find(marked)
}

/// `start` and the folders above it, short of the home folder and `/`.
pub fn enclosing<'a>(start: &'a Path, home: &'a Path) -> impl Iterator<Item = &'a Path> {
    start.ancestors().take_while(move |folder| *folder != home && folder.parent().is_some())
}

pub fn absolute(path: &Path, folders: &Folders) -> PathBuf {
    path.strip_prefix("~").map_or_else(|_| folders.root.join(path), |below| folders.home.join(below))
}

/// Without `.` and `..`, going by the names alone.
pub fn normalized(path: &Path) -> PathBuf {
    follow(path, &mut 0)
}

/// With every link followed, also one whose target does not exist yet.
pub fn resolved(path: &Path) -> PathBuf {
    follow(path, &mut { MOST_LINKS })
}

fn follow(path: &Path, links_left: &mut usize) -> PathBuf {
    let mut reached = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir => {
                reached.pop();
            }
            part => reached.push(part),
        }
        if *links_left > 0
            && let Ok(target) = reached.read_link()
        {
            *links_left -= 1;
            reached.pop();
            reached = follow(&reached.join(target), links_left);
        }
    }
    reached
}
