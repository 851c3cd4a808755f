use crate::support::*;

fn unasked(files: &str) -> Project {
    let project = Project::new(files);
    project.settings(json!({"permissionMode": "bypassPermissions", "autoContext": false}));
    project
}

#[test]
fn tools_see_unsaved_text_and_edits_keep_it_unsaved() {
    let project = unasked("--- a\none\ntwo");
    let look = calls(&[
        ("read_file", json!({"path": "a"})),
        ("grep", json!({"pattern": "unsaved"})),
        ("glob", json!({"pattern": "*"})),
    ]);
    project.model.script([look, replaces("a", "two", "2"), call("remove", json!({"path": "a"}))]);
    let mut editor = Editor::open(&project, &["a"]);
    editor.keys("Ounsaved<Esc>:edit never-saved<CR>iunsaved too<Esc>");
    editor.until("getline(1) ==# 'unsaved too'");
    editor.ask("go");
    let results = project.model.results();
    has(&results[0], "1\tunsaved\n2\tone");
    assert_eq!(results[1..3], ["a:1:unsaved\nnever-saved:1:unsaved too", "a\nnever-saved"]);
    has(&results[3], "the file on disk differs");
    has(&results[4], "unsaved changes");
    assert_eq!(
        (editor.buffer("a").as_str(), project.read("a").as_str()),
        ("unsaved\none\n2\n", "one\ntwo\n")
    );
}

#[test]
fn only_the_intended_bytes_change_through_a_buffer() {
    let project = unasked("");
    let mut files = awkward_files();
    files.push(("nothing", Vec::new(), "one\n".into()));
    files.push(("emptied", "one\ntwo\n".into(), Vec::new()));
    files.push(("blank", "\n".into(), "one\n".into()));
    let mut editor = Editor::open(&project, &[]);
    for (name, before, after) in files {
        project.write(name, before);
        editor.ex(&format!("edit {name}"));
        project.model.script([match name {
            "nothing" => writes(name, "one\n"),
            "emptied" => replaces(name, "one\ntwo\n", ""),
            "blank" => replaces(name, "\n", "one\n"),
            _ => replaces(name, "one\ntwo", "one\n2é\nmore"),
        }]);
        editor.ask("go");
        assert_eq!(project.bytes(name), after, "{name}: {}", project.model.result());
        assert_eq!(editor.eval("[&modified, undotree().seq_last]"), json!([0, 1]), "{name}");
    }
}

#[test]
fn links_and_modes_are_kept_through_a_buffer() {
    let project = unasked("--- target\n#!/bin/sh\nold");
    project.link("link", "target");
    std::fs::hard_link(project.path("target"), project.path("twin")).unwrap();
    project.model.script([replaces("target", "old", "new")]);
    let mut editor = Editor::open(&project, &["link"]);
    editor.ask("go");
    assert_eq!([editor.text(), project.read("twin")], ["#!/bin/sh\nnew\n"; 2]);
    project.sh("test -L link; test -x target");
}

#[test]
fn an_edit_is_one_undo_step_and_marks_survive() {
    for hidden in [false, true] {
        let project = unasked("--- a\n1\n2\n3\n4\n5");
        project.model.script([patches("--- a/a\n+++ b/a\n@@\n 1\n+new\n 2\n-3\n+three\n 4\n-5\n")]);
        let mut editor = Editor::open(&project, &["a"]);
        editor.keys("3Gma4GmbggAx<BS><Esc>4GA<Esc>ggOuser<Esc>");
        editor.until("getline(1) ==# 'user'");
        editor.ex(if hidden { "enew" } else { "" });
        editor.ask("go");
        editor.keys(":buffer a<CR>Goagain<Esc>");
        editor.until("getline('$') ==# 'again'");
        assert_eq!(editor.eval("[getline(\"'a\"), getline(\"'b\")]"), json!(["three", "4"]));
        for expected in ["user\n1\nnew\n2\nthree\n4\n", "user\n1\n2\n3\n4\n5\n", "1\n2\n3\n4\n5\n"] {
            editor.keys("u");
            assert!(eventually(|| editor.text() == expected), "{hidden}: {}", editor.text());
        }
    }
}

