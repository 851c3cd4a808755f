use crate::support::*;

#[test]
fn loading_the_plugin_starts_nothing() {
    let project = Project::new("");
    let mut editor = Editor::open(&project, &[]);
    assert_eq!(editor.eval("getcompletion('misar#', 'function')"), json!([]));
    assert_eq!(
        editor.eval(if is_neovim() { "v:lua.require'misar'.status().state" } else { "misar#status().state" }),
        "idle"
    );
    assert!(!project.exists("~/.misar"));
}

#[test]
fn the_last_editor_chat_reopens_while_it_is_recent() {
    let project = Project::new("");
    project.model.script([reads("missing"), says("**In** the editor.\n```c\nint x;\n```")]);
    let mut editor = Editor::open(&project, &[]);
    editor.ask("first");
    let shown = editor.transcript();
    editor.quit();
    project.play(&[], []);

    let mut editor = Editor::open(&project, &[]);
    editor.keys(":Misar<CR>");
    editor.until_said("editor.");
    assert_eq!(editor.transcript(), shown);
    let mut second = Editor::open(&project, &[]);
    second.ask("in a second editor");
    lacks(second.transcript(), "first");
    [editor, second].into_iter().for_each(Editor::quit);

    let mut editor = Editor::with(&project, &[], "let g:misar.restoreSessionHours = 0");
    editor.send("/resume");
    editor.pick("Resume a chat", 3);
    editor.until_state("idle");
    assert_eq!(editor.transcript(), shown);
}

#[test]
fn a_dead_host_is_reported_once_and_comes_back_with_the_chat() {
    let project = Project::new("--- f\nold");
    project.model.script([says("Remember this."), replaces("f", "old", "new")]);
    let mut editor = Editor::with(&project, &["f"], "let g:misar.restoreSessionHours = 0");
    editor.ask("first");
    editor.send("second");
    editor.until_shown("1/1");
    signal("KILL", editor.host_pid());
    editor.until_state("idle");
    lacks(editor.screen(), "1/1");
    editor.ask("third");
    assert_eq!(editor.messages().matches("host has stopped").count(), 1);
    has(editor.transcript(), "Remember this.");
    assert_eq!((project.model.said_by("user").len(), project.read("f").as_str()), (3, "old\n"));
}

#[test]
fn quitting_ends_a_running_command() {
    let project = Project::new("");
    project.settings(json!({"permissionMode": "bypassPermissions"}));
    project.model.script([runs("trap '' TERM; sleep 600 & echo $! > pid; echo up$?; wait")]);
    let mut editor = Editor::open(&project, &[]);
    editor.send("go");
    editor.until_said("up0");
    editor.quit();
    assert!(eventually(|| !is_alive(&project.read("pid"))));
}

#[test]
fn a_missing_or_mismatched_host_gives_one_message_with_the_fix() {
    let project = Project::new(&format!("--- stale\n#!/bin/sh\nexec {HOST} host nvim 0.0.0"));
    for (host, cause) in [("./absent", "not a program"), ("./stale", "but the plugin is 0.0.0")] {
        let mut editor = Editor::with(&project, &[], &format!("let g:misar.hostPath = '{host}'"));
        editor.send("keep this");
        editor.until_said(cause);
        has(editor.transcript(), "cargo build --release");
        assert_eq!(editor.messages().matches("Misar:").count(), 1);
        assert_eq!(
            (editor.input().as_str(), editor.eval("misar#status().state")),
            ("keep this", json!("idle"))
        );
    }
}

#[test]
fn settings_count_from_the_next_run_and_a_broken_one_loses_no_prompt() {
    let mut project = Project::new("");
    project.env.remove("MISAR_MODEL");
    project.settings(json!({"model": "from-file"}));
    let mut editor = Editor::open(&project, &[]);
    editor.ask("one");
    project.write("~/.misar/settings.json", "{broken");
    editor.ask("two");
    has(editor.transcript(), "~/.misar/settings.json:1");
    assert_eq!(editor.input(), "two");
    project.settings(json!({"model": "from-file"}));
    editor.ex("let g:misar.model = '100%{from} editor'");
    editor.ask("three");
    let models: Vec<Value> =
        project.model.requests().iter().map(|request| request.body["model"].clone()).collect();
    assert_eq!(models, ["from-file", "100%{from} editor"]);
    editor.resize(160, 30);
    editor.until_shown("100%{from} editor");
}

