//! Several chats and projects in one editor.

use crate::support::*;

/// A second project beside the first, with a model of its own.
fn other_project(project: &mut Project, files: &[(&str, &str)]) -> Model {
    let model = Model::start();
    let provider = |model: &Model| json!({"apiBaseUrl": model.url, "model": "mock"});
    project.env.clear();
    project.settings(json!({"provider": "first", "providers": {"first": provider(&project.model), "other": provider(&model)}}));
    project.write("../other/.misar/settings.json", json!({"provider": "other"}).to_string());
    for (name, text) in files {
        project.write(&format!("../other/{name}"), text);
    }
    project.sh(&format!("cd ../other; {HOST} trust"));
    model
}

#[track_caller]
fn until_counts(editor: &mut Editor, running: usize, waiting: usize) {
    let status = shim_status();
    editor.until(&format!("{status}.running == {running} && {status}.waiting == {waiting}"));
}

#[test]
fn two_chats_in_two_projects_and_an_inline_edit_each_ask_their_own_question() {
    let mut project = Project::new("--- a\none");
    let other = other_project(&mut project, &[("b", "old\n")]);
    project.model.script([runs("touch first-ran")]);
    other.script([runs("touch other-ran"), says("```\nnew\n```")]);
    let mut editor = Editor::open(&project, &["a"]);

    editor.send("work here");
    editor.until_said("touch first-ran");
    editor.ex("tabnew | tcd ../other | edit b");
    editor.send("work there");
    editor.until_said("touch other-ran");
    until_counts(&mut editor, 0, 2);
    editor.until_shown("\"work here\" is asking");
    editor.ex("MisarEdit renew it");
    editor.until_shown("1/1");
    editor.ex("MisarAccept");
    editor.until("getline(1) ==# 'new'");
    until_counts(&mut editor, 0, 2);
    editor.until_said("yes, once");
    editor.ex("MisarAccept");
    until_counts(&mut editor, 0, 1);

    assert!(project.exists("../other/other-ran"));
    assert!(!project.exists("first-ran"));
    lacks(editor.transcript(), "renew it");

    editor.ex("tabprevious");
    editor.until_said("touch first-ran");
    editor.until_state("waiting");
    editor.ex("MisarAccept");
    until_counts(&mut editor, 0, 0);

    assert!(project.exists("first-ran"));
    lacks(project.model.everything(), "work there");
    lacks(other.everything(), "work here");
}

#[test]
fn each_kind_of_cd_takes_the_next_message_to_that_project() {
    for command in ["cd", "tcd", "lcd"] {
        let mut project = Project::new("--- a\nold");
        let other = other_project(&mut project, &[("a", "old\n"), ("deep/x", "")]);
        other.script([replaces("a", "old", "new")]);
        let mut editor = Editor::open(&project, &["a"]);
        editor.ask("first");

        editor.ex(&format!("{command} ../other/deep"));
        editor.send("second");
        editor.until_state("waiting");
        editor.ex("MisarAccept");
        editor.until_state("idle");

        assert_eq!(project.read("a"), "old\n", "{command}");
        assert_eq!(project.read("../other/a"), "new\n", "{command}");
        lacks(editor.transcript(), "first");
    }
}

#[test]
fn what_is_typed_after_a_cd_goes_to_the_new_project() {
    let mut project = Project::new("--- a\none");
    let other = other_project(&mut project, &[]);
    let mut editor = Editor::open(&project, &["a"]);
    editor.keys(":Misar<CR>first<CR>");
    editor.until_said("Done.");

    editor.keys("<Esc>:cd ../other<CR>isecond<CR>");
    other.await_requests(1);

    lacks(project.model.everything(), "second");
}

#[test]
fn a_file_of_another_project_is_outside_and_under_its_own_deny_rules() {
    let project = Project::new("--- ../other/customers.csv\nHIDDEN\n--- ../other/notes\nplain needle");
    project.write(
        "../other/.misar/settings.json",
        json!({"permissions": {"deny": ["Read(customers.csv)"]}}).to_string(),
    );
    project.settings(json!({"permissionMode": "bypassPermissions"}));
    project.model.script([
        reads("../other/customers.csv"),
        runs("cat ../other/customers.csv"),
        call("grep", json!({"pattern": "HID+EN|needle", "path": "../other"})),
    ]);
    let mut editor = Editor::open(&project, &["../other/customers.csv"]);

    editor.ask("see @../other/customers.csv");
    editor.ex("MisarExplain");
    editor.until_said("keeps from the model");

    lacks(project.model.everything(), "HIDDEN");
    has(project.model.result(), "plain needle");
}