#[test]
fn the_model_learns_what_format_on_save_did() {
    let project = unasked("--- a\none");
    project.model.script([replaces("a", "one", "two")]);
    let mut editor = Editor::with(&project, &["a"], "autocmd BufWritePre a %s/two/TWO/e");
    editor.ask("go");
    has(project.model.result(), "-two\n+TWO");
    assert_eq!(project.read("a"), "TWO\n");
    editor.keys("u");
    editor.until("getline(1) ==# 'one'");
}

#[test]
fn buffers_follow_moves_removals_and_commands() {
    let project = unasked("--- moved\n1\n--- gone\n1\n--- clean\n1\n--- dirty\n1");
    let moves = call("move", json!({"path": "moved", "to": "dir/a %#|b"}));
    project.model.script([
        moves,
        call("remove", json!({"path": "gone"})),
        runs("echo 22 | tee clean dirty fresh"),
    ]);
    let mut editor = Editor::open(&project, &["fresh"]);
    editor.ex("set noautoread | edit clean | edit dirty | call setline(1, 'mine') | edit gone | split moved | call setline(1, 'unsaved')");
    editor.ask("go");
    assert_eq!(["clean", "dirty", "fresh"].map(|name| editor.buffer(name)), ["22\n", "mine\n", "22\n"]);
    has(editor.transcript(), "dirty was changed on disk");
    assert_eq!(
        editor.eval("[bufexists('gone'), winnr('$'), &modified, expand('%:.')]"),
        json!([0, 4, 1, "dir/a %#|b"])
    );
    assert_eq!(project.read("dir/a %#|b"), "1\n");
    editor.ex("write");
    assert_eq!((project.read("dir/a %#|b").as_str(), project.exists("moved")), ("unsaved\n", false));
}

#[test]
fn a_buffer_behind_its_file_is_edited_from_the_files_text() {
    let project = unasked("--- a\none");
    project.model.script([replaces("a", "two", "2")]);
    let mut editor = Editor::open(&project, &["a"]);
    project.write("a", "one\ntwo\nthree\n");
    editor.ask("go");
    assert_eq!([editor.text(), project.read("a")], ["one\n2\nthree\n"; 2]);
}

#[test]
fn a_large_buffer_with_stray_bytes_keeps_the_channel_alive() {
    let project = unasked("");
    project.write(
        "big",
        [
            b"\xff\n".to_vec(),
            (0..25_000).map(|line| format!("line {line}\n")).collect::<String>().into_bytes(),
        ]
        .concat(),
    );
    project
        .model
        .script([replaces("big", "line 24999", "last"), call("grep", json!({"pattern": "^(last|mine)"}))]);
    let mut editor = Editor::open(&project, &[]);
    editor.ex("edit ++enc=utf-8 ++bad=keep big | set noreadonly | call append(10000, 'mine')");
    editor.ask("go");
    assert_eq!(project.model.result(), "big:10001:mine\nbig:25002:last");
    assert_eq!(editor.eval("getline(1) ==# \"\\xff\""), 1);
}

#[test]
fn an_edit_in_the_middle_of_typing_or_selecting_disturbs_neither() {
    let project = Project::new("--- a\naa\nbb\ncc\ndd");
    project.settings(json!({"permissionMode": "acceptEdits"}));
    let mut editor = Editor::open(&project, &["a"]);
    let edit_during = |editor: &mut Editor, keys: &str, mode: &str| {
        project.model.script([held(replaces("a", "aa\n", "aa\nnew\nnew\n"))]);
        editor.send("go");
        editor.keys(keys);
        editor.until(&format!("mode() ==# '{mode}'"));
        project.model.release();
        editor.until_state("idle");
    };
    edit_during(&mut editor, "GA1", "i");
    editor.keys("2<CR>3<Esc>");
    for text in ["aa new new bb cc dd1", "aa bb cc dd1", "aa bb cc dd"] {
        editor.keys("u");
        editor.until(&format!("join(getline(1, '$')) ==# '{text}'"));
    }
    edit_during(&mut editor, "3GV", "V");
    editor.keys("d");
    editor.until("join(getline(1, '$')) ==# 'aa new new bb dd'");
}

#[test]
fn a_formatter_that_works_on_the_saved_file_reaches_the_buffer() {
    let project = Project::new("--- a\none");
    project.settings(json!({"permissionMode": "acceptEdits"}));
    project.model.script([replaces("a", "one", "two")]);
    let mut editor =
        Editor::with(&project, &["a"], "autocmd BufWritePost a call writefile(['formatted'], 'a')");
    editor.ask("go");
    assert_eq!(editor.text(), "formatted\n");
}
