//! What must hold on every wire. The mock fails a test for any request that the real API would refuse.

use crate::support::*;

fn on_each_wire(test: impl Fn(Wire) + Sync) {
    std::thread::scope(|scope| {
        for wire in WIRES {
            let test = &test;
            std::thread::Builder::new()
                .name(format!("{wire:?}"))
                .spawn_scoped(scope, move || test(wire))
                .unwrap();
        }
    });
}

fn last_body(project: &Project) -> String {
    project.model.requests().pop().unwrap().body.to_string()
}

fn conversation(request: &Request) -> Vec<Value> {
    request.body.get("messages").unwrap_or(&request.body["input"]).as_array().unwrap().clone()
}

#[test]
fn the_mock_refuses_what_the_real_apis_refuse() {
    on_each_wire(|wire| {
        let project = Project::speaking(wire, "");
        project.play(
            &[],
            [wire.reply(&Turn { thought: "PONDER", calls: &[("list_dir", json!({}))], ..Turn::default() })],
        );
        let Request { head, body } = project.model.requests().pop().unwrap();
        let (mut unpaired, mut unknown) = (body.clone(), body.clone());
        unpaired[if wire == Wire::Responses { "input" } else { "messages" }].as_array_mut().unwrap().pop();
        unknown["temperatur"] = 1.into();
        assert!(wire.fault(&head, &unpaired).is_some() && wire.fault(&head, &unknown).is_some());
        let altered = serde_json::from_str(&body.to_string().replace("PONDER", "WONDER")).unwrap();
        assert_eq!(wire.fault(&head, &altered).is_some(), matches!(wire, Wire::Responses | Wire::Anthropic));
    });
}

#[test]
fn a_stream_gives_the_same_however_it_is_split() {
    on_each_wire(|wire| {
        let mut random = fastrand::Rng::with_seed(5);
        for longest in [1, 2, 3, 7, 20, 200, 5000] {
            let project = Project::speaking(wire, "");
            let calls =
                [("write_file", json!({"path": "日本.txt", "content": "🙂\n"})), ("list_dir", json!({}))];
            let replies = [
                wire.reply(&Turn { thought: "考え", text: "é", calls: &calls, cut_off: false }),
                wire.says("完了 🙂"),
            ];
            let run = project.yolo(
                replies.iter().map(|reply| chunked(reply, || random.usize(1..=longest))).collect::<Vec<_>>(),
            );
            assert_eq!((project.read("日本.txt").as_str(), run.stdout.as_str()), ("🙂\n", "完了 🙂\n"));
            ["考え", "Created 日本.txt"].iter().for_each(|part| has(last_body(&project), part));
        }
    });
}

