//! The source keeps to the table in `doc/architecture.md`: a module imports only from the rows above its own.

use regex::Regex;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Each module with the number of its row.
fn rows() -> BTreeMap<String, usize> {
    let architecture = std::fs::read_to_string(Path::new(ROOT).join("doc/architecture.md")).unwrap();
    let (_, from_table) = architecture.split_once("| Modules | Job |\n|---|---|\n").unwrap();
    let mut rows = BTreeMap::new();
    for (row, line) in from_table.lines().take_while(|line| line.starts_with('|')).enumerate() {
        let names = line.split('|').nth(1).unwrap();
        for name in names.split(',') {
            rows.insert(name.trim().trim_matches('`').to_owned(), row);
        }
    }
    rows
}

/// The top-level modules that a source text names. `depth` is how far its module lies below the crate's root.
fn imports(source: &str, depth: usize) -> BTreeSet<String> {
    let to_root = format!(r"(?:crate::|(?:^|[^:\w])(?:super::){{{depth}}})");
    let single = Regex::new(&format!(r"{to_root}(\w+)")).unwrap();
    let grouped = Regex::new(&format!(r"{to_root}\{{([^;]*)\}};")).unwrap();
    let inner_groups = Regex::new(r"\{[^{}]*\}").unwrap();
    // A test module inside the file lies one level deeper.
    let (source, tests) = source.split_once("mod tests {").unwrap_or((source, ""));
    let mut names: BTreeSet<String> = single.captures_iter(source).map(|found| found[1].to_owned()).collect();
    for group in grouped.captures_iter(source) {
        let flat = inner_groups.replace_all(&group[1], "");
        names.extend(flat.split(',').map(|path| path.trim().split("::").next().unwrap().to_owned()));
    }
    if !tests.is_empty() {
        names.extend(imports(tests, depth + 1));
    }
    names
}

/// By top-level module, each of its files with what that imports.
fn modules() -> BTreeMap<String, BTreeMap<String, BTreeSet<String>>> {
    let source = Path::new(ROOT).join("src");
    let mut modules: BTreeMap<_, BTreeMap<_, _>> = BTreeMap::new();
    for entry in ignore::Walk::new(&source).flatten() {
        let file = entry.path().strip_prefix(&source).unwrap().to_str().unwrap();
        let Some(path) = file.strip_suffix(".rs").filter(|path| !["lib", "main"].contains(path)) else {
            continue;
        };
        let parts: Vec<&str> = path.split('/').filter(|part| *part != "mod").collect();
        let imported = imports(&std::fs::read_to_string(entry.path()).unwrap(), parts.len());
        modules.entry(parts[0].to_owned()).or_default().insert(file.to_owned(), imported);
    }
    modules
}

#[test]
fn the_table_lists_every_module() {
    assert_eq!(rows().keys().collect::<Vec<_>>(), modules().keys().collect::<Vec<_>>());
}

/// That also rules out circles between modules.
#[test]
fn a_module_imports_only_from_the_rows_above_its_own() {
    let rows = rows();
    let mut faults = Vec::new();

    for (module, files) in modules() {
        for (file, imported) in files {
            for name in imported.iter().filter(|name| **name != module) {
                if rows.get(name).is_some_and(|row| *row >= rows[&module]) {
                    faults.push(format!("{file} imports {name}"));
                }
            }
        }
    }

    assert_eq!(faults, Vec::<String>::new());
}

#[test]
fn imports_are_found_however_they_are_written() {
    let source = "use crate::{a, b::{inner, more}};\nuse super::super::c::D;\nuse super::sibling;\nfn f() { crate::e::g() }";

    assert_eq!(imports(source, 2), ["a", "b", "c", "e"].map(String::from).into());
}

#[test]
fn only_the_command_line_reads_the_working_directory() {
    let source = Path::new(ROOT).join("src");
    let reads =
        |path: &Path| std::fs::read_to_string(path).is_ok_and(|text| text.contains("env::current_dir"));

    let readers: Vec<_> = ignore::Walk::new(&source)
        .flatten()
        .map(ignore::DirEntry::into_path)
        .filter(|path| reads(path))
        .collect();

    assert_eq!(readers, [source.join("cli/mod.rs")]);
}
