//! What a model's text is taken for, and when it counts as having finished.

use crate::support::*;

const FILES: &str = "--- a\nHERON\n--- b\nEGRET";
const REMOVE: &str = r#"<tool_call>{"name": "remove", "arguments": {"path": "a"}}</tool_call>"#;

fn on_each_wire(test: impl Fn(Wire, Project) + Sync) {
    std::thread::scope(|scope| {
        for wire in WIRES {
            let test = &test;
            scope.spawn(move || test(wire, Project::speaking(wire, FILES)));
        }
    });
}

fn last_request(project: &Project) -> String {
    project.model.requests().pop().unwrap().body.to_string()
}

/// A reply with this text that the server ends for this reason.
fn ended_by(wire: Wire, text: &str, reason: &str) -> Reply {
    let mut reply = wire.says(text);
    reply.pop();
    reply.push(match wire {
        Wire::Chat => finish(reason),
        Wire::Responses => event(
            json!({"type": "response.incomplete", "response": {"incomplete_details": {"reason": reason}}}),
        ),
        Wire::Anthropic => event(json!({"type": "message_delta", "delta": {"stop_reason": reason}})),
        Wire::Ollama => raw(&format!("{}\n", json!({"done": true, "done_reason": reason}))),
    });
    reply
}

#[test]
fn thinking_in_the_text_is_neither_printed_nor_sent_back_as_the_answer() {
    on_each_wire(|wire, project| {
        project.play(&[], []);
        for reply in ["<think>MUSING</think>\n\nYes.", "MUSING\n</think>\n\nYes."] {
            let run = project.play(&["-c"], [wire.says(reply)]);
            assert_eq!(run.stdout, "Yes.\n");
        }
        let run = project.play(&["-c", "--json"], [wire.says("<thinking>MORE</thinking>No.")]);
        has(run.stdout, r#""text":"No.","reasoning":"MORE""#);
        has(last_request(&project), "Yes.");
        lacks(last_request(&project), "think>");
    });
}

#[test]
fn a_call_that_is_weighed_or_quoted_never_runs() {
    on_each_wire(|wire, project| {
        for reply in [
            format!("<think>I could {REMOVE}</think>Left."),
            format!("I could {REMOVE} but no.</think>Left."),
            format!("Not `{REMOVE}`, nor\n> {REMOVE}\n\n```\n{REMOVE}\n```\nLeft."),
        ] {
            has(project.yolo([wire.says(&reply)]).stdout, "Left.");
        }
        assert_eq!(project.model.requests().len(), 3);
        assert!(project.exists("a"));
    });
}

#[test]
fn calls_that_arrive_as_text_run_and_leave_a_valid_history() {
    on_each_wire(|wire, project| {
        for reply in [
            r#"<tool_call>{"name": "read_file", "arguments": {"path": "a"}}</tool_call>"#,
            "<tool_call>\n<function=read_file>\n<parameter=path>\na\n</parameter>\n<parameter=end_line>\n1\n</parameter>\n</function>\n</tool_call>",
            r#"Looking.[TOOL_CALLS]read_file[ARGS]{"path": "b"}[TOOL_CALLS]read_file[ARGS]{"path": "a"}"#,
            r#"<|channel|>commentary to=functions.read_file <|constrain|>json<|message|>{"path": "a"}"#,
            r#"<|python_tag|>{"name": "read_file", "parameters": {"path": "a"}}"#,
            r#"{"name": "read_file", "arguments": {"path": "a"}}"#,
        ] {
            let run =
                project.play(&[], [wire.reply(&Turn { thought: "hm", text: reply, ..Turn::default() })]);
            assert_eq!(run.stdout, "Done.\n");
            has(last_request(&project), "HERON");
            for markup in ["<function=", "[ARGS]", "<|", "written_as_text"] {
                lacks(last_request(&project), markup);
            }
        }
    });
}

#[test]
fn a_call_that_arrives_as_text_meets_the_gate() {
    let project = Project::new(FILES);
    has(project.run(&[], "go", [says(REMOVE)]).stderr, "Delete this file?");
    assert!(project.exists("a"));
}

#[test]
fn a_template_that_drops_calls_from_the_history_still_shows_the_model_its_own() {
    let project = Project::new(FILES);
    let call = r#"<tool_call>{"name":"read_file","arguments":{"path":"a"}}</tool_call>"#;
    project.play(&[], [says(&format!("<think>hm</think>\n{call}")), reads("b")]);
    project.play(&["-c"], []);
    assert_eq!(project.model.said_by("assistant")[0], call);
    assert_eq!(project.model.said_by("user")[1], "<tool_response>\n1\tHERON\n\n</tool_response>");
    assert_eq!(project.model.results(), ["1\tEGRET\n"]);
}

#[test]
fn a_call_that_is_both_sent_and_left_in_the_text_runs_once() {
    let project = Project::new("");
    let calls = [("run_command", json!({"command": "echo x >> log"}))];
    let text = format!("<tool_call>{}</tool_call>", json!({"name": calls[0].0, "arguments": calls[0].1}));
    project.yolo([Wire::Chat.reply(&Turn { text: &text, calls: &calls, ..Turn::default() })]);
    assert_eq!(project.read("log"), "x\n");
}

#[test]
fn a_reply_that_is_no_finished_one_is_nudged_and_then_fails() {
    on_each_wire(|wire, project| {
        let refusal = r#"{"error": {"message": "Failed to call a function.", "code": "tool_use_failed"}}"#;
        for (reply, cause) in [
            (wire.says(""), "reply was empty"),
            (wire.says(" \n"), "reply was empty"),
            (wire.reply(&Turn { thought: "hm", ..Turn::default() }), "reply was empty"),
            (wire.says(&format!("<think>Now {REMOVE}")), "middle of its thinking"),
            (wire.says(&format!("{REMOVE}<tool_call>{{oops")), "malformed tool call"),
            (wire.says(&format!("```\n{REMOVE}\n```")), "printed a tool call"),
            (ended_by(wire, REMOVE, "MALFORMED_FUNCTION_CALL"), "`MALFORMED_FUNCTION_CALL`"),
            (ended_by(wire, "Half", "insufficient_system_resource"), "`insufficient_system_resource`"),
            (ended_by(wire, "Half", "error"), "`error`"),
            (status(400, "", refusal), "Failed to call a function."),
        ] {
            let before = project.model.requests().len();
            let first = wire.calls(&[("list_dir", json!({}))]);
            let run = project.run(&["--yolo"], "go", [first, reply.clone(), reply.clone(), reply]);
            assert_eq!((run.status, run.stdout.as_str()), (1, ""), "{}", run.stderr);
            has(run.stderr, cause);
            assert_eq!(project.model.requests().len() - before, 4);
            has(last_request(&project), "<nudge>");
            assert!(project.exists("a"));
            assert_eq!(project.misar(&["-c", "-p", "/retry"]).stdout, "Done.\n");
        }
    });
}

#[test]
fn a_nudge_that_works_leaves_only_the_answer_and_counts_its_cost() {
    let project = Project::new("");
    let run =
        project.play(&[], [ended_by(Wire::Chat, "Half", "error"), ended_by(Wire::Chat, "Whole.", "eos")]);
    assert_eq!(run.stdout, "Whole.\n");
    lacks(last_request(&project), "Half");
    has(project.misar(&["-c", "-p", "/cost"]).stdout, "Requests: 2");
}

#[test]
fn a_call_that_is_announced_but_missing_is_asked_for() {
    for (wire, reason) in [(Wire::Chat, "tool_calls"), (Wire::Anthropic, "tool_use")] {
        let project = Project::speaking(wire, "");
        assert_eq!(project.play(&[], [ended_by(wire, "Looking.", reason)]).stdout, "Done.\n");
        has(last_request(&project), "did not arrive");
    }
}

#[test]
fn a_filtered_reply_is_no_success() {
    let project = Project::new("");
    for reason in ["content_filter", "SAFETY", "RECITATION"] {
        let run = project.run(&[], "go", [ended_by(Wire::Chat, "Half", reason)]);
        assert_eq!(run.status, 1);
        has(run.stderr, "cut off");
    }
}

#[test]
fn an_empty_reply_does_not_end_a_workflows_phase() {
    let project = Project::new(FILES);
    let replies = [says("Surveyed."), says("The plan."), replaces("a", "HERON", "CRANE")];
    let run = project.run(&["--yolo"], "/compose rename", replies.into_iter().chain(vec![says(""); 3]));
    assert_eq!((run.status, project.read("a").as_str()), (1, "HERON\n"), "{}", run.stderr);
    assert_eq!(project.misar(&["--yolo", "-c", "-p", "/retry"]).status, 0);
    assert_eq!(project.read("a"), "CRANE\n");
}

#[test]
fn a_summary_is_asked_for_again_and_holds_no_thinking_and_no_old_nudge() {
    let project = Project::new("");
    project.play(&[], [says(""), says("An answer.")]);
    let summaries = [says("<think>MUSING</think>"), says(REMOVE), says("<think>MUSING</think>THE NOTES")];
    assert_eq!(project.run(&["-c"], "/compact", summaries).status, 0);
    project.play(&["-c"], []);
    has(last_request(&project), "THE NOTES");
    lacks(last_request(&project), "MUSING");
    lacks(last_request(&project), "<nudge>");
}
