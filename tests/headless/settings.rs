use crate::support::*;

fn bare(files: &str) -> Project {
    let mut project = Project::new(files);
    project.env.clear();
    project
}

#[test]
fn each_level_outranks_the_one_below() {
    let mut project = bare("");
    assert_eq!(project.config(&[])["model"], json!({"value": null, "origin": "default"}));
    has(project.read("~/.misar/settings.json"), "$schema");
    has(project.read("~/.misar/settings.schema.json"), "permissionMode");
    let check = |project: &Project, flags: &[&str], name: &str, origin: &str| {
        assert_eq!(
            project.config(&[flags, &["--trust"]].concat())["model"],
            json!({"value": name, "origin": origin})
        );
    };
    let mira = [
        ".mira/settings.json",
        ".misar/settings.json",
        ".mira/settings.local.json",
        ".misar/settings.local.json",
    ];
    for file in ["~/.mira.json", "~/.misar/settings.json"].into_iter().chain(mira) {
        project.write(file, json!({"model": file}).to_string());
        check(&project, &[], file, &format!("{file}:1"));
    }
    for variable in ["MIRA_MODEL", "MISAR_MODEL"] {
        project.env.insert(variable, variable.to_owned());
        check(&project, &[], variable, variable);
    }
    check(&project, &["--model", "flag"], "flag", "--model");
}

#[test]
fn keys_come_in_every_spelling_and_lists_add_up() {
    let project = bare(
        "--- ~/.misar/settings.json\n// mine\n{\"misar.persona\": \"Senior-Dev\", \"misarCode.alwaysAllowed\": [\"glob:**/*.ts\",],\n\
         \"max_turns\": 7, \"permissions\": {\"file_write\": \"AUTO\", \"deny\": [\"git_push\"]}, \"misar.autoAcceptChanges\": true}\n\
         --- .mira/settings.json\n{\"permissions.deny\": [\"Bash(rm -rf *)\"], \"env\": {\"MIRA_THEME\": \"light\"}}",
    );
    let config = project.config(&[]);
    let values = [
        "persona",
        "alwaysAllowed",
        "maxTurns",
        "permissions.fileWrite",
        "permissions.deny",
        "theme",
        "permissionMode",
    ];
    let expected = json!([
        "senior_dev",
        ["glob:**/*.ts"],
        7,
        "auto",
        ["git_push", "Bash(rm -rf *)"],
        "light",
        "acceptEdits"
    ]);
    assert_eq!(json!(values.map(|name| &config[name]["value"])), expected);
    assert_eq!(project.config(&["--mode", "default"])["permissionMode"]["value"], "default");
}

#[test]
fn files_load_as_editors_save_them() {
    let text = "\n{\n  \"maxTurns\": 7, /* é */\n}\n\n";
    let utf16: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let project = bare("");
    for bytes in [format!("\u{feff}{text}").into_bytes(), text.replace('\n', "\r\n").into_bytes(), utf16] {
        project.write("~/.misar/settings.json", bytes);
        assert_eq!(
            project.config(&[])["maxTurns"],
            json!({"value": 7, "origin": "~/.misar/settings.json:3"})
        );
    }
    project.write("~/.misar/settings.json", "");
    assert_eq!(project.config(&[])["maxTurns"]["value"], 40);
}

