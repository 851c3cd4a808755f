//! What users have stored must open in every later release. Never edit the fixtures: add those of a new format.

use crate::support::*;

#[test]
fn a_chat_its_checkpoints_and_trust_in_format_1_open_whole() {
    let project = Project::new("");
    project.sh(&format!("cp -R '{}/tests/fixtures/format-1/.' ..", env!("CARGO_MANIFEST_DIR")));
    let key = format!("{:.32}", project.sh("printf %s \"$PWD\" | shasum -a 256"));
    project.sh(&format!(
        "state=~/.local/state/misar; mkdir -p $state/chats/{key} $state/trust; cp ../trust.json $state/trust/{key}.json; mv ../chat $state/chats/{key}/old
        sed -i.bak \"s|/PROJECT|$PWD|g\" $state/chats/{key}/old/log.jsonl"
    ));
    assert_eq!(project.config(&[])["maxTurns"]["value"], 9);
    let run = project.run(&["-r", "old", "--yolo"], "/compose", []);
    assert!(run.status == 0 && !run.stderr.contains("held back"), "{}", run.stderr);
    assert_eq!(project.read("a.txt"), "third\r\n");
    project.run(&["-r", "old"], "and now", []);
    ["HOOKED", "Notes so far.", "the last change", "<persona>"]
        .iter()
        .for_each(|part| has(project.model.everything(), part));
    lacks(project.model.everything(), "a mistake");
    project.run(&["-r", "old"], "/rewind 1 files", []);
    assert_eq!((project.read("a.txt").as_str(), project.exists("made")), ("first\r\n", false));
}

#[test]
fn a_chat_its_ledger_and_its_unreviewed_changes_in_format_2_open_whole() {
    let project = Project::new("");
    project.sh(&format!("cp -R '{}/tests/fixtures/format-2/.' ..", env!("CARGO_MANIFEST_DIR")));
    let key = format!("{:.32}", project.sh("printf %s \"$PWD\" | shasum -a 256"));
    project.sh(&format!(
        "state=~/.local/state/misar; mkdir -p $state/chats/{key} $state/versions; mv ../versions $state/versions/{key}; mv ../chat $state/chats/{key}/old
        sed -i.bak \"s|/PROJECT|$PWD|g\" $state/chats/{key}/old/log.jsonl"
    ));
    has(project.run(&["-r", "old"], "/review", []).stderr, "1 file unreviewed.");
    project.run(&["-r", "old"], "and now", [says("Now.")]);
    has(project.model.everything(), "The last change.");

    project.run(&["-r", "old"], "/rewind 1 files", []);

    assert_eq!(project.read("a.txt"), "first\r\n");
    assert_eq!(project.read("big"), "a long line\n".repeat(20_000));
    assert!(!project.exists("made"));
    assert_eq!(project.sh("test -x run.sh || echo plain").trim(), "plain");
}
