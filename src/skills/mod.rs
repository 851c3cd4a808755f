//! Skills: slash commands that users write, which can also bring themselves in when they apply.

mod file;

pub use file::{Draft, check_patterns, check_trigger};

use crate::policy::Folders;
use crate::text::globs::Globs;
use crate::workspace::{files_in, paths, saved_text};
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
    let in_folders = files_in(folder, |_| true)
        .into_iter()
        .flat_map(|folder| files_in(&folder, |name| name == "skill.md"));
    files_in(folder, |name| name.ends_with(".skill")).into_iter().chain(in_folders).collect()
}

/// The skills, and a message for each that is broken. The project's come first, then the user's, then
/// plugins'; several places may have one trigger. `reserved` says which triggers are built-in commands.
pub fn load(folders: &Folders, reserved: &dyn Fn(&str) -> bool) -> (Vec<Skill>, Vec<String>) {
    let own = folders.root.join(".misar");
    let plugins =
        files_in(&own.join("plugins"), |_| true).into_iter().map(|plugin| (plugin.join("skills"), true));
    let places =
        [(own.join("skills"), true), (folders.home.join(".misar/skills"), false)].into_iter().chain(plugins);
    let (mut skills, mut problems): (Vec<Skill>, _) = (Vec::new(), Vec::new());
    for (folder, from_project) in places.filter(|(_, from_project)| !from_project || folders.is_project()) {
        let from_earlier_places = skills.len();
        for path in skill_files(&folder) {
            let name = folders.display(&path);
            let text = saved_text(&path).map_err(|error| (1, error.to_string()));
            match text.and_then(|text| file::parse(&text.unwrap_or_default(), &path, reserved)) {
                Err((line, cause)) => {
                    problems.push(format!("{name}:{line}: {cause}. This skill is left out."))
                }
                Ok(skill) => {
                    match skills[from_earlier_places..].iter().find(|other| other.trigger == skill.trigger) {
                        None => skills.push(Skill { from_project, ..skill }),
                        Some(other) => problems.push(format!(
                            "{name}: {} has the trigger /{} already.",
                            folders.display(&other.file),
                            skill.trigger
                        )),
                    }
                }
            }
        }
    }
    (skills, problems)
}
