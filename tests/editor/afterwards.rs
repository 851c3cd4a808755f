use crate::support::*;

const BEFORE: &str = "a\nb\nc\nd\ne\nf\ng\nh\n";
const AFTER: &str = "a\n1\n2\nb\nc\nf\ng\nH\n";
const PATCH: &str = "--- a/f\n+++ b/f\n@@\n a\n+1\n+2\n b\n c\n-d\n-e\n f\n g\n-h\n+H\n";

/// An editor in which the agent has made these changes unasked.
fn changed(project: &Project, open: &[&str], patch: &str) -> Editor {
    project.settings(json!({"permissionMode": "bypassPermissions"}));
    let mut editor = Editor::with(project, open, "set noswapfile");
    project.model.script([patches(patch), says("Done.")]);
    editor.ask("go");
    editor
}

fn three_hunks() -> (Project, Editor) {
    let project = Project::new("");
    project.write("f", BEFORE);
    let editor = changed(&project, &["f"], PATCH);
    (project, editor)
}

fn review(editor: &mut Editor, shown: &str) {
    editor.keys(":MisarReview<CR>");
    editor.until_state("waiting");
    editor.until_shown(shown);
}

#[track_caller]
fn until_unreviewed(editor: &mut Editor, files: usize) {
    editor.until(&format!("{}.unreviewed == {files}", shim_status()));
}

#[track_caller]
fn until_signed(editor: &mut Editor, lines: &[usize]) {
    let signed = if is_neovim() {
        "map(nvim_buf_get_extmarks(bufnr('^f$'), nvim_create_namespace('misar.unreviewed'), 0, -1, {}), 'v:val[1] + 1')"
    } else {
        "map(sign_getplaced(bufnr('^f$'), {'group': 'misar_unreviewed'})[0].signs, 'v:val.lnum')"
    };
    editor.until(&format!("{signed} == {lines:?}"));
}

#[test]
fn hunks_are_decided_one_by_one_and_the_model_is_told() {
    let (project, mut editor) = three_hunks();
    editor.until_said("1 file unreviewed: `:MisarReview`");
    until_unreviewed(&mut editor, 1);
    review(&mut editor, "1/3 f +3 -3");
    assert_eq!(editor.text(), AFTER);
    let screen = editor.screen();
    let first_words: Vec<&str> = screen.lines().filter_map(|line| line.split_whitespace().next()).collect();
    has(first_words.join(" "), "b c 2/3 d e ");
    has(first_words.join(" "), " g 3/3 h +");
    editor.keys("<C-g>a");
    editor.until_shown("1/2 f +1 -3");
    editor.keys("<C-g>x");
    editor.until_shown("1/1 f +1 -1");
    assert_eq!(project.read("f"), "a\n1\n2\nb\nc\nd\ne\nf\ng\nH\n");
    editor.keys("u");
    editor.until_shown("1/2 f +1 -3");
    editor.keys(":write<CR>G<C-g>x");
    editor.until_shown("1/1 f -2");
    editor.keys(":MisarAccept<CR>");
    editor.until_state("idle");
    until_unreviewed(&mut editor, 0);
    until_signed(&mut editor, &[]);
    assert_eq!(project.read("f"), "a\n1\n2\nb\nc\nf\ng\nh\n");
    project.model.script([says("I see.")]);
    editor.ask("next");
    has(project.model.everything(), "Do not make them again unasked: f at line 8.");
}

#[test]
fn what_the_user_types_is_not_marked_and_outlasts_a_rejection() {
    let (project, mut editor) = three_hunks();
    until_signed(&mut editor, &[2, 3, 6, 8]);
    editor.keys("2Gomine<Esc>GA too<Esc>");
    until_signed(&mut editor, &[2, 4, 7]);
    project.model.script([says("I see.")]);
    editor.ask("next");
    has(project.model.everything(), "Keep their edits: f.");
    review(&mut editor, "1/3 f +2 -2");
    editor.keys(":MisarReject<CR>");
    editor.until_state("idle");
    assert_eq!(editor.buffer("f"), "a\nmine\nb\nc\nd\ne\nf\ng\nH too\n");
    assert_eq!(project.read("f"), AFTER);
    until_unreviewed(&mut editor, 0);
}

#[test]
fn what_is_left_survives_a_restart_until_it_is_committed() {
    let project = Project::new("--- other\nx");
    project.write("f", BEFORE);
    project.sh("git init -q && git add f && git commit -qm first");
    let mut editor = changed(&project, &["f"], PATCH);
    review(&mut editor, "1/3");
    editor.keys("<C-g>a<C-g>q");
    editor.until_said("Left 1 file unreviewed.");
    editor.quit();

    let mut editor = Editor::open(&project, &["other"]);
    editor.ask("/usage");
    until_unreviewed(&mut editor, 1);
    editor.keys(":edit f<CR>");
    until_signed(&mut editor, &[6, 8]);
    project.sh("git commit -qam second");
    until_unreviewed(&mut editor, 0);
    until_signed(&mut editor, &[]);
}

