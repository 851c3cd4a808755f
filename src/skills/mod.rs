//! Skills: slash commands that users write, which can also bring themselves in when they apply.

mod draft;
mod file;

pub use draft::Draft;
pub use file::{check_patterns, check_trigger};

use crate::policy::Folders;
use crate::text::globs::Globs;
use crate::workspace::{files_in, paths, saved_text};
use file::Problem;
use std::path::{Path, PathBuf};

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum SkillPermissions {
    /// The chat's mode holds.
    #[default]
    Usual,
    /// Every change asks, allow rules or not.
    Strict,
    /// Nothing asks.
    Unrestricted,
}

#[derive(Clone)]
pub struct Skill {
    pub name: String,
    pub description: String,
    /// Without its slash.
    pub trigger: String,
    pub permissions: SkillPermissions,
    /// Lower goes first.
    pub priority: f64,
    paths: Globs,
    commands: Globs,
    pub body: String,
    pub file: PathBuf,
    /// A repository's, and so subject to trust.
    pub from_project: bool,
}

impl Skill {
    /// `path` is from the project's root.
    pub fn fits_path(&self, path: &str) -> bool {
        self.paths.is_match(path)
    }

    pub fn fits_command(&self, command: &str) -> bool {
        self.commands.is_match(command)
    }

    /// Where a project's skill really is, if that is outside the project.
    pub fn strays(&self, folders: &Folders) -> Option<PathBuf> {
        Some(paths::resolved(&self.file)).filter(|real| self.from_project && !real.starts_with(&folders.root))
    }
}

fn skill_files(folder: &Path) -> Vec<PathBuf> {
    let mut files = files_in(folder, |name| name.ends_with(".skill"));
    for inner in files_in(folder, |_| true) {
        files.extend(files_in(&inner, |name| name == "skill.md"));
    }
    files
}

/// The skills, and a message for each that is broken. The project's come first, then the user's, then
/// plugins'; several places may have one trigger. `reserved` says which triggers are built-in commands.
pub fn load(folders: &Folders, reserved: &dyn Fn(&str) -> bool) -> (Vec<Skill>, Vec<String>) {
    let mut skills: Vec<Skill> = Vec::new();
    let mut problems = Vec::new();
    for Shelf { folder, from_project } in shelves(folders) {
        let from_earlier_shelves = skills.len();
        for path in skill_files(&folder) {
            let name = folders.display(&path);
            let skill = match read(&path, reserved) {
                Ok(skill) => skill,
                Err(Problem { line, cause }) => {
                    problems.push(format!("{name}:{line}: {cause}. This skill is left out."));
                    continue;
                }
            };
            match skills[from_earlier_shelves..].iter().find(|other| other.trigger == skill.trigger) {
                None => skills.push(Skill { from_project, ..skill }),
                Some(other) => {
                    let other = folders.display(&other.file);
                    problems.push(format!("{name}: {other} has the trigger /{} already.", skill.trigger));
                }
            }
        }
    }
    (skills, problems)
}

/// A folder that may hold skills.
struct Shelf {
    folder: PathBuf,
    from_project: bool,
}

fn shelves(folders: &Folders) -> Vec<Shelf> {
    let users = Shelf { folder: folders.home.join(".misar/skills"), from_project: false };
    if !folders.is_project() {
        return vec![users];
    }
    let mut shelves = vec![Shelf { folder: folders.root.join(".misar/skills"), from_project: true }, users];
    for plugin in files_in(&folders.root.join(".misar/plugins"), |_| true) {
        shelves.push(Shelf { folder: plugin.join("skills"), from_project: true });
    }
    shelves
}

fn read(path: &Path, reserved: &dyn Fn(&str) -> bool) -> Result<Skill, Problem> {
    let text = saved_text(path).map_err(|error| Problem::at(0, error.to_string()))?;
    file::parse(&text.unwrap_or_default(), path, reserved)
}
