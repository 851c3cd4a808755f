use super::*;
use crate::protocol::{Reply, Usage};

const WIRES: [Wire; 4] = [Wire::ChatCompletions, Wire::Responses, Wire::Anthropic, Wire::Ollama];

/// Each line of `stream` is an event.
fn reply_to(wire: Wire, stream: &str) -> Result<Reply, Failure> {
    let mut draft = Draft::new(None, &[]);
    for event in stream.trim().lines() {
        wire.read(event, &mut draft)?;
    }
    Ok(draft.reply)
}

#[test]
fn a_field_of_the_wrong_type_does_not_cost_the_text_beside_it() {
    for (wire, event) in [
        (
            Wire::ChatCompletions,
            r#"{"choices": [{"delta": {"content": "hi", "tool_calls": 1}}], "usage": "x"}"#,
        ),
        (Wire::Responses, r#"{"type": "response.output_text.delta", "delta": "hi", "response": 1}"#),
        (Wire::Responses, r#"{"type": "output_text.delta", "delta": "hi", "error": null}"#),
        (Wire::Anthropic, r#"{"type": "content_block_delta", "index": "x", "delta": {"text": "hi"}}"#),
        (Wire::Ollama, r#"{"message": {"content": "hi", "thinking": false}, "done": null}"#),
    ] {
        let reply = reply_to(wire, event).unwrap();

        assert_eq!(reply.text, "hi", "{event}");
    }
}

#[test]
fn events_that_are_not_known_are_passed_over() {
    for wire in WIRES {
        for event in [r#"{"type": "new", "delta": "x"}"#, r#"{"type": 1}"#, "{}", "[1]", "null"] {
            let reply = reply_to(wire, event).unwrap();

            assert_eq!(reply, Reply::default(), "{wire:?}: {event}");
        }
    }
}

#[test]
fn an_error_is_found_wherever_a_server_puts_it() {
    for wire in WIRES {
        for event in [
            r#"{"error": "no"}"#,
            r#"{"error": {"message": "no", "code": "x"}}"#,
            r#"{"detail": "no"}"#,
            r#"{"response": {"error": {"message": "no"}}}"#,
        ] {
            let failure = reply_to(wire, event).unwrap_err();

            assert_eq!(failure.cause, "The server reported an error: no.", "{wire:?}: {event}");
        }
    }
}

#[test]
fn a_call_keeps_the_fields_that_are_not_the_standards() {
    let stream = r#"
        {"choices": [{"delta": {"tool_calls": [{"id": "a", "type": "function", "function": {"name": "f"}}]}}]}
        {"choices": [{"delta": {"tool_calls": [{"index": null, "signed": {"by": 1}, "unset": null}]}}]}
        {"choices": [{"delta": {"tool_calls": [{"function": {"arguments": {"b": 2}}}]}}]}"#;

    let reply = reply_to(Wire::ChatCompletions, stream).unwrap();

    let call = json!({"id": "a", "name": "f", "arguments": r#"{"b":2}"#, "extra": {"signed": {"by": 1}}});
    assert_eq!(json!(reply.calls), json!([call]));
}

#[test]
fn anthropics_counts_add_up_over_events() {
    let stream = r#"
        {"type": "message_start", "message": {"usage": {"input_tokens": 5, "cache_read_input_tokens": 7}}}
        {"type": "message_delta", "usage": {"input_tokens": null, "output_tokens": 3}}"#;

    let reply = reply_to(Wire::Anthropic, stream).unwrap();

    assert_eq!(reply.usage, Usage { input: 12, output: 3, cached: 7, cache_written: 0 });
}
