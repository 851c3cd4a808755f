use crate::support::*;

#[test]
fn real_servers_give_text_pictures_structure_prompts_and_resources() {
    let project = Project::new("--- note\nhello");
    project.sh("git init -q; git add .; git commit -qm 'the first commit'");
    project
        .servers(json!({"all": {"command": "mcp-server-everything"}, "git": {"command": "mcp-server-git"}}));
    project.yolo([
        call("mcp__git__git_log", json!({"repo_path": project.root})),
        call("mcp__all__get-structured-content", json!({"location": "Chicago"})),
        call("mcp__all__get-sum", json!({"a": "not a number"})),
        call("mcp__all__get-tiny-image", json!({})),
    ]);
    let results = project.model.results();
    has(&results[0], "the first commit");
    assert_eq!(results[1].matches("humidity").count(), 1);
    has(results[2].to_lowercase(), "invalid");
    has(project.model.everything(), "data:image/png;base64,");
    project.misar(&["-p", "/mcp__all__args-prompt Oslo"]);
    has(project.model.prompt(), "weather in Oslo");
    has(project.misar(&["-p", "/mcp__all__args-prompt"]).stderr, "needs \"city\"");
    project.misar(&["-p", "see @all:demo://resource/dynamic/text/1"]);
    has(project.model.prompt(), "Resource 1");
}

#[test]
fn calls_pass_trust_modes_rules_and_hooks() {
    let project = Project::new("--- .env\nKEY=1");
    project.write(".misar/mcp.json", json!({"mcpServers": {"s": scripted_server(&[])}}).to_string());
    has(project.yolo([]).stderr, "held back: MCP server s");
    project.misar(&["doctor"]);
    assert!(!project.exists("starts"));
    let result = |flags: &[&str], text: &str| {
        project.play(&[&["--trust"], flags].concat(), [call("mcp__s__echo", json!({"text": text}))]);
        project.model.result()
    };
    has(result(&[], "hi"), "needs approval");
    project.settings(json!({"permissions": {"allow": ["mcp__s"], "deny": ["mcp__s__echo:drop *"]}}));
    ["plan", "explore"].iter().for_each(|mode| has(result(&["--mode", mode], "hi"), "read-only"));
    has(result(&["--yolo"], "drop table"), "denied");
    has(result(&[], ".env"), "needs approval");
    assert!(!project.exists("calls"));
    has(result(&[], "hi"), "echo got hi");
    project.write(".misar/hooks/pre-tool-use.sh", "#!/bin/sh\necho \"not $1\"; exit 1");
    has(result(&[], "hi"), "not mcp__s__echo");
}

#[test]
fn awkward_names_become_valid_and_route_back_through_a_banner_and_a_flood() {
    let project = Project::new("");
    project.servers(json!({"my.server": scripted_server(&["banner", "flood"])}));
    project.yolo([]);
    let names: Vec<String> =
        project.model.tools().into_iter().filter(|name| name.starts_with("mcp__")).collect();
    assert_eq!(names.len(), 7);
    assert!(names.iter().all(|name| name.len() <= 64 && !name.contains('.')));
    project.yolo(names[4..].iter().map(|name| call(name, json!({}))));
    assert_eq!(project.read("calls"), format!("a.b\na_b\n{}\n", "x".repeat(100)));
    has(project.read("~/.local/state/misar/host.log"), "MCP server my.server: noise");
}

#[test]
fn failing_servers_are_named_and_the_chat_goes_on() {
    let project = Project::new("");
    project.settings(json!({"mcpTimeoutSeconds": 8}));
    project.servers(json!({
        "good": scripted_server(&["slow-resources"]), "mute": scripted_server(&["silent"]), "crashing": scripted_server(&["crash"]),
        "absent": {"command": "no-such-program"}, "remote": {"url": project.model.url}, "sse": {"command": "x", "transport": "sse"},
        "unset": {"command": "x", "env": {"A": "${env:NOWHERE}"}}, "slip": {"command": "x", "arg": []},
    }));
    let run = project.yolo([call("mcp__good__die", json!({})), call("mcp__crashing__echo", json!({}))]);
    for cause in [
        "mute has not started",
        "crashing is down",
        "no database",
        "cannot start no-such-program",
        "transport is http",
        "transport is sse",
        "NOWHERE is set neither",
        "did you mean `args`",
    ] {
        has(&run.stderr, cause);
    }
    has(&project.model.results()[0], "MCP server good failed");
    has(project.model.result(), "crashing is down");
    assert_eq!(project.read("calls"), "die\n", "a call is never repeated");
}

#[test]
fn variables_come_from_the_environment_and_then_dot_env() {
    let mut project = Project::new("--- .env\nONE=file\nTWO=file");
    project.env.insert("ONE", "shell".to_owned());
    let mut server = scripted_server(&[]);
    (server["name"], server["transport"], server["env"]) =
        (json!("s"), json!("stdio"), json!({"SHOWN": "${env:ONE}-${env:TWO}"}));
    project.write(".misar/mcp.json", format!("\u{feff}// mine\r\n{}\r\n", json!({"servers": [server]})));
    project.play(&["--trust", "--yolo"], [call("mcp__s__echo", json!({}))]);
    has(project.model.result(), "with shell-file");
}