#[test]
fn a_new_chat_leaves_the_run_going_which_says_when_it_is_done() {
    let project = Project::new("--- a\none");
    project.model.script([held(says("The slow answer.")), says("The quick answer.")]);
    let mut editor = Editor::open(&project, &["a"]);
    editor.send("/rename Slow one");
    editor.send("take your time");
    project.model.await_requests(1);

    editor.send("/new");
    editor.ask("be quick");
    until_counts(&mut editor, 1, 0);
    editor.until_shown("+1 running");
    project.model.release();
    editor.until(r#"execute('messages') =~# '"Slow one" has finished'"#);

    assert_eq!(editor.eval("bufname()"), "a");
    lacks(editor.transcript(), "slow answer");
    lacks(project.model.requests()[1].body.to_string(), "take your time");

    editor.ex("MisarChats");
    editor.pick("Open chats", 1);
    editor.until_said("The slow answer.");
    lacks(editor.transcript(), "quick answer");
}

#[test]
fn a_hidden_chats_question_takes_no_answer_and_no_window() {
    let project = Project::new("--- a\nold");
    project.model.script([held(replaces("a", "old", "new"))]);
    let mut editor = Editor::open(&project, &["a"]);
    editor.send("edit it");
    project.model.await_requests(1);
    editor.ask("/new");

    project.model.release();
    until_counts(&mut editor, 0, 1);
    editor.until_shown("\"edit it\" is asking");
    editor.ex("MisarAccept");

    has(editor.messages(), "not asking anything");
    lacks(editor.screen(), "1/1");

    editor.ex("MisarChats");
    editor.pick("Open chats", 1);
    editor.until_shown("1/1");
    editor.ex("MisarAccept");
    until_counts(&mut editor, 0, 0);
    assert_eq!(project.read("a"), "new\n");
}

#[test]
fn a_review_that_is_left_for_another_chat_keeps_its_decisions() {
    let project = Project::new("--- a\n1\n\n\n\n\n\n\n\n2");
    project.model.script([patches("--- a/a\n+++ b/a\n@@\n-1\n+one\n@@\n-2\n+two\n")]);
    let mut editor = Editor::open(&project, &["a"]);
    editor.send("go");
    editor.until_shown("1/2");
    editor.keys("<C-g>x");
    editor.until("line('.') > 1");

    editor.ask("/new");
    editor.ex("MisarChats");
    editor.pick("Open chats", 1);
    editor.until_shown("2/2");
    editor.ex("MisarAccept");
    until_counts(&mut editor, 0, 0);

    assert_eq!(project.read("a"), "1\n\n\n\n\n\n\n\ntwo\n");
}

#[test]
fn modes_grants_and_staged_edits_belong_to_one_chat() {
    let project = Project::new("--- a\nold");
    project.model.script([
        says("Surveyed."),
        says("A plan."),
        replaces("a", "old", "STAGED"),
        held(says("Staged.")),
    ]);
    let mut editor = Editor::open(&project, &[]);
    editor.send("/compose it");
    editor.until_state("waiting");
    editor.keys("<C-g>c");
    project.model.await_requests(4);

    project.model.script([reads("a")]);
    editor.send("/new");
    editor.ask("read it");

    assert_eq!(project.model.result(), "1\told\n");
    assert_eq!(editor.eval(&format!("{}.mode", shim_status())), "default");
}

#[test]
fn a_name_outlasts_the_editor_and_a_rewind() {
    let project = Project::new("");
    let mut editor = Editor::open(&project, &[]);
    editor.ask("first");
    editor.ask("/rename 50% <done> %{x}");
    editor.ask("/rewind 1");
    editor.until_shown("50% <done> %{x}");
    editor.quit();

    let listed = project.misar(&["-p", "/resume"]);

    has(listed.stdout, "50% <done> %{x} · just now");
}

#[test]
fn events_name_their_chat() {
    let project = Project::new("");
    let mut editor = Editor::open(&project, &[]);
    editor.ex("let g:chats = []");
    if is_neovim() {
        editor.lua(
            "vim.api.nvim_create_autocmd('User', { pattern = 'MisarRun*', callback = function(event)
               vim.g.chats = vim.list_extend(vim.g.chats, { event.data.chat })
             end })",
        );
    } else {
        editor.ex("autocmd User MisarRunStarted,MisarRunFinished call add(g:chats, g:misar_event.chat)");
    }
    let current = format!("{}.chat", shim_status());

    editor.ask("one");
    let first = editor.eval(&current);
    editor.send("/new");
    editor.ask("two");
    let second = editor.eval(&current);

    assert_ne!(first, second);
    assert_eq!(editor.eval("g:chats"), json!([first, first, second, second]));
}

