//! One review for the edits of a reply, and editing a command, on a terminal and without one.

use crate::support::*;
use std::io::{Read, Write};
use std::process::Stdio;

const HOOKS: &str = r#"--- .misar/hooks/pre-tool-use.sh
#!/bin/sh
echo "pre $MISAR_TOOL_ARGS" >> ~/hooks
case "$MISAR_TOOL_ARGS" in *blocked*) exit 1;; esac
--- .misar/hooks/post-tool-use.sh
#!/bin/sh
echo "post $MISAR_TOOL_ARGS" >> ~/hooks"#;

fn writing(paths: &[&str]) -> Reply {
    let each: Vec<_> =
        paths.iter().map(|path| ("write_file", json!({"path": path, "content": "x"}))).collect();
    calls(&each)
}

/// Types each line once its prompt has appeared, and gives all that was shown.
fn on_a_terminal(project: &Project, lines: &[(&str, &str)]) -> String {
    let mut command = project.command("script");
    command.args(["-qec", "\"$HOST\" --trust -p go", "/dev/null"]).env("HOST", HOST).env("NO_COLOR", "1");
    let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
    let mut screen = child.stdout.take().unwrap();
    let mut keyboard = child.stdin.take().unwrap();
    let mut shown = Vec::new();
    for (prompt, line) in lines {
        while !shown.ends_with(format!("\n{prompt}").as_bytes()) {
            let mut byte = [0];
            screen.read_exact(&mut byte).unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&shown)));
            shown.extend(byte);
        }
        writeln!(keyboard, "{line}").unwrap();
        shown.push(b'\n');
    }
    screen.read_to_end(&mut shown).unwrap();
    assert!(child.wait().unwrap().success());
    String::from_utf8(shown).unwrap()
}

/// How often the pre-hook and the post-hook saw this text.
fn hooks_with(project: &Project, text: &str) -> [usize; 2] {
    let log = project.read("~/hooks");
    ["pre", "post"]
        .map(|hook| log.lines().filter(|line| line.starts_with(hook) && line.contains(text)).count())
}

#[test]
fn each_edit_of_one_review_passes_the_rules_and_the_hooks_by_itself() {
    let project = Project::new(HOOKS);
    project
        .settings(json!({"permissions": {"deny": ["write_file:denied"], "allow": ["write_file:allowed"]}}));
    let paths = ["first", "denied", "blocked", "allowed", "last"];
    project.model.script([writing(&paths)]);
    has(on_a_terminal(&project, &[("> ", "y")]), "Apply these changes to 2 files?");
    assert_eq!(paths.map(|path| project.exists(path)), [true, false, false, true, true]);
    assert_eq!(paths.map(|path| hooks_with(&project, path)), [[1, 1], [0, 0], [1, 0], [1, 1], [1, 1]]);
    let expected =
        ["Created first", "denied by the rule", "A hook blocked", "Created allowed", "Created last"];
    for (at, part) in expected.iter().enumerate() {
        has(&project.model.results()[at], part);
    }
}

#[test]
fn with_nobody_to_ask_the_edits_are_declined_at_once() {
    let project = Project::new("");
    let run = project.play(&[], [writing(&["a", "b"])]);
    assert_eq!(run.stderr.matches("no terminal to ask on").count(), 1);
    assert_eq!(project.model.results().iter().filter(|result| result.contains("needs approval")).count(), 2);
    assert!(!project.exists("a") && !project.exists("b"));
}

#[test]
fn a_command_that_is_typed_instead_meets_the_pre_hook() {
    let project = Project::new(HOOKS);
    project.model.script([runs("touch theirs"), runs("touch theirs")]);
    let lines = [("> ", "e"), ("$ ", "touch mine"), ("> ", "e"), ("$ ", "touch blocked")];
    has(on_a_terminal(&project, &lines), "Run touch mine");
    assert_eq!(["theirs", "mine", "blocked"].map(|path| project.exists(path)), [false, true, false]);
    assert_eq!(hooks_with(&project, "mine"), [1, 1]);
    has(project.model.result(), "A hook blocked");
}
