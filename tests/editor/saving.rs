//! No program runs on a disk that lacks the agent's edits.

use crate::support::*;

const UNASKED: &str = "let g:misar.permissionMode = 'acceptEdits' | set hidden";

fn project_with(files: &str) -> Project {
    let project = Project::new(files);
    project.settings(json!({"permissions": {"allow": ["run_command:cat *"]}}));
    project
}

#[test]
fn a_command_sees_the_agents_edits_and_not_the_users_other_work() {
    let project = project_with("--- f\none\ntwo\n--- mine\nsaved");
    let mut editor = Editor::with(&project, &["f"], UNASKED);
    editor.ex("call append(0, 'note') | edit mine | call setline(1, 'unsaved')");
    let moves = call("move", json!({"path": "f", "to": "g"}));
    project.model.script([replaces("f", "two", "2"), moves, runs("cat g mine")]);
    editor.ask("go");
    has(project.model.result(), "note\none\n2\nsaved\n");
    has(project.model.result(), "did not see the unsaved changes in: mine]");
    has(editor.transcript(), "Saved g,");

    editor.ex("buffer g | call setline(3, 'later')");
    project.model.script([runs("cat g")]);
    editor.ask("again");
    has(project.model.result(), "note\none\n2\n");
    assert_eq!(editor.eval("[&modified, getbufvar('mine', '&modified')]"), json!([1, 1]));
}

#[test]
fn a_buffer_that_cannot_be_saved_stops_the_command_without_a_prompt() {
    for (exists, obstacle, why) in [
        (true, "call writefile(['theirs', 'is longer'], 'f')", "changed on disk"),
        (false, "call writefile(['theirs'], 'f')", "changed on disk"),
        // As after the editor's warning, which it gives only once, when the user keeps the buffer.
        (
            true,
            "call writefile(['theirs', 'is longer'], 'f') | execute 'autocmd FileChangedShell * ++once :' | checktime 1 | doautocmd FileChangedShellPost",
            "changed on disk",
        ),
        (true, "setlocal readonly", "E45"),
    ] {
        let project = project_with(if exists { "--- f\none" } else { "" });
        let mut editor = Editor::with(&project, &["f"], &format!("{UNASKED} confirm"));
        editor.ex("call setline(1, ['note', 'one'])");
        project.model.script([replaces("f", "one", "1")]);
        editor.ask("edit");
        editor.ex(obstacle);
        let on_disk = project.read("f");
        for _ in 0..2 {
            project.model.script([runs("cat f")]);
            editor.ask("run");
            has(project.model.result(), "not run: f has edits that are only in its buffer");
            has(project.model.result(), why);
        }
        assert_eq!([project.read("f"), editor.text()], [on_disk.as_str(), "note\n1\n"]);
    }
}

#[test]
fn a_commit_is_worked_out_from_the_saved_edits() {
    let project = Project::new("--- a\nx\n--- b\nuses x");
    project.sh("git init -q; git add .; git commit -qm first");
    let mut editor = Editor::with(&project, &["a"], UNASKED);
    editor.ex("call append(0, ['note', ''])");
    let commits = call("git_commit", json!({"message": "Rename"}));
    project.model.script([replaces("a", "x", "y"), replaces("b", "x", "y"), commits]);
    editor.send("go");
    editor.until_said("holds other work");
    editor.ex("MisarAccept");
    editor.until_state("idle");
    assert_eq!(project.sh("git show HEAD:a HEAD:b"), "note\n\ny\nuses y\n");
}
