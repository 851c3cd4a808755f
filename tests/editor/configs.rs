//! The options and autocommands that real users have.

use crate::support::*;

#[test]
fn an_edit_lands_in_its_own_file_under_any_config() {
    for init in [
        "autocmd BufEnter * silent! lcd %:p:h",
        "autocmd BufReadPost * silent! lcd %:p:h",
        "autocmd BufEnter * silent! cd %:p:h",
        "set autochdir nohidden",
        "autocmd VimEnter * set cpoptions+=C",
        "set eventignore=User",
    ] {
        let project = Project::new("--- a\nmine\n--- sub/b\nold\n--- sub/sub/other\nx");
        project.model.script([replaces("sub/b", "old", "new")]);
        let mut editor = Editor::with(&project, &["a"], init);
        editor.keys(":Misar<CR>go<CR>");
        editor.until_shown("1/1");
        editor.keys("<C-g>y");
        editor.until_said("Done.");
        editor.keys("<Esc><C-w>hAmore<Esc>:write<CR>");
        editor.until("bufname() =~# 'a$' && getline(1) ==# 'minemore' && !&modified");
        assert_eq!([project.read("sub/b"), project.read("a")], ["new\n", "minemore\n"], "{init}");
        assert!(!project.exists("sub/sub/b") && !project.exists("b"), "{init}");
    }
}

#[test]
fn insert_mode_ends_in_the_chat_and_not_in_the_users_file() {
    const TEXT: &str = "one\ntwo\n\nold\n";
    for leave in ["<C-g>h", "<C-t>"] {
        let project = Project::new("");
        project.write("a", TEXT);
        project.model.script([replaces("a", "old", "new")]);
        let init = "autocmd BufReadPost a setlocal formatoptions=ta\ninoremap <C-t> <Cmd>MisarToggle<CR>\nautocmd InsertLeave * let g:left = bufname()";
        let mut editor = Editor::with(&project, &["a"], init);
        editor.keys(":Misar<CR>go<CR>");
        editor.until_shown("1/1");
        editor.keys(&format!("draft{leave}"));
        editor.until("bufname() ==# 'a' && mode() ==# 'n'");
        assert_eq!(
            (editor.text(), editor.eval("g:left")),
            (TEXT.to_owned(), json!("misar://input")),
            "{leave}"
        );
    }
}

#[test]
fn the_chat_works_in_an_editor_that_was_started_read_only() {
    let project = Project::new("--- a\nx");
    let init = format!(
        "let &rtp = {:?} . ',' . &rtp | let g:misar = {{'hostPath': {HOST:?}}}",
        env!("CARGO_MANIFEST_DIR")
    );
    let mut editor = Editor::through(&project, &init, |arguments| {
        let mut command = project.command(editor_program());
        command.args(arguments).args(["-R", "a"]);
        command
    });
    editor.keys(":Misar<CR>go<CR>");
    editor.until_said("Done.");
    lacks(editor.messages(), "W10");
}

#[test]
fn a_review_in_another_window_does_not_misdirect_the_users_own_write() {
    let project = Project::new("--- .git/HEAD\n\n--- top\nold\n--- sub/a\nmine\n--- sub/sub/other\nx");
    project.model.script([replaces("top", "old", "new")]);
    let mut editor = Editor::with(&project, &["sub/a"], "autocmd BufEnter * silent! lcd %:p:h");
    editor.send("go");
    editor.until_shown("1/1");
    editor.keys("Amore<Esc>:write<CR>");
    editor.until("getline(1) ==# 'minemore' && !&modified");
    assert_eq!(project.read("sub/a"), "minemore\n");
}
