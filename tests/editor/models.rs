use crate::support::*;
use std::os::unix::fs::PermissionsExt;

fn unconfigured() -> Project {
    let mut project = Project::new("--- a\nPRIVATE");
    project.env.clear();
    project
}

fn listing(names: &[&str]) -> Reply {
    document(
        json!({"data": names.iter().map(|name| json!({"id": name, "max_input_tokens": 100_000})).collect::<Value>()}),
    )
}

#[test]
fn the_set_up_lists_what_it_found_and_no_code_leaves_before_a_pick() {
    let mut project = unconfigured();
    project.env.insert("GROQ_API_KEY", "made-up-key".into());
    project.model.route("/api/tags", document(json!({"models": [{"name": "small"}, {"name": "large"}]})));
    let mut editor = Editor::open(&project, &["a"]);
    editor.keys(":Misar<CR>");
    editor.until_said("<C-g>1 groq, with the key in `GROQ_API_KEY`");
    has(editor.transcript(), &format!("<C-g>2 ollama, running at {} with 2 models", project.model.url));
    editor.keys("what is this<CR>");
    assert!(eventually(
        || project.model.others().iter().filter(|head| head.contains("/api/tags")).count() == 2
    ));
    editor.until_state("waiting");
    assert!(project.model.requests().is_empty());
    editor.keys("<C-g>2");
    editor.pick("Models", 2);
    editor.until_said("Done.");
    assert!(
        project.model.requests()[0].body["model"] == "large"
            && project.model.prompt().ends_with("what is this")
    );
    assert_eq!(project.config(&[])["provider"]["value"], "ollama");
}

#[test]
fn a_pasted_key_is_masked_checked_and_stored_for_the_user_alone() {
    let project = unconfigured();
    project.settings(json!({"providers": {"anthropic": {"apiBaseUrl": project.model.url}}}));
    let mut editor = Editor::open(&project, &[]);
    for (key, answer) in [
        ("sk-wrong-0001", status(401, "", r#"{"error": {"message": "invalid x-api-key"}}"#)),
        ("sk-right-0002", listing(&["claude"])),
    ] {
        editor.send("/setup");
        editor.until_said("paste an API key");
        editor.keys("<C-g>1");
        editor.pick("Whose key?", 1);
        project.model.route("/v1/models", answer);
        editor.enter(key);
        editor.until_state("idle");
        assert_eq!(project.exists("~/.misar/keys.json"), key.contains("right"));
    }
    has(editor.transcript(), "invalid x-api-key. The key was not stored");
    assert_eq!(project.path("~/.misar/keys.json").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    editor.ask("hi");
    has(&project.model.requests()[0].head, "x-api-key: sk-right-0002");
    let traces = [
        editor.screen(),
        editor.transcript(),
        editor.messages(),
        editor.eval("execute('history all')").to_string(),
        project.read("~/.misar/settings.json"),
    ];
    let stored =
        project.tree("~/.local").into_values().map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    traces.into_iter().chain(stored).for_each(|text| lacks(text, "sk-right"));
}

#[test]
fn a_server_can_be_given_by_its_address() {
    let (project, server) = (unconfigured(), Model::start());
    server.route("/v1/models", listing(&["only"]));
    let mut editor = Editor::open(&project, &[]);
    editor.send("hello");
    editor.until_said("<C-g>2 give a server's address");
    editor.keys("<C-g>2");
    editor.enter("no address");
    editor.until("getcmdtype() ==# '@' && empty(getcmdline())");
    editor.enter(&server.url);
    editor.until_said("Done.");
    project.play(&[], []);
    assert_eq!(server.requests().len(), 2);
}

#[test]
fn the_store_switches_mid_chat_and_the_bar_keeps_count() {
    let (project, other) = (Project::new(""), Model::start());
    other.route("/v1/models", listing(&["first", "second-coder"]));
    let prices = json!({"second-coder": {"input": 100, "output": 1000, "cached": 10}, "mock": {"input": 0, "output": 0}});
    project.settings(
        json!({"providers": {"other": {"apiBaseUrl": other.url, "wire": "anthropic"}}, "prices": prices}),
    );
    let mut editor = Editor::open(&project, &[]);
    editor.resize(200, 30);
    editor.ask("before");
    editor.send("/models seccod");
    editor.pick("Models", 1);
    editor.until("misar#status().model ==# 'second-coder'");
    editor.ask("after");
    has(other.everything(), "before");
    assert_eq!(
        editor.eval("[misar#status().tokens, misar#status().cached, printf('%.3f', misar#status().cost)]"),
        json!([1050, 1200, "0.096"])
    );
    editor.until_shown("second-coder · 1.1k/1% · $0.10 · 60% cached");

    editor.keys(":Misar<CR>/model frs");
    editor.until("pumvisible() && complete_info().items[0].word ==# 'other:first'");
    editor.keys("<Tab><CR><CR>");
    editor.until("misar#status().model ==# 'first'");
    editor.ask("unpriced");
    editor.until_shown("$?");
    editor.ask("/new");
    assert_eq!(editor.eval("misar#status().model"), "mock");
}

#[test]
fn a_picker_takes_keys_unmapped_while_the_input_is_typed_in() {
    let project = Project::new("");
    let mut editor = Editor::open(&project, &[]);
    editor.keys(":Misar<CR>/mode <CR>");
    if is_neovim() {
        editor.pick("Permission mode", 2);
    } else {
        editor.until_shown("Permission mode");
        editor.keys("<CR>/mode acceptEdits<CR>");
    }
    editor.until("misar#status().mode ==# 'acceptEdits'");
    assert_eq!(editor.input(), "");
}
