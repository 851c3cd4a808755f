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

/// What runners print when they had nothing to run, or skipped some, in lower case.
const SIGNS_OF_NONE: [&str; 13] = [
    " skipped",
    " 0 passed",
    " 0 passing",
    " pending",
    " todo",
    "no test files",
    "no tests to run",
    "no tests found",
    "no tests ran",
    "ran 0 tests",
    "pass 0",
    "0 examples",
    "nothing to be done",
];

/// Whether a run that passed shows that it ran no test in the `written` files.
pub fn ran_none(output: &str, written: &[PathBuf]) -> bool {
    let output = output.to_lowercase();
    written.iter().all(|file| file.ends_with("conftest.py") || file.ends_with("__init__.py"))
        || (SIGNS_OF_NONE.iter().any(|sign| output.contains(sign)) && !output.lines().any(counts_a_pass))
}

/// Whether a lower-case line says that some test passed: "3 passed", "3 passing", "pass 3" or go's "ok".
fn counts_a_pass(line: &str) -> bool {
    let words: Vec<&str> =
        line.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let is_some = |word: &str| word.parse::<u64>().is_ok_and(|number| number > 0);
    let has_count = words.windows(2).any(|pair| match *pair {
        [number, "passed" | "passing" | "pass" | "examples" | "example"] | ["pass" | "ran", number] => {
            is_some(number)
        }
        _ => false,
    });
    // Jest and Vitest count a file with only skipped tests as one that passed.
    let counts_files = matches!(words[..], ["test", "suites" | "files", ..]);
    let is_go_package = matches!(words[..], ["ok", name, ..] if !is_some(name)) && !line.contains("no tests");
    (has_count && !counts_files) || is_go_package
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
    let tree = parser.parse(text, None)?;
    let mut code = Vec::new();
    let mut in_test = false;
    for item in tree.root_node().children(&mut tree.walk()).filter(|item| !item.is_extra() || item.is_error())
    {
        let source = &text[item.byte_range()];
        in_test |= ["#[cfg(test)]", "#[test]"].contains(&source);
        if !in_test {
            code.push(source);
        }
        in_test &= item.kind() == "attribute_item";
    }
    Some(code)
}

#[test]
fn a_run_that_tested_nothing_is_told_from_one_that_did() {
    for (output, is_hollow) in [
        ("2 skipped in 0.01s", true),
        ("1 passed, 2 skipped in 0.01s", false),
        ("test result: ok. 0 passed; 0 failed", true),
        ("test result: ok. 2 passed; 0 failed\ntest result: ok. 0 passed; 0 failed", false),
        ("?   \tshop\t[no test files]", true),
        ("ok  \tshop/cart\t0.01s\n?   \tshop\t[no test files]", false),
        ("No tests found, exiting with code 0", true),
        ("Test Suites: 1 passed, 1 total\nTests:       2 skipped, 2 total", true),
        (" Test Files  1 passed (1)\n      Tests  2 passed | 1 todo (3)", false),
        ("  0 passing (1ms)", true),
        ("  3 passing (4ms)\n  1 pending", false),
        ("ok 1 - adds # SKIP\n# tests 1\n# pass 0\n# skipped 1", true),
        ("# tests 2\n# pass 2\n# skipped 0", false),
        ("Ran 0 tests in 0.000s\n\nOK", true),
        ("make: Nothing to be done for 'test'.", true),
    ] {
        assert_eq!(ran_none(output, &["test_a.py".into()]), is_hollow, "{output}");
    }
}
