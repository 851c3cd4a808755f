//! Skills and MCP servers in the editor.

use crate::support::*;

#[test]
fn real_servers_work_from_the_chat_and_over_its_rest_api() {
    let project = Project::new("--- note\nhello");
    project.sh("git init -q");
    project.servers(json!({
        "files": {"command": "mcp-server-filesystem", "args": ["${workspaceFolder}"]},
        "all": {"command": "mcp-server-everything"}, "git": {"command": "mcp-server-git"},
    }));
    project.model.script([
        call("mcp__files__read_text_file", json!({"path": "note"})),
        call("mcp__files__write_file", json!({"path": "note", "content": "rewritten"})),
        call("mcp__git__git_status", json!({"repo_path": project.root})),
    ]);
    let mut editor = Editor::open(&project, &["note"]);
    editor.ask("/mcp");
    has(editor.transcript(), "**files** is running, with 14 tools");
    editor.send("go");
    for question in ["Let files run read_text_file?", "Let files run write_file?", "Let git run git_status?"]
    {
        editor.until_said(question);
        editor.until_state("waiting");
        editor.ex("MisarAccept");
    }
    editor.until_said("Done.");
    assert!(project.model.results()[0].contains("hello") && project.model.result().contains("Untracked"));
    assert_eq!(editor.text(), "rewritten\n");
    editor.keys(":Misar<CR>/mcpallsimp");
    editor.until("pumvisible() && complete_info().items[0].word ==# '/mcp__all__simple-prompt'");
    editor.ask("/mcp disable all");
    editor.ask("/mcp serve");
    let transcript = editor.transcript();
    let after = |start: &str| transcript.split_once(start).unwrap().1.lines().next().unwrap().to_owned();
    let api = Api { address: after("http://"), token: after("token: ") };
    assert_eq!(api.get("servers").1["servers"].as_array().unwrap().len(), 2);
}

#[test]
fn a_server_can_grow_be_cancelled_and_come_back() {
    let project = Project::new("");
    project.settings(json!({"permissions": {"allow": ["mcp__s"]}}));
    project.servers(json!({"s": scripted_server(&[])}));
    project.model.script([call("mcp__s__grow", json!({})), call("mcp__s__hang", json!({}))]);
    let mut editor = Editor::open(&project, &[]);
    editor.send("go");
    assert!(eventually(|| project.exists("calls") && project.read("calls").contains("hang")));
    editor.ex("MisarStop\nMisarStop");
    editor.until_state("idle");
    assert!(eventually(|| project.exists("cancelled")));
    project.model.script([call("mcp__s__grown", json!({})), call("mcp__s__die", json!({}))]);
    editor.ask("again");
    has(project.model.everything(), "grown got");
    assert!(eventually(|| project.read("starts").lines().count() == 2));
    project.model.script([call("mcp__s__echo", json!({"text": "back"}))]);
    editor.ask("and again");
    has(project.model.result(), "echo got back");
}

#[test]
fn a_launchers_stubborn_child_goes_with_the_editor_or_a_killed_host() {
    for ending in ["quit", "editor", "host"] {
        let project = Project::new("");
        project.servers(json!({"s": scripted_server(&["stubborn"])}));
        let mut editor = Editor::open(&project, &[]);
        editor.ask("/mcp");
        assert!(eventually(|| project.exists("child") && is_alive(&project.read("child"))));
        match ending {
            "quit" => editor.quit(),
            "editor" => signal("KILL", editor.pid()),
            _ => signal("KILL", editor.host_pid()),
        }
        assert!(eventually(|| !is_alive(&project.read("child"))), "{ending}");
    }
}

#[test]
fn the_wizard_checks_its_answers_and_the_skill_works_at_once() {
    let project = Project::new("");
    let mut editor = Editor::open(&project, &[]);
    editor.send("/skill-creator");
    for (asked, answer) in [
        ("name", "Check SQL"),
        ("line about", "Looks: at \"SQL\""),
        ("trigger", "/help"),
        ("built-in", ""),
        ("do", "Find the slow joins."),
        ("Files", "db/**, *.sql"),
        ("Commands", ""),
    ] {
        assert!(
            eventually(
                || editor.eval("mode()") == "c" && editor.screen().lines().last().unwrap().contains(asked)
            ),
            "{asked}"
        );
        editor.enter(answer);
    }
    editor.until_said("Apply this change?");
    editor.until_state("waiting");
    editor.ex("MisarAccept");
    editor.until_said("/check-sql is ready");
    editor.keys(":Misar<CR>/chsq");
    editor.until_shown("Looks: at \"SQL\"");
    editor.keys("<Tab> now<CR>");
    editor.until_said("Done.");
    has(project.model.prompt(), "Find the slow joins.");
}