#[test]
fn whole_files_are_listed_rejected_and_brought_back() {
    let project = Project::new("--- Cargo.lock\nv1\n--- gone\ndoomed text\n--- old\nkept text\n--- open\nx");
    project.write("picture", b"\0\x01");
    let before = project.tree("");
    let patch = "--- a/Cargo.lock\n+++ b/Cargo.lock\n@@\n-v1\n+v2\n--- /dev/null\n+++ b/new/fresh.lua\n@@\n+fresh()\n\
                 diff --git a/old b/renamed\nrename from old\nrename to renamed\n\
                 diff --git a/gone b/gone\n--- a/gone\n+++ /dev/null\n\
                 diff --git a/picture b/picture\n--- a/picture\n+++ /dev/null\n";
    let mut editor = changed(&project, &["open"], patch);
    let after = project.tree("");
    review(&mut editor, "doomed text");
    for line in [
        "5 files to review",
        "Cargo.lock generated +1 -1",
        "▸ gone deleted -1",
        "new/fresh.lua new +1",
        "picture deleted, binary",
        "old → renamed moved",
    ] {
        editor.until_said(line);
    }
    for (keys, shown) in [
        ("[c", "A generated file: 1 hunk folded."),
        ("]c", "doomed text"),
        ("]c", "fresh()"),
        ("<C-g>x", "It was 2 bytes"),
    ] {
        editor.keys(keys);
        editor.until_shown(shown);
    }
    assert!(!project.exists("new"));
    editor.keys("<C-g>z");
    editor.until_shown("fresh()");
    editor.keys("<C-g>n");
    editor.until_state("idle");
    until_unreviewed(&mut editor, 0);
    assert_eq!(project.tree(""), before);
    assert_eq!(editor.eval("bufname()"), "open");
    editor.ask("/review undo");
    assert_eq!(project.tree(""), after);
    until_unreviewed(&mut editor, 6);
}

#[test]
fn comments_go_as_one_message_when_the_review_ends() {
    let (project, mut editor) = three_hunks();
    review(&mut editor, "1/3");
    for (keys, words) in [("<C-g>m", "name these"), ("G<C-g>m", "why %s | upper?")] {
        editor.keys(keys);
        editor.until("mode() ==# 'i'");
        editor.keys(&format!("{words}<CR>"));
        editor.until_shown(&format!("You: {words}"));
    }
    project.model.script([says("Will do.")]);
    editor.keys("6G<C-g>x");
    editor.until_shown("1/2");
    editor.keys("<C-g>q");
    editor.until_said("Will do.");
    has(project.model.everything(), "- f:2-3: name these");
    has(project.model.everything(), "- f:10: why %s | upper?");
    until_unreviewed(&mut editor, 1);
}

#[test]
fn a_message_ends_the_review_and_decides_nothing() {
    let (project, mut editor) = three_hunks();
    review(&mut editor, "1/3");
    editor.keys("<C-g>m");
    editor.until("mode() ==# 'i'");
    editor.keys("half a thought<CR>");
    editor.until_shown("You: half a thought");
    project.model.script([says("Yes.")]);
    editor.send("something else");
    editor.until_said("Yes.");
    assert!(eventually(|| editor.input().contains("f:2-3: half a thought")));
    assert_eq!(project.read("f"), AFTER);
    until_unreviewed(&mut editor, 1);
}

#[test]
fn a_change_that_may_be_somebody_elses_is_asked_about() {
    let (project, editor) = three_hunks();
    editor.quit();
    let log = &project.logs()[0];
    let entries = std::fs::read_to_string(log).unwrap();
    std::fs::write(log, entries.replace(r#""cause":"edit""#, r#""cause":"uncertain""#)).unwrap();
    let mut editor = Editor::open(&project, &["f"]);
    review(&mut editor, "maybe not the agent's");
    editor.keys("<C-g>X");
    editor.pick("Somebody else may have changed f", 1);
    editor.keys("<C-g>q");
    editor.until_said("Left 1 file unreviewed.");
    assert_eq!(project.read("f"), AFTER);
    editor.send("/review reject");
    editor.pick("Somebody else may have changed f", 2);
    editor.until_said("Rejected the changes to 1 file.");
    assert_eq!(project.read("f"), BEFORE);
}

#[test]
fn the_list_leads_to_a_file_and_a_folded_one_can_be_compared() {
    let project = Project::new("--- a.lock\nold pin\n--- f\none");
    let patch = "--- a/a.lock\n+++ b/a.lock\n@@\n-old pin\n+new pin\n--- a/f\n+++ b/f\n@@\n-one\n+two\n";
    let mut editor = changed(&project, &["f"], patch);
    review(&mut editor, "1/1 f +1 -1");
    editor.until_said("a.lock generated");
    editor.ex("call win_gotoid(bufwinid('misar://chat')) | call search('a.lock generated')");
    editor.keys("<CR>");
    editor.until("bufname() ==# 'misar://unreviewed/a.lock'");
    editor.keys("<C-g>d");
    editor.until("&diff");
    assert_eq!(editor.buffer("misar://before/a.lock"), "old pin\n");
    assert_eq!(editor.buffer("misar://after/a.lock"), "new pin\n");
    editor.keys("q");
    editor.until("!&diff");
    editor.keys("<C-g>A");
    until_unreviewed(&mut editor, 1);
    editor.until("bufname() ==# 'f'");
    editor.ex("MisarStop");
    editor.until_state("idle");
    assert_eq!([project.read("a.lock"), project.read("f")], ["new pin\n", "two\n"]);
}
