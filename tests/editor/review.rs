use crate::support::*;

const BEFORE: &str = "a\nb\nc\nd\ne\nf\ng\nh\n";
const PATCH: &str = "--- a/f\n+++ b/f\n@@\n a\n+1\n+2\n+3\n b\n c\n-d\n-e\n f\n g\n+4\n h\n";

fn reviewing(project: &Project, editor: &mut Editor, reply: Reply) {
    project.model.script([reply]);
    editor.send("go");
    editor.until_state("waiting");
    editor.until_shown("1/");
}

#[test]
fn every_subset_of_hunks_in_every_order() {
    let project = Project::new("");
    project.write("f", BEFORE);
    let mut editor = Editor::open(&project, &["f"]);
    for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        for subset in 0..8 {
            let kept = |hunk: usize| subset >> hunk & 1 == 1;
            project.write("f", BEFORE);
            editor.ex("edit!");
            reviewing(&project, &mut editor, patches(PATCH));
            for (done, hunk) in order.into_iter().enumerate() {
                editor.keys(&format!("{}G<C-g>{}", [2, 4, 8][hunk], if kept(hunk) { 'a' } else { 'x' }));
                if done < 2 {
                    editor.until_shown(&format!("{}/3 {}", hunk + 1, if kept(hunk) { "✓" } else { "✗" }));
                }
            }
            editor.until_state("idle");
            let part = |hunk, yes, no| if kept(hunk) { yes } else { no };
            let expected = format!(
                "a\n{}b\nc\n{}f\ng\n{}h\n",
                part(0, "1\n2\n3\n", ""),
                part(1, "", "d\ne\n"),
                part(2, "4\n", "")
            );
            assert_eq!([project.read("f"), editor.text()], [expected.as_str(); 2], "{order:?} {subset}");
            has(
                project.model.result(),
                ["rejected this", "kept 1 of 3", "kept 2 of 3", "Edited f (+4 -2)."]
                    [(subset as u8).count_ones() as usize],
            );
        }
        editor.ask("/new");
    }
}

#[test]
fn text_typed_during_a_review_survives_either_answer() {
    for (typed, answer, expected, told) in [
        ("ggOmine<Esc>", "<C-g>y", "mine\none\n2\n", "+mine"),
        ("ggOmine<Esc>", "<C-g>n", "mine\none\ntwo\n", "rejected"),
        ("GA mine<Esc>", "<C-g>y", "one\ntwo mine\n", "conflict"),
    ] {
        let project = Project::new("--- f\none\ntwo");
        let mut editor = Editor::open(&project, &["f"]);
        reviewing(&project, &mut editor, replaces("f", "two", "2"));
        editor.keys(typed);
        editor.until_shown(if told == "conflict" { "conflict: you edited" } else { "mine" });
        editor.keys(answer);
        editor.until_state("idle");
        assert_eq!([editor.text(), project.read("f")], [expected, "one\ntwo\n"]);
        has(project.model.result(), told);
    }
}

#[test]
fn a_change_set_is_walked_file_by_file_from_the_chat() {
    let project = Project::new("--- first\n1\n--- old\nkept text\n--- gone\ndoomed text\n--- open\nx");
    let patch = "--- a/first\n+++ b/first\n@@\n-1\n+one\n--- /dev/null\n+++ b/new.lua\n@@\n+fresh()\n\
                 diff --git a/old b/renamed\nrename from old\nrename to renamed\ndiff --git a/gone b/gone\n--- a/gone\n+++ /dev/null\n";
    let mut editor = Editor::open(&project, &["open"]);
    editor.keys(":Misar<CR>");
    reviewing(&project, &mut editor, patches(patch));
    editor.keys("<C-g>h");
    editor.until("bufname() =~# 'first'");
    for (keys, shown) in [
        ("]c", "fresh()"),
        ("]c", "kept text"),
        ("]c", "doomed text"),
        ("<C-g>X", "1/4"),
        ("<C-g>a", "2/4"),
        ("[c", "✓ accepted"),
    ] {
        editor.keys(keys);
        editor.until_shown(shown);
    }
    editor.keys("<C-g>y");
    editor.until_state("idle");
    assert_eq!(
        ["first", "new.lua", "renamed", "gone"].map(|name| project.read(name)),
        ["one\n", "fresh()\n", "kept text\n", "doomed text\n"]
    );
    has(project.model.result(), "rejected the change to gone");
    editor.until("&filetype . mode() . bufname(winbufnr(1)) ==# 'misar-inputiopen'");

    editor.ex("call setqflist([{'text': 'the user has one'}])");
    editor.ask("/diff");
    let items = "map(getqflist(), {_, item -> fnamemodify(bufname(item.bufnr), ':.') . ' ' . item.text})";
    assert_eq!(
        editor.eval(items),
        json!(["first +1 -1 one", "new.lua new file", "old deleted", "renamed new file"])
    );
    assert_eq!(editor.eval("getqflist({'nr': '$'}).nr"), 2);
}

