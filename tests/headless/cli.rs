use crate::support::*;

#[test]
fn a_whole_fix_reads_edits_and_tests() {
    let project =
        Project::new("--- sum.sh\necho $(($1 - $2))\n--- test.sh\ntest $(sh sum.sh 2 3) = 5 && echo passed");
    let run = project.yolo([
        runs("sh test.sh"),
        reads("sum.sh"),
        replaces("sum.sh", " - ", " + "),
        runs("sh test.sh"),
        says("Fixed."),
    ]);
    assert_eq!(run.stdout, "Fixed.\n");
    assert_eq!(
        run.stderr,
        "✗ Run sh test.sh · exit 1\n✓ Read sum.sh · 1 line\n✓ Edit sum.sh · +1 -1\n✓ Run sh test.sh · exit 0\n\
         · 1 file changed without a review: `misar -c -p /diff` shows how.\n"
    );
    assert_eq!(
        project.model.results(),
        ["[exit 1]", "1\techo $(($1 - $2))\n", "Edited sum.sh (+1 -1).", "passed\n[exit 0]"]
    );
}

#[test]
fn each_request_extends_the_one_before() {
    let project = Project::new("--- a\nx");
    project.yolo([reads("a"), writes("b", "y")]);
    project.write("MISAR.md", "Use tabs.");
    project.play(&["-c", "--mode", "explore", "--persona", "tutor"], []);
    let requests = project.model.requests();
    assert_eq!(requests.len(), 4);
    for pair in requests.windows(2) {
        let messages = |request: &Request| request.body["messages"].as_array().unwrap().clone();
        assert!(messages(&pair[1]).starts_with(&messages(&pair[0])));
        assert_eq!(pair[0].body["tools"], pair[1].body["tools"]);
    }
    has(project.model.prompt(), "Use tabs.");
}

#[test]
fn json_prints_an_event_a_line() {
    let project = Project::new("--- a\nx");
    let run = project.play(&["--json"], [reads("a"), says("It is x.")]);
    let events: Vec<Value> = run.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let of = |kind: &str| {
        events
            .iter()
            .rfind(|event| event["type"] == kind)
            .unwrap_or_else(|| panic!("no {kind} in {}", run.stdout))
    };
    assert_eq!(of("user")["text"], "go");
    assert_eq!(of("tool_result")["output"], "1\tx\n");
    assert_eq!(of("assistant")["text"], "It is x.");
    assert_eq!(of("run_finished")["outcome"], "finished");
}

#[test]
fn piped_input_joins_the_prompt_as_data() {
    let project = Project::new("--- notes.txt\nprivate");
    assert_eq!(project.piped(&["-p", "explain"], b"/help @notes.txt\r\n").status, 0);
    assert_eq!(project.model.prompt(), "<stdin>\n/help @notes.txt\n</stdin>\n\nexplain");
}

#[test]
fn bad_usage_and_configuration_exit_with_2_and_send_nothing() {
    let mut project = Project::new("");
    for (arguments, cause) in [
        (&["-p", " "][..], "prompt is empty"),
        (&["-p", "/hlep"], "Did you mean `help`"),
        (&["-p", "hi", "--mode", "fast"], "acceptEdits"),
        (&["-p", "hi", "--provider", "lamacpp"], "Did you mean `llamacpp`"),
        (&["-p", "hi", "-r", "../nope"], "no chat"),
        (&["-p", "hi", "-c"], "no chat to continue"),
    ] {
        let run = project.misar(arguments);
        assert_eq!(run.status, 2, "{arguments:?}");
        has(run.stderr, cause);
    }
    project.env.clear();
    let run = project.misar(&["-p", "hi"]);
    assert_eq!(run.status, 2);
    has(run.stderr, "No model is set up");
    assert!(project.model.requests().is_empty());
}

#[test]
fn slash_commands_work_without_an_editor() {
    let project = Project::new("");
    has(project.misar(&["-p", "/help"]).stdout, "`/rewind [number]`");
    has(project.misar(&["-p", "/mode"]).stdout, "acceptEdits: apply edits");
    project.model.script([writes("a", "x")]);
    project.misar(&["--yolo", "-p", "/explore look around"]);
    has(project.model.result(), "explore mode is read-only");
    assert_eq!(project.model.prompt(), "look around");
}

#[test]
fn the_address_works_with_or_without_its_version() {
    let mut project = Project::new("");
    for (suffix, path) in
        [("", "/v1"), ("/v1/", "/v1"), ("/api/v4", "/api/v4"), ("/v1/chat/completions", "/v1")]
    {
        project.env.insert("MISAR_BASE_URL", format!("{}{suffix}", project.model.url));
        project.play(&[], []);
        has(&project.model.requests().pop().unwrap().head, &format!("POST {path}/chat/completions "));
    }
}

#[test]
fn a_model_cannot_steer_the_terminal() {
    let project = Project::new("");
    let run = project.yolo([runs("true \x1b]0;title\x07")]);
    has(&run.stderr, "\\u{1b}]0;title");
    lacks(run.stderr, "\x1b");
}

#[test]
fn doctor_names_what_is_wrong() {
    let project = Project::new("");
    let run = project.misar(&["doctor"]);
    assert_eq!(run.status, 0);
    has(run.stdout, "accepts connections");
    project.write("~/.misar/settings.json", "{\n\"maxTurns\": \"many\"}");
    let run = project.misar(&["doctor"]);
    assert_eq!(run.status, 1);
    has(run.stdout, "error   ~/.misar/settings.json:2: maxTurns must be a whole number");
}

#[test]
fn plain_misar_falls_back_to_vim_and_says_when_neither_editor_will_do() {
    let editor = |version: &str| {
        format!("#!/bin/sh\ncase $1 in --version) echo '{version}';; *) echo \"opened by $0\";; esac")
    };
    let mut project = Project::new("");
    project.env.insert("PATH", project.path("~/bin").to_str().unwrap().to_owned());
    for (neovim, vim, expected) in
        [("0.12.2", "9.0", "bin/nvim"), ("0.7.2", "9.0", "bin/vim"), ("0.9.5", "8.2", "found neither")]
    {
        project.write("~/bin/nvim", editor(&format!("NVIM v{neovim}")));
        project.write("~/bin/vim", editor(&format!("VIM - Vi IMproved {vim} (2022 Jun 28)")));
        let run = project.misar(&[]);
        has(run.stdout + &run.stderr, expected);
    }
}

#[test]
fn shell_completions_and_the_man_page_come_from_the_definition() {
    let project = Project::new("");
    project.write("script", project.misar(&["completions", "bash"]).stdout);
    let complete = |before: &str, typed: &str| {
        project.sh(&format!(
            "bash -c '. ./script; COMP_WORDS=(misar {before} {typed}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); _misar misar {typed} {before}; echo ${{COMPREPLY[@]}}'"
        ))
    };
    assert_eq!(
        [complete("", "--yo"), complete("--mode", "acc"), complete("", "ho")],
        ["--yolo\n", "acceptEdits\n", "\n"]
    );
    let page = project.misar(&["man"]).stdout;
    [".TH misar 1", "misar trust", "revoke", "exit status"].iter().for_each(|part| has(&page, part));
}
