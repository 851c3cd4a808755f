use crate::support::*;

#[test]
fn each_mode_does_what_its_row_says() {
    for (mode, edits, rest) in [
        ("default", false, false),
        ("acceptEdits", true, false),
        ("plan", false, false),
        ("explore", false, false),
        ("bypassPermissions", true, true),
    ] {
        let project = Project::new("--- a\nold\n--- b\nx");
        let turns = [
            reads("a"),
            replaces("a", "old", "new"),
            writes("c", "x"),
            call("remove", json!({"path": "b"})),
            runs("touch d"),
        ];
        project.play(&["--mode", mode], turns);
        assert_eq!(project.model.results()[0], "1\told\n");
        let done =
            [project.read("a") == "new\n", project.exists("c"), !project.exists("b"), project.exists("d")];
        assert_eq!(done, [edits, edits, rest, rest], "{mode}");
    }
}

#[test]
fn no_tool_changes_anything_in_a_read_only_mode() {
    let arguments = json!({
        "read_file": {"path": "a"}, "list_dir": {}, "glob": {"pattern": "*"}, "grep": {"pattern": "o"},
        "write_file": {"path": "new", "content": "x"}, "replace_in_file": {"path": "a", "old": "old", "new": "x"},
        "apply_patch": {"patch": "--- a/p\n+++ b/p\n@@\n-old\n+x\n"}, "move": {"path": "m", "to": "n"}, "remove": {"path": "r"},
        "run_command": {"command": "touch ran"}, "git_status": {}, "git_diff": {}, "git_log": {},
        "git_commit": {"message": "m"}, "git_create_branch": {"name": "b"}, "git_push": {},
        "repo_map": {}, "update_plan": {"steps": []}, "save_memory": {"text": "fact"},
    });
    let project = Project::new("--- a\nold\n--- p\nold\n--- m\nm\n--- r\nr");
    project.sh("git init -q; git add .; git commit -qm first; git init -q --bare ../remote; git remote add origin ../remote; echo >> a; touch m");
    project.play(&[], []);
    let offered = project.model.requests()[0].body["tools"].as_array().unwrap().clone();
    let names: Vec<&str> = offered.iter().map(|tool| tool["function"]["name"].as_str().unwrap()).collect();
    let every: Vec<_> = names
        .iter()
        .map(|name| (*name, arguments.get(name).unwrap_or_else(|| panic!("add {name} here")).clone()))
        .collect();
    let lax = json!({"fileWrite": "auto", "commandExecution": "auto", "allow": names});
    project.settings(json!({"permissions": lax, "autoAcceptChanges": true}));
    let before = (project.tree(""), project.tree("../remote"));
    for mode in ["plan", "explore"] {
        project.play(&["--mode", mode], [calls(&every)]);
        assert_eq!((project.tree(""), project.tree("../remote")), before, "{mode}");
    }
    // The same calls do work where they may, so it was the mode that stopped them.
    project.yolo([calls(&every)]);
    assert!(
        project
            .model
            .results()
            .iter()
            .all(|result| !result.starts_with("Error") && !result.starts_with("Not done")),
        "{:?}",
        project.model.results()
    );
}

