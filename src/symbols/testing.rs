//! Telling tests from the code that they test, and finding the command that runs them.

use super::{Family, Language};
use crate::protocol::Change;
use crate::workspace::{files_in, saved_text};
use std::path::{Path, PathBuf};

const FOLDERS: [&str; 6] = ["tests", "test", "spec", "__tests__", "testdata", "__snapshots__"];

pub struct Runner {
    pub framework: &'static str,
    folder: PathBuf,
    command: String,
}

/// `path` is from the project's root.
pub fn is_test_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let (stem, rest) = name.split_once('.').unwrap_or((&name, ""));
    stem.starts_with("test_")
        || ["tests", "conftest"].contains(&stem)
        || ["_test", "_tests", "_spec", "_unittest", "Test", "Tests"]
            .iter()
            .any(|ending| stem.ends_with(ending))
        || rest.starts_with("test.")
        || rest.starts_with("spec.")
        || path.iter().any(|part| FOLDERS.iter().any(|name| part == *name))
}

/// Whether a run that passed shows that it ran no test in the `written` files. It knows pytest, cargo and go.
pub fn ran_none(output: &str, written: &[PathBuf]) -> bool {
    let passed_some = |line: &str| {
        line.contains(" passed") && !line.contains(" 0 passed")
            || line.starts_with("ok ") && !line.contains("no tests")
    };
    let counts = [" skipped", " 0 passed", "no test files", "no tests to run"]
        .iter()
        .any(|sign| output.contains(sign));
    written.iter().all(|file| file.ends_with("conftest.py") || file.ends_with("__init__.py"))
        || counts && !output.lines().any(passed_some)
}

/// Whether it leaves all that is no test as it is.
pub fn is_to_tests(change: &Change, root: &Path) -> bool {
    let is_test = |path: &Path| path.strip_prefix(root).is_ok_and(is_test_file);
    match change {
        Change::Move { from, to } => is_test(from) && is_test(to),
        _ if is_test(change.path()) => true,
        Change::Write { path, before: Some(before), after }
            if path.extension().is_some_and(|ending| ending == "rs") =>
        {
            rust_without_tests(before).is_some_and(|code| Some(code) == rust_without_tests(after))
        }
        _ => false,
    }
}

/// Rust keeps its tests in the file itself.
fn rust_without_tests(text: &str) -> Option<Vec<&str>> {
    let mut parser = tree_sitter::Parser::new();
    parser.set_language(&tree_sitter_rust::LANGUAGE.into()).ok()?;
    let (tree, mut code, mut in_test) = (parser.parse(text, None)?, Vec::new(), false);
    for item in tree.root_node().children(&mut tree.walk()).filter(|item| !item.is_extra() || item.is_error())
    {
        let source = &text[item.byte_range()];
        in_test |= ["#[cfg(test)]", "#[test]"].contains(&source);
        code.extend((!in_test).then_some(source));
        in_test &= item.kind() == "attribute_item";
    }
    Some(code)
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
