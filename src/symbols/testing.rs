//! Telling tests from the code that they test, and a run that tested nothing.

use crate::protocol::Change;
use std::path::{Path, PathBuf};

const FOLDERS: [&str; 6] = ["tests", "test", "spec", "__tests__", "testdata", "__snapshots__"];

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
