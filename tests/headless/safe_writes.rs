//! Writes that keep what they do not mean to change.

use crate::support::*;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;

fn mode(project: &Project, name: &str) -> u32 {
    project.path(name).metadata().unwrap().permissions().mode() & 0o777
}

fn rewind(project: &Project) -> Run {
    project.misar(&["-c", "--yolo", "-p", "/rewind 1 files"])
}

fn moves(path: &str, to: &str) -> Reply {
    call("move", json!({"path": path, "to": to}))
}

fn removes(path: &str) -> Reply {
    call("remove", json!({"path": path}))
}

#[test]
fn two_hosts_that_edit_one_file_lose_neither_edit() {
    let project = Project::new("");
    project.write("a", (0..80).map(|key| format!("k{key}=0\n\n\n")).collect::<String>());
    let edit = |key| {
        ("replace_in_file", json!({"path": "a", "old": format!("k{key}=0\n"), "new": format!("k{key}=1\n")}))
    };
    let models = [Model::start(), Model::start()];
    let mut hosts = Vec::new();
    for (first, model) in models.iter().enumerate() {
        model.script([calls(&(first..80).step_by(2).map(edit).collect::<Vec<_>>())]);
        let mut host = project.command(HOST);
        hosts.push(host.env("MISAR_BASE_URL", &model.url).args(["--yolo", "-p", "go"]).spawn().unwrap());
    }

    for host in hosts {
        assert_eq!(Run::of(host).status, 0);
    }

    assert_eq!(project.read("a").matches("=1").count(), 80);
}

#[test]
fn bytes_that_are_not_utf8_are_kept_and_change_nothing_around_them() {
    let project = Project::new("");
    project.write("a.py", ["# héllo 日本\n".as_bytes(), b"# \xff\nn = 1\n"].concat());

    project.yolo([reads("a.py"), replaces("a.py", "n = 1", "n = 'é'")]);

    has(&project.model.results()[0], "héllo 日本");
    assert_eq!(
        project.bytes("a.py"),
        ["# héllo 日本\n".as_bytes(), b"# \xff\n", "n = 'é'\n".as_bytes()].concat()
    );
}

#[test]
fn a_whole_rewrite_keeps_the_stray_bytes_of_lines_that_it_copies() {
    let project = Project::new("");
    project.write("a", b"caf\xe9\none\n");

    project.yolo([reads("a"), writes("a", "caf\u{fffd}\ntwo\n")]);

    assert_eq!(project.bytes("a"), b"caf\xe9\ntwo\n");
}

#[cfg(target_os = "linux")]
#[test]
fn a_name_that_is_not_utf8_is_removed_and_comes_back() {
    let project = Project::new("--- old/notes\nprecious");
    let odd = project.path("old").join(OsStr::from_bytes(b"caf\xe9.txt"));
    std::fs::write(&odd, "x").unwrap();

    project.yolo([removes("old")]);
    assert!(!project.exists("old"));
    let run = rewind(&project);

    assert_eq!(run.status, 0, "{}", run.stderr);
    assert_eq!(project.read("old/notes"), "precious\n");
    assert_eq!(std::fs::read(odd).unwrap(), b"x");
}

#[test]
fn a_folder_moves_whole_and_moves_back() {
    let project = Project::new("--- private/notes\nx");
    project.sh("mkdir private/empty; ln -s notes private/link; chmod 700 private");

    project.yolo([moves("private", "deep/kept")]);

    assert!(!project.exists("private"));
    assert!(project.exists("deep/kept/empty"));
    assert!(project.path("deep/kept/link").is_symlink());
    assert_eq!(mode(&project, "deep/kept"), 0o700);

    assert_eq!(rewind(&project).status, 0);

    assert!(!project.exists("deep"));
    assert!(project.exists("private/empty"));
    assert_eq!(mode(&project, "private"), 0o700);
}

#[test]
fn a_removed_folder_comes_back_with_its_modes_and_empty_folders() {
    let project = Project::new("--- private/notes\nx");
    project.sh("mkdir private/empty; chmod 700 private; chmod 600 private/notes");

    project.yolo([removes("private")]);
    assert!(!project.exists("private"));
    rewind(&project);

    assert!(project.exists("private/empty"));
    assert_eq!(mode(&project, "private"), 0o700);
    assert_eq!(mode(&project, "private/notes"), 0o600);
}

#[test]
fn a_rewind_removes_only_the_folders_that_the_chat_made() {
    let project = Project::new("");
    project.sh("mkdir uploads");

    project.yolo([writes("uploads/x", "x"), writes("made/below/y", "y")]);
    rewind(&project);

    assert!(project.exists("uploads"));
    assert!(!project.exists("uploads/x"));
    assert!(!project.exists("made"));
}

#[test]
fn a_rewind_keeps_the_users_chmod() {
    let project = Project::new("--- a\none");
    project.yolo([replaces("a", "one", "two")]);
    project.chmod("a", 0o600);

    rewind(&project);

    assert_eq!(project.read("a"), "one\n");
    assert_eq!(mode(&project, "a"), 0o600);
}

#[test]
fn a_damaged_copy_is_never_put_back_and_stops_no_other_file() {
    let project = Project::new("--- a\none\nkeep\n--- b\nfirst");
    project.yolo([replaces("a", "one", "two"), replaces("b", "first", "second")]);
    for (copy, bytes) in project.tree("~/.local/state/misar/versions") {
        // So short a text is stored as it is, behind a header.
        if bytes.ends_with(b"one\nkeep\n") {
            std::fs::write(copy, "").unwrap();
        }
    }

    let run = rewind(&project);

    assert_eq!(run.status, 1);
    has(run.stderr, "a was left as it is: its stored copy is damaged");
    assert_eq!(project.read("a"), "two\nkeep\n");
    assert_eq!(project.read("b"), "first\n");
}

#[test]
fn extended_attributes_outlast_an_edit_and_a_removal() {
    let project = Project::new("--- edited\none\n--- removed\none");
    for name in ["edited", "removed"] {
        xattr::set(project.path(name), "user.tag", b"mine").unwrap();
    }
    let tag = |name| xattr::get(project.path(name), "user.tag").unwrap();

    project.yolo([replaces("edited", "one", "two"), removes("removed")]);
    assert_eq!(tag("edited").unwrap(), b"mine");
    rewind(&project);

    assert_eq!(tag("edited").unwrap(), b"mine");
    assert_eq!(tag("removed").unwrap(), b"mine");
}

#[test]
fn a_patch_deletes_no_folder() {
    let project = Project::new("--- folder/b\nb");

    project.yolo([patches("*** Begin Patch\n*** Delete File: folder\n*** End Patch\n")]);

    has(project.model.result(), "folder is a folder");
    assert!(project.exists("folder/b"));
}
