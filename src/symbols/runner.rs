//! Finding the command that runs a project's tests.

use super::testing::is_test_file;
use super::{Family, Language};
use crate::text::lenient::{self, shapes};
use crate::workspace::{files_in, saved_text};
use std::path::{Path, PathBuf};

pub struct Runner {
    pub framework: &'static str,
    folder: PathBuf,
    command: String,
    /// It can be told which Python files to run.
    takes_files: bool,
}

shapes! {
    struct PackageJson {
        scripts: Scripts,
    }

    struct Scripts {
        test: Option<String>,
    }
}

impl Runner {
    fn new(framework: &'static str, folder: &Path, command: &str) -> Self {
        Self { framework, folder: folder.to_owned(), command: command.to_owned(), takes_files: false }
    }

    pub fn given(command: &str, root: &Path) -> Self {
        Self::new("the project's own framework", root, command)
    }

    /// By the nearest manifest above `path`; one for the file's own language counts first.
    pub fn find(path: &Path, root: &Path) -> Option<Self> {
        let folders = || path.ancestors().filter(|folder| folder.starts_with(root));
        if let Some(language) = Language::of(path) {
            if let Some(own) = folders().find_map(|folder| Self::for_family(language.family, folder)) {
                return Some(own);
            }
            if language.family == Family::Python {
                return Some(Self::pytest(root));
            }
        }
        folders().find_map(Self::any_in)
    }

    fn any_in(folder: &Path) -> Option<Self> {
        let families = [Family::Rust, Family::Go, Family::Script, Family::Python];
        let by_manifest = families.into_iter().find_map(|family| Self::for_family(family, folder));
        by_manifest.or_else(|| Self::make(folder))
    }

    fn for_family(family: Family, folder: &Path) -> Option<Self> {
        let has = |name: &str| folder.join(name).exists();
        match family {
            Family::Rust if has("Cargo.toml") => {
                Some(Self::new("Rust's own test harness", folder, "cargo test"))
            }
            Family::Go if has("go.mod") => Some(Self::new("Go's testing package", folder, "go test ./...")),
            Family::Script => Self::package_script(folder),
            Family::Python if is_python_project(folder) => Some(Self::pytest(folder)),
            _ => None,
        }
    }

    fn package_script(folder: &Path) -> Option<Self> {
        let text = saved_text(&folder.join("package.json")).ok()??;
        let manifest: PackageJson = lenient::read(&serde_json::from_str(&text).ok()?);
        let script = manifest.scripts.test.filter(|script| !script.contains("no test specified"))?;
        let named = ["vitest", "jest", "mocha", "node --test"].into_iter().find(|name| script.contains(name));
        let command = if folder.join("pnpm-lock.yaml").exists() {
            "pnpm test"
        } else if folder.join("yarn.lock").exists() {
            "yarn test"
        } else {
            "npm test"
        };
        Some(Self::new(named.unwrap_or("what package.json's test script runs"), folder, command))
    }

    fn make(folder: &Path) -> Option<Self> {
        let makefile = saved_text(&folder.join("Makefile")).ok()??;
        let has_target = makefile.lines().any(|line| line.starts_with("test:"));
        has_target.then(|| Self::new("what `make test` runs", folder, "make test"))
    }

    fn pytest(folder: &Path) -> Self {
        let command = format!("{} -m pytest -q", python(folder));
        Self { takes_files: true, ..Self::new("pytest", folder, &command) }
    }

    /// As typed in the project's root. Where the framework can, it runs just `files`, so that they are sure to be run.
    pub fn command(&self, root: &Path, files: &[PathBuf]) -> String {
        let mut command = String::new();
        if let Ok(folder) = self.folder.strip_prefix(root)
            && !folder.as_os_str().is_empty()
        {
            command += &format!("cd {} && ", as_word(folder));
        }
        command += &self.command;
        for file in files {
            let is_python = file.extension().is_some_and(|ending| ending == "py");
            if self.takes_files && is_python && !file.ends_with("conftest.py") {
                command += &format!(" {}", as_word(file.strip_prefix(&self.folder).unwrap_or(file)));
            }
        }
        command
    }
}

/// Quoted for the shell, and never taken for an option.
fn as_word(path: &Path) -> String {
    let dotted = Path::new(".").join(path);
    shlex::try_quote(&dotted.to_string_lossy()).unwrap_or_default().into_owned()
}

fn is_python_project(folder: &Path) -> bool {
    let manifests = ["pyproject.toml", "pytest.ini", "setup.cfg", "setup.py", "tox.ini"];
    let is_test = |name: &str| name.ends_with(".py") && is_test_file(name.as_ref());
    let has_tests = |folder: &Path| !files_in(folder, is_test).is_empty();
    manifests.iter().any(|name| folder.join(name).exists())
        || has_tests(folder)
        || has_tests(&folder.join("tests"))
}

/// The interpreter to use in a folder.
pub fn python(folder: &Path) -> &'static str {
    [".venv/bin/python", "venv/bin/python"]
        .into_iter()
        .find(|path| folder.join(path).exists())
        .unwrap_or("python3")
}
