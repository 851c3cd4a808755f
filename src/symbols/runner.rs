//! Finding the command that runs a project's tests.

use super::testing::is_test_file;
use super::{Family, Language};
use crate::workspace::{files_in, saved_text};
use std::path::{Path, PathBuf};

pub struct Runner {
    pub framework: &'static str,
    folder: PathBuf,
    command: String,
}

impl Runner {
    pub fn given(command: &str, root: &Path) -> Self {
        Self {
            framework: "the project's own framework",
            folder: root.to_owned(),
            command: command.to_owned(),
        }
    }

    /// By the nearest manifest above `path`; one for the file's own language counts first.
    pub fn find(path: &Path, root: &Path) -> Option<Self> {
        let (family, folders) = (Language::of(path).map(|language| language.family), || {
            path.ancestors().filter(|folder| folder.starts_with(root))
        });
        let families = [Family::Rust, Family::Go, Family::Script, Family::Python];
        let own =
            family.and_then(|family| folders().find_map(|folder| Self::in_folder(folder, Some(family))));
        let python = || (family == Some(Family::Python)).then(|| Self::pytest(root));
        let any = |folder: &Path| {
            families.map(Some).into_iter().chain([None]).find_map(|family| Self::in_folder(folder, family))
        };
        own.or_else(python).or_else(|| folders().find_map(any))
    }

    fn in_folder(folder: &Path, family: Option<Family>) -> Option<Self> {
        let (has, text) = (
            |name: &str| folder.join(name).exists(),
            |name: &str| saved_text(&folder.join(name)).ok().flatten().unwrap_or_default(),
        );
        let (framework, command) = match family {
            Some(Family::Rust) if has("Cargo.toml") => ("Rust's own test harness", "cargo test".to_owned()),
            Some(Family::Go) if has("go.mod") => ("Go's testing package", "go test ./...".to_owned()),
            Some(Family::Script) => {
                let manifest: serde_json::Value = serde_json::from_str(&text("package.json")).ok()?;
                let script = manifest["scripts"]["test"]
                    .as_str()
                    .filter(|script| !script.contains("no test specified"))?;
                let framework =
                    ["vitest", "jest", "mocha", "node --test"].into_iter().find(|name| script.contains(name));
                let manager = [("pnpm-lock.yaml", "pnpm"), ("yarn.lock", "yarn")]
                    .into_iter()
                    .find(|(lock, _)| has(lock))
                    .map_or("npm", |row| row.1);
                (framework.unwrap_or("what package.json's test script runs"), format!("{manager} test"))
            }
            Some(Family::Python) => {
                let has_tests = |folder: &Path| {
                    !files_in(folder, |name| name.ends_with(".py") && is_test_file(name.as_ref())).is_empty()
                };
                let is_project =
                    ["pyproject.toml", "pytest.ini", "setup.cfg", "setup.py", "tox.ini"].into_iter().any(has);
                return (is_project || has_tests(folder) || has_tests(&folder.join("tests")))
                    .then(|| Self::pytest(folder));
            }
            None if text("Makefile").lines().any(|line| line.starts_with("test:")) => {
                ("what `make test` runs", "make test".to_owned())
            }
            _ => return None,
        };
        Some(Self { framework, folder: folder.to_owned(), command })
    }

    fn pytest(folder: &Path) -> Self {
        Self {
            framework: "pytest",
            folder: folder.to_owned(),
            command: format!("{} -m pytest -q", python(folder)),
        }
    }

    /// As typed in the project's root. Where the framework can, it runs just `files`, so that they are sure to be run.
    pub fn command(&self, root: &Path, files: &[PathBuf]) -> String {
        let quoted = |path: &Path| shlex::try_quote(&path.to_string_lossy()).unwrap_or_default().into_owned();
        let folder = self.folder.strip_prefix(root).ok().filter(|folder| !folder.as_os_str().is_empty());
        let named = files.iter().filter(|file| {
            self.framework == "pytest"
                && file.extension().is_some_and(|ending| ending == "py")
                && !file.ends_with("conftest.py")
        });
        let named: String = named
            .map(|file| {
                format!(" {}", quoted(&Path::new(".").join(file.strip_prefix(&self.folder).unwrap_or(file))))
            })
            .collect();
        format!(
            "{}{}{named}",
            folder
                .map(|folder| format!("cd {} && ", quoted(&Path::new(".").join(folder))))
                .unwrap_or_default(),
            self.command
        )
    }
}

/// The interpreter to use in a folder.
pub fn python(folder: &Path) -> &'static str {
    [".venv/bin/python", "venv/bin/python"]
        .into_iter()
        .find(|path| folder.join(path).exists())
        .unwrap_or("python3")
}