#[test]
fn broken_streams_are_retried_and_never_succeed() {
    on_each_wire(|wire| {
        let mut unfinished = wire.calls(&[("write_file", json!({"path": "f", "content": "x"}))]);
        unfinished.pop();
        let busy = status(429, "retry-after: 0\r\n", r#"{"error": {"message": "slow down"}}"#);
        let project = Project::speaking(wire, "");
        project.settings(json!({"streamTimeoutSeconds": 1}));
        let with_error = [unfinished.clone(), vec![wire.error("upstream died")]].concat();
        project.model.script([
            unfinished,
            with_error,
            stream([wire.keep_alive(), Step::Hold]),
            stream([wire.keep_alive()]),
            busy,
        ]);
        let run = project.misar(&["--yolo", "-p", "go"]);
        assert_eq!((run.status, project.model.requests().len(), project.exists("f")), (1, 5, false));
        ["closed the stream", "upstream died", "no reply for 1 s", "slow down. Gave up after 5 tries"]
            .iter()
            .for_each(|cause| has(&run.stderr, cause));

        // The prompt is not lost, and the end of a reply needs no end of the socket.
        project.model.script([[wire.says("at last"), vec![Step::Hold]].concat()]);
        assert_eq!(project.misar(&["-c", "-p", "/retry"]).stdout, "at last\n");
        assert_eq!(project.model.requests()[0].body, project.model.requests()[5].body);
    });
}

#[test]
fn backing_off_can_be_stopped() {
    on_each_wire(|wire| {
        let project = Project::speaking(wire, "");
        project.model.script([status(429, "retry-after: 100\r\n", "busy")]);
        let child = project.spawn(&["-p", "go"]);
        project.model.await_requests(1);
        signal("INT", child.id());
        has(Run::of(child).stderr, "Stopped.");
        project.play(&["-c"], []);
    });
}

#[test]
fn a_call_cut_off_by_the_token_limit_is_not_run() {
    on_each_wire(|wire| {
        let project = Project::speaking(wire, "");
        let calls = [("write_file", json!({"path": "f", "content": "x"}))];
        project.yolo([wire.reply(&Turn { thought: "hm", text: "so", calls: &calls, cut_off: true })]);
        has(last_body(&project), "token limit");
        assert!(!project.exists("f"));
    });
}

#[test]
fn reasoning_goes_back_unchanged_after_resume_and_to_no_other_provider() {
    on_each_wire(|wire| {
        let project = Project::speaking(wire, "");
        let turn = wire.reply(&Turn {
            thought: "PONDER",
            text: "Looking.",
            calls: &[("list_dir", json!({}))],
            cut_off: false,
        });
        has(project.play(&["--json"], [turn]).stdout, r#"{"type":"reasoning","text":"PON"}"#);
        project.play(&["-c", "--mode", "explore"], []);
        has(last_body(&project), "PONDER");
        for pair in project.model.requests().windows(2) {
            assert!(conversation(&pair[1]).starts_with(&conversation(&pair[0])), "the prefix changed");
            ["system", "instructions", "tools"]
                .iter()
                .for_each(|field| assert_eq!(pair[0].body[field], pair[1].body[field]));
        }
        for other in ["chatCompletions", "responses", "anthropic", "ollama"] {
            let server = Model::start();
            project.settings(json!({"providers": {"other": {"apiBaseUrl": server.url, "wire": other}}}));
            assert_eq!(project.misar(&["-c", "-p", "/model other:m"]).status, i32::from(other == "ollama"));
            server.route("/api/tags", document(json!({"models": [{"name": "m:latest"}]})));
            project.misar(&["-c", "-p", "/model other:m"]);
            project.play(&["-c"], []);
            has(server.everything(), "Looking.");
            ["PONDER", "SIGNED"].iter().for_each(|part| lacks(server.everything(), part));
            lacks(&server.requests()[0].head, "sk-made-up");
        }
    });
}

#[test]
fn pictures_go_as_pictures() {
    on_each_wire(|wire| {
        let project = Project::speaking(wire, "");
        project.write("Shot.PNG", b"\x89PNG\r\n\x1a\n\0\0");
        project.write("huge.png", [&b"\x89PNG\r\n\x1a\n"[..], &vec![0; 4 << 20]].concat());
        has(project.misar(&["-p", "See @Shot.PNG and @huge.png"]).stderr, "3.75 MB at most");
        has(last_body(&project), "iVBORw0KGgoAAA==");
        assert_eq!(last_body(&project).contains("image/png"), wire != Wire::Ollama);
    });
}

#[test]
fn tokens_cache_hits_and_cost_add_up() {
    on_each_wire(|wire| {
        let project = Project::speaking(wire, "");
        project.settings(
            json!({"prices": {"mock": {"input": 10, "output": 100, "cached": 1, "cacheWrite": 20}}}),
        );
        project.play(&[], [wire.calls(&[("list_dir", json!({}))])]);
        let (cached, cost) = match wire {
            Wire::Ollama => ("0 (0%)", "$0.0300"),
            Wire::Anthropic => ("1200 (60%)", "$0.0212"),
            _ => ("1200 (60%)", "$0.0192"),
        };
        let expected = format!(
            "- Requests: 2\n- Tokens in: 2000, of which {cached} came from the cache\n- Tokens out: 100\n- Cost: {cost}\n"
        );
        assert_eq!(project.misar(&["-c", "-p", "/cost"]).stdout, expected);
    });
}

#[test]
fn an_overflow_is_mended_by_a_summary_that_splits_no_call_and_drops_signed_reasoning() {
    on_each_wire(|wire| {
        let project = Project::speaking(wire, "--- small\nRECENT");
        let read = |thought, text| {
            wire.reply(&Turn {
                thought,
                text,
                calls: &[("read_file", json!({"path": "small"}))],
                cut_off: false,
            })
        };
        let overflow = status(400, "", r#"{"error": {"message": "prompt is too long"}}"#);
        let long = "EARLY ".repeat(3000);
        let run = project.play(
            &[],
            [
                read("first", &long),
                read("second", "Again."),
                overflow,
                wire.says("THE NOTES"),
                wire.says("end"),
            ],
        );
        has(run.stderr, "was summarised");
        let body = last_body(&project);
        ["THE NOTES", "Again.", "RECENT", "last message was:\\ngo"].iter().for_each(|part| has(&body, part));
        ["EARLY", "SIGNED", "second"].iter().for_each(|part| lacks(&body, part));
    });
}

#[test]
fn a_result_larger_than_the_window_is_cut_to_fit() {
    on_each_wire(|wire| {
        let project = Project::speaking(wire, "");
        project.settings(json!({"contextWindow": 6000}));
        project.write("big", "a line of some length, to fill the window\n".repeat(1400));
        project.play(&[], [wire.calls(&[("read_file", json!({"path": "big"}))])]);
        has(last_body(&project), "Cut to fit");
        assert!(last_body(&project).len() < 6000 * 7 / 2);
    });
}

#[test]
fn a_failed_summary_keeps_the_history() {
    on_each_wire(|wire| {
        let project = Project::speaking(wire, "");
        project.play(&[], [wire.says("PRECIOUS")]);
        for failure in [
            vec![status(400, "", "no")],
            vec![wire.says(""); 3],
            vec![wire.reply(&Turn { text: "half", cut_off: true, ..Turn::default() })],
        ] {
            project.model.script(failure);
            has(project.misar(&["-c", "-p", "/compact"]).stderr, "kept whole");
        }
        project.play(&["-c"], []);
        has(last_body(&project), "PRECIOUS");
    });
}

#[test]
fn reasoning_that_no_longer_fits_its_prefix_is_dropped() {
    let (wire, project) = (Wire::Anthropic, Project::speaking(Wire::Anthropic, ""));
    let turn = wire.reply(&Turn { thought: "hm", calls: &[("list_dir", json!({}))], ..Turn::default() });
    project.play(
        &[],
        [
            turn,
            status(400, "", r#"{"error": {"message": "the block is bound to a different conversation"}}"#),
        ],
    );
    assert_eq!(
        project
            .model
            .requests()
            .iter()
            .map(|request| request.body.to_string().contains("SIGNED"))
            .collect::<Vec<_>>(),
        [false, true, false]
    );
}
