use crate::support::*;

#[track_caller]
fn until_asked(editor: &mut Editor, question: &str) {
    editor.until_said(question);
    editor.until_state("waiting");
}

#[test]
fn a_plan_is_amended_stopped_resumed_and_approved_and_waiting_takes_no_time() {
    let project = Project::new(BUGGY);
    project.model.script(["Understood.", "Located.", "1. First plan.", "1. Second plan."].map(says));
    project.model.script([replaces("cart.py", "-", "+")]);
    let mut editor = Editor::open(&project, &["cart.py"]);
    editor.send("/swe wrong total");
    until_asked(&mut editor, "python3 -m pytest");
    editor.until_shown("swe: plan");
    editor.ex("let g:since = reltime()");
    editor.until("reltimefloat(reltime(g:since)) > 3");
    editor.ex("MisarReject keep it short");
    until_asked(&mut editor, "Second plan");
    has(project.model.prompt(), "keep it short");
    editor.ex("MisarStop");
    editor.until_said("`/swe cancel`");
    let log = std::fs::read_to_string(&project.logs()[0]).unwrap();
    assert!(
        serde_json::from_str::<Value>(log.lines().last().unwrap()).unwrap()["worked"].as_f64().unwrap() < 3.0
    );
    editor.quit();
    let mut editor = Editor::open(&project, &["cart.py"]);
    editor.send("/swe");
    until_asked(&mut editor, "Carry out this plan?");
    editor.keys("<C-g>c");
    editor.until_said("The tests pass");
    has(editor.text(), "a + b");
}

#[test]
fn a_rejected_plan_or_change_leaves_everything_as_it_was() {
    let project = Project::new(&format!("{BUGGY}\n--- a\nold\n--- b\nold"));
    let (before, mut editor) = (project.tree(""), Editor::with(&project, &[], "set noswapfile"));
    editor.send("/swe wrong total");
    until_asked(&mut editor, "Carry out this plan?");
    editor.ex("MisarReject");
    editor.until_said("Left /swe.");
    project.model.script([
        says("Surveyed."),
        says("1. a"),
        replaces("a", "old", "new"),
        replaces("b", "old", "new"),
        says("Edited."),
        writes("c", "new"),
    ]);
    editor.send("/compose rename");
    until_asked(&mut editor, "Carry out this plan?");
    editor.ex("MisarAccept");
    until_asked(&mut editor, "these changes to 2 files?");
    editor.ex("MisarReject c too");
    until_asked(&mut editor, "these changes to 3 files?");
    editor.ex("MisarReject");
    editor.until_said("Nothing was changed.");
    assert_eq!(project.tree(""), before);
}

#[test]
fn each_workflow_can_be_stopped_resumed_and_cancelled() {
    let project = Project::new(BUGGY);
    project.pull_request("pull", "echo x >> cart.py");
    let mut editor = Editor::open(&project, &["cart.py"]);
    for command in ["/swe bug", "/compose change", "/test", "/review-pr 7", "/debug"] {
        let name = command.split(' ').next().unwrap();
        for typed in [command, name] {
            let asked = project.model.requests().len();
            project.model.script([stream([content(&format!("Halfway {asked}.")), Step::Hold])]);
            editor.send(typed);
            editor.until_said(&format!("Halfway {asked}."));
            editor.ex("MisarStop");
            editor.until_state("idle");
        }
        has(project.model.prompt(), "Go on.");
        editor.ask(&format!("{name} cancel"));
        has(editor.transcript(), &format!("Left {name}."));
    }
}

#[test]
fn findings_go_to_a_quickfix_list_without_taking_the_cursor() {
    let project = Project::new(BUGGY);
    project.pull_request("pull", "echo x >> cart.py");
    project.model.script([says("- [low] main.py:1: style\n- [critical] cart.py:4: `x` is undefined")]);
    let mut editor = Editor::open(&project, &["main.py"]);
    editor.ask("/review-pr 7");
    let items = editor.eval("map(getqflist(), '[bufname(v:val.bufnr), v:val.lnum, v:val.text]')");
    assert_eq!(items, json!([["cart.py", 4, "critical: `x` is undefined"], ["main.py", 1, "low: style"]]));
    assert_eq!(editor.eval("bufname()"), "main.py");
}

#[test]
fn the_stopped_line_is_shown_and_the_program_waits_for_the_next_message() {
    let project = Project::new(BUGGY);
    project.model.script([
        call("debug_launch", json!({"program": "main.py", "breakpoints": ["cart.py:3"], "wait": 60})),
        says("Stopped there."),
    ]);
    let mut editor = Editor::open(&project, &["main.py"]);
    editor.keys(":Misar<CR>/debug it<CR>");
    until_asked(&mut editor, "Run this under the debugger?");
    editor.keys("<C-g>y");
    editor.until_shown("=>    return result");
    editor.until_state("idle");
    project.model.script([call("debug_evaluate", json!({"expression": "result"}))]);
    editor.ask("and the result?");
    assert_eq!(project.model.result(), "-1\n");
    editor.ask("/debug cancel");
    lacks(editor.screen(), "=>");
}

#[test]
fn a_program_that_nvim_dap_has_stopped_is_the_context() {
    let project = Project::new(BUGGY);
    let mut editor = Editor::open(&project, &[]);
    if is_neovim() {
        editor.lua("local bodies = {
              stackTrace = {stackFrames = {{id = 1, name = 'total', line = 3, source = {path = vim.fn.getcwd() .. '/cart.py'}}}},
              scopes = {scopes = {{variablesReference = 5}}}, variables = {variables = {{name = 'result', value = '-1', type = 'int'}}}}
            local session = {stopped_thread_id = 1, request = function(_, command, _, done) vim.schedule(function() done(nil, bodies[command]) end) end}
            package.loaded.dap = {session = function() return session end}");
    }
    editor.ask("/debug");
    assert_eq!(
        project.model.prompt().contains("#0 total at cart.py:3\nVariables in #0:\n  result = -1 (int)"),
        is_neovim()
    );
}

#[test]
fn no_pass_is_claimed_for_code_that_is_not_saved() {
    let project = Project::new(BUGGY);
    project.settings(json!({"permissionMode": "bypassPermissions"}));
    project
        .model
        .script([writes("test_zero.py", "from cart import total\ndef test_it(): assert total(1, 0) == 1\n")]);
    let mut editor = Editor::open(&project, &["cart.py"]);
    editor.ex("call append(0, '# mine')");
    editor.ask("/test");
    has(editor.transcript(), "unsaved changes in cart.py");
    editor.ex("silent write");
    editor.ask("/test");
    has(editor.transcript(), "1 passed");
}