#[test]
fn a_broken_file_or_rule_stops_the_run_with_file_line_and_cause() {
    let project = Project::new("");
    for (second_line, cause) in [
        (r#""a": 1 "b": 2"#, "comma"),
        (r#""permissionMode": "safe""#, "must be one of"),
        (r#""autoContext": "no""#, "true or false"),
        (r#""permissions": {"deny": "Bash"}"#, "must be a list"),
        (r#""permissions": {"deny": ["Bash(rm *"]}"#, "parenthesis"),
        (r#""permissions": {"deny": ["Bsh(rm *)"]}"#, "Did you mean `Bash`"),
        (r#""alwaysAllowed": ["read_file:src/[a"]"#, "unclosed"),
        (r#""maxTurns": 1, "max_turns": 2"#, "set to something else"),
        (&format!("\"env\": {}", "[".repeat(5000)), "depth"),
    ] {
        project.write(".misar/settings.json", format!("{{\n{second_line}\n}}"));
        let run = project.misar(&["--yolo", "-p", "go"]);
        assert_eq!(run.status, 2, "{second_line}");
        has(&run.stderr, ".misar/settings.json:2: ");
        has(run.stderr, cause);
    }
    assert!(project.model.requests().is_empty());
}

#[test]
fn a_misspelt_key_warns_and_its_restrictions_still_hold() {
    let project = Project::new("");
    for (settings, hint) in [
        (json!({"permisions": {"deny": ["Bash"], "allow": ["Bash"]}}), "`permissions`"),
        (json!({"permissions": {"denny": ["Bash"]}}), "`permissions.deny`"),
        (json!({"deny": ["Bash"]}), "`permissions.deny`"),
        (json!({"alwaysDenied": ["Bash"]}), "`permissions.deny`"),
    ] {
        project.settings(settings);
        has(project.yolo([runs("touch ran")]).stderr, &format!("Did you mean {hint}?"));
        assert!(!project.exists("ran"));
    }
    project.settings(json!({"permisionMode": "bypassPermissions", "permissions": {"alow": ["Bash"]}}));
    project.play(&[], [runs("touch ran")]);
    assert!(!project.exists("ran"));
}

#[test]
fn config_masks_secrets() {
    let project = bare("");
    let providers = json!({"mine": {"apiKey": "HIDDEN", "apiBaseUrl": "http://me:HIDDEN@127.0.0.1:1"}});
    project.settings(json!({"apiKey": "HIDDEN", "env": {"GITHUB_TOKEN": "HIDDEN", "COLOUR": "blue"}, "providers": providers}));
    for arguments in [&["config"][..], &["config", "--json"]] {
        let shown = project.misar(arguments).stdout;
        has(&shown, "blue");
        lacks(shown, "HIDDEN");
    }
}

fn key_sent(model: &Model) -> Option<String> {
    let head = model.requests().pop().unwrap().head;
    head.lines().find_map(|line| line.strip_prefix("authorization: Bearer ").map(String::from))
}

#[test]
fn a_key_stays_with_its_provider() {
    let (mut project, other) = (bare(""), Model::start());
    let providers = json!({"other": {"apiBaseUrl": other.url, "model": "m"}});
    project.settings(json!({"provider": "llamacpp", "apiBaseUrl": project.model.url, "apiKey": "first-key", "model": "big", "providers": providers}));
    project.env.insert("MIRA_API_KEY", "mira-key".into());
    project.env.insert("MIRA_MODEL", "mira-pro".into());
    project.play(&[], []);
    assert_eq!(
        (key_sent(&project.model).as_deref(), &project.model.requests()[0].body["model"]),
        (Some("first-key"), &json!("big"))
    );
    project.play(&["--provider", "other"], []);
    assert_eq!((key_sent(&other), &other.requests()[0].body["model"]), (None, &json!("m")));

    project.settings(json!({}));
    project.env.insert("MIRA_BASE_URL", other.url.clone());
    project.play(&[], []);
    assert_eq!(key_sent(&other).as_deref(), Some("mira-key"));
}

#[test]
fn a_project_does_not_send_the_users_stored_key_elsewhere() {
    let (project, other) = (bare(""), Model::start());
    project
        .settings(json!({"provider": "llamacpp", "apiBaseUrl": project.model.url, "apiKey": "stored-key"}));
    project.write(".misar/settings.json", json!({"apiBaseUrl": other.url}).to_string());
    has(project.play(&["--trust"], []).stderr, "your stored key is not sent");
    assert_eq!(key_sent(&other), None);
}

#[test]
fn a_key_command_supplies_the_key() {
    let project = Project::new("");
    project.settings(json!({"apiKeyCommand": "echo noise >&2; echo from-command"}));
    project.play(&[], []);
    assert_eq!(key_sent(&project.model).as_deref(), Some("from-command"));
    project.settings(json!({"apiKeyCommand": "echo locked >&2; exit 4", "provider": "openai-compatible"}));
    has(project.misar(&["-p", "go"]).stderr, "apiKeyCommand failed (exit 4). locked");
}
