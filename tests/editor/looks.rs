//! Screens at 80 columns. After a deliberate change, rewrite them with `INSTA_UPDATE=always`.

use crate::support::*;

const FILE: &str = "--- greet.py\ndef greet(name):\n  print('Hello ' + name)\n  pass\n\ngreet('you')";

fn open(project: &Project) -> Editor {
    let mut editor = Editor::with(
        project,
        &["greet.py"],
        "let g:misar.codeLens = 0 | set statusline=%t noshowmode noshowcmd shortmess+=FW",
    );
    editor.resize(80, 24);
    editor
}

/// Without the command line, whose messages differ between Neovim's versions.
fn pin(name: &str, editor: &mut Editor) {
    let screen = editor.screen().rsplit_once('\n').unwrap().0.to_owned();
    insta::assert_snapshot!(format!("{name}_{}", if is_neovim() { "neovim" } else { "vim" }), screen);
}

fn groups_at(editor: &mut Editor, buffer: &str, text: &str) -> Value {
    if !is_neovim() {
        let row = editor.eval(&format!("match(getbufline({buffer:?}, 1, '$'), {text:?}) + 1"));
        let column = editor.eval(&format!("stridx(getbufline({buffer:?}, {row})[0], {text:?}) + 1"));
        let properties = format!(
            "filter(prop_list({row}, {{'bufnr': bufnr({buffer:?})}}), {{_, p -> p.col > 0 && p.col <= {column} && {column} < p.col + p.length}})"
        );
        let signs = format!("sign_getplaced({buffer:?}, {{'group': '*', 'lnum': {row}}})[0].signs");
        return editor.eval(&format!("map({signs}, 'v:val.name') + map({properties}, 'v:val.type')"));
    }
    editor.lua(&format!(
        "local buffer = vim.fn.bufnr({buffer:?})
         for row, line in ipairs(vim.api.nvim_buf_get_lines(buffer, 0, -1, false)) do
           local column = line:find({text:?}, 1, true)
           if column then
             local marks = vim.inspect_pos(buffer, row - 1, column - 1).extmarks
             local groups = vim.tbl_map(function(mark) return mark.opts.hl_group end, marks)
             table.sort(groups)
             return groups
           end
         end"
    ))
}

#[test]
fn chat() {
    let project = Project::new(FILE);
    let plan =
        json!({"steps": [{"step": "Read it", "status": "done"}, {"step": "Explain it", "status": "active"}]});
    let answer = "It **greets**:\n\n```lua\nlocal text = 'hi'\n```";
    let thought = delta(json!({"reasoning_content": "Folded away."}));
    project.model.script([
        reads("greet.py"),
        call("update_plan", plan),
        stream([thought, content(answer), finish("stop")]),
    ]);
    let mut editor = open(&project);
    editor.keys(":Misar<CR>");
    editor.until_shown("mock");
    pin("welcome", &mut editor);
    editor.keys("What is this?<CR>");
    editor.until_said("'hi'");
    editor.until_state("idle");
    pin("chat", &mut editor);
    for (text, group) in [("greets", "MisarBold"), ("local text", "MisarKeyword"), ("hi'", "MisarString")] {
        assert_eq!(groups_at(&mut editor, "misar://chat", text), json!([group]));
    }
}

#[test]
fn approval() {
    let project = Project::new(FILE);
    project.model.script([runs("make test")]);
    let mut editor = open(&project);
    editor.keys(":Misar<CR>Run the tests<CR>");
    editor.until_state("waiting");
    pin("approval", &mut editor);
}

#[test]
fn review() {
    let project = Project::new(FILE);
    let patch = "--- a/greet.py\n+++ b/greet.py\n@@\n-  print('Hello ' + name)\n+  print('Welcome ' + name)\n   pass\n \n+# A long line that has to wrap to be seen whole.\n";
    project.model.script([patches(patch)]);
    let mut editor = open(&project);
    editor.keys(":Misar<CR>Be warmer<CR>");
    editor.until_shown("2/2");
    editor.until_state("waiting");
    pin("review", &mut editor);
    assert_eq!(groups_at(&mut editor, "greet.py", "Hello"), json!(["MisarRemoved", "MisarRemovedWord"]));
    assert_eq!(groups_at(&mut editor, "greet.py", "print"), json!(["MisarRemoved"]));
}