#[test]
fn a_comment_rejects_what_was_not_accepted() {
    let project = Project::new(&format!("--- f\n{BEFORE}"));
    let mut editor = Editor::open(&project, &["f"]);
    reviewing(&project, &mut editor, patches(PATCH));
    editor.keys("8G<C-g>a");
    editor.until_shown("✓ accepted");
    editor.keys("<C-g>r");
    editor.until_shown("Why not?");
    editor.keys("too much<CR>");
    editor.until_state("idle");
    assert_eq!(project.read("f"), BEFORE.replace("h", "4\nh"));
    has(project.model.result(), "The user said: too much");
}

#[test]
fn ten_reviews_leave_layout_diffs_options_and_maps_as_they_were() {
    let project = Project::new("--- left\nsame\nl\n--- right\nsame\nr\n--- f\n0");
    let mut editor = Editor::open(&project, &["left"]);
    editor.resize(160, 40);
    editor.ex("diffthis | vsplit right | diffthis | nnoremap <buffer> ]c :let g:own = 1<CR>");
    editor.ask("hello");
    editor.ex("vertical resize 37");
    let state = "[winlayout(), winrestcmd(), win_getid(), tabpagenr('$'), maparg(']c', 'n'), maparg('<C-g>y', 'n') =~# 'press', len(getbufinfo({'bufloaded': 1})) < 7, \
                 map(range(1, winnr('$')), {_, w -> [winbufnr(w), filter(getwinvar(w, '&'), {name -> name !~# '^winbar\\|^statusline'})]})]";
    let before = editor.eval(state);
    for round in 0..10 {
        let edit = [
            replaces("f", "0", "00"),
            replaces("right", "same", "same same"),
            writes(&format!("new{round}"), "x"),
        ];
        reviewing(&project, &mut editor, edit[round % 3].clone());
        if round == 4 {
            editor.keys("<C-g>d");
            editor.until("tabpagenr('$') == 2 && &diff && getline(1) ==# 'same same'");
        }
        editor.ex(if round < 8 { "MisarReject" } else { "MisarAccept" });
        editor.until_state("idle");
        assert!(eventually(|| editor.eval(state) == before), "{round}: {}\n{before}", editor.eval(state));
    }
}

#[test]
fn awkward_names_and_swap_files_do_no_harm() {
    let project = Project::new("--- a.tsx\nold\n--- a.ts\nold\n--- a b%#|touch x.txt\nold\n--- swapped\nold");
    let mut crashed = Editor::open(&project, &["swapped"]);
    crashed.ex("call setline(1, 'lost') | preserve");
    drop(crashed);
    let mut editor = Editor::open(&project, &["a.tsx"]);
    for name in ["a.ts", "a b%#|touch x.txt", "swapped"] {
        reviewing(&project, &mut editor, replaces(name, "old", "new"));
        editor.ex("MisarAccept");
        editor.until_state("idle");
        assert_eq!(project.read(name), "new\n", "{}", project.model.result());
    }
    assert_eq!([editor.text(), project.read("a.tsx")], ["old\n"; 2]);
}

#[test]
fn accepting_for_the_chat_stops_the_reviews() {
    let project = Project::new("--- f\n1");
    let mut editor = Editor::open(&project, &["f"]);
    reviewing(&project, &mut editor, replaces("f", "1", "2"));
    project.model.script([replaces("f", "2", "3")]);
    editor.keys("<C-g>c");
    editor.until_state("idle");
    assert_eq!(project.read("f"), "3\n");
}

