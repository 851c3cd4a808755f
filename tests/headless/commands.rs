use crate::support::*;

#[test]
fn background_jobs_and_readers_of_stdin_do_not_hold_the_run() {
    let project = Project::new("");
    project.yolo([
        runs("sleep 600 & echo $! > pid; echo ok"),
        runs("cat"),
        runs("echo out; echo err >&2; exit 3"),
    ]);
    assert_eq!(project.model.results(), ["ok\n[exit 0]", "[exit 0]", "out\nerr\n[exit 3]"]);
    assert!(eventually(|| !is_alive(&project.read("pid"))));
}

#[test]
fn a_timeout_ends_the_whole_group() {
    let project = Project::new("");
    let command = "trap '' TERM; sleep 600 & echo $! > pid; echo started; wait";
    project.yolo([call("run_command", json!({"command": command, "timeout": 1}))]);
    assert_eq!(project.model.result(), "started\n[timed out after 1 s]");
    assert!(eventually(|| !is_alive(&project.read("pid"))));
}

#[test]
fn output_is_capped_with_head_and_tail_kept() {
    let project = Project::new("");
    project.yolo([
        runs("echo first; yes '日本🙂' | head -n 200000; printf 'a\\0b\\377\\nlast'"),
        runs("echo first; yes"),
    ]);
    let results = project.model.results();
    for result in &results {
        assert!(result.starts_with("first\n") && result.len() < 25_000);
        has(result, "bytes left out");
    }
    assert!(results[0].ends_with("last\n[exit 0]"));
    assert!(results[1].ends_with("[killed after 2 GiB of output]"));
}

#[test]
fn children_get_env_but_no_key_and_no_editor_socket() {
    let mut project = Project::new("--- notes\nthe key is sk-made-up-0001");
    project.settings(json!({"env": {"GREETING": "hello", "OPENAI_API_KEY": "sk-made-up-0002"}}));
    project.env.extend(
        [("MISAR_API_KEY", "sk-made-up-0001"), ("COPY", "sk-made-up-0001"), ("NVIM", "/socket")]
            .map(|(a, b)| (a, b.to_owned())),
    );
    project.yolo([
        runs("env > seen"),
        reads("notes"),
        writes("notes", "the key is [key hidden by Misar]\nmore\n"),
    ]);
    let seen = project.read("seen");
    has(&seen, "GREETING=hello");
    ["sk-made-up", "NVIM"].iter().for_each(|part| lacks(&seen, part));
    has(&project.model.requests()[0].head, "authorization: Bearer sk-made-up-0001");
    lacks(project.model.everything(), "sk-made-up");
    lacks(std::fs::read_to_string(&project.logs()[0]).unwrap(), "sk-made-up");
    assert_eq!(project.read("notes"), "the key is sk-made-up-0001\nmore\n");
}

#[test]
fn the_shell_setting_picks_the_shell() {
    let project = Project::new("--- ~/shell\n#!/bin/sh\necho \"mine: $2\"");
    project.settings(json!({"shell": project.path("~/shell")}));
    project.yolo([runs("date")]);
    assert_eq!(project.model.result(), "mine: date\n[exit 0]");
}

#[test]
fn a_missing_shell_names_its_setting() {
    let project = Project::new("");
    project.settings(json!({"shell": "/bin/no-such-shell"}));
    project.yolo([runs("true")]);
    has(project.model.result(), "the setting `shell` names /bin/no-such-shell");
}
