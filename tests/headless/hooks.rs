use crate::support::*;

const FLAGS: &[&str] = &["--trust", "--yolo"];

fn with_hook(name: &str, body: &str) -> Project {
    Project::new(&format!("--- a\ntext\n--- .misar/hooks/{name}.sh\n#!/bin/sh\n{body}"))
}

#[test]
fn hooks_get_the_call_in_variables_and_on_stdin() {
    let project = with_hook(
        "post-tool-use",
        r#"printf '%s|' "$1" "$MISAR_WORKSPACE" "$MISAR_TOOL_NAME" "$MISAR_TOOL_ARGS" "$MISAR_TOOL_RESULT" > vars; cat > input"#,
    );
    project.play(FLAGS, [call("grep", json!({"pattern": "^text"}))]);
    assert_eq!(
        project.read("vars"),
        format!(r#"grep|{}|grep|{{"pattern":"^text","path":"."}}|a:1:text|"#, project.root.display())
    );
    let input: Value = serde_json::from_str(&project.read("input")).unwrap();
    assert_eq!(
        (&input["tool_args"]["pattern"], &input["tool_result"]),
        (&json!("^text"), &json!("a:1:text"))
    );
}

#[test]
fn session_start_runs_once_a_chat_and_its_output_joins_the_context() {
    let project = with_hook("session-start", "echo ran >> count; echo The build is red.");
    project.play(FLAGS, []);
    project.play(&["--trust", "-c"], []);
    has(&project.model.said_by("system")[0], "The build is red.");
    assert_eq!(project.read("count"), "ran\n");
    project.play(FLAGS, []);
    assert_eq!(project.read("count"), "ran\nran\n");
}

#[test]
fn a_pre_hook_that_fails_in_any_way_blocks_the_call() {
    let name = ".misar/hooks/pre-tool-use.sh";
    for (script, mode, cause) in [
        ("#!/bin/sh\necho Not today >&2; exit 1", 0o755, "Not today"),
        ("#!/bin/sh\nsleep 600", 0o755, "timed out after 1 s"),
        ("#!/no/such/shell\n", 0o755, "cannot start"),
        ("#!/bin/sh\n", 0o644, "chmod +x .misar/hooks/pre-tool-use.sh"),
        ("#!/bin/sh\r\nexit 0\r\n", 0o755, "CRLF"),
    ] {
        let project = Project::new("");
        project.settings(json!({"hookTimeoutSeconds": 1}));
        project.write(name, script);
        project.chmod(name, mode);
        has(project.play(FLAGS, [writes("f", "x")]).stderr, cause);
        has(project.model.result(), cause);
        assert!(!project.exists("f"));
    }
}

#[test]
fn a_megabyte_write_still_reaches_a_blocking_hook() {
    let project = with_hook("pre-tool-use", r#"wc -c > size; echo "$MISAR_TOOL_ARGS" > args; exit 1"#);
    project.play(FLAGS, [writes("big", &"x".repeat(1 << 20)), runs(&format!(": {}", "y".repeat(110_000)))]);
    assert!(project.read("size").trim().parse::<usize>().unwrap() > 1 << 20);
    has(project.read("args"), r#"{"path":"big","content":"[1048576 bytes elided"#);
    has(project.model.result(), "too large");
    assert!(!project.exists("big"));
}

#[test]
fn a_hook_sees_the_branch_of_a_push_however_it_is_spelt() {
    let project = with_hook(
        "pre-tool-use",
        r#"case "$MISAR_TOOL_ARGS" in *'"branch":"main"'*) echo main is closed; exit 1;; esac"#,
    );
    project.sh("git init -q; git add .; git commit -qm first; git init -q --bare ../remote; git remote add origin ../remote");
    let pushes = |branch: Option<&str>| call("git_push", json!({"branch": branch}));
    project.play(
        FLAGS,
        [None, Some("HEAD"), Some("refs/heads/main"), Some("+main"), Some("HEAD:main")].map(pushes),
    );
    let results = project.model.results();
    results[..3].iter().for_each(|result| has(result, "main is closed"));
    results[3..].iter().for_each(|result| has(result, "no local branch"));
    assert_eq!(project.sh("git ls-remote origin"), "");
}
