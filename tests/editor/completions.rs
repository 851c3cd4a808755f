use crate::support::*;

fn served_by(provider: &str, files: &str) -> Project {
    let mut project = Project::new(files);
    project
        .env
        .extend([("MISAR_PROVIDER", provider.to_owned()), ("MISAR_API_KEY", "sk-made-up-0001".to_owned())]);
    project.model.route("/infill", document(json!({"content": "alpha(beta)\n\tgamma\ndelta"})));
    project
}

fn until_hidden(editor: &mut Editor, text: &str) {
    assert!(eventually(|| !editor.screen().contains(text)), "{}", editor.screen());
}

#[test]
fn ghost_text_is_kept_while_it_is_typed_and_accepted_in_parts() {
    let project = served_by("llamacpp", "--- a.py\nabove\nx\nbelow");
    let mut editor = Editor::with(&project, &["a.py"], "set autoindent | iabbrev gamma WRONG");
    editor.keys("jA = ");
    editor.until_shown("x = alpha(beta)");
    has(editor.screen(), "delta");
    let (asked, body) = (project.model.posts().len(), project.model.posts().pop().unwrap().1);
    assert_eq!((&body["input_prefix"], &body["input_suffix"]), (&json!("above\nx = "), &json!("\nbelow")));
    for (keys, text) in [
        ("al", "x = al"),
        ("<C-Right>", "x = alpha"),
        ("<C-Down>", "x = alpha(beta)"),
        ("<C-Down>", "\tgamma"),
    ] {
        editor.keys(keys);
        editor.until(&format!("getline('.') ==# '{text}'"));
        editor.until_shown("delta");
    }
    assert_eq!(project.model.posts().len(), asked);
    editor.keys("<Tab><Esc>");
    editor.until("mode() ==# 'n'");
    assert_eq!(editor.text(), "above\nx = alpha(beta)\n\tgamma\ndelta\nbelow\n");
    assert_eq!(editor.eval("maparg('<C-l>', 'i')"), "");
    editor.keys("u");
    editor.until("getline(2, '$') ==# ['x', 'below']");
}

#[test]
fn it_takes_no_mapped_key_and_ctrl_c_leaves_nothing() {
    let project = served_by("llamacpp", "--- a.py\nx");
    let mut editor = Editor::with(&project, &["a.py"], "inoremap <Tab> mine");
    editor.keys("A");
    editor.until_shown("delta");
    project.model.route("/infill", held(document(json!({"content": "too late"}))));
    editor.keys("<Tab>");
    editor.until("getline(1) ==# 'xmine'");
    until_hidden(&mut editor, "delta");
    assert!(eventually(|| project.model.posts().last().unwrap().1["input_prefix"] == "xmine"));
    project.model.route("/infill", document(json!({"content": "fresh"})));
    editor.keys("!");
    project.model.release();
    editor.until_shown("xmine!fresh");
    editor.keys("<C-c>");
    until_hidden(&mut editor, "fresh");
    assert_eq!(editor.text(), "xmine!\n");
}

#[test]
fn nothing_is_sent_from_secrets_denied_or_foreign_files_or_disabled_filetypes() {
    let project = served_by(
        "llamacpp",
        "--- .env\nHIDDEN\n--- no.py\nHIDDEN\n--- a.md\nHIDDEN\n--- ~/out.py\nHIDDEN\n--- yes.py\nfine",
    );
    project.link("linked.py", ".env");
    project.settings(json!({"permissionMode": "bypassPermissions", "permissions": {"deny": ["Read(no.py)"]}, "completionFiletypes": {"markdown": false}}));
    let mut editor = Editor::with(&project, &[], "set noswapfile");
    for file in [
        "yes.py",
        ".env",
        "no.py",
        "a.md",
        "~/out.py",
        "linked.py",
        "+setlocal\\ buftype=nofile scratch",
        "yes.py",
    ] {
        editor.ex(&format!("edit! {file}"));
        editor.keys(if file == "yes.py" { "A" } else { "AHIDDEN" });
        // A request that should not come has no event to wait for, so it gets three debounces.
        editor.ex("let g:since = reltime()");
        if file == "yes.py" {
            editor.until_shown("delta")
        } else {
            editor.until("reltimefloat(reltime(g:since)) > 0.3")
        }
        editor.keys("<Esc>");
        editor.until("mode() ==# 'n'");
    }
    lacks(json!(project.model.posts()).to_string(), "HIDDEN");
}

#[test]
fn each_kind_of_endpoint_is_spoken_and_a_chat_model_only_on_request() {
    for (provider, model, route, answer) in [
        ("misar", None, "/complete", json!({"completion": "_ghost", "finish_reason": "stop"})),
        ("ollama", None, "/v1/completions", json!({"choices": [{"text": "_ghost"}]})),
        ("mistral", None, "/v1/fim/completions", json!({"choices": [{"message": {"content": "_ghost"}}]})),
        ("deepseek", Some("coder"), "/beta/completions", json!({"choices": [{"text": "_ghost"}]})),
        ("openai-compatible", Some("small"), "/unused", Value::Null),
    ] {
        let project = served_by(provider, "--- a.py\nx");
        project.settings(json!({"completionModel": model}));
        project.model.route(route, document(answer));
        project.model.script([says("<insert>_ghost</insert>")]);
        let mut editor = Editor::open(&project, &["a.py"]);
        editor.keys("A");
        editor.until_shown("x_ghost");
        assert_eq!(project.model.requests().is_empty(), provider != "openai-compatible");
    }
    for provider in ["deepseek", "anthropic"] {
        let project = served_by(provider, "--- a.py\nx");
        let mut editor = Editor::open(&project, &["a.py"]);
        editor.keys("A");
        editor.until("exists('#misar_ghost')");
        assert_eq!(editor.eval("exists('#misar_ghost#TextChangedI')"), 0);
    }
}

#[test]
fn a_failing_endpoint_says_so_once_and_backs_off() {
    let project = served_by("llamacpp", "--- a.py\nx");
    project.model.route("/infill", status(501, "", r#"{"error": {"message": "no infill here"}}"#));
    let mut editor = Editor::open(&project, &["a.py"]);
    editor.keys("A");
    assert!(eventually(|| editor.messages().contains("no infill here")));
    editor.keys("more");
    editor.ex("let g:since = reltime()");
    editor.until("reltimefloat(reltime(g:since)) > 0.3");
    assert_eq!((project.model.posts().len(), editor.messages().matches("no completions").count()), (1, 1));
}

#[test]
fn one_line_repeats_with_dot_and_a_stale_tab_is_a_tab() {
    let project = served_by("llamacpp", "--- a.py\ntop");
    project.model.route("/infill", document(json!({"content": "f(é, gamma 2)"})));
    let mut editor = Editor::with(&project, &["a.py"], "filetype plugin indent off | iabbrev gamma WRONG");
    editor.keys("ox = ");
    editor.until_shown("x = f(é");
    editor.keys("<Tab>;<Esc>.");
    editor.until("getline(2, '$') ==# ['x = f(é, gamma 2);', 'x = f(é, gamma 2);']");
    editor.keys("oy");
    editor.until_shown("yf(é");
    editor.keys("z<Tab>!");
    editor.until("getline('.') ==# \"yz\\t!\"");
}