#[test]
fn rewind_asks_where_the_user_changed_the_same_file() {
    for (choice, expected) in [(1, "one\nmid\nmine\n"), (2, "agent\nmid\nmine\n"), (3, "one\nmid\ntwo\n")] {
        let project = Project::new("--- f\none\nmid\ntwo\n--- other\nold");
        project.settings(json!({"autoAcceptChanges": true}));
        project.model.script([
            says("Hello."),
            replaces("f", "one", "agent"),
            replaces("other", "old", "new"),
        ]);
        let mut editor = Editor::open(&project, &["f"]);
        editor.ask("first");
        editor.ask("second");
        editor.ex("call setline(3, 'mine')");
        editor.send("/rewind");
        editor.pick("before which message?", 2);
        editor.pick("Rewind what?", 1);
        editor.pick("You changed f too", choice);
        editor.until_state("idle");
        assert_eq!([editor.text(), project.read("other"), editor.input()], [expected, "old\n", "second"]);
        // Only dropping the user's text leaves nothing unsaved.
        assert_eq!(project.read("f"), if choice == 3 { expected } else { "agent\nmid\ntwo\n" });
        assert_eq!(editor.transcript().contains("f is restored in its unsaved buffer only"), choice == 1);
        assert!(editor.transcript().contains("Hello.") && !editor.transcript().contains("second"));
    }
}

#[test]
fn nothing_out_of_sight_passes_for_seen() {
    let project = Project::new("");
    let numbered = |word: &str| (1..=60).map(|line| format!("{word} {line}\n")).collect::<String>();
    project.write("f", numbered("line"));
    project.model.script([replaces("f", "line 60\n", &format!("line 60\n{}", numbered("new")))]);
    let mut editor = Editor::open(&project, &["f"]);
    editor.send("go");
    editor.until("execute('messages') =~# 'proposes a change at line 61'");
    assert_eq!(editor.eval("line('.')"), 1);
    editor.keys("<C-g>a");
    editor.until_shown("more rows: <C-g>d shows all");
    assert_eq!(editor.eval("misar#status().state"), "waiting");
}

#[test]
fn a_file_that_the_user_typed_in_stays_on_screen() {
    let project = Project::new("--- open\nx\n--- f\none\ntwo");
    let mut editor = Editor::open(&project, &["open"]);
    editor.keys(":Misar<CR>");
    reviewing(&project, &mut editor, replaces("f", "two", "2"));
    editor.keys("<C-g>h");
    editor.until("bufname() ==# 'f' && mode() ==# 'n'");
    editor.keys("ggA mine<Esc>");
    editor.until("&buflisted");
    editor.keys("<C-g>n");
    editor.until("empty(maparg(']c', 'n'))");
    assert_eq!(editor.text(), "one mine\ntwo\n");
}

#[test]
fn a_file_made_read_only_during_its_review_keeps_the_others_as_they_were() {
    let project = Project::new("--- a\nold\n--- b\nold");
    project.model.script([patches("--- a/a\n+++ b/a\n@@\n-old\n+new\n--- a/b\n+++ b/b\n@@\n-old\n+new\n")]);
    let mut editor = Editor::open(&project, &["a"]);
    editor.send("go");
    editor.until_state("waiting");
    project.chmod("b", 0o444);
    editor.ex("MisarAccept");
    editor.until_said("read-only");
    assert_eq!([editor.text(), project.read("a"), project.read("b")], ["old\n"; 3]);
}

#[test]
fn what_is_saved_in_the_middle_of_an_edit_is_not_rewound_as_the_agents() {
    let project = Project::new("--- a\nold\n\n\nend");
    project.settings(json!({"permissionMode": "acceptEdits"}));
    project.model.script([replaces("a", "old", "new")]);
    let mut editor = Editor::open(&project, &["a"]);
    // A keystroke and a save land right behind the agent's own save.
    editor.ex("autocmd BufWritePost a ++once call timer_start(0, {_ -> execute(['call append(\"$\", \"last\")', 'silent noautocmd write'])})");
    editor.ask("go");
    editor.until("getline('$') ==# 'last'");
    let typed = editor.text().replace("new", "old");
    editor.send("/rewind 1 files");
    editor.pick("You changed a too", 1);
    editor.until_said("Went back");
    assert_eq!(editor.text(), typed);
}

