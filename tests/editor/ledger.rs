//! Who changed what, while a user and several chats are at work.

use crate::support::*;

const PAUSE: &str = "touch ../paused; while [ ! -e ../go ]; do sleep 0.01; done";

fn unasked(files: &str) -> Project {
    let project = Project::new(files);
    project.settings(json!({"permissionMode": "bypassPermissions"}));
    project
}

fn start_paused(project: &Project, editor: &mut Editor, command: &str) {
    project.model.script([runs(command)]);
    editor.send("go");
    assert!(eventually(|| project.exists("../paused")));
}

#[test]
fn what_the_user_saves_during_a_command_is_theirs() {
    let project = unasked("--- mine\none\n--- its\none");
    let mut editor = Editor::open(&project, &["mine"]);
    start_paused(&project, &mut editor, &format!("echo two > its; {PAUSE}"));

    editor.ex("call setline(1, 'saved') | write | write new");
    project.sh("touch ../go");
    editor.until_state("idle");
    editor.ask("/rewind 1 files");

    assert_eq!(project.read("its"), "one\n");
    assert_eq!(project.read("mine"), "saved\n");
    assert_eq!(project.read("new"), "saved\n");
}

#[test]
fn a_rewind_reaches_the_buffer_and_brings_its_line_endings_back() {
    let project = unasked("");
    project.write("a", "one\r\ntwo\r\n");
    project.model.script([runs("echo other > a")]);
    let mut editor = Editor::open(&project, &["a"]);
    editor.ask("go");
    assert_eq!(editor.buffer("a"), "other\n");

    editor.ask("/rewind 1 files");

    assert_eq!(project.read("a"), "one\r\ntwo\r\n");
    assert_eq!(editor.buffer("a"), "one\ntwo\n");
}

#[test]
fn another_chats_edit_during_a_command_is_that_chats() {
    let project = unasked("--- a\none");
    let mut editor = Editor::open(&project, &[]);
    start_paused(&project, &mut editor, &format!("echo x > made; {PAUSE}"));
    project.model.script([replaces("a", "one", "two")]);
    editor.send("/new");
    editor.ask("edit");
    project.sh("touch ../go");
    editor.until(&format!("{}.running == 0", shim_status()));

    editor.ex("MisarChats");
    editor.pick("Open chats", 1);
    editor.until_said("made");
    editor.ask("/rewind 1 files");

    assert!(!project.exists("made"));
    assert_eq!(project.read("a"), "two\n");
}

#[test]
fn a_rewind_asks_about_what_changed_while_two_chats_commands_ran() {
    let project = unasked("--- a\none");
    let mut editor = Editor::open(&project, &[]);
    start_paused(&project, &mut editor, PAUSE);
    project.model.script([runs("echo two > a")]);
    editor.send("/new");
    editor.ask("change");

    editor.send("/rewind 1 files");
    editor.pick("a may have been changed by somebody else", 2);
    editor.until_said("Restored 1 file");

    assert_eq!(project.read("a"), "one\n");
}

#[test]
fn a_chat_that_is_not_stored_can_still_be_rewound() {
    let project = Project::new("--- a\none");
    project.settings(json!({"permissionMode": "bypassPermissions", "sessionRetentionHours": 0}));
    project.model.script([runs("rm a")]);
    let mut editor = Editor::open(&project, &[]);
    editor.ask("go");

    editor.ask("/rewind 1 files");

    assert_eq!(project.read("a"), "one\n");
}
