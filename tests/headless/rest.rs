use crate::support::*;
use std::io::{BufRead, BufReader};

#[test]
fn the_five_routes_drive_real_servers_behind_their_guards() {
    let mut project = Project::new("--- note\nhello\n--- private\nhidden");
    project.env.insert("MISAR_SERVE_TOKEN", "made-up-token".to_owned());
    project.sh("git init -q");
    project.servers(json!({"git": {"command": "mcp-server-git"}}));
    project.settings(json!({"permissions": {"deny": ["Read(private)", "Bash(rm *)"]}}));
    let mut host = project.spawn(&["serve"]);
    let mut lines = BufReader::new(host.stdout.take().unwrap()).lines();
    let address = lines.next().unwrap().unwrap().rsplit('/').next().unwrap().to_owned();
    let api = Api { address, token: "made-up-token".to_owned() };

    let files = json!({"name": "files", "command": "mcp-server-filesystem", "args": [project.root], "transport": "stdio"});
    assert_eq!(
        api.post(
            "configure",
            json!({"servers": [files, {"name": "all", "command": "mcp-server-everything"}]})
        )
        .0,
        200
    );
    let (_, listed) = api.get("servers");
    assert_eq!(listed["servers"][1], json!({"name": "files", "status": "running", "tool_count": 14}));
    let tools = api.get("tools").1["tools"].as_array().unwrap().clone();
    assert!(tools.iter().any(|tool| tool["server"] == "git"
        && tool["name"] == "git_status"
        && tool["inputSchema"].is_object()));
    let read = |name: &str| {
        api.post(
            "call",
            json!({"server": "files", "tool": "read_text_file", "arguments": {"path": project.path(name)}}),
        )
    };
    assert_eq!(read("note").1["content"][0]["text"], "hello\n");
    has(
        api.post(
            "call",
            json!({"server": "git", "tool": "git_status", "arguments": {"repo_path": project.root}}),
        )
        .1
        .to_string(),
        "note",
    );
    has(
        api.post("call", json!({"server": "all", "tool": "echo", "arguments": {"message": "ping"}}))
            .1
            .to_string(),
        "ping",
    );

    let stranger = Api { address: api.address.clone(), token: "wrong".to_owned() };
    for ((status, body), expected) in [
        (stranger.get("servers"), 401),
        (api.send("GET", "servers", "example.invalid", ""), 403),
        (read("private"), 403),
        (api.post("configure", json!({"servers": [{"name": "x", "command": "rm", "args": ["note"]}]})), 403),
        (api.post("configure", json!({"servers": [{"name": "x", "command": "x", "transport": "sse"}]})), 400),
        (api.send("POST", "call", &api.address, "{"), 400),
        (api.post("call", json!({"server": "files", "tool": "none"})), 404),
        (api.get("call"), 405),
        (api.get("other"), 404),
        (api.send("POST", "call", &api.address, &" ".repeat((4 << 20) + 1)), 413),
    ] {
        assert!(status == expected && body["error"].is_string(), "{status} {body}, not {expected}");
    }
    project.settings(json!({"permissionMode": "explore"}));
    has(read("note").1.to_string(), "read-only");
    lacks(api.post("remove", json!({"name": "files"})).1.to_string(), "files");
    assert_eq!(read("note").0, 404);
    signal("TERM", host.id());
    assert!(host.wait().unwrap().success());
}