#[test]
fn checkhealth_log_and_help_work() {
    let project = Project::new("");
    let mut editor = Editor::with(&project, &[], "let g:misar.modle = 'x'");
    editor.ask("hi");
    editor.ex("MisarLog");
    has(editor.text(), "started as process");
    editor.ex(if is_neovim() { "checkhealth misar" } else { "MisarHealth" });
    editor.until("search('accepts connections', 'nw')");
    has(editor.text(), "Did you mean `model`?");

    let help = include_str!("../../doc/misar.txt");
    for name in editor.eval("getcompletion('Misar', 'command')").as_array().unwrap() {
        has(help, &format!("*:{}*", name.as_str().unwrap()));
    }
    for name in editor.eval("getcompletion('Misar', 'highlight')").as_array().unwrap() {
        has(help, name.as_str().unwrap());
    }
    for command in project
        .misar(&["-p", "/help"])
        .stdout
        .lines()
        .filter_map(|line| line.strip_prefix("- `")?.split([' ', '`']).next())
    {
        has(help, command);
    }
}

#[test]
fn plain_misar_opens_the_editor_with_its_own_copy_of_the_plugin() {
    let project = Project::new("--- -odd name\ntext");
    project.misar(&["-p", "earlier"]);
    let mut editor = Editor::through(&project, "", |arguments| {
        project.settings(json!({"editor": format!("{} {}", editor_program(), arguments.join(" "))}));
        let mut command = project.command(HOST);
        command.args(["--yolo", "-c", "--", "-odd name"]);
        command
    });
    editor.until("&filetype . mode() . misar#status().mode ==# 'misar-inputibypassPermissions'");
    editor.keys("hello<CR>");
    editor.until_said("hello\n↳ -odd name");
    has(editor.transcript(), "earlier");
    assert_eq!(editor.eval("$MISAR_LAUNCH"), "");
    editor.ex("help misar-setting-list");
}

#[test]
fn a_long_chat_reopens_as_it_was_with_its_folds_and_targets() {
    let project = Project::new("--- a\none\ntwo\nthree");
    project.settings(json!({"maxTurns": 200, "maxReadOnlyTurns": 0}));
    let mut editor = Editor::open(&project, &[]);
    for round in 0..3 {
        project.model.script((0..40).map(|_| {
            [vec![raw(STREAM), content(&format!("Round {round}, a:2."))], reads("a")[1..].to_vec()].concat()
        }));
        editor.ask("go");
    }
    let folds =
        "win_execute(bufwinid('misar://chat'), 'echo map(range(1, line(\"$\")), \"foldclosed(v:val)\")')";
    let before = (editor.transcript(), editor.eval(folds));
    editor.quit();
    let mut editor = Editor::open(&project, &[]);
    for reopen in ["Misar", "MisarToggle | Misar", "bwipeout! misar://chat | Misar"] {
        editor.ex(reopen);
        assert!(eventually(|| editor.transcript() == before.0), "{}", editor.transcript());
        assert_eq!(editor.eval(folds), before.1);
        editor.until_shown("Done.");
        editor.keys("<C-\\><C-n>");
        editor.until("mode() ==# 'n'");
    }
    editor.keys("<C-w>kgg/a:2<CR><CR>");
    editor.until("bufname() ==# 'a' && line('.') == 2");
}

#[test]
fn a_session_file_brings_back_no_empty_chat_windows() {
    let project = Project::new("--- a\nx");
    let mut editor = Editor::open(&project, &["a"]);
    editor.ask("hi");
    editor.ex("mksession ../session.vim");
    editor.quit();
    let mut editor = Editor::open(&project, &[]);
    editor.ex("silent source ../session.vim");
    editor.until("winnr('$') == 1 && bufname() ==# 'a'");
}
