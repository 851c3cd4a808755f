use crate::support::*;

fn fails(project: &Project, reply: &Reply, attempts: usize) -> String {
    project.model.script(vec![reply.clone(); attempts]);
    let before = project.model.requests().len();
    let run = project.misar(&["-p", "go"]);
    assert_eq!((run.status, run.stdout.as_str()), (1, ""), "{}", run.stderr);
    assert_eq!(project.model.requests().len() - before, attempts);
    run.stderr
}

#[test]
fn broken_streams_are_retried_and_never_succeed() {
    let cases = [
        (stream([content("half")]), "closed the stream"),
        (stream([content("half"), event(json!({"error": {"message": "upstream died"}}))]), "upstream died"),
        (stream([raw(": ping\n\n"), raw("data:\n\n")]), "closed the stream"),
        (stream([raw("data: [DONE]\n\n")]), "without a reply"),
        (stream([raw(": ping\n\n"), Step::Hold]), "no reply for 1 s"),
        (status(429, "retry-after: 0\r\n", r#"{"error": {"message": "slow down"}}"#), "slow down"),
    ];
    std::thread::scope(|scope| {
        for (reply, cause) in &cases {
            scope.spawn(move || {
                let project = Project::new("");
                project.settings(json!({"streamTimeoutSeconds": 1}));
                let stderr = fails(&project, reply, 5);
                has(&stderr, cause);
                has(stderr, "Gave up after 5 tries");
            });
        }
    });
}

#[test]
fn a_retry_keeps_nothing_of_the_failed_attempt() {
    let project = Project::new("");
    let call = delta(
        json!({"tool_calls": [{"index": 0, "id": "c", "function": {"name": "write_file", "arguments": r#"{"path":"f","content":"x"}"#}}]}),
    );
    assert_eq!(project.yolo([stream([content("half"), call]), says("whole")]).stdout, "whole\n");
    assert!(!project.exists("f"));
}

#[test]
fn lasting_errors_give_the_servers_words_and_the_fix_at_once() {
    let mut project = Project::new("");
    project.env.insert("MISAR_API_KEY", "sk-made-up-0001".into());
    let elsewhere = Model::start();
    for (reply, words, fix) in [
        (
            status(401, "", r#"{"error": {"message": "bad key sk-made-up-0001"}}"#),
            "bad key [key hidden",
            "MISAR_API_KEY",
        ),
        (status(404, "", r#"[{"error": {"message": "no such model"}}]"#), "no such model", "MISAR_MODEL"),
        (
            status(429, "", r#"{"error": {"message": "no funds", "code": "insufficient_quota"}}"#),
            "no funds",
            "Add credit",
        ),
        (status(400, "", r#"{"detail": "prompt is too long"}"#), "too long", "/new"),
        (
            status(200, "content-type: text/html\r\n", "<title>Sign in</title>"),
            "\"Sign in\"",
            "MISAR_BASE_URL",
        ),
        (status(429, "retry-after: 900\r\n", "busy"), "pause of 900 s", "rate-limited"),
        (status(307, &format!("location: {}\r\n", elsewhere.url), ""), "redirect", "MISAR_BASE_URL"),
    ] {
        let stderr = fails(&project, &reply, 1);
        has(&stderr, words);
        has(stderr, fix);
    }
    assert!(elsewhere.requests().is_empty());
}

#[test]
fn done_ends_the_turn_on_a_socket_left_open() {
    let project = Project::new("");
    assert_eq!(
        project.play(&[], [stream([content("hi"), raw("data: [DONE]\n\n"), Step::Hold])]).stdout,
        "hi\n"
    );
}

#[test]
fn backing_off_can_be_stopped() {
    let project = Project::new("");
    project.model.script([status(429, "retry-after: 100\r\n", "busy")]);
    let child = project.spawn(&["-p", "go"]);
    project.model.await_requests(1);
    signal("INT", child.id());
    let run = Run::of(child);
    assert_eq!((run.status, project.model.requests().len()), (1, 1));
    has(run.stderr, "Stopped.");
}

#[test]
fn parallel_calls_are_told_apart_however_they_are_marked() {
    let part = |mut marks: Value, name: Option<&str>, arguments: &str| {
        marks["function"] = json!({"name": name, "arguments": arguments});
        delta(json!({"tool_calls": [marks]}))
    };
    let read = Some("read_file");
    let (a, b) = (r#"{"path":"a"}"#, r#"{"path":"b"}"#);
    let split = |first: Value, second: Value, later: Value| {
        vec![
            part(first, read, &a[..5]),
            part(later.clone(), None, &a[5..]),
            part(second, read, &b[..5]),
            part(later, None, &b[5..]),
        ]
    };
    for parts in [
        split(json!({"id": "x"}), json!({"id": "y"}), json!({})),
        split(json!({"id": "x", "index": 0}), json!({"id": "y", "index": 0}), json!({"index": 0})),
        split(json!({"index": 0}), json!({"index": 0}), json!({"index": 0})),
        split(json!({}), json!({}), json!({})),
        vec![part(json!({"id": "x", "index": 0}), read, a), part(json!({"id": "x", "index": 1}), read, b)],
        vec![
            part(json!({"id": "x", "index": 0}), read, ""),
            part(json!({"id": "y", "index": 1}), read, ""),
            part(json!({"index": 1}), None, b),
            part(json!({"id": "x", "index": 0}), read, a),
        ],
    ] {
        let project = Project::new("--- a\nA\n--- b\nB");
        project.play(&[], [stream(parts.into_iter().chain([finish("stop")]))]);
        assert_eq!(project.model.results(), ["1\tA\n", "1\tB\n"]);
    }
    let project = Project::new("--- a\nA");
    project.play(&[], [stream([part(json!({}), Some("list_dir"), ""), finish("tool_calls")])]);
    assert_eq!(project.model.result(), ".misar/\na");
}

#[test]
fn signatures_and_reasoning_go_back_to_their_own_server_alone() {
    let mut project = Project::new("");
    let call = delta(
        json!({"tool_calls": [{"index": 0, "id": "c", "function": {"name": "list_dir", "arguments": "{}"}}]}),
    );
    let signature = delta(json!({"tool_calls": [{"index": 0, "extra_content": {"signature": "SIGNED"}}]}));
    project.play(
        &[],
        [stream([delta(json!({"reasoning_content": "THOUGHT"})), call, signature, finish("tool_calls")])],
    );
    project.play(&["-c"], []);
    let message = &project.model.messages()[2];
    assert_eq!(
        (&message["reasoning_content"], &message["tool_calls"][0]["extra_content"]["signature"]),
        (&json!("THOUGHT"), &json!("SIGNED"))
    );
    let other = Model::start();
    project.env.insert("MISAR_BASE_URL", other.url.clone());
    project.play(&["-c"], []);
    has(other.everything(), "list_dir");
    ["THOUGHT", "SIGNED"].iter().for_each(|part| lacks(other.everything(), part));
}
