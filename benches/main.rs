//! Misar's speed, through the real binary and a real editor, beside a floor where there is one.
//!
//! `MISAR_TEST_EDITOR` names the editor. `MISAR_BENCH_TREE` is a large tree to search and `MISAR_BENCH_SOURCES`
//! one to index; both are only read, and default to Cargo's downloaded crates. Arguments pick benchmarks by
//! name. It reads /proc, so it needs Linux, and `rg` for the floor.

mod chats;
mod editing;
mod features;
mod host;
mod ledger;
mod measure;
mod streaming;
#[path = "../tests/support/mod.rs"]
#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
mod support;
mod trees;

const ALL: [(&str, fn()); 16] = [
    ("start", host::start),
    ("turns", host::turns),
    ("flood", host::flood),
    ("reopen", editing::reopen),
    ("buffers", editing::buffers),
    ("edit", editing::edit),
    ("review", editing::review),
    ("completion", editing::completion),
    ("search", trees::search),
    ("mention", trees::mention),
    ("index", trees::index),
    ("features", features::all),
    ("streaming", streaming::paced),
    ("ledger", ledger::commands),
    ("many_files", ledger::flood),
    ("chats", chats::eight_at_once),
];

fn main() {
    let wanted: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    println!("In {}; medians", support::editor_program());
    for (name, run) in
        ALL.iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|word| word == name))
    {
        println!("\n{name}");
        run();
    }
}
