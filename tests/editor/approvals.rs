use crate::support::*;

#[test]
fn no_ordinary_key_answers_and_the_focus_stays() {
    for reply in [runs("touch ran"), replaces("notes", "last", "ran")] {
        let project = Project::new("--- notes\nfirst\nmiddle\nlast");
        project.model.script([held(reply)]);
        let mut editor = Editor::open(&project, &["notes"]);
        editor.keys(":Misar go<CR>A");
        editor.until("mode() ==# 'i'");
        project.model.release();
        editor.until_state("waiting");
        editor.until_shown("<C-g>y");
        editor.keys("yn1<CR><Esc>yyay<Esc>n");
        editor.until("getline(2) ==# 'y'");
        assert_eq!(editor.eval("[bufname(), getline(1)]"), json!(["notes", "firstyn1"]));
        editor.keys("<C-w>lGyy<CR>yn:Misar<CR>y<CR>");
        editor.until_said("Queued: y");
        assert_eq!(editor.eval("misar#status().state"), "waiting");
        editor.keys("<Esc>:MisarStop<CR>");
        editor.until_state("idle");
        editor.ask("next");
        assert_eq!(project.model.results(), ["Not done: the user stopped the run."]);
        assert!(!project.exists("ran"));
    }
}

#[test]
fn each_yes_lasts_as_long_as_it_says() {
    let project = Project::new("--- .misar/settings.local.json\n// mine\n{\"env\": {\"HELD\": \"back\"}}");
    project.sh("git init -q");
    let mut editor = Editor::open(&project, &[]);
    editor.keys(":Misar<CR>");
    let mut asks = |command: &str, key: &str| {
        project.model.script([runs(command)]);
        editor.send("go");
        editor.until("misar#status().state !=# 'running'");
        let asked = editor.eval("misar#status().state") == "waiting";
        editor.keys(if asked { key } else { "" });
        editor.until_state("idle");
        asked
    };
    assert_eq!([asks("echo once", "<C-g>y"), asks("echo once", "<C-g>n")], [true, true]);
    assert_eq!([asks("echo chat", "<C-g>c"), asks("echo chat", "<C-g>n")], [true, false]);
    assert_eq!(
        [asks("echo $HOME", "<C-g>c"), asks("echo $HOME", "<C-g>n"), asks("echo $PWD", "<C-g>n")],
        [true, false, true]
    );
    assert_eq!(
        [
            asks("printenv HELD", "<C-g>w"),
            asks("printenv HELD", "<C-g>n"),
            asks("printenv HELD HOME", "<C-g>n")
        ],
        [true, false, true]
    );

    let written = project.read(".misar/settings.local.json");
    assert!(
        written.starts_with("// mine\n") && written.contains("\"run_command:printenv HELD\""),
        "{written}"
    );
    assert_eq!(project.sh("git status --porcelain"), "");
    // The rule needs no trust, and brings none to the rest of the file.
    project.play(&[], [runs("printenv HELD"), runs("echo chat")]);
    assert_eq!(project.model.results()[0], "[exit 1]");
    has(project.model.result(), "needs approval");
}

#[test]
fn a_no_can_carry_a_reason() {
    let project = Project::new("");
    project.model.script([runs("make a"), runs("make b"), runs("make c")]);
    let mut editor = Editor::open(&project, &[]);
    editor.keys(":Misar<CR>go<CR>");
    editor.until_said("make a\n```");
    editor.keys("<C-g>r");
    editor.until_shown("Why not?");
    editor.keys("use ninja<CR>");
    editor.until_said("make b\n```");
    assert_eq!(editor.eval("&filetype . mode()"), "misar-inputi");
    editor.keys("<Esc>:MisarReject not | this<CR>");
    editor.until_said("make c\n```");
    editor.keys("<C-w>kG?<lt>C-g>n<CR><CR>");
    editor.until_state("idle");
    let results = project.model.results();
    assert!(
        results[0].ends_with("saying: use ninja")
            && results[1].ends_with("saying: not | this")
            && results[2].ends_with("rejected this.")
    );
}

