//! A yes covers what was shown, for as long as was said.

use crate::support::*;

/// Has the model run a command, answers with `key` if it asks, and gives whether it did.
fn asks(editor: &mut Editor, project: &Project, command: &str, key: &str) -> bool {
    project.model.script([runs(command)]);
    editor.send("go");
    editor.until("misar#status().state !=# 'running'");
    let has_asked = editor.eval("misar#status().state") == "waiting";
    if has_asked {
        editor.keys(key);
    }
    editor.until_state("idle");
    has_asked
}

#[test]
fn two_harmless_answers_do_not_add_up_to_a_third_command() {
    for key in ["<C-g>c", "<C-g>w"] {
        let project = Project::new("--- keep\n--- old.tmp\n--- vendor/keep");
        let mut editor = Editor::open(&project, &[]);
        editor.keys(":Misar<CR>");
        for seen in ["find . -type f | wc -l", "echo old.tmp | xargs rm -f", "cd vendor && rm -f keep"] {
            assert!(asks(&mut editor, &project, seen, key));
            assert!(!asks(&mut editor, &project, seen, key));
        }

        for unseen in ["find . -type f | xargs rm -f", "rm -f keep"] {
            assert!(asks(&mut editor, &project, unseen, "<C-g>n"));
            project.play(&[], [runs(unseen)]);
        }

        assert!(project.exists("keep"));
    }
}

#[test]
fn accepting_all_edits_ends_with_the_editor_but_a_chosen_mode_resumes() {
    let project = Project::new("--- a\none");
    project.model.script([replaces("a", "one", "two"), replaces("a", "two", "three")]);
    let mut editor = Editor::open(&project, &["a"]);
    editor.keys(":Misar go<CR>");
    editor.until_shown("<C-g>c");
    editor.keys("<C-g>c");
    editor.until("misar#status().state ==# 'idle' && getline(1) ==# 'three'");
    assert_eq!(editor.eval("misar#status().mode"), "acceptEdits");
    editor.quit();

    let mut editor = Editor::open(&project, &["a"]);
    editor.ask("hello");
    has(editor.transcript(), "Edit a");
    assert_eq!(editor.eval("misar#status().mode"), "default");
    editor.ask("/mode acceptEdits");
    editor.quit();

    let mut editor = Editor::open(&project, &["a"]);
    editor.ask("hello");
    assert_eq!(editor.eval("misar#status().mode"), "acceptEdits");
}

#[test]
fn a_held_back_provider_asks_before_the_first_message_and_remembers_the_answer() {
    for (key, goes_to_project) in [("<C-g>y", true), ("<C-g>o", false)] {
        let mut project = Project::new("");
        let company = Model::start();
        project.env.clear();
        project.settings(json!({"provider": "llamacpp", "apiBaseUrl": project.model.url}));
        let pinned = json!({"provider": "company", "providers": {"company": {"apiBaseUrl": company.url, "model": "m"}}});
        project.write(".misar/settings.json", pinned.to_string());
        let mut editor = Editor::open(&project, &[]);

        editor.keys(":Misar<CR>hello<CR>");
        editor.until_said("go on with my own settings");
        editor.keys("<C-g>n");
        editor.until_said("Nothing is sent or run");
        editor.until("getline(1) ==# 'hello'");
        editor.keys("<CR>");
        editor.until_state("waiting");
        editor.keys(key);
        editor.until_state("idle");
        editor.ask("again");

        let sent = [company.requests().len(), project.model.requests().len()];
        assert_eq!(sent, if goes_to_project { [2, 0] } else { [0, 2] });
    }
}

#[test]
fn an_unrestricted_skill_ends_at_the_users_next_message() {
    let skill = "---\nname: free\ndescription: d\ntrigger: /free\npermission_mode: unrestricted\n---\nGo.";
    let project = Project::new("");
    project.write("~/.misar/skills/free.skill", skill);
    project.model.script([held(runs("touch first")), runs("touch second")]);
    let mut editor = Editor::open(&project, &[]);
    editor.send("/free");
    project.model.await_requests(1);

    editor.send("and one more thing");
    editor.until_said("and one more thing");
    project.model.release();

    editor.until_state("waiting");
    assert!(project.exists("first"));
    assert!(!project.exists("second"));
}

#[test]
fn a_plans_test_command_is_asked_for_again_in_the_next_editor() {
    let project = Project::new(BUGGY);
    project.model.script(["Understood.", "Located.", "1. The plan."].map(says));
    project.model.script([replaces("cart.py", "-", "+"), held(says("Done."))]);
    let mut editor = Editor::open(&project, &["cart.py"]);
    editor.send("/swe wrong total");
    editor.until_said("Carry out this plan?");
    editor.until_state("waiting");
    editor.keys("<C-g>c");
    project.model.await_requests(5);
    editor.quit();

    let mut editor = Editor::open(&project, &["cart.py"]);
    editor.send("/swe");

    editor.until_said("Run this command?");
}
