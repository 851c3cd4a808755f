//! Each editor runs its own shim, and both offer the same.

use crate::support::*;

/// The plugin's Vim script that the editor has sourced.
fn sourced(editor: &mut Editor) -> Vec<String> {
    let scripts = editor.eval("map(getscriptinfo(), 'v:val.name')");
    let own = |name: &Value| {
        Some(name.as_str()?.strip_prefix(concat!(env!("CARGO_MANIFEST_DIR"), "/"))?.to_owned())
    };
    scripts.as_array().unwrap().iter().filter_map(own).filter(|name| name.ends_with(".vim")).collect()
}

#[test]
fn only_vim_runs_vim_script_for_a_chat_a_review_and_a_completion() {
    let mut project = Project::new("--- a.py\nold");
    project.env.insert("MISAR_PROVIDER", "llamacpp".to_owned());
    project.model.route("/infill", document(json!({"content": "_suggested"})));
    project.model.script([replaces("a.py", "old", "new")]);
    let mut editor = Editor::open(&project, &["a.py"]);

    editor.send("go");
    editor.until_shown("1/1");
    editor.keys("<C-g>y");
    editor.until_said("Done.");
    editor.keys("A");
    editor.until_shown("new_suggested");
    editor.keys("<Tab><Esc>");
    editor.until("mode() ==# 'n' && getline(1) ==# 'new_suggested'");

    let scripts = sourced(&mut editor);
    if is_neovim() {
        assert_eq!(scripts, ["plugin/misar.vim"]);
    } else {
        has(scripts.join("\n"), "autoload/misar/review.vim");
    }
}

#[test]
fn loading_the_plugin_loads_nothing_else() {
    let project = Project::new("");
    let mut editor = Editor::open(&project, &[]);

    assert_eq!(editor.eval("g:loaded_misar"), 1);
    assert_eq!(sourced(&mut editor), ["plugin/misar.vim"]);
    if is_neovim() {
        lacks(editor.lua("return table.concat(vim.tbl_keys(package.loaded), ' ')").to_string(), "misar");
    }
}

#[test]
fn the_documented_vim_script_functions_work_in_both_editors() {
    let mut project = Project::new("--- a.py\nx");
    project.env.insert("MISAR_PROVIDER", "llamacpp".to_owned());
    project.model.route("/infill", document(json!({"content": "_suggested"})));
    project.model.script([runs("touch ran")]);
    let mut editor = Editor::open(&project, &["a.py"]);

    assert_eq!(editor.eval("misar#ghost#is_shown()"), 0);
    editor.keys("A");
    editor.until("misar#ghost#is_shown() is 1");
    editor.keys("<Esc>:call misar#send('go')<CR>");
    editor.until("misar#status().state ==# 'waiting'");
    editor.ex("call misar#stop()");
    editor.until("misar#status().state ==# 'idle'");
    editor.ex("call misar#toggle()");
    assert_eq!(editor.eval("winnr('$')"), 1);
    editor.keys(":call misar#open()<CR>");
    editor.until("&filetype . mode() ==# 'misar-inputi'");

    if is_neovim() {
        assert_eq!(
            sourced(&mut editor),
            ["plugin/misar.vim", "autoload/misar/ghost.vim", "autoload/misar.vim"]
        );
    }
}

/// Each editor's plugin file declares these, since start-up must not wait for the shared tables.
#[test]
fn both_editors_have_the_same_commands_and_maps() {
    let project = Project::new("");
    let mut editor = Editor::open(&project, &[]);
    let ranged = ["", "Edit", "Explain", "Explore", "Fix", "Quick", "Refactor", "Tests"];
    let plain = ["Accept", "Chats", "Health", "Install", "Log", "Reject", "Review", "Stop", "Toggle"];
    let in_normal_mode = ["EditOperator", "LensExplain", "LensFix", "LensRefactor", "LensTests"];
    let in_insert_mode = ["AcceptCompletion", "AcceptLine", "AcceptWord", "DismissCompletion"];

    let mut commands: Vec<String> = ranged.iter().chain(&plain).map(|name| format!("Misar{name}")).collect();
    commands.sort();
    assert_eq!(editor.eval("sort(getcompletion('Misar', 'command'))"), json!(commands));
    let normal = [&ranged[..], &plain, &in_normal_mode].concat();
    for (mode, names) in [("n", &normal[..]), ("x", &ranged), ("i", &in_insert_mode)] {
        for name in names {
            assert_ne!(editor.eval(&format!("maparg('<Plug>(Misar{name})', '{mode}')")), "", "{mode} {name}");
        }
    }
    let tables: Value = serde_json::from_str(include_str!("../../plugin/misar.json")).unwrap();
    for lens in tables["lenses"].as_array().unwrap() {
        let plug = format!("<Plug>(MisarLens{})", lens["name"].as_str().unwrap());
        assert_eq!(editor.eval(&format!("maparg({}, 'n')", lens["keys"])), plug);
    }
}
