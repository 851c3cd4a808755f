//! Neovim's tools, against lua-language-server. Vim must do without them.

use crate::support::*;

const FILES: &str = "--- lib.lua\n---Says hello.\nfunction greet(name) return name end\n--- main.lua\nprint('é🙂', greet('you'))\n--- private.lua\ngreet('HIDDEN')";
const SERVER: &str = "filetype plugin off | autocmd FileType lua lua vim.lsp.start({name = 'lua', cmd = {'lua-language-server', '--logpath', vim.env.HOME, '--metapath', vim.env.HOME}, \
    root_dir = vim.fn.getcwd(), filetypes = {'lua'}, settings = {Lua = {diagnostics = {disable = {'lowercase-global'}}}}})";

fn spot(more: Value) -> Value {
    let mut spot = json!({"path": "main.lua", "line": 1, "symbol": "greet"});
    spot.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    spot
}

/// Neovim once the server has read the project; in Vim, `None` after checking that no such tool is offered.
fn open(project: &Project) -> Option<Editor> {
    let mut editor = Editor::with(project, &["main.lua"], if is_neovim() { SERVER } else { "" });
    editor.ask("hello");
    assert_eq!(project.model.tools().contains(&"rename".to_owned()), is_neovim());
    let references = "local params = {textDocument = {uri = vim.uri_from_bufnr(0)}, position = {line = 0, character = 15}, context = {includeDeclaration = true}}
        local _, answer = next(vim.lsp.buf_request_sync(0, 'textDocument/references', params, 1000) or {})
        return answer and answer.result and #answer.result or 0";
    is_neovim().then(|| {
        assert!(eventually(|| editor.lua(references) == 3));
        editor
    })
}

#[test]
fn lookups_use_the_users_server_and_keep_denied_files_out() {
    let project = Project::new(FILES);
    project.settings(json!({"permissions": {"deny": ["Read(private.lua)"]}}));
    let Some(mut editor) = open(&project) else { return };
    project.model.script([
        calls(&["definition", "references", "hover"].map(|tool| (tool, spot(json!({}))))),
        call("hover", spot(json!({"symbol": "gree"}))),
        call("rename", spot(json!({"new_name": "hail"}))),
    ]);
    editor.ask("go");
    let results = project.model.results();
    assert_eq!(results[0], "lib.lua:2:function greet(name) return name end");
    assert_eq!(results[1].lines().count(), 2);
    has(&results[2], "Says hello.");
    has(&results[3], "is not on line 1");
    has(&results[4], "denied");
    lacks(project.model.everything(), "HIDDEN");
}

#[test]
fn a_rename_is_reviewed_and_an_edit_reports_its_new_diagnostics() {
    let project = Project::new(FILES);
    let Some(mut editor) = open(&project) else { return };
    project.model.script([
        call("rename", spot(json!({"new_name": "hail"}))),
        replaces("main.lua", "'you'", "'you' end"),
        call("diagnostics", json!({})),
    ]);
    editor.send("go");
    editor.until_said("Apply these changes to 3 files?");
    editor.until_state("waiting");
    editor.keys("<C-g>c");
    editor.until_state("idle");
    assert_eq!(project.read("main.lua"), "print('é🙂', hail('you' end))\n");
    has(project.read("lib.lua") + &project.read("private.lua"), "function hail(name) return name end\nhail(");
    has(&project.model.results()[1], "New diagnostics:\nmain.lua:1: error:");
    has(project.model.result(), "main.lua:1: error:");
}

#[test]
fn servers_symbols_join_the_search_and_lenses_are_code_actions() {
    let project = Project::new(&format!("{FILES}\nlowly_global = 1"));
    let Some(mut editor) = open(&project) else { return };
    editor.send("/symbols lowly_global");
    editor.pick("private.lua:2", 1);
    editor.until("bufname() ==# 'private.lua'");
    editor.ex("edit lib.lua | 2");
    editor.until("luaeval('#vim.lsp.get_clients({name = \"misar\", bufnr = 0})')");
    editor.lua("vim.lsp.buf.code_action({apply = true, filter = function(action) return action.title == 'Misar: Refactor' end})");
    editor.until_said("Refactor this code.\n↳ lib.lua");
    has(editor.transcript(), "lib.lua:1-2");
}

#[test]
fn a_cold_server_is_waited_for_and_a_file_that_none_checks_is_not_called_clean() {
    let project = Project::new(&format!("{FILES}\n--- notes.txt\nx\n--- bad.lua\nreturn nope"));
    project.settings(json!({"permissionMode": "bypassPermissions"}));
    let diagnose = |path: &str| call("diagnostics", json!({"path": path}));
    for (first, expected) in
        [(call("hover", spot(json!({}))), "Says hello."), (diagnose("bad.lua"), "bad.lua:1: warning")]
    {
        let mut editor = Editor::with(&project, &["notes.txt"], if is_neovim() { SERVER } else { "" });
        editor.ask("/new");
        project.model.script([first]);
        editor.ask("go");
        has(project.model.result(), if is_neovim() { expected } else { "there is no tool" });
        if is_neovim() && expected.starts_with("bad.lua") {
            project.model.script([
                diagnose("notes.txt"),
                diagnose("nosuch.lua"),
                runs("echo 'return 1' > bad.lua"),
                diagnose("bad.lua"),
            ]);
            editor.ask("more");
            let results = project.model.results();
            has(&results[1], "no language server checks notes.txt");
            has(&results[2], "does not exist");
            assert_eq!(results[4], "Nothing found.");
        }
    }
}
