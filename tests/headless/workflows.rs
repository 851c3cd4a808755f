use crate::support::*;

fn thinking() -> [Reply; 3] {
    ["Understood.", "It is in cart.py:2.", "1. Add."].map(says)
}

#[test]
fn swe_locates_writes_nothing_before_its_plan_and_ends_when_the_tests_pass() {
    let project = Project::new(BUGGY);
    let early = calls(&[
        ("write_file", json!({"path": "early", "content": "x"})),
        ("run_command", json!({"command": "touch early"})),
    ]);
    let replies = [early].into_iter().chain(thinking()).chain([
        replaces("cart.py", "a - b", "a * b"),
        says("All tests pass."),
        replaces("cart.py", "*", "+"),
    ]);
    let run = project.run(
        &["--yolo"],
        "/swe File \"/ci/main.py\", line 2\n File \"/ci/cart.py\", line 2, in total",
        replies,
    );
    assert_eq!(run.status, 0, "{}", run.stderr);
    assert!(!project.exists("early") && project.read("cart.py").contains("a + b"));
    has(project.model.everything(), "<candidates>\\ncart.py:2: in the trace, inside total\\nmain.py:2");
    has(project.model.everything(), "assert 6 == 5");
    ["✓understand ▸locate ·plan", "▸verify (2)", "✓implement ✓verify", "The tests pass"]
        .iter()
        .for_each(|part| has(&run.stderr, part));
    project.run(&["-c", "--yolo"], "more", [writes("later", "x")]);
    assert!(project.exists("later"));
}

#[test]
fn swe_gives_up_after_three_repairs_whatever_the_model_says() {
    let project = Project::new(BUGGY);
    let tries = (0..5).flat_map(|_| [replaces("cart.py", "- b", "- b - 1"), says("Fixed.")]);
    let run = project.run(&["--yolo"], "/swe wrong total", thinking().into_iter().chain(tries));
    assert_eq!((run.status, run.stderr.matches("✗ Run python3 -m pytest").count()), (1, 4));
    has(run.stderr, "still fail after 3 repairs");
}

#[test]
fn a_plan_that_nobody_approved_waits_for_a_run_that_may() {
    let project = Project::new(BUGGY);
    let run = project.run(&["--mode", "acceptEdits"], "/swe wrong total", thinking());
    assert!(run.status == 1 && run.stderr.contains("-c --yolo -p /swe"));
    project.run(&["-c"], "just do it", [replaces("cart.py", "-", "+"), says("1. Add.")]);
    has(project.read("cart.py"), "a - b");
    assert_eq!(project.run(&["-c", "--yolo"], "/swe", [replaces("cart.py", "-", "+")]).status, 0);
}

#[test]
fn swe_stops_at_its_time_limit_and_leaves_no_test_running() {
    let project = Project::new(BUGGY);
    project.settings(json!({"sweMinutes": 0.05, "testCommand": "echo $$ > pid; exec sleep 600"}));
    let run = project.run(
        &["--yolo"],
        "/swe wrong total",
        thinking().into_iter().chain([replaces("cart.py", "-", "+")]),
    );
    assert!(run.status == 1 && run.stderr.contains("`sweMinutes`"), "{}", run.stderr);
    assert!(!project.exists("pid") || !is_alive(&project.read("pid")));
}

#[test]
fn what_cannot_work_is_refused_before_any_request() {
    let project = Project::new("--- a.c\nint a;");
    for (flags, prompt, cause) in [
        (&[][..], "/swe", "Describe the bug"),
        (&[], "/swe it breaks", "Set `testCommand`"),
        (&[], "/test b.c", "b.c does not exist"),
        (&[], "/review-pr latest", "is no number"),
        (&["--mode", "explore"], "/compose all", "read-only"),
    ] {
        let run = project.run(flags, prompt, []);
        assert!(run.status == 2 && run.stderr.contains(cause), "{prompt}: {}", run.stderr);
    }
    assert!(project.model.requests().is_empty());
}

