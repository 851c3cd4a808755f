use crate::support::*;

fn with_provider(name: &str) -> Project {
    let mut project = Project::new("--- a\nTEXT");
    project.env.insert("MISAR_PROVIDER", name.to_owned());
    project
}

#[test]
fn each_preset_reads_its_usual_key_and_speaks_its_wire() {
    for (provider, variable, route) in [
        ("anthropic", "ANTHROPIC_API_KEY", "/v1/messages"),
        ("openai", "OPENAI_API_KEY", "/v1/responses"),
        ("gemini", "GEMINI_API_KEY", "/v1/chat/completions"),
        ("openrouter", "OPENROUTER_API_KEY", "/v1/chat/completions"),
        ("deepseek", "DEEPSEEK_API_KEY", "/v1/chat/completions"),
        ("mistral", "MISTRAL_API_KEY", "/v1/chat/completions"),
        ("groq", "GROQ_API_KEY", "/v1/chat/completions"),
        ("llamacpp", "LLAMA_API_KEY", "/v1/chat/completions"),
        ("misar", "MISAR_API_KEY", "/v1/chat/completions"),
        ("mira", "MIRA_API_KEY", "/v1/chat/completions"),
        ("ollama", "MISAR_API_KEY", "/api/chat"),
    ] {
        let mut project = with_provider(provider);
        project.env.insert(variable, "the-right-key".into());
        project.env.entry("GROQ_API_KEY").or_insert("another-key".into());
        project.play(&[], []);
        let head = &project.model.requests()[0].head;
        assert!(
            head.starts_with(&format!("POST {route} "))
                && head.contains("the-right-key")
                && !head.contains("another-key"),
            "{provider}: {head}"
        );
    }
}

#[test]
fn presets_send_history_as_their_apis_demand() {
    let turn = || {
        Wire::Chat.reply(&Turn { thought: "PONDER", calls: &[("list_dir", json!({}))], ..Turn::default() })
    };
    let history = |provider: &str| {
        let mut project = with_provider("openai-compatible");
        project.model.script([turn(), status(400, "", "no")]);
        project.misar(&["-p", "first"]);
        project.env.insert("MISAR_PROVIDER", provider.to_owned());
        project.play(&["-c"], [turn()]);
        (project.model.messages(), project.model.requests().pop().unwrap().body)
    };
    let (messages, _) = history("deepseek");
    assert_eq!([&messages[2]["reasoning_content"], &messages[5]["reasoning_content"]], ["", "PONDER"]);
    let (messages, body) = history("mistral");
    assert_eq!(
        messages.iter().map(|message| &message["role"].as_str().unwrap()[..1]).collect::<String>(),
        "suatauat"
    );
    assert!(
        messages[3]["tool_call_id"].as_str().unwrap().len() == 9
            && body["stream_options"].is_null()
            && !body.to_string().contains("PONDER")
    );
    has(history("gemini").0[2].to_string(), "skip_thought_signature_validator");
}

#[test]
fn openrouters_reasoning_details_go_back_whole_and_its_cost_counts() {
    let project = with_provider("openrouter");
    let detail = |fields: Value| delta(json!({"reasoning_details": [fields]}));
    let mut reply = call("list_dir", json!({}));
    let parts = [
        json!({"type": "reasoning.text", "index": 0, "text": "PON"}),
        json!({"type": "reasoning.text", "index": 0, "text": "DER", "signature": "S"}),
    ];
    reply.splice(1..1, parts.map(detail));
    let priced = stream([
        content("ok"),
        event(json!({"usage": {"prompt_tokens": 1, "cost": 0.25}})),
        raw("data: [DONE]\n\n"),
    ]);
    project.play(&[], [reply, priced]);
    assert_eq!(
        project.model.messages()[2]["reasoning_details"],
        json!([{"type": "reasoning.text", "index": 0, "text": "PONDER", "signature": "S"}])
    );
    has(project.misar(&["-c", "-p", "/cost"]).stdout, "$0.2500, and an unknown amount for 1 request");
}

