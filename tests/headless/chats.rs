use crate::support::*;
use std::time::{Duration, SystemTime};

fn id(log: &std::path::Path) -> String {
    log.parent().unwrap().file_name().unwrap().to_str().unwrap().to_owned()
}

#[test]
fn a_chat_continues_by_flag_or_id_but_never_in_bypass() {
    let project = Project::new("");
    project.play(&[], [says("first answer")]);
    let first = id(&project.logs()[0]);
    project.misar(&["-c", "-p", "/mode bypassPermissions"]);
    project.play(&[], [says("second answer")]);
    project.play(&["-c"], []);
    assert_eq!(project.model.said_by("assistant"), ["second answer"]);
    project.play(&["-r", &first], [runs("touch ran")]);
    assert_eq!(project.model.said_by("assistant")[0], "first answer");
    assert!(!project.exists("ran"));
    has(project.misar(&["-p", "/resume"]).stdout, &format!("go · just now · {first}"));
}

#[test]
fn a_host_killed_mid_tool_leaves_a_chat_that_goes_on_without_a_second_run() {
    let project = Project::new("");
    let slow = json!({"command": "echo ran >> count; echo $$ > pid; exec sleep 600"});
    project
        .model
        .script([calls(&[("run_command", slow), ("run_command", json!({"command": "touch second"}))])]);
    let mut child = project.spawn(&["--yolo", "-p", "go"]);
    assert!(eventually(|| project.exists("pid") && project.read("pid").ends_with('\n')));
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(eventually(|| !is_alive(&project.read("pid"))));
    project.play(&["-c", "--yolo"], []);
    project.model.results().iter().for_each(|result| has(result, "stopped before this call had a result"));
    assert_eq!(
        (project.model.results().len(), project.read("count").as_str(), project.exists("second")),
        (2, "ran\n", false)
    );
}

#[test]
fn a_chat_that_is_open_elsewhere_is_copied() {
    let project = Project::new("");
    project.model.script([held(says("slow answer"))]);
    let child = project.spawn(&["-p", "first"]);
    project.model.await_requests(1);
    has(project.play(&["-c"], [says("quick answer")]).stderr, "a copy");
    project.model.release();
    assert_eq!(Run::of(child).status, 0);
    let logs: Vec<String> = project.logs().iter().map(|log| std::fs::read_to_string(log).unwrap()).collect();
    assert_eq!(logs.len(), 2);
    assert!(
        logs.iter()
            .all(|log| log.contains("first") && log.contains("slow answer") != log.contains("quick answer"))
    );
}

#[test]
fn chats_are_deleted_only_where_retention_is_set() {
    let project = Project::new("");
    project.play(&[], []);
    let old = project.logs().remove(0);
    std::fs::File::open(&old)
        .unwrap()
        .set_modified(SystemTime::now() - Duration::from_secs(1000 * 3600))
        .unwrap();
    project.play(&[], []);
    assert_eq!(project.logs().len(), 2);
    project.settings(json!({"sessionRetentionHours": 0}));
    let stored = project.tree("~/.local/state/misar/chats");
    project.yolo([writes("f", "x")]);
    assert_eq!(project.tree("~/.local/state/misar/chats"), stored);
    project.settings(json!({"sessionRetentionHours": 24}));
    project.play(&[], []);
    assert!(!old.exists() && project.logs().len() == 2);
}

#[test]
fn a_newer_or_damaged_log_is_named_and_left_alone() {
    let project = Project::new("");
    project.play(&[], []);
    let log = project.logs().remove(0);
    let text = std::fs::read_to_string(&log).unwrap();
    for (damaged, cause) in [
        (text.replace("\"format\":2", "\"format\":99"), "newer Misar"),
        (text.replacen("{\"type\"", "#", 1), "log.jsonl: line 2"),
    ] {
        std::fs::write(&log, &damaged).unwrap();
        has(project.misar(&["-c", "-p", "go"]).stderr, cause);
        assert_eq!(std::fs::read_to_string(&log).unwrap(), damaged);
    }
}

#[test]
fn rewind_restores_every_kind_of_change_and_keeps_the_users_files() {
    let project = Project::new("--- script\n#!/bin/sh\n--- moved\nm");
    project.write("edited", "one\r\ntwo\n");
    project.link("link", "moved");
    let before = project.tree("");
    project.yolo([
        replaces("edited", "one\n", ""),
        writes("new/file", "x"),
        calls(&[
            ("remove", json!({"path": "script"})),
            ("remove", json!({"path": "link"})),
            ("move", json!({"path": "moved", "to": "there"})),
        ]),
        runs("true"),
    ]);
    project.write("mine", "kept");
    let run = project.misar(&["-c", "-p", "/rewind 1"]);
    assert_eq!(project.read("there"), "m\n", "a scope must be chosen: {}", run.stderr);
    has(project.misar(&["-c", "-p", "/rewind 1 both"]).stderr, "outside the project stays: Run true");
    let mut after = project.tree("");
    assert_eq!(after.remove(&project.path("mine")).unwrap(), b"kept");
    assert_eq!(after, before);
    project.sh("test -x script; test -L link; test ! -e new");
    project.play(&["-c"], []);
    assert!(project.model.results().is_empty());
}

#[test]
fn files_and_conversation_rewind_separately() {
    let project = Project::new("--- f\n0");
    project.yolo([replaces("f", "0", "1")]);
    project.play(&["-c", "--yolo"], [replaces("f", "1", "2")]);
    project.misar(&["-c", "-p", "/rewind 2 conversation"]);
    project.play(&["-c"], []);
    assert_eq!((project.read("f").as_str(), project.model.results().len()), ("2\n", 1));
    project.misar(&["-c", "-p", "/rewind 1 files"]);
    project.play(&["-c"], []);
    assert_eq!((project.read("f").as_str(), project.model.results().len()), ("0\n", 1));
    has(project.model.prompt(), "took back your changes");
}
