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

/// Neovim with this server attached to Python files, and `main.py` open.
fn with_python_server(project: &Project, command: &str) -> Option<Editor> {
    project.settings(json!({"permissionMode": "bypassPermissions"}));
    let start = format!(
        "autocmd FileType python lua vim.lsp.start({{name = 'checker', cmd = {{{command}}}, root_dir = vim.fn.getcwd(), filetypes = {{'python'}}}})"
    );
    is_neovim().then(|| {
        let mut editor = Editor::with(project, &["main.py"], &start);
        editor.until("luaeval('#vim.lsp.get_clients({bufnr = 0, name = \"checker\"})')");
        editor
    })
}

fn diagnose(path: &str) -> Reply {
    call("diagnostics", json!({"path": path}))
}

#[test]
fn a_server_that_must_be_asked_is_asked_about_shown_and_hidden_files() {
    let project = Project::new(
        "--- main.py\nx = 1\n--- hidden.py\nx = 1\n--- sub/cold.py\nx = cold\n--- empty/notes.txt",
    );
    let Some(mut editor) = with_python_server(&project, "'ruff', 'server'") else { return };
    project.model.script([
        replaces("hidden.py", "1", "missing"),
        diagnose("hidden.py"),
        replaces("main.py", "1", "absent"),
        diagnose("sub/cold.py"),
        runs("echo 'x = 1' > hidden.py; echo 'x = other' > sub/cold.py"),
        diagnose("hidden.py"),
        diagnose("sub"),
        diagnose("empty"),
    ]);
    editor.ask("go");
    let expected = [
        "New diagnostics:\nhidden.py:1: error: Undefined name `missing`",
        "Undefined name `missing`",
        "New diagnostics:\nmain.py:1: error: Undefined name `absent`",
        "Undefined name `cold`",
        "[exit 0]",
        "Nothing found.",
        "Undefined name `other`",
        "no language server checks an open file in empty",
    ];
    assert_eq!(project.model.results().len(), expected.len());
    for (result, part) in project.model.results().iter().zip(expected) {
        has(result, part);
    }
    assert_eq!(editor.lua("return #vim.diagnostic.get(0)"), 1);
}

#[test]
fn a_server_that_has_not_answered_is_named() {
    let server = r#"
import json, sys
while header := sys.stdin.buffer.readline():
    sys.stdin.buffer.readline()
    message = json.loads(sys.stdin.buffer.read(int(header.split()[1])))
    if message.get("method") == "initialize":
        body = json.dumps({"id": message["id"], "result": {"capabilities": {"textDocumentSync": 1}}})
        print(f"Content-Length: {len(body)}\r\n\r\n{body}", end="", flush=True)
"#;
    let project = Project::new(&format!("--- main.py\nx = missing\n--- ../silent.py{server}"));
    let Some(mut editor) = with_python_server(&project, "'python3', '../silent.py'") else { return };
    project.model.script([diagnose("main.py")]);
    editor.ask("go");
    has(project.model.result(), "The server checker has not answered about main.py");
    lacks(project.model.result(), "Nothing found");
}