#[test]
fn what_is_typed_in_the_middle_of_a_rewind_stops_it() {
    let project = Project::new("--- a\nold\n--- b\nold");
    project.settings(json!({"permissionMode": "acceptEdits"}));
    project.model.script([replaces("a", "old", "new"), replaces("b", "old", "new")]);
    let mut editor = Editor::open(&project, &["a"]);
    editor.ex("split b");
    editor.ask("go");
    // The files go back in name order.
    editor.ex("autocmd BufWritePost a ++once call appendbufline('^b$', '$', 'mine')");
    editor.ask("/rewind 1 files");
    editor.until_said("cannot change b: it changed meanwhile");
    assert_eq!([editor.buffer("a"), editor.buffer("b")], ["new\n", "new\nmine\n"]);
}

#[test]
fn a_change_of_many_hunks_is_drawn_whole_and_decided_anywhere() {
    let project = Project::new("");
    let text = |word: &str| (1..=120).map(|at| format!("{word} {at}\nkept\n")).collect::<String>();
    project.write("f", text("old"));
    let mut editor = Editor::open(&project, &["f"]);
    reviewing(
        &project,
        &mut editor,
        call("replace_in_file", json!({"path": "f", "old": "old", "new": "new", "all": true})),
    );
    editor.keys("Gk");
    editor.until_shown("120/120");
    editor.keys("<C-g>x");
    editor.until("line('.') == 1");
    editor.keys("119G");
    editor.until_shown("60/120");
    assert_eq!(editor.screen().matches("60/120").count(), 1);
    editor.keys("<C-g>y");
    editor.until_state("idle");
    assert_eq!(project.read("f"), text("new").replace("new 120", "old 120"));
}

#[test]
fn keys_that_are_typed_ahead_decide_one_hunk_each() {
    let project = Project::new("");
    let text = |word: fn(usize) -> &'static str| {
        (0..30).map(|at| format!("{} {at}\nkept\n", word(at))).collect::<String>()
    };
    project.write("f", text(|_| "old"));
    let mut editor = Editor::open(&project, &["f"]);
    reviewing(
        &project,
        &mut editor,
        call("replace_in_file", json!({"path": "f", "old": "old", "new": "new", "all": true})),
    );
    editor.keys(&"<C-g>a<C-g>x".repeat(15));
    editor.until_state("idle");
    assert_eq!(project.read("f"), text(|at| ["new", "old"][at % 2]));
}

#[test]
fn an_answer_key_that_answers_nothing_edits_nothing() {
    for (prefix, typed, in_insert) in
        [("<C-g>", "<C-g>", true), ("<C-k>", "<C-k>", true), ("<Leader>a", ",a", false)]
    {
        let project = Project::new("--- f\nkeep\nold");
        project.settings(json!({"keyPrefix": prefix}));
        let init = format!("let mapleader = ',' | nnoremap {prefix}w <Cmd>let g:own += 1<CR>\nlet g:own = 0");
        let mut editor = Editor::with(&project, &["f"], &init);
        project.model.script([runs("true")]);
        editor.send("go");
        editor.until_state("waiting");
        editor.keys(&format!("{typed}x{typed}a"));
        editor.until_shown("does not answer this question");
        editor.keys(&format!("{typed}n"));
        editor.until_state("idle");
        reviewing(&project, &mut editor, replaces("f", "old", "new"));
        editor.keys(&format!("{typed}y"));
        editor.until_state("idle");

        let late: String = "yncrhdaxAX1".chars().map(|letter| format!("{typed}{letter}")).collect();
        editor.keys(&format!("gg{late}{typed}w"));
        editor.until("g:own == 1");
        if in_insert {
            editor.keys(&format!("A{late}<Esc>{typed}w"));
            editor.until("g:own == 2");
        }
        assert_eq!(editor.text(), "keep\nnew\n", "{prefix}");

        editor.keys("ggA one<C-g>u two<Esc>u");
        editor.until("getline(1) ==# 'keep one'");
        editor.keys("2<C-g>");
        editor.until_shown("[Modified]");
    }
}