#[test]
fn compose_stages_edits_that_reads_see_and_applies_them_as_one() {
    let project = Project::new(&(0..5).map(|at| format!("--- f{at}\nold\n")).collect::<String>());
    let before = project.tree("");
    let edits = [
        replaces("f0", "old", "new"),
        replaces("f0", "new", "newer"),
        writes("made", "newer\n"),
        call("move", json!({"path": "f1", "to": "moved"})),
        replaces("moved", "old", "newer"),
        call("remove", json!({"path": "f2"})),
        runs("touch ran"),
        call("grep", json!({"pattern": "newer"})),
    ];
    project
        .model
        .script([says("Surveyed."), says("1. f0")].into_iter().chain(edits).chain([held(says("Edited."))]));
    let host = project.spawn(&["--yolo", "-p", "/compose rename"]);
    project.model.await_requests(11);
    assert_eq!(project.model.result(), "f0:1:newer\nmade:1:newer\nmoved:1:newer");
    signal("KILL", host.id());
    assert!(Run::of(host).status != 0 && project.tree("") == before);
    has(project.run(&["-c", "--yolo"], "/compose", []).stderr, "Apply 4 files");
    assert!(
        ["f0", "made", "moved"].iter().all(|name| project.read(name) == "newer\n")
            && !project.exists("f2")
            && !project.exists("ran")
    );
    project.run(&["-c"], "/rewind 1 files", []);
    assert_eq!(project.tree(""), before);
}

#[test]
fn compose_takes_twenty_files_at_most() {
    let project = Project::new("");
    let many: Vec<_> =
        (0..21).map(|at| ("write_file", json!({"path": format!("f{at}"), "content": "x"}))).collect();
    project.run(&["--yolo"], "/compose many", [says("Surveyed."), says("1."), calls(&many)]);
    has(project.model.result(), "may have 20 files");
    assert_eq!(project.tree("").len(), 20);
}

#[test]
fn test_repairs_its_tests_under_cargo_and_never_the_code() {
    let code = "pub fn double(a: u8) -> u8 { a * 2 }\n";
    let mut project = Project::new(&format!(
        "--- Cargo.toml\n[package]\nname = 'p'\nedition = '2021'\n--- src/lib.rs\n{code}"
    ));
    project.env.extend(std::env::var("RUSTUP_HOME").map(|home| ("RUSTUP_HOME", home)));
    let tests = "2 }\n\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn it_doubles() { assert_eq!(super::double(3), 9); }\n}\n";
    let replies = [
        replaces("src/lib.rs", "2 }\n", tests),
        says("Written."),
        replaces("src/lib.rs", "a * 2", "a * 3"),
        runs("sed -i s/2/3/ src/lib.rs"),
        replaces("src/lib.rs", "9", "6"),
    ];
    let run = project.run(&["--yolo"], "/test src/lib.rs", replies);
    assert!(run.status == 0 && run.stderr.contains("The tests pass: `cargo test`"), "{}", run.stderr);
    has(&project.model.results()[1], "only tests may change");
    assert!(project.read("src/lib.rs").starts_with(code));
}

#[test]
fn test_reports_failure_honestly() {
    let failing = |round: usize| {
        [
            writes(
                &format!("tests/test_{round}.py"),
                "from cart import total\ndef test_it(): assert total(1, 1) == 2\n",
            ),
            says("They pass."),
        ]
    };
    for (flags, replies, told) in [
        (&["--yolo"][..], (0..5).flat_map(failing).collect::<Vec<_>>(), "still fail after 3 repairs"),
        (&["--yolo"], failing(0).into(), "no repair was made"),
        (
            &["--yolo"],
            vec![writes("test_skipped.py", "import pytest\n@pytest.mark.skip\ndef test_it(): pass\n")],
            "no repair was made",
        ),
        (&[], failing(0).into(), "Nothing was changed"),
        (&["--mode", "acceptEdits"], failing(0).into(), "nothing is verified"),
    ] {
        let run = Project::new(BUGGY).run(flags, "/test cart.py", replies);
        assert!(run.status == 1 && run.stderr.contains(told), "{told}: {}", run.stderr);
    }
}

#[test]
fn the_test_command_follows_the_nearest_manifest() {
    let project = Project::new(
        "--- go.mod\n--- a.go\n--- web/package.json\n{\"scripts\": {\"test\": \"vitest\"}}\n--- web/a.ts\n--- py/pyproject.toml\n--- py/a.py",
    );
    for (file, command) in [
        ("a.go", "go test ./..."),
        ("web/a.ts", "cd ./web && npm test"),
        ("py/a.py", "cd ./py && python3 -m pytest -q"),
    ] {
        project.run(&[], &format!("/test {file}"), []);
        has(project.model.prompt(), &format!("Command: {command}\n"));
    }
}

#[test]
fn swe_verifies_the_part_of_the_project_that_it_edited() {
    let project = Project::new(&format!(
        "--- package.json\n{{\"scripts\": {{\"test\": \"true\"}}}}\n{}",
        BUGGY.replace("--- ", "--- api/")
    ));
    let run = project.run(
        &["--yolo"],
        "/swe wrong total",
        thinking().into_iter().chain([replaces("api/cart.py", "-", "*")]),
    );
    assert!(run.status == 1 && run.stderr.contains("✗ Run cd ./api && python3 -m pytest"), "{}", run.stderr);
}