#[test]
fn commands_that_only_show_answer_during_a_run_and_queued_ones_hold_up_no_steering() {
    let project = Project::new("--- a\none");
    project.model.script([held(reads("a"))]);
    let mut editor = Editor::open(&project, &[]);
    editor.send("go");
    project.model.await_requests(1);

    for (command, answer) in [
        ("/diff", "changed no files"),
        ("/context", "By estimate"),
        ("/memory", "Nothing is remembered"),
        ("/mcp", "No MCP server"),
    ] {
        editor.send(command);
        editor.until_said(answer);
    }
    editor.send("/memory a fact that waits");
    editor.send("STEER");
    editor.until_said("STEER");
    project.model.release();
    editor.until_state("idle");

    has(project.model.requests()[1].body.to_string(), "STEER");
    has(project.read(".misar/MEMORY.md"), "a fact that waits");
}

#[test]
fn an_inline_edit_is_reviewed_in_any_mode_and_is_no_part_of_the_chat() {
    let project = Project::new("--- a\nold");
    project.settings(json!({"permissionMode": "bypassPermissions", "permissions": {"allow": ["Edit"]}}));
    project.model.script([says("Noted."), says("```\nnew\n```")]);
    let mut editor = Editor::open(&project, &["a"]);
    editor.ask("CHATTER");

    editor.ex("MisarEdit renew");
    editor.until_state("waiting");
    assert_eq!(project.read("a"), "old\n");
    editor.ex("MisarAccept");
    editor.until_state("idle");
    editor.ask("more");

    assert_eq!(project.read("a"), "new\n");
    lacks(project.model.requests()[1].body.to_string(), "CHATTER");
    lacks(project.model.requests()[2].body.to_string(), "renew");
    assert_eq!(project.logs().len(), 1);
}

#[test]
fn stop_ends_an_inline_edit_and_leaves_hidden_chats_running() {
    let project = Project::new("--- a\nold");
    project.model.script([held(says("Slow.")), held(says("```\nnew\n```"))]);
    let mut editor = Editor::open(&project, &["a"]);
    editor.send("go");
    project.model.await_requests(1);
    editor.ask("/new");
    editor.ex("MisarEdit renew");
    project.model.await_requests(2);

    editor.ex("MisarStop");
    editor.until_state("idle");

    until_counts(&mut editor, 1, 0);
    assert_eq!(project.read("a"), "old\n");
}

#[test]
fn two_chats_that_edit_one_file_lose_neither_edit() {
    let project = Project::new("--- a\n1\n\n\n\n2");
    project.model.script([replaces("a", "1", "one"), replaces("a", "2", "two")]);
    let mut editor = Editor::open(&project, &["a"]);
    editor.send("first");
    editor.until_state("waiting");
    editor.send("/new");
    editor.send("second");
    until_counts(&mut editor, 0, 2);

    editor.ex("MisarAccept");
    until_counts(&mut editor, 0, 1);
    editor.ex("MisarChats");
    editor.pick("Open chats", 1);
    editor.until_said("first");
    editor.until_shown("1/1");
    editor.ex("MisarAccept");
    until_counts(&mut editor, 0, 0);

    assert_eq!(project.read("a"), "one\n\n\n\ntwo\n");
}
