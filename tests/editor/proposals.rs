//! One review for the edits of a reply, and editing what is proposed.

use crate::support::*;

type Call = (&'static str, Value);

fn replace(path: &str, old: &str, new: &str) -> Call {
    ("replace_in_file", json!({"path": path, "old": old, "new": new}))
}

fn write(path: &str, content: &str) -> Call {
    ("write_file", json!({"path": path, "content": content}))
}

fn read(path: &str) -> Call {
    ("read_file", json!({"path": path}))
}

fn run(command: &str) -> Call {
    ("run_command", json!({"command": command}))
}

fn proposing(project: &Project, file: &str, reply: &[Call], shown: &str) -> Editor {
    let mut editor = Editor::open(project, &[file]);
    project.model.script([calls(reply)]);
    editor.send("go");
    editor.until_shown(shown);
    editor
}

#[track_caller]
fn results_have(project: &Project, parts: &[&str]) {
    let results = project.model.results();
    assert_eq!(results.len(), parts.len(), "{results:?}");
    for (result, part) in results.iter().zip(parts) {
        has(result, part);
    }
}

#[test]
fn edits_that_build_on_each_other_are_one_question() {
    let project = Project::new("--- f\na\nb\nc\n--- old\nx\n--- doomed\nx\n--- whole\nx");
    let reply = [
        replace("f", "a", "draft"),
        replace("f", "draft", "A"),
        read("f"),
        replace("f", "missing", "x"),
        replace("f", "c", "C"),
        write("new", "1\n"),
        write("new", "2\n"),
        ("move", json!({"path": "old", "to": "moved"})),
        replace("moved", "x", "y"),
        read("whole"),
        write("whole", "y\n"),
        ("remove", json!({"path": "doomed"})),
    ];
    let mut editor = proposing(&project, "f", &reply, "1/7");
    assert_eq!(project.read("f"), "a\nb\nc\n");
    editor.keys("<C-g>y");
    editor.until_state("idle");
    let files = ["f", "new", "moved", "whole"].map(|name| project.read(name));
    assert_eq!(files, ["A\nb\nC\n", "2\n", "y\n", "y\n"]);
    assert!(!project.exists("doomed") && !project.exists("old"));
    results_have(
        &project,
        &[
            "Edited f (+1 -1)",
            "with an earlier call",
            "1\tA\n2\tb\n3\tc",
            "Error",
            "Edited f (+1 -1)",
            "Created new",
            "with an earlier call",
            "Moved old to moved",
            "Edited moved",
            "1\tx",
            "Edited whole",
            "Removed doomed",
        ],
    );
}

#[test]
fn each_call_hears_of_its_own_hunks_and_a_command_sees_those_accepted() {
    let project = Project::new("--- f\na\nb\nc\nd\ne\nf\ng");
    project.settings(json!({"permissions": {"allow": ["run_command:cat *"]}}));
    let reply = [
        replace("f", "a", "A"),
        read("f"),
        replace("f", "c\nd\ne", "C\nd\nE"),
        replace("f", "g", "G"),
        run("cat f"),
        replace("f", "b", "B"),
    ];
    let mut editor = proposing(&project, "f", &reply, "1/4");
    for (keys, shown) in [("<C-g>x", "1/4 ✗"), ("<C-g>a", "2/4 ✓"), ("<C-g>x", "3/4 ✗"), ("<C-g>a", "1/1")]
    {
        editor.keys(keys);
        editor.until_shown(shown);
    }
    editor.keys("<C-g>y");
    editor.until_state("idle");
    assert_eq!(project.read("f"), "a\nB\nC\nd\ne\nf\nG\n");
    let seen = "a\nb\nC\nd\ne\nf\nG\n";
    results_have(&project, &["rejected this", "1\ta", "kept 1 of 2", "Edited f (+1 -1).", seen, "Edited f"]);
    lacks(&project.model.results()[3], "rejected");
}

#[test]
fn an_edit_of_a_file_whose_move_was_rejected_is_not_made() {
    let project = Project::new("--- old\nx");
    let reply = [("move", json!({"path": "old", "to": "new"})), replace("new", "x", "y")];
    let mut editor = proposing(&project, "old", &reply, "1/2");
    editor.keys("<C-g>a");
    editor.until("bufname() =~# 'proposed'");
    editor.keys("<C-g>x");
    editor.until_state("idle");
    results_have(&project, &["rejected this", "a move that was not made"]);
    assert!(project.read("old") == "x\n" && !project.exists("new"));
}

#[test]
fn a_reason_stops_the_rest_of_the_reply() {
    let project = Project::new("--- f\na\nb\nc");
    let reply = [replace("f", "a", "A"), replace("f", "c", "C"), read("f"), run("touch ran")];
    let mut editor = proposing(&project, "f", &reply, "1/2");
    editor.keys("<C-g>a");
    editor.until_shown("1/2 ✓");
    editor.keys("<C-g>r");
    editor.until_shown("Why not?");
    editor.keys("leave c<CR>");
    editor.until_state("idle");
    results_have(
        &project,
        &["Edited f", "saying: leave c", "Not run: the user rejected", "Not run: the user rejected"],
    );
    assert!(project.read("f") == "A\nb\nc\n" && !project.exists("ran"));
}

#[test]
fn a_reason_spares_the_questions_of_reads_that_wait() {
    let project = Project::new("--- ~/one\n1\n--- ~/two\n2");
    let mut editor = proposing(&project, "f", &[read("~/one"), read("~/two")], "read this?");
    editor.ex("MisarReject stay inside");
    editor.until_state("idle");
    results_have(&project, &["saying: stay inside", "Not run: the user rejected"]);
}

#[test]
fn a_lasting_yes_covers_only_the_files_that_were_shown() {
    let project = Project::new("--- f\na");
    let mut editor = proposing(&project, "f", &[replace("f", "a", "A"), write("~/outside", "x\n")], "1/2");
    editor.until_said("outside is outside");
    editor.keys("<C-g>c");
    editor.until_state("idle");
    project.model.script([calls(&[replace("~/outside", "x", "y"), write("other", "x")])]);
    editor.send("more");
    editor.until_said("  other new");
    editor.keys("<C-g>n");
    editor.until_state("idle");
    assert!(project.read("f") == "A\n" && !project.exists("other"));
}

#[test]
fn a_proposal_is_edited_in_a_copy_and_reviewed_anew() {
    let project = Project::new("--- f.py\na\nb\nc\nd\ne\n--- g\nx");
    let reply = [replace("f.py", "a", "A"), replace("g", "x", "y")];
    let mut editor = proposing(&project, "f.py", &reply, "1/2");
    editor.keys("<C-g>e");
    editor.until("bufname() =~# '^misar://edit/'");
    editor.keys("A!<Esc>:q!<CR>");
    editor.until("tabpagenr('$') == 1");
    editor.keys("]c");
    editor.until("bufname() ==# 'g'");
    editor.keys("<C-g>x");
    editor.until("bufname() ==# 'f.py'");
    editor.keys("<C-g>e");
    editor.until("bufname() =~# '^misar://edit/'");
    assert_eq!(editor.text(), "A\nb\nc\nd\ne\n");
    editor.keys("A mine<Esc>GA too<Esc><C-g>y:w<CR>");
    editor.until_shown("2/3");
    assert_eq!(editor.eval("tabpagenr('$')"), 1);
    assert_eq!(project.read("f.py"), "a\nb\nc\nd\ne\n");
    editor.keys("<C-g>y");
    editor.until_state("idle");
    assert_eq!([project.read("f.py"), project.read("g")], ["A mine\nb\nc\nd\ne too\n", "x\n"]);
    results_have(&project, &["The user edited what you proposed for f.py", "rejected this"]);
    has(&project.model.results()[0], "-A\n+A mine");
}

#[test]
fn a_new_file_is_edited_from_the_chat() {
    let project = Project::new("");
    let mut editor = Editor::open(&project, &[]);
    project.model.script([writes("a b|c", "theirs\n")]);
    editor.keys(":Misar<CR>go<CR>");
    editor.until_shown("1/1");
    editor.keys("<C-g>e");
    editor.until("bufname() =~# '^misar://edit/'");
    editor.keys("omine<Esc>:wq<CR>");
    editor.until_said("new +2");
    editor.until_shown("mine");
    editor.keys("<C-g>y");
    editor.until_state("idle");
    assert_eq!(project.read("a b|c"), "theirs\nmine\n");
}

#[test]
fn an_edited_command_runs_once_and_meets_the_deny_rules() {
    let project = Project::new("--- f\nx");
    project.settings(json!({"permissions": {"deny": ["run_command:rm *"]}}));
    let mut editor = proposing(&project, "f", &[run("touch a"), run("touch a")], "edit it first");
    editor.keys("<C-g>e");
    editor.until_shown("Enter runs it");
    editor.keys("<C-g>yb<CR>");
    editor.until_said("✓ Run touch ab");
    editor.until_said("touch a\n```");
    editor.keys("<C-g>e");
    editor.until_shown("Enter runs it");
    editor.keys("; rm f<CR>");
    editor.until_state("idle");
    results_have(&project, &["changed it to:\n```sh\ntouch ab\n```", "denied by the rule"]);
    assert_eq!(["ab", "a", "f"].map(|name| project.exists(name)), [true, false, true]);
}
