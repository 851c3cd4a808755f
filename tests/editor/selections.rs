use crate::support::*;

const TEXT: &str = "--- f.txt\nab日本語\ncdefghij\nklmn";

#[test]
fn each_action_sends_each_kind_of_selection() {
    let project = Project::new(TEXT);
    let mut editor = Editor::open(&project, &["f.txt"]);
    for (index, (keys, request, selected)) in [
        ("gg0llv$\\me", "Explain this code.", "日本語"),
        ("ggVj\\mf", "Fix this code.", "ab日本語\ncdefghij"),
        ("gg0ll<C-v>jl\\mr", "Refactor this code.", "日\nef"),
        ("gg0ll<C-v>jj$\\mt", "Write tests for this code.", "日本語\nefghij\nmn"),
        ("gg0lvj:MisarFix it crashes<CR>", "Fix this code. it crashes", "b日本語\ncd"),
        (":1,2Misar why<CR>", "why", "ab日本語\ncdefghij"),
        (":xmap Q <lt>Cmd>emenu PopUp.Misar:\\ Explain<lt>CR><CR>G0vlQ", "Explain this code.", "kl"),
        ("G0lvl:Misar<CR>and this<CR><Esc><C-w>h", "and this", "lm"),
        ("G0vll:MisarQuick<CR>quickly<CR>", "quickly", "klm"),
    ]
    .into_iter()
    .enumerate()
    {
        editor.keys(keys);
        project.model.await_requests(index + 1);
        editor.until_state("idle");
        let prompt = project.model.prompt();
        assert!(
            prompt.ends_with(request) && prompt.contains(&format!(">\n{selected}\n</selection>")),
            "{keys}: {prompt}"
        );
        assert_eq!(editor.eval("bufname() . mode()"), "f.txtn", "{keys}");
    }
}

#[test]
fn default_maps_yield_to_the_user_and_to_the_setting() {
    let project = Project::new("");
    let maps = "map(['e', 'f'], {_, key -> maparg('\\m' . key, 'x')})";
    let mut editor = Editor::with(&project, &[], "xnoremap \\me mine");
    assert_eq!(editor.eval(maps), json!(["mine", "<Plug>(MisarFix)"]));
    project.settings(json!({"keymaps": false}));
    editor.ask("hi");
    assert_eq!(editor.eval(maps), json!(["mine", ""]));
    assert_eq!(Editor::with(&project, &[], "let g:misar.keymaps = v:false").eval(maps), json!(["", ""]));
}

#[test]
fn an_inline_edit_finds_its_range_after_the_user_has_moved_on() {
    for (keys, new, expected) in [
        ("gg0lllv$:MisarEdit go<CR>", "X", "ab日X\ncdefghij\nklmn\n"),
        ("2GV:MisarEdit go<CR>", "X\nY", "ab日本語\nX\nY\nklmn\n"),
        ("2G0l<C-v>jl:MisarEdit go<CR>", "X\nYY", "ab日本語\ncXfghij\nkYYn\n"),
        (":set selection=exclusive<CR>2G0lvll:MisarEdit go<CR>", "X", "ab日本語\ncXfghij\nklmn\n"),
        (":nmap ge <lt>Plug>(MisarEditOperator)<CR>2G0llge3lgo<CR>", "X", "ab日本語\ncdXhij\nklmn\n"),
        ("3G0vl<Esc>:Misar /inline-edit go<CR>", "X", "ab日本語\ncdefghij\nXmn\n"),
    ] {
        let project = Project::new(TEXT);
        project.model.script([held(says(&format!("Here:\n```\n{new}\n```")))]);
        let mut editor = Editor::open(&project, &["f.txt"]);
        editor.keys(keys);
        project.model.await_requests(1);
        editor.keys("ggOadded<CR>above<Esc>:enew<CR>");
        editor.until("bufname() ==# ''");
        project.model.release();
        editor.until_state("waiting");
        editor.ex("MisarAccept");
        editor.until_state("idle");
        assert_eq!(editor.buffer("f.txt"), format!("added\nabove\n{expected}"), "{keys}");
    }
}

#[test]
fn direct_skips_the_review_of_inline_edits_alone() {
    let project = Project::new(TEXT);
    project.model.script([
        replaces("f.txt", "klmn", "outside"),
        says("```\nX\n```"),
        replaces("f.txt", "klmn", "asked"),
    ]);
    let mut editor = Editor::with(&project, &["f.txt"], "let g:misar.inlineEditMode = 'direct'");
    editor.ex("2MisarEdit go");
    editor.until_state("idle");
    assert_eq!(
        (project.read("f.txt").as_str(), editor.eval("winnr('$')")),
        ("ab日本語\nX\nklmn\n", json!(1))
    );
    editor.send("now by chat");
    editor.until_state("waiting");
    editor.ex("MisarStop");
    editor.until_state("idle");
    project.settings(json!({"permissionMode": "explore"}));
    editor.ex("2MisarEdit again");
    editor.until_said("explore mode is read-only");
}

#[test]
fn with_no_selection_an_inline_edit_takes_the_definition_at_the_cursor() {
    let project = Project::new("--- a.py\ndef f():\n    return 1\n\ndef g():\n    return 1");
    project.model.script([says("```\ng = 2\n```")]);
    let mut editor = Editor::open(&project, &["a.py"]);
    editor.keys("G:Misar<CR>/inline-edit<CR>");
    editor.until("getline(1) ==# '/inline-edit ' && mode() ==# 'i'");
    editor.keys("shorter<CR>");
    editor.until_state("waiting");
    editor.ex("MisarAccept");
    editor.until_state("idle");
    assert_eq!(project.read("a.py"), "def f():\n    return 1\n\ng = 2\n");
}
