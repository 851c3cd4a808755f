use crate::support::*;

const FILES: &str = "--- core.py\nclass Ledger:\n    # Adds one.\n    def add_entry(self): return 'BODY'\ndef rare_helper(): pass\n\
    --- a.py\nLedger().add_entry()\n--- b.py\nLedger()\n--- vault/keys.py\nclass HiddenThing: pass\n--- .gitignore\nbuilt.py\n--- built.py\nclass Built: pass";

#[test]
fn the_map_is_ranked_within_its_budget_and_follows_changes() {
    let project = Project::new(FILES);
    project.settings(json!({"permissions": {"deny": ["Read(vault/**)"]}}));
    let map = |arguments| call("repo_map", arguments);
    project.yolo([
        map(json!({})),
        map(json!({"tokens": 9})),
        map(json!({"tokens": 12, "focus": "rare"})),
        runs("mkdir new; echo 'fn later() {}' > new/x.rs; rm core.py"),
        map(json!({})),
    ]);
    let results = project.model.results();
    assert_eq!(
        results[0],
        "core.py\n  1: class Ledger:\n  3: def add_entry(self): return 'BODY' (in Ledger)\n  4: def rare_helper(): pass\n"
    );
    assert_eq!(results[1], "core.py\n  1: class Ledger:\n");
    assert_eq!(results[2], "core.py\n  4: def rare_helper(): pass\n");
    assert_eq!(results[4], "new/x.rs\n  1: fn later() {}\n");
}

#[test]
fn symbols_are_found_fuzzily_and_mentioned_by_name() {
    let project = Project::new(FILES);
    project.settings(json!({"permissions": {"deny": ["Read(vault/**)"]}}));
    has(project.misar(&["-p", "/symbols adent"]).stdout, "core.py:3: Ledger.add_entry");
    has(project.misar(&["-p", "/symbols zzz"]).stderr, "No symbol matches");
    for mention in ["@add_entry", "@Ledger::add_entry", "@core.py#add_entry"] {
        project.misar(&[
            "-p",
            &format!("see {mention}, @HiddenThing, @vault/keys.py#HiddenThing and @Override"),
        ]);
        has(project.model.prompt(), "    # Adds one.\n    def add_entry(self): return 'BODY'\n</definition>");
        lacks(project.model.prompt(), "class ");
    }
}

#[test]
fn language_server_tools_are_not_offered_without_neovim() {
    let project = Project::new(FILES);
    project.play(&[], [call("hover", json!({"path": "a.py", "line": 1, "symbol": "Ledger"}))]);
    has(project.model.result(), "no tool `hover` here");
    assert!(!project.model.tools().contains(&"hover".to_owned()));
}