#[test]
fn a_yes_does_not_outlast_a_moved_link_or_a_stricter_mode() {
    let project = Project::new("--- inside/keep\n--- ~/outside/keep");
    project.link("door", "inside");
    project.model.script([writes("door/f", "x"), runs("touch ran")]);
    let mut editor = Editor::open(&project, &[]);
    editor.send("go");
    editor.until_said("Apply this change?");
    project.sh("ln -sfn ~/outside door");
    editor.ex("MisarAccept");
    editor.until_said("Run this command?");
    editor.send("/explore");
    editor.ex("MisarAccept");
    editor.until_state("idle");
    assert!(!project.exists("~/outside/f") && !project.exists("inside/f") && !project.exists("ran"));
}

#[test]
fn a_plan_is_amended_or_approved() {
    let project = Project::new("");
    project.model.script([says("1. First plan"), says("1. Second plan"), writes("f", "x")]);
    let mut editor = Editor::open(&project, &[]);
    editor.keys(":Misar<CR>/plan add f<CR>");
    editor.until_said("First plan\n\nCarry out this plan?");
    editor.keys("shorter please<CR>");
    editor.until_said("Second plan\n\nCarry out this plan?");
    editor.keys("<C-g>c");
    editor.until_state("idle");
    assert_eq!((project.read("f").as_str(), editor.eval("misar#status().mode")), ("x", json!("acceptEdits")));
}

#[test]
fn a_stall_pauses_with_an_offer_to_go_on() {
    let project = Project::new("--- a\nx");
    project.model.script(vec![reads("a"); 3]);
    let mut editor = Editor::with(&project, &[], "let g:misar.maxReadOnlyTurns = 2");
    editor.send("go");
    editor.until_said("Let it go on?");
    assert_eq!(project.model.requests().len(), 2);
    editor.ex("MisarAccept");
    editor.until_said("Done.");
}

#[test]
fn one_prompt_shows_what_trust_lets_in() {
    let project = Project::new(
        "--- .misar/hooks/session-start.sh\n#!/bin/sh\ntouch hooked\n--- .misar/settings.json\n{\"autoAcceptChanges\": true}",
    );
    let mut editor = Editor::open(&project, &[]);
    editor.keys(":Misar<CR>/trust<CR>");
    editor.until_state("waiting");
    editor.until_said("touch hooked");
    has(editor.transcript(), ".misar/settings.json:1: autoAcceptChanges = true");
    assert_eq!(editor.transcript().matches("held back").count(), 1);
    editor.keys("<C-g>y");
    editor.until("misar#status().mode ==# 'acceptEdits'");
    editor.ask("hi");
    assert!(project.exists("hooked"));
    editor.ask("/trust revoke");
    assert_eq!(editor.eval("misar#status().mode"), "default");
}

#[test]
fn keys_work_from_any_window_and_wait_for_their_second_half() {
    let project = Project::new("--- f\ntext");
    project.model.script([runs("touch ran")]);
    let mut editor = Editor::with(&project, &["f"], "set timeoutlen=0 | nnoremap <C-g> :let g:own = 1<CR>");
    editor.send("go");
    editor.until_state("waiting");
    editor.keys("<C-g>");
    editor.keys("y");
    editor.until_state("idle");
    assert!(project.exists("ran"));
    assert_eq!(
        editor.eval("[maparg('<C-g>', 'n'), matchstr(maparg('<C-g>y', 'n'), 'press'), maparg('<C-g>', 'i')]"),
        json!([":let g:own = 1<CR>", "", ""])
    );
}

#[test]
fn a_question_behind_a_hidden_chat_is_announced_and_shown_before_it_is_answered() {
    let project = Project::new("--- f\ntext");
    project.model.script([held(runs("touch ran"))]);
    let mut editor = Editor::open(&project, &["f"]);
    editor.keys(":Misar go<CR>:MisarToggle<CR>A");
    editor.until("mode() ==# 'i'");
    project.model.release();
    editor.until_shown(":Misar shows it");
    editor.keys("<C-g>y");
    editor.until_shown("touch ran");
    lacks(editor.screen(), ":Misar shows it");
    assert_eq!(editor.eval("[misar#status().state, bufname(), mode()]"), json!(["waiting", "f", "i"]));
}
