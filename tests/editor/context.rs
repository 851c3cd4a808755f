use crate::support::*;

/// Gives what the model should then be told. Vim has no diagnostics.
fn diagnose(editor: &mut Editor, message: &str) -> String {
    if !is_neovim() {
        return String::new();
    }
    editor.lua(&format!("vim.diagnostic.set(vim.api.nvim_create_namespace('t'), 0, {{{{lnum = 0, col = 0, message = {message:?}}}}})"));
    format!("{}:1: error: {message}", editor.eval("bufname()").as_str().unwrap())
}

#[test]
fn a_message_carries_the_surroundings_and_says_so() {
    let project = Project::new("--- active.c\nint first;\n--- other.c\nunread");
    let mut editor = Editor::open(&project, &["active.c", "other.c"]);
    let diagnostic = diagnose(&mut editor, "is unused");
    editor.ex("call append(1, 'int unsaved;')");
    editor.ask("one");
    let prompt = project.model.prompt();
    ["int first;\nint unsaved;", &diagnostic, "<open_files>\nother.c"]
        .iter()
        .for_each(|part| has(&prompt, part));
    has(
        editor.transcript(),
        if is_neovim() {
            "↳ active.c · 1 diagnostic · 1 open file"
        } else {
            "↳ active.c · 1 open file"
        },
    );
    editor.ask("two");
    lacks(project.model.prompt(), "int first;");
    editor.ex(if is_neovim() {
        "lua require('misar').setup({ autoContext = false, permissions = {} })"
    } else {
        "let g:misar.autoContext = 0"
    });
    editor.ask("three");
    assert_eq!(project.model.prompt(), "three");
}

#[test]
fn of_a_large_active_file_the_part_at_the_cursor_goes() {
    let project = Project::new("");
    project.write("big", (1..20_000).map(|line| format!("line {line}\n")).collect::<String>());
    let mut editor = Editor::open(&project, &["big"]);
    editor.ex("9000");
    editor.ask("go");
    assert!(project.model.prompt().contains("line 9000\n") && project.model.prompt().len() < 25_000);
}

#[test]
fn a_denied_or_secret_active_buffer_reaches_no_request() {
    for deny in [json!(["Read(.env)"]), json!([])] {
        let project = Project::new("--- .env\nTOKEN=HIDDEN");
        project.settings(json!({"permissions": {"deny": deny}}));
        let mut editor = Editor::open(&project, &[".env"]);
        diagnose(&mut editor, "HIDDEN is odd");
        editor.ex("call setqflist([{'bufnr': bufnr(), 'lnum': 1, 'text': 'TOKEN=HIDDEN'}])");
        editor.ask("look at @diagnostics and @quickfix");
        if deny != json!([]) {
            editor.ex("MisarExplain\nMisarEdit change it");
            editor.ask("@.env");
            has(editor.transcript(), "keeps from the model");
        }
        lacks(project.model.everything(), "HIDDEN");
    }
}

#[test]
fn mentions_attach_what_the_editor_knows() {
    let project = Project::new("--- a\none");
    project.sh("git init -q; git add .; git commit -qm first; echo two >> a");
    let mut editor = Editor::with(&project, &["a"], "let g:misar.autoContext = v:false");
    let diagnostic = diagnose(&mut editor, "a diagnostic");
    editor.ex("call setqflist([{'bufnr': bufnr(), 'lnum': 2, 'text': 'an item'}]) | split");
    editor.ex(&format!(
        "terminal {}echo in the $((1+1))nd window; cat",
        if is_neovim() { "" } else { "++curwin ++shell " }
    ));
    editor.until_shown("2nd window");
    editor.ask("@diagnostics @quickfix @diff @terminal");
    assert_eq!(editor.transcript().contains("Vim has no diagnostics"), !is_neovim());
    [&diagnostic, "a:2: an item", "+two", "in the 2nd window"]
        .iter()
        .for_each(|part| has(project.model.prompt(), part));
}

#[test]
fn slash_and_at_open_a_fuzzy_menu() {
    let project = Project::new("--- src/deep/parser.rs\nPARSED\n--- README.md");
    let mut editor = Editor::open(&project, &[]);
    editor.keys(":Misar<CR>/");
    editor.until_shown("start a fresh chat");
    editor.keys("prsn");
    editor.until("pumvisible() && len(complete_info().items) == 1");
    editor.keys("<Tab> tu");
    editor.until("pumvisible() && complete_info().items[0].word ==# 'tutor'");
    editor.keys("<Tab><CR><CR>");
    editor.until_said("Persona: tutor");
    editor.keys("see @dprs");
    editor.until("pumvisible() && complete_info().items[0].word =~# 'parser'");
    editor.keys("<Tab> now<CR>");
    editor.until_said("Done.");
    has(project.model.prompt(), "PARSED");
    assert_eq!(editor.eval("&completeopt"), Editor::open(&project, &[]).eval("&completeopt"));

    editor.ex("let b:misar_menu = v:false");
    editor.keys("@READ<C-x><C-o>");
    editor.until("getline(1) ==# '@README.md'");
}

#[test]
fn up_and_down_walk_earlier_prompts_and_keep_the_draft() {
    let project = Project::new("");
    project.misar(&["-p", "from another chat"]);
    let mut editor = Editor::open(&project, &[]);
    editor.ask("recent");
    editor.keys(":Misar<CR>draft");
    for (key, text) in
        [("<Up>", "recent"), ("<Up>", "from another chat"), ("<Down>", "recent"), ("<Down>", "draft")]
    {
        editor.keys(key);
        editor.until(&format!("getline(1) ==# '{text}'"));
    }
}