#[test]
fn without_a_terminal_the_answer_is_no_and_stderr_names_the_way() {
    let project = Project::new("");
    let run = project.play(&[], [runs("touch a"), writes("b", "x")]);
    has(&run.stderr, r#"--yolo, or ["run_command:touch a"] under permissions.allow"#);
    has(run.stderr, "--mode acceptEdits");
    has(project.model.result(), "needs approval");
    project.settings(json!({"alwaysAllowed": ["run_command:touch a", "Write(b)"]}));
    project.play(&[], [runs("touch a"), writes("b", "x")]);
    assert!(project.exists("a") && project.exists("b"));
}

#[test]
fn a_denied_file_reaches_no_request_by_any_way() {
    let project = Project::new("--- vault/plan.txt\nHIDDEN one\n--- open.txt\nplain");
    project.link("alias", "vault/plan.txt");
    project.sh("git init -q; git add .; git commit -qm first; echo HIDDEN two >> vault/plan.txt; echo more >> open.txt");
    project.settings(json!({"permissions": {"deny": ["Read(vault/**)"]}}));
    project.model.script([calls(&[
        ("read_file", json!({"path": "vault/plan.txt"})),
        ("read_file", json!({"path": "alias"})),
        ("read_file", json!({"path": "open.txt/../vault/./plan.txt"})),
        ("grep", json!({"pattern": "."})),
        ("git_diff", json!({})),
        ("git_diff", json!({"path": "vault"})),
        ("git_diff", json!({"base": "HEAD:vault/plan.txt", "path": "open.txt"})),
        ("replace_in_file", json!({"path": "vault/plan.txt", "old": "x", "new": "y"})),
        ("move", json!({"path": "vault", "to": "open"})),
        ("read_file", json!({"path": "open/plan.txt"})),
        ("run_command", json!({"command": "cat vault/plan.txt"})),
        ("run_command", json!({"command": "cat < alias"})),
        ("run_command", json!({"command": "cd vault && cat plan.txt"})),
        ("remove", json!({"path": "vault"})),
    ])]);
    project.misar(&["--yolo", "-p", "@vault/plan.txt @alias @vault @./ @diff"]);
    has(project.model.everything(), "+more");
    assert!(project.exists("vault/plan.txt"));
    has(&project.model.results()[0], "denied by the rule `Read(vault/**)` (~/.misar/settings.json:1)");
    lacks(project.model.everything(), "HIDDEN");
}

#[test]
fn protected_paths_ask_even_where_edits_are_accepted() {
    let project = Project::new(
        "--- .env\nTOKEN=HIDDEN\n--- .env.example\nTOKEN=\n--- ~/outside.txt\nHIDDEN\n--- .git/config",
    );
    project.link("door", project.path("~/"));
    project.link("dangling", project.path("~/planted"));
    project.settings(json!({"permissions": {"allow": ["Read", "Write", "Bash(cat *)", "Bash(cp *)"]}}));
    let before = project.tree("");
    let asking = [
        reads(".env"),
        reads("door/outside.txt"),
        replaces(".env", "  TOKEN=HIDDEN2", "x"),
        runs("cat .env"),
        runs("cp .env.example .git/planted"),
        writes("dangling", "x"),
        writes(".git/hooks/pre-commit", "x"),
        writes(".misar/settings.json", "{}"),
        writes(".nvim.lua", "x"),
    ];
    project.play(
        &["--mode", "acceptEdits"],
        asking.into_iter().chain([call("grep", json!({"pattern": "TOKEN"}))]),
    );
    let mut results = project.model.results();
    assert_eq!(results.pop().unwrap(), ".env.example:1:TOKEN=");
    results.iter().for_each(|result| has(result, "needs approval"));
    assert!(project.tree("") == before && !project.exists("~/planted"));

    project.settings(json!({"permissions": {"allow": ["read_file:~/*.txt", "Read(.env)"]}}));
    project.play(&[], [reads("door/outside.txt"), reads(".env")]);
    assert_eq!(project.model.results(), ["1\tHIDDEN\n", "1\tTOKEN=HIDDEN\n"]);
}

#[test]
fn started_in_the_home_folder_every_read_asks() {
    let mut project = Project::new("--- ~/diary\nHIDDEN");
    project.root = project.home.clone();
    project.play(&[], [reads("diary")]);
    has(project.model.result(), "needs approval");
}

#[test]
fn the_root_is_the_nearest_marked_folder_above() {
    let mut project = Project::new("--- .git/HEAD\n--- top\nT\n--- sub/deep/file\nx");
    project.root.push("sub/deep");
    project.play(&[], [reads("top")]);
    assert_eq!(project.model.result(), "1\tT\n");
    has(&project.model.said_by("system")[0], "started in sub/deep");
}
