use crate::support::*;
use std::os::unix::fs::MetadataExt;

#[test]
fn only_the_intended_bytes_change() {
    for edit in [
        replaces("f", "one\ntwo", "one\n2é\nmore"),
        patches("--- a/f\n+++ b/f\n@@\n one\n-two\n+2é\n+more\n"),
    ] {
        for (name, before, after) in awkward_files() {
            let project = Project::new("");
            project.write("f", before);
            project.yolo([edit.clone()]);
            assert_eq!(project.bytes("f"), after, "{name}: {}", project.model.result());
        }
    }
}

#[test]
fn what_cannot_be_kept_is_refused() {
    let project = Project::new("--- locked\nold");
    project.write("half a pair", b"\xff\xfe\x00\xd8");
    project.write("binary", b"old\0");
    project.chmod("locked", 0o444);
    let before = project.tree("");
    project.yolo(["half a pair", "binary", "locked"].map(|name| replaces(name, "old", "日")));
    for (result, cause) in project.model.results().iter().zip(["not valid UTF-16LE", "binary", "read-only"]) {
        has(result, cause);
    }
    assert_eq!(project.tree(""), before);
}

#[test]
fn text_that_occurs_twice_changes_nothing() {
    let project = Project::new("--- f\nsame\nother\nsame");
    project.yolo([replaces("f", "same", "new")]);
    has(project.model.result(), "lines 1, 3");
    assert_eq!(project.read("f"), "same\nother\nsame\n");
    project.yolo([call("replace_in_file", json!({"path": "f", "old": "same", "new": "new", "all": true}))]);
    assert_eq!(project.read("f"), "new\nother\nnew\n");
}

#[test]
fn links_and_modes_are_kept() {
    let project = Project::new("--- target\nold\n--- first\nold\n--- script\n#!/bin/sh\nold");
    project.link("link", "target");
    std::fs::hard_link(project.path("first"), project.path("second")).unwrap();
    project.yolo(["link", "first", "script"].map(|name| replaces(name, "old", "new")));
    assert!(project.path("link").is_symlink());
    assert_eq!([project.read("target"), project.read("second")], ["new\n", "new\n"]);
    assert_eq!(project.read("script"), "#!/bin/sh\nnew\n");
    assert_eq!(project.path("script").metadata().unwrap().mode() & 0o777, 0o755);
}

#[test]
fn a_hard_link_torn_by_a_crash_is_put_back() {
    let project = Project::new("--- first\nthe old text");
    std::fs::hard_link(project.path("first"), project.path("second")).unwrap();
    project.yolo([replaces("first", "the old", "brand new")]);
    // The log and the file as a kill in the middle of the write leaves them.
    let log = &project.logs()[0];
    let text = std::fs::read_to_string(log).unwrap();
    std::fs::write(log, &text[..text.find("{\"type\":\"changed\"").unwrap() + 9]).unwrap();
    project.write("first", "brand");
    has(project.play(&["-c"], []).stderr, "half written");
    assert_eq!(project.read("second"), "the old text\n");
}

#[test]
fn write_file_overwrites_only_what_the_model_has_seen() {
    let project = Project::new("--- f\none\ntwo");
    let part = |line| call("read_file", json!({"path": "f", "start_line": line, "end_line": line}));
    project.yolo([
        writes("f", "x\n"),
        part(1),
        writes("f", "x\n"),
        part(2),
        runs("echo three >> f"),
        writes("f", "x\n"),
    ]);
    assert_eq!(project.model.results().iter().filter(|result| result.contains("not seen")).count(), 3);
    assert_eq!(project.read("f"), "one\ntwo\nthree\n");
    project.yolo([part(1), part(3), part(2), writes("f", "x\n"), writes("f", "y\n")]);
    assert_eq!(project.read("f"), "y\n");
}

#[test]
fn a_patch_changes_creates_moves_and_deletes() {
    let project = Project::new("--- a\n1\n2\n--- old/b\n1\n--- gone\nx");
    project.yolo([patches(
        "--- a/a\n+++ b/a\n@@ -7,9 +7,1 @@\n 1\n-2\n+two\n--- a/old/b\n+++ b/new/b\n@@\n-1\n+one\n\
         --- /dev/null\n+++ b/dir/c\n@@ -0,0 +1,5 @@\n+new\n--- a/gone\n+++ /dev/null\n",
    )]);
    assert_eq!(["a", "new/b", "dir/c"].map(|name| project.read(name)), ["1\ntwo\n", "one\n", "new\n"]);
    assert!(!project.exists("gone") && !project.exists("old/b"));
}

#[test]
fn a_patch_applies_to_all_files_or_none() {
    let project = Project::new("--- a\n1\n--- b\n1");
    let before = project.tree("");
    let first = "--- a/a\n+++ b/a\n@@\n-1\n+2\n";
    // The second fails only when it is written: by then `n` is a file.
    let clash = "--- /dev/null\n+++ b/n\n@@\n+x\n--- /dev/null\n+++ b/n/m\n@@\n+x\n";
    for rest in ["--- a/b\n+++ b/b\n@@\n-7\n+2\n", clash] {
        project.yolo([patches(&format!("{first}{rest}"))]);
        has(project.model.result(), "nothing was changed");
        assert_eq!(project.tree(""), before);
    }
}

#[test]
fn moves_never_overwrite_and_removals_do_not_follow_links() {
    let project = Project::new("--- a\n1\n--- b\n2\n--- dir/sub/c\n3");
    project.link("link", "a");
    let moves = |path, to| call("move", json!({"path": path, "to": to}));
    let removes = |path| call("remove", json!({"path": path}));
    project.yolo([moves("a", "b"), moves("dir", "other/dir"), removes("link"), removes(".")]);
    has(&project.model.results()[0], "exists already");
    has(project.model.result(), "project itself");
    assert_eq!(["a", "b", "other/dir/sub/c"].map(|name| project.read(name)), ["1\n", "2\n", "3\n"]);
    assert!(!project.exists("link") && !project.exists("dir"));
    project.yolo([removes("other")]);
    assert!(!project.exists("other"));
}

#[test]
fn a_call_cut_off_by_the_token_limit_writes_nothing() {
    for arguments in [r#"{"path": "f", "content": "half"#, r#"{"path": "f", "content": "looks whole"}"#] {
        let project = Project::new("");
        let cut = delta(
            json!({"tool_calls": [{"index": 0, "id": "c", "function": {"name": "write_file", "arguments": arguments}}]}),
        );
        project.yolo([stream([cut, finish("length")])]);
        has(project.model.result(), "token limit");
        assert!(!project.exists("f"));
    }
}

#[test]
fn a_malformed_call_gets_an_error_that_says_what_to_mend() {
    let project = Project::new("--- notes.txt\nx");
    let cases = [
        (("read_flie", json!({})), "Did you mean `read_file`"),
        (("read_file", json!({})), "missing field `path`"),
        (("read_file", json!({"file": "a"})), "expected one of `path`"),
        (("read_file", json!({"path": "a", "start_line": "one"})), "start_line"),
        (("read_file", json!(["a"])), "not a JSON object"),
        (("read_file", json!({"path": "note.txt", "end_line": null})), "Did you mean `notes.txt`"),
        (("grep", json!({"pattern": "("})), "unclosed group"),
        (("apply_patch", json!({"patch": "hello"})), "--- a/PATH"),
    ];
    project.yolo([calls(&cases.clone().map(|case| case.0))]);
    assert_eq!(project.model.results().len(), cases.len());
    project.model.results().iter().zip(cases).for_each(|(result, (_, hint))| has(result, hint));
}
