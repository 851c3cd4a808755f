//! Edits through buffers that are stale, new or in another encoding.

use crate::support::*;

fn editing_freely(files: &str) -> Project {
    let project = Project::new(files);
    project.settings(json!({"permissionMode": "bypassPermissions"}));
    project
}

#[test]
fn a_change_on_disk_that_keeps_the_files_time_is_not_overwritten() {
    let project = Project::new("--- a\none\n\n\n\nlast");
    project.model.script([replaces("a", "one", "two")]);
    let mut editor = Editor::open(&project, &["a"]);
    editor.send("go");
    editor.until_state("waiting");

    project.sh("cp -p a ../time; echo theirs >> a; touch -r ../time a");
    editor.ex("MisarAccept");
    editor.until_state("idle");

    assert_eq!(project.read("a"), "two\n\n\n\nlast\ntheirs\n");
    assert_eq!(editor.buffer("a"), project.read("a"));
}

#[test]
fn a_declined_reload_brings_no_prompt_and_loses_nothing() {
    let project = editing_freely("--- a\none");
    project.sh("touch -t 200101010000 a");
    project.model.script([replaces("a", "one", "two")]);
    let mut editor = Editor::open(&project, &["a"]);
    editor.ex("set noautoread | autocmd FileChangedShell * ++once let v:fcs_choice = ''");
    project.sh("echo theirs >> a");
    editor.ex("checktime 1");

    editor.ask("go");

    assert_eq!(project.read("a"), "two\ntheirs\n");
    assert_eq!(editor.buffer("a"), "two\ntheirs\n");
}

#[test]
fn a_new_buffer_whose_file_is_made_meanwhile_is_saved() {
    let project = editing_freely("");
    project.model.script([runs("touch a"), writes("a", "new\n")]);
    let mut editor = Editor::open(&project, &["a"]);

    editor.ask("go");

    assert_eq!(project.read("a"), "new\n");
    assert_eq!(editor.eval("&modified"), 0);
}

#[test]
fn a_file_is_in_the_encoding_that_its_buffer_names() {
    let project = editing_freely("");
    let in_cp1251 = |text| encoding_rs::WINDOWS_1251.encode(text).0.into_owned();
    project.write("a.py", in_cp1251("# привет\nn = 1\n"));
    project.model.script([reads("a.py"), replaces("a.py", "1", "'пока'"), replaces("a.py", "n =", "日 =")]);
    let mut editor = Editor::open(&project, &[]);
    editor.ex("edit ++enc=cp1251 a.py");

    editor.ask("go");

    has(&project.model.results()[0], "привет");
    has(project.model.result(), "cannot hold the character 日");
    assert_eq!(project.bytes("a.py"), in_cp1251("# привет\nn = 'пока'\n"));
}

#[test]
fn a_file_that_the_user_has_opened_as_latin1_stays_latin1() {
    let project = editing_freely("");
    project.write("a", b"caf\xe9\none\n");
    project.model.script([replaces("a", "one", "thé")]);
    let mut editor = Editor::open(&project, &["a"]);

    editor.ask("go");

    assert_eq!(project.bytes("a"), b"caf\xe9\nth\xe9\n");
}

#[test]
fn a_stray_byte_in_an_edited_line_stays() {
    let project = editing_freely("");
    project.write("a", ["日 ".as_bytes(), b"caf\xe9 one\n"].concat());
    project.model.script([replaces("a", "one", "two")]);
    let mut editor = Editor::open(&project, &[]);
    editor.ex("edit ++enc=utf-8 ++bad=keep a | setlocal noreadonly");

    editor.ask("go");

    assert_eq!(project.bytes("a"), ["日 ".as_bytes(), b"caf\xe9 two\n"].concat());
}

#[test]
fn an_editor_without_a_locale_keeps_utf8() {
    let mut project = Project::new("--- a.py\n# café\nn = 1");
    project.env.insert("LANG", "C".to_owned());
    project.model.script([replaces("a.py", "n = 1", "n = 'é日'")]);
    let mut editor = Editor::open(&project, &["a.py"]);
    editor.send("go");
    editor.until_state("waiting");

    editor.ex("MisarAccept");
    editor.until_state("idle");

    assert_eq!(project.read("a.py"), "# café\nn = 'é日'\n");
}

#[test]
fn buffers_follow_a_folder_that_moves() {
    let project = editing_freely("--- old/clean\none\n--- old/typed\none");
    project.model.script([call("move", json!({"path": "old", "to": "new"}))]);
    let mut editor = Editor::with(&project, &["old/clean"], "set hidden");
    editor.ex("edit old/typed | call setline(1, 'mine')");

    editor.ask("go");
    editor.ex("write");

    assert!(!project.exists("old"));
    assert_eq!(editor.buffer("new/clean"), "one\n");
    assert_eq!(project.read("new/typed"), "mine\n");
}

#[cfg(target_os = "linux")]
#[test]
fn a_buffer_whose_name_is_not_utf8_is_edited_in_place() {
    let project = editing_freely("");
    project.sh("echo one > \"$(printf 'caf\\351')\"");
    project.model.script([replaces("caf\u{10fee9}", "one", "two")]);
    let mut editor = Editor::open(&project, &[]);
    editor.ex("execute 'edit' glob('caf*') | call append(1, 'mine')");

    editor.ask("go");

    assert_eq!(editor.text(), "two\nmine\n");
    assert_eq!(project.sh("ls | wc -l").trim(), "1");
}
