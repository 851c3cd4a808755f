use crate::support::*;

fn command(project: &Project, text: &str) -> Run {
    let run = project.misar(&["-c", "-p", text]);
    assert_eq!(run.status, 0, "{}", run.stderr);
    run
}

#[test]
fn diff_prints_a_patch_that_git_applies() {
    let project = Project::new("--- gone\nx\n--- with space\n1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n11\n12");
    project.write("dos", b"caf\xe9\r\none\r\ntwo");
    project.write("blank", "one\n\n");
    project.write("picture", b"\0\x01");
    project.sh("git init -q && git add . && git commit -qm first");
    let removals = "diff --git a/gone b/gone\n--- a/gone\n+++ /dev/null\n\
                    diff --git a/picture b/picture\n--- a/picture\n+++ /dev/null\n";
    let run = project.yolo([
        replaces("dos", "two", "2"),
        replaces("blank", "one", "1"),
        replaces("with space", "1\n2\n", "2\n"),
        replaces("with space", "12", "twelve"),
        writes("new/\"quoted\"", "fresh\n"),
        patches(removals),
        says("Done."),
    ]);
    assert_eq!(run.stdout, "Done.\n");
    has(run.stderr, "6 files changed without a review: `misar -c -p /diff` shows how.");

    let patch = project.spawn(&["-c", "-p", "/diff"]).wait_with_output().unwrap().stdout;
    has(String::from_utf8_lossy(&patch), "Binary file picture has changed");
    project.write("~/patch", patch);
    project.sh("git add -A && git stash -q && git apply ~/patch && git add -A");
    assert_eq!(project.sh("git diff --cached --name-only stash").trim(), "picture");
}

#[test]
fn review_decides_on_everything_and_keeps_what_the_user_saved() {
    let project = Project::new("--- f\na\nb\nc");
    project.yolo([replaces("f", "a", "A"), says("Done.")]);
    project.write("f", "A\nb\nmine\nc\n");
    project.play(&["-c", "--yolo"], [replaces("f", "c", "C"), says("Done.")]);
    has(command(&project, "/review reject").stderr, "Rejected the changes to 1 file.");
    assert_eq!(project.read("f"), "a\nb\nmine\nc\n");
    project.write("f", "a\nb\nmine\nmore\nc\n");
    command(&project, "/review undo");
    assert_eq!(project.read("f"), "A\nb\nmine\nmore\nC\n");
    has(command(&project, "/review accept").stderr, "Accepted the changes to 1 file.");
    has(command(&project, "/review").stderr, "Nothing is unreviewed.");
}

#[test]
fn a_rewind_leaves_only_the_earlier_changes_unreviewed() {
    let project = Project::new("--- f\na");
    project.yolo([replaces("f", "a", "b"), says("Done.")]);
    project.play(&["-c", "--yolo"], [replaces("f", "b", "c"), writes("g", "new\n"), says("Done.")]);
    command(&project, "/rewind 2 both");
    has(command(&project, "/review").stderr, "1 file unreviewed.");
    command(&project, "/review reject");
    assert_eq!(project.read("f"), "a\n");
}

#[test]
fn changes_that_come_back_with_a_rewind_undone_are_unreviewed_again() {
    let project = Project::new("--- f\na");
    project.yolo([replaces("f", "a", "b"), says("Done.")]);
    project.play(&["-c", "--yolo"], [replaces("f", "b", "c"), writes("g", "new\n"), says("Done.")]);
    command(&project, "/rewind 2 both");

    command(&project, "/rewind undo");

    has(command(&project, "/review").stderr, "2 files unreviewed.");
    command(&project, "/review reject");
    assert_eq!(project.read("f"), "a\n");
    assert!(!project.exists("g"));
}

#[test]
fn dropping_the_users_work_does_not_pass_for_a_commit() {
    let project = Project::new("--- f\ncommitted");
    project.sh("git init -q && git add . && git commit -qm first");
    project.write("f", "a day's work\n");
    project.yolo([replaces("f", "a day's work", "committed"), says("Done.")]);
    project.sh("git commit -q --allow-empty -m second");
    command(&project, "/review reject");
    assert_eq!(project.read("f"), "a day's work\n");
}
