//! The files of standing instructions, in the order in which later ones win.

use super::Config;
use crate::policy::{Folders, Place, Policy};
use crate::workspace::{files_in, paths, saved_text};
use std::path::PathBuf;

const LARGEST: usize = 256 << 10;

pub struct Instruction {
    pub name: String,
    pub text: String,
}

fn project_files(folders: &Folders) -> Vec<PathBuf> {
    if !folders.is_project() {
        return Vec::new();
    }
    let root = &folders.root;
    let top = files_in(root, |name| name.ends_with(".md"));
    let at_top = |name: &str| {
        top.iter().find(|path| path.file_name().is_some_and(|own| own.eq_ignore_ascii_case(name))).cloned()
    };
    let mut files: Vec<PathBuf> = at_top("agents.md").or_else(|| at_top("claude.md")).into_iter().collect();
    for family in ["mira", "misar"] {
        let folder = root.join(format!(".{family}"));
        let name = format!("{family}.md");
        files.extend(at_top(&name));
        files.extend(files_in(&folder, |own| own == name));
        files.extend(files_in(&folder.join("rules"), |own| own.ends_with(".md")));
        files.extend(at_top(&format!("{family}.local.md")));
    }
    files.extend(files_in(&root.join(".misar"), |own| own == "memory.md"));
    files
}

/// The project's instruction files that are links to somewhere outside it, each with its target.
pub(super) fn leading_outside(folders: &Folders) -> impl Iterator<Item = (String, PathBuf)> {
    let targets =
        project_files(folders).into_iter().map(|path| (folders.display(&path), paths::resolved(&path)));
    targets.filter(|(_, target)| !target.starts_with(&folders.root))
}

/// Each file's text, or why it is left out.
pub fn load(config: &Config, policy: &Policy) -> Vec<Result<Instruction, String>> {
    let folders = &config.sources.folders;
    let own = files_in(&folders.home.join(".misar"), |name| name == "misar.md");
    let admitted = |path: &PathBuf| {
        let target = paths::resolved(path);
        target.starts_with(&folders.root) || config.trust.follows_link(folders.display(path), &target)
    };
    let read = |path: PathBuf| {
        let name = folders.display(&path);
        let left_out =
            |why: &dyn std::fmt::Display| Err(format!("{name} is left out of the instructions: {why}."));
        if !policy.sweeps(&Place { real: paths::resolved(&path), named: path.clone() }) {
            return left_out(&"it is denied, or may hold secrets");
        }
        match saved_text(&path) {
            Ok(Some(text)) if text.len() > LARGEST => left_out(&"it is larger than 256 KiB"),
            Ok(Some(text)) => Ok(Instruction { name, text: text.trim().to_owned() }),
            Ok(None) => left_out(&"it is a link to nothing"),
            Err(error) => left_out(&error),
        }
    };
    own.into_iter().chain(project_files(folders).into_iter().filter(admitted)).map(read).collect()
}
