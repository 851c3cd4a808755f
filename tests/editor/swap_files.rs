//! Swap files that hold crashed work.

use crate::support::*;

/// Counts the editor's offers, and takes them up.
const RECOVER: &str =
    "let g:offers = 0 | autocmd SwapExists * let [g:offers, v:swapchoice] = [g:offers + 1, 'r']";

/// An editor with unsaved work in `a.py`, which its swap file holds.
fn at_work(project: &Project) -> Editor {
    let mut editor = Editor::open(project, &["a.py"]);
    editor.ex("call append(0, 'WORK') | preserve");
    editor
}

fn project() -> Project {
    Project::new("--- a.py\ndef one(): return 1\n--- other\ntext")
}

#[test]
fn crashed_work_is_still_offered_after_a_review_or_a_jump() {
    for is_review in [true, false] {
        let project = project();
        drop(at_work(&project));
        let mut editor = Editor::with(&project, &["other"], &format!("set nomore cmdheight=12 | {RECOVER}"));
        if is_review {
            project.model.script([replaces("a.py", "1", "2")]);
            editor.send("go");
            editor.until_state("waiting");
            editor.until_shown("1/1");
            editor.ex("MisarAccept");
            editor.until_state("idle");
        } else {
            editor.send("/symbols one");
            editor.pick("a.py:1", 1);
            editor.until("bufname() ==# 'a.py'");
        }
        editor.until_said("a.py has a swap file with unsaved work");
        assert_eq!(editor.eval("g:offers"), 0);
        editor.keys(":edit a.py<CR><CR>");
        assert!(eventually(|| editor.eval("getline(1)") == "WORK"), "{}", editor.screen());
        assert_eq!(editor.eval("g:offers"), 1);
    }
}

#[test]
fn a_running_editors_swap_file_is_named_and_left_alone() {
    let project = project();
    let mut other = at_work(&project);
    let swap = other.eval("fnamemodify(swapname('%'), ':p')").as_str().unwrap().to_owned();
    let before = project.bytes(&swap);
    let mut editor = Editor::open(&project, &["other"]);
    project.model.script([replaces("a.py", "1", "2")]);
    editor.send("go");
    editor.until_said("a.py has a swap file with unsaved work");
    editor.until_state("waiting");
    editor.ex("MisarReject");
    editor.until_state("idle");
    editor.quit();
    assert_eq!(project.bytes(&swap), before);
}
