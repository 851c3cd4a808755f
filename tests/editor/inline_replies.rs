//! What of a reply reaches the buffer and the chat.

use crate::support::*;

const README: &str = "# Use\n\n```sh\nmake\n```\n\nThen teh end.\n";

/// Rewrites the whole README without a review.
fn rewrite(project: &Project, replies: impl IntoIterator<Item = Reply>) -> Editor {
    project.write("README.md", README);
    project.model.script(replies);
    let mut editor = Editor::with(project, &["README.md"], "let g:misar.inlineEditMode = 'direct'");
    editor.ex("%MisarEdit tidy");
    project.model.await_requests(1);
    editor.until_state("idle");
    editor
}

#[test]
fn an_inline_edit_keeps_inner_fences_and_takes_nothing_from_the_thinking() {
    let project = Project::new("");
    let fixed = README.replace("teh", "the");
    rewrite(&project, [says(&format!("<think>Or:\n```\ndraft\n```\n</think>\n```markdown\n{fixed}```"))]);
    assert_eq!(project.read("README.md"), fixed);
}

#[test]
fn an_unclear_inline_edit_is_asked_for_again() {
    let project = Project::new("");
    let fixed = README.replace("teh", "the");
    rewrite(&project, [says(&fixed), says(&format!("````\n{fixed}````"))]);
    has(project.model.prompt(), "a line of ````");
    assert_eq!(project.read("README.md"), fixed);
}

#[test]
fn an_inline_edit_that_stays_unclear_changes_nothing_and_says_why() {
    let project = Project::new("");
    let replies = ["````\n````", "````\n# Use", "````\n# Use\n<!-- ... rest unchanged -->\n````"];
    let mut editor = rewrite(&project, replies.map(says));
    editor.until_shown("Nothing was changed: the reply leaves text out");
    assert_eq!(project.model.requests().len(), 3);
    assert_eq!(editor.buffer("README.md"), README);
}

#[test]
fn an_inline_edit_that_is_cut_off_changes_nothing() {
    let project = Project::new("");
    let mut editor = rewrite(&project, [stream([content("````\n# Use\n````"), finish("length")])]);
    editor.until_shown("cut off");
    assert_eq!(editor.buffer("README.md"), README);
}

#[test]
fn text_that_turns_out_to_be_thinking_is_folded_away() {
    let project = Project::new("");
    let ending = [Step::Hold, content("</think>\n\nThe answer."), finish("stop")];
    project.model.script([stream([content("First this.\nThen MUSING.\n")].into_iter().chain(ending))]);
    let mut editor = Editor::open(&project, &[]);
    editor.send("go");
    editor.until_shown("MUSING");
    project.model.release();
    editor.until_shown("The answer.");
    editor.until_state("idle");
    assert_eq!(editor.transcript().matches("Then MUSING").count(), 1);
    lacks(editor.screen(), "MUSING");
}

#[test]
fn ghost_text_holds_no_thinking() {
    let mut project = Project::new("--- a.py\nx");
    project.sh("git init -q");
    project.env.insert("MISAR_PROVIDER", "llamacpp".to_owned());
    project.model.route("/infill", document(json!({"content": "<think>MUSING</think>\nalpha"})));
    let mut editor = Editor::open(&project, &["a.py"]);
    editor.keys("A = ");
    editor.until_shown("x = alpha");
    lacks(editor.screen(), "MUSING");
}
