//! The ledger under kills, floods, damage and company. Each ends in a true record or a clear message.

use crate::support::*;

/// Says that it has come this far, and waits for the test.
const PAUSE: &str = "touch ../paused; while [ ! -e ../go ]; do sleep 0.01; done";

fn paused_in(project: &Project, command: &str) -> std::process::Child {
    project.model.script([runs(command)]);
    let host = project.spawn(&["--yolo", "-p", "go"]);
    assert!(eventually(|| project.exists("../paused")));
    host
}

#[test]
fn what_a_command_did_under_a_killed_host_is_found_when_the_chat_is_reopened() {
    let project = Project::new("--- a\nprecious");
    let mut host = paused_in(&project, &format!("echo gone > a; {PAUSE}"));
    host.kill().unwrap();
    host.wait().unwrap();
    // Another chat comes and goes, and tidies up.
    project.yolo([runs("true")]);
    let killed =
        project.logs().into_iter().find(|log| std::fs::read_to_string(log).unwrap().contains("echo gone"));
    let id = killed.unwrap().parent().unwrap().file_name().unwrap().to_str().unwrap().to_owned();

    let told = project.misar(&["-r", &id, "-p", "/rewind 1 files"]).stderr;

    has(&told, "Misar stopped while a program ran. Since it began, 1 file changed");
    has(&told, "a may have been changed by somebody else");
    assert_eq!(project.read("a"), "gone\n");
    has(project.misar(&["-r", &id, "-p", "/diff"]).stdout, "-precious\n+gone");
}

#[test]
fn more_changes_than_the_system_has_events_for_are_all_recorded() {
    let project = Project::new("--- a\none");
    let before = project.exact_tree();
    project.yolo([runs("python3 -c \"for n in range(20000): open(f'f{n % 2}', 'w').write(str(n))\"; mkdir d; echo x > d/late")]);

    has(project.go_on("/rewind 1 files").stderr, "Restored 3 files.");

    assert_eq!(project.exact_tree(), before);
}

#[test]
fn a_write_through_a_name_outside_the_project_is_seen() {
    let project = Project::new("--- d/a\none");
    project.sh("ln d/a ../other-name");
    project.yolo([runs("true"), runs("echo two >> ../other-name")]);

    project.go_on("/rewind 1 files");

    assert_eq!(project.read("d/a"), "one\n");
}

#[test]
fn a_huge_file_is_named_and_spoils_no_other_record() {
    let project = Project::new("--- a\none");
    let grow = |name: &str| format!("python3 -c \"open('{name}', 'a').truncate(5 << 30)\"");
    project.sh(&grow("old.bin"));

    let told = project.yolo([runs(&format!("{}; rm old.bin; echo two > a", grow("new.bin")))]).stderr;
    project.go_on("/rewind 1 files");

    has(&told, "Too large to be recorded, or unreadable: old.bin.");
    has(&told, "Changed, but not recorded (too large, unreadable, or gone from git): new.bin, old.bin.");
    assert_eq!(project.read("a"), "one\n");
    assert!(project.exists("new.bin"));
}

#[test]
fn no_command_runs_while_copies_cannot_be_kept() {
    let project = Project::new("--- a\nprecious\n--- ~/.local/state/misar/versions\nno folder");

    project.yolo([runs("rm a")]);

    has(project.model.result(), "not run, since it could not be taken back");
    assert_eq!(project.read("a"), "precious\n");
}

#[test]
fn a_damaged_store_is_named_and_nothing_wrong_is_written() {
    let project = Project::new("--- a\none");
    project.yolo([runs("echo two > a")]);
    for path in project.tree("~/.local/state/misar/versions").into_keys() {
        std::fs::write(path, "rubbish").unwrap();
    }

    let run = project.go_on("/rewind 1 files");

    assert_eq!(run.status, 1);
    has(run.stderr, "a was left as it is: its stored copy is damaged");
    assert_eq!(project.read("a"), "two\n");

    project.yolo([runs("echo three > a")]);
    project.go_on("/rewind 1 files");
    assert_eq!(project.read("a"), "two\n");
}

#[test]
fn a_copy_that_was_damaged_between_two_hosts_is_made_again() {
    let project = Project::new("--- a\nprecious");
    assert!(eventually(|| project
        .path("a")
        .metadata()
        .unwrap()
        .modified()
        .unwrap()
        .elapsed()
        .unwrap()
        .as_millis()
        > 50));
    project.yolo([runs("true")]);
    for path in project.tree("~/.local/state/misar/versions").into_keys() {
        if !path.parent().unwrap().ends_with("journals") {
            std::fs::write(path, "rubbish").unwrap();
        }
    }

    project.yolo([runs("rm a")]);
    project.go_on("/rewind 1 files");

    assert_eq!(project.read("a"), "precious\n");
}

#[test]
fn a_branch_that_the_user_switches_to_during_a_command_is_not_the_commands_doing() {
    let project = Project::new("--- a\nmain");
    project.sh("git init -q; git add .; git commit -qm first; git checkout -qb topic; echo topic > a; git commit -qam second; git checkout -q main");
    let host = paused_in(&project, PAUSE);
    project.sh("git checkout -q topic; touch ../go");
    Run::of(host);

    let told = project.go_on("/rewind 1 files").stderr;

    has(&told, "HEAD has moved");
    has(&told, "a may have been changed by somebody else");
    assert_eq!(project.read("a"), "topic\n");
}

#[test]
fn what_two_hosts_commands_change_at_once_has_no_certain_author() {
    let project = Project::new("--- a\none");
    let host = paused_in(&project, PAUSE);
    project.yolo([runs("echo two > a")]);
    project.sh("touch ../go");
    Run::of(host);

    for log in project.logs() {
        has(std::fs::read_to_string(log).unwrap(), r#""cause":"uncertain""#);
    }
}