#[test]
fn tool_calls_travel_as_text_where_there_is_no_field_for_them() {
    let refusal = status(400, "", r#"{"error": {"message": "library/tiny does not support tools"}}"#);
    for (provider, first) in [("misar", None), ("mira", None), ("openai-compatible", Some(refusal))] {
        let project = with_provider(provider);
        let markup = r#"Let me look.<tool_call>{"name": "read_file", "arguments": {"path": "a"}}</tool_call><tool_response>made up"#;
        let reply = stream(markup.chars().map(|c| content(&c.to_string())).chain([finish("stop")]));
        let run = project.play(&["--json"], first.into_iter().chain([reply]));
        ["<tool", "made up"].iter().for_each(|part| lacks(&run.stdout, part));
        assert!(project.model.requests().pop().unwrap().body["tools"].is_null());
        has(&project.model.said_by("system")[0], r#"{"name":"read_file""#);
        has(&project.model.said_by("assistant")[0], "Let me look.\n<tool_call>");
        assert_eq!(project.model.prompt(), "<tool_response>\n1\tTEXT\n\n</tool_response>");
    }
}

#[test]
fn a_refusal_teaches_what_the_server_wants() {
    let project = Project::new("");
    project.settings(json!({"maxTokens": 9}));
    let refusals = ["Use 'max_completion_tokens' instead", "unknown field stream_options"]
        .map(|words| status(400, "", words));
    project.play(&[], refusals);
    let body = project.model.requests().pop().unwrap().body;
    assert!(
        body["max_completion_tokens"] == 9
            && body["max_tokens"].is_null()
            && body["stream_options"].is_null()
    );
}

#[test]
fn an_own_provider_has_its_wire_key_and_headers_and_goes_through_the_proxy() {
    let mut project = Project::new("");
    let own = json!({"apiBaseUrl": "http://model.invalid", "wire": "anthropic", "apiKeyEnv": "MY_KEY", "model": "m", "headers": {"anthropic-version": "2023-06-01"}});
    project.settings(json!({"provider": "own", "providers": {"own": own}}));
    project.env = [("MY_KEY", "made-up-key".to_owned()), ("HTTP_PROXY", project.model.url.clone())].into();
    project.yolo([Wire::Anthropic.calls(&[("run_command", json!({"command": "env > seen"}))])]);
    let head = &project.model.requests()[0].head;
    ["POST http://model.invalid/v1/messages ", "x-api-key: made-up-key", "anthropic-version: 2023-06-01"]
        .iter()
        .for_each(|part| has(head, part));
    assert_eq!(head.matches("anthropic-version").count(), 1);
    lacks(project.read("seen"), "made-up-key");
}

#[test]
fn a_dead_server_gives_one_message_with_the_fix() {
    let mut project = Project::new("");
    // A port of the test's own, bound so that nobody else gets it, but not listening.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    project.env.insert("MISAR_BASE_URL", format!("http://{}", socket.local_addr().unwrap()));
    let run = project.misar(&["-p", "keep me"]);
    assert_eq!((run.status, run.stderr.matches('✗').count()), (1, 1));
    has(run.stderr, "Start the server");
    project.env.insert("MISAR_BASE_URL", project.model.url.clone());
    project.misar(&["-c", "-p", "/retry"]);
    assert_eq!(project.model.prompt(), "keep me");
}

#[test]
fn the_store_lists_and_searches_and_its_facts_set_window_and_price() {
    let project = Project::new("");
    let pricing = json!({"prompt": "0.000002", "completion": "0.00001"});
    let rows = json!([{"id": "mock", "context_length": 64_000, "pricing": pricing}, {"id": "other-coder"}, {"id": "text-embedding-3"}]);
    project.model.route("/v1/models", document(json!({"data": rows})));
    let listed = project.misar(&["models"]).stdout;
    assert!(listed.starts_with("openai-compatible:mock · 64k context · $2.00 in, $10.00 out · in use\nopenai-compatible:other-coder · context unknown · price unknown\n"), "{listed}");
    has(&listed, "local:qwen3-4b · 16k context · free · 2.5 GB to download");
    lacks(listed, "embedding");
    let found: Value =
        serde_json::from_str(&project.misar(&["models", "--json", "compat", "othcod"]).stdout).unwrap();
    assert_eq!((found[0]["model"].as_str(), found.get(1)), (Some("other-coder"), None));

    let asked = project.model.others().len();
    project.play(&[], []);
    has(project.misar(&["-c", "-p", "/context"]).stdout, "window of 64000");
    has(project.misar(&["-c", "-p", "/cost"]).stdout, "$0.0025");
    assert_eq!(project.model.others().len(), asked, "a run asks for no list");
}

#[test]
fn a_remote_list_comes_from_the_cache_while_the_server_hangs() {
    let mut project = Project::new("");
    project.env.extend([
        ("MISAR_BASE_URL", "http://model.invalid".to_owned()),
        ("HTTP_PROXY", project.model.url.clone()),
    ]);
    project.model.route("http://model.invalid/v1/models", document(json!({"data": [{"id": "cached-one"}]})));
    project.misar(&["models"]);
    project.model.route("http://model.invalid/v1/models", vec![Step::Hold]);
    let run = project.misar(&["-p", "/models"]);
    has(run.stdout, "cached-one");
    assert_eq!(run.stderr, "");
}

#[test]
fn a_new_usual_model_leaves_the_old_key_with_its_provider() {
    let mut project = Project::new("");
    project.env.clear();
    let own = format!(
        "// mine\n{{\"misar.provider\": \"openai-compatible\", \"api_key\": \"old-key\", \"apiBaseUrl\": \"{}\", \"model\": \"old\"}}",
        project.model.url
    );
    project.write("~/dotfiles/misar.json", own);
    std::fs::create_dir(project.path("~/.misar")).unwrap();
    project.link("~/.misar/settings.json", "../dotfiles/misar.json");
    assert_eq!(project.misar(&["models", "--use", "llamacpp:new"]).status, 0);
    assert!(
        project.read("~/dotfiles/misar.json").starts_with("// mine")
            && project.path("~/.misar/settings.json").is_symlink()
    );
    project.play(&[], []);
    project.play(&["--provider", "openai-compatible"], []);
    let sent: Vec<_> = project
        .model
        .requests()
        .iter()
        .map(|request| (request.body["model"].clone(), request.head.contains("old-key")))
        .collect();
    assert_eq!(sent, [(json!("new"), false), (json!("old"), true)]);
}
