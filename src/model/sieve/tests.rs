use super::*;
use serde_json::json;

const CALL: &str = r#"<tool_call>{"name": "read", "arguments": {"path": "a"}}</tool_call>"#;
const READ_A: &str = r#"read {"path":"a"}"#;
const READ_B: &str = r#"read {"path":"b"}"#;

#[derive(Debug, Default, PartialEq)]
struct Parted {
    text: String,
    reasoning: String,
    calls: Vec<String>,
    flaw: Option<Flaw>,
}

fn tools() -> Vec<Value> {
    let properties = json!({
        "path": {"type": "string"},
        "note": {"type": ["string", "null"]},
        "limit": {"type": "integer"},
        "all": {"type": "boolean"},
        "steps": {"type": "array"},
    });
    vec![json!({"name": "read", "parameters": {"properties": properties}})]
}

fn in_chunks(reply: &str, mut size: impl FnMut() -> usize) -> Parted {
    let tools = tools();
    let mut sieve = Sieve::new(&tools);
    let mut pieces = Vec::new();
    let mut rest = reply;
    while !rest.is_empty() {
        let (chunk, later) = rest.split_at(rest.ceil_char_boundary(size()));
        pieces.extend(sieve.feed(chunk));
        rest = later;
    }
    let remainder = sieve.finish();
    let calls = remainder.calls.iter().map(|call| format!("{} {}", call.name, call.arguments)).collect();
    let mut parted = Parted { calls, flaw: remainder.flaw, ..Parted::default() };
    for piece in pieces.into_iter().chain(remainder.pieces) {
        match piece {
            Piece::Text(text) => parted.text += &text,
            Piece::Reasoning(text) => parted.reasoning += &text,
            Piece::Retraction => parted.reasoning += &std::mem::take(&mut parted.text),
        }
    }
    parted
}

/// Also checks that it does not matter where the stream is split.
#[track_caller]
fn part(reply: &str) -> Parted {
    let whole = in_chunks(reply, || reply.len());
    let mut random = fastrand::Rng::with_seed(4);
    for longest in [1, 2, 3, 7, 20, 50] {
        assert_eq!(in_chunks(reply, || random.usize(1..=longest)), whole, "{reply:?}");
    }
    whole
}

#[test]
fn thinking_is_reasoning_however_it_is_tagged() {
    for (reply, reasoning, text) in [
        ("\n<think>é hm</think>\n\nYes.", "é hm", "Yes."),
        ("<Thinking>hm</Thinking> Yes.", "hm", "Yes."),
        ("[THINK]hm[/THINK]Yes.", "hm", "Yes."),
        ("◁think▷hm◁/think▷Yes.", "hm", "Yes."),
        ("<reasoning>hm</reasoning>Yes.", "hm", "Yes."),
        ("So. <think>hm</think>Yes.<think>ha</think>", "hmha", "So. Yes."),
        ("hm\n</think>\n\nYes.", "hm\n", "Yes."),
        ("he said \"hm\"</think>Yes.", "he said \"hm\"", "Yes."),
        ("```\nx\n```</think>Yes.", "```\nx\n```", "Yes."),
        ("it's ` odd</think>Yes.", "it's ` odd", "Yes."),
        ("<think>a `</think>` or \"</think>\"</think>Yes.", "a `</think>` or \"</think>\"", "Yes."),
        ("<think>```\n</think>\n```\nhm</think>Yes.", "```\n</think>\n```\nhm", "Yes."),
        ("<think>```py\nopen\n</think>\n```py\nnew\n```", "```py\nopen\n", "```py\nnew\n```"),
        ("<think>a ` b</think>Use `c`.", "a ` b", "Use `c`."),
        (
            "<|channel|>analysis<|message|>hm<|end|><|start|>assistant<|channel|>final<|message|>Yes.<|return|>",
            "hm",
            "Yes.",
        ),
    ] {
        let expected = Parted { text: text.to_owned(), reasoning: reasoning.to_owned(), ..Parted::default() };
        assert_eq!(part(reply), expected, "{reply:?}");
    }
}

#[test]
fn what_is_quoted_or_spoken_of_is_text() {
    for reply in [
        "Models write `<think>` and then `</think>`.".to_owned(),
        "The <think> tag opens it, and </think> closes it.".to_owned(),
        "Wrap it in <think>...</think> tags, or in <tool_call></tool_call>.".to_owned(),
        "```\n<think>hm</think>\n```".to_owned(),
        "<item><reasoning>data</reasoning></item> a < b [x](y) <tool_ca".to_owned(),
        r#"{"name": "app", "arguments": {}}"#.to_owned(),
        r#"{"name": "read", "version": "1"}"#.to_owned(),
        format!("Write `{CALL}` or ``{CALL}``."),
        format!("A stray ` first,\nthen `{CALL}`."),
        format!("Write `<tool_call>\n<function=read>\n</function>\n</tool_call>` or \"{CALL}\"."),
        format!("So:\n```xml\n{CALL}\n```\n~~~\n\n{CALL}\n~~~"),
        format!("So:\n```md\n```xml\n{CALL}\n```\n{CALL}\n```"),
        format!("1. ```xml\n   {CALL}\n\n   {CALL}\n   ```\nOr <code>{CALL}</code>."),
        format!("It says:\n> {CALL}\n- > > {CALL}"),
        format!("So:\n\n    {CALL}\n    {CALL}"),
    ] {
        assert_eq!(part(&reply), Parted { text: reply.clone(), ..Parted::default() });
    }
}

#[test]
fn a_call_that_is_only_weighed_is_no_call() {
    for reply in [
        format!("<think>I could {CALL} but no.</think>Left."),
        format!("I could {CALL} but no.</think>Left."),
        format!("I could {CALL} or\n```\nthis\n</think>Left."),
        format!("{CALL}\n<tool_response>made up\n</think>Left."),
        "Perhaps <tool_call>{...}</tool_call>? No.</think>Left.".to_owned(),
    ] {
        let parted = part(&reply);
        assert_eq!(parted.text, "Left.", "{reply}");
        assert!(parted.calls.is_empty(), "{reply}");
        assert_eq!(parted.flaw, None, "{reply}");
    }
    let unclosed = part(&format!("<think>I could {CALL}"));
    assert!(unclosed.calls.is_empty());
    assert_eq!(unclosed.flaw, Some(Flaw::StillThinking));
}

#[test]
fn calls_are_read_in_each_form() {
    let a = r#"{"path": "a"}"#;
    let b = r#"{"path": "b"}"#;
    let named = |field: &str, arguments: &str| format!(r#"{{"name": "read", "{field}": {arguments}}}"#);
    let first = named("arguments", a);
    let second = named("parameters", b);
    let xml = |path| format!("<function=read>\n<parameter=path>\n{path}\n</parameter>\n</function>");
    let harmony = "<|channel|>commentary to=functions.read <|constrain|>json<|message|>";
    for reply in [
        format!("{CALL} And `{CALL}`, <think>{CALL}</think>\n<tool_call>\n{second}"),
        format!("<tool_call>{first}\n<tool_call>{second}</tool_call><tool_response>made up{CALL}"),
        format!("A stray ` here: <tool_call>[{first}, {second}]</tool_call>"),
        format!("```\ncode\n```\n<tool_call>\n{}\n</tool_call>\n{}\n</tool_call>", xml("a"), xml("b")),
        format!("[TOOL_CALLS]read[ARGS]{a}[TOOL_CALLS]read[CALL_ID]x1[ARGS]{b}"),
        format!("[TOOL_CALLS] [{first}, {second}]"),
        format!(
            "{harmony}{a}<|call|><|start|>assistant to=functions.read<|channel|>commentary<|message|>{b}"
        ),
        format!("<|python_tag|>{first}; {second}<|eom_id|>"),
        format!("<function=read>{a}</function><function=read>{b}</function>"),
        format!("<think>hm</think>\n{first}\n{second}\n"),
        format!(r#"[ {{"type": "function", "function": {first}}}, {second} ]"#),
    ] {
        let parted = part(&reply);
        assert_eq!(parted.calls, [READ_A, READ_B], "{reply}");
        assert_eq!(parted.flaw, None, "{reply}");
    }
}

#[test]
fn tags_within_arguments_are_data() {
    let arguments = json!({"path": "é </tool_call> </think> <tool_call> ```"});
    let parted =
        part(&format!("Look.<tool_call>{}</tool_call>", json!({"name": "read", "arguments": arguments})));
    assert_eq!(parted.text, "Look.");
    assert_eq!(parted.calls, [format!("read {arguments}")]);
}

#[test]
fn bare_values_take_the_types_of_the_schema() {
    let values = [
        ("path", "12"),
        ("note", "  a </parameter> b\n"),
        ("limit", "12"),
        ("all", "True"),
        ("steps", "[1]"),
    ];
    let parameters =
        values.map(|(key, value)| format!("<parameter={key}>\n{value}\n</parameter>\n")).concat();
    let expected =
        json!({"path": "12", "note": "  a </parameter> b\n", "limit": 12, "all": true, "steps": [1]});
    assert_eq!(
        part(&format!("<function=read>\n{parameters}</function>")).calls,
        [format!("read {expected}")]
    );
}

#[test]
fn a_malformed_call_is_a_flaw() {
    for reply in [
        r#"<tool_call>{"name": "read", oops}</tool_call>"#,
        r#"<tool_call>{"name": "read", "arguments": {}}, "path": "a"}</tool_call>"#,
        r#"<tool_call>{"name": "read", "arguments": {}, "path": "a"}</tool_call>"#,
        r#"<tool_call>{"name": "read it", "arguments": {}}</tool_call>"#,
        "<tool_call>read\n<arg_key>path</arg_key></tool_call>",
        "<tool_call>",
        "<function=read><parameter=path>half",
        "<function=read><parameter=path>a\n<parameter=limit>1</parameter></function>",
        "[TOOL_CALLS]read[ARGS]{",
        "<function_calls><invoke name=\"read\">",
    ] {
        assert!(matches!(part(reply).flaw, Some(Flaw::UnreadableCall { .. })), "{reply}");
    }
}

#[test]
fn a_call_that_is_too_doubtful_to_run_is_no_answer_either() {
    let bare = r#"{"name": "read", "arguments": {"path": "a"}}"#;
    for (answer, is_call) in [
        (format!("```json\n{bare}\n```"), true),
        (format!("```\n{CALL}\n```\n"), true),
        (format!("I will look.\n{bare}"), true),
        ("{'name': 'read', 'arguments': {'path'".to_owned(), true),
        (r#"read[ARGS]{"path": "a"}"#.to_owned(), true),
        (r#"[read(path="a")]"#.to_owned(), true),
        (format!("A call looks like this:\n```json\n{bare}\n```"), false),
        (bare.replace("read", "cat"), true),
        (r#"{"name": "weather", "arguments": {"city": "Oslo"}}"#.to_owned(), false),
        (format!("> {bare}"), false),
        ("```json\n{\"name\": \"read\", \"version\": 1}\n```".to_owned(), false),
        ("read(fd) gives the bytes.".to_owned(), false),
    ] {
        assert_eq!(prints_a_call(&answer, &tools()), is_call, "{answer}");
    }
}

#[test]
fn ordinary_text_is_not_held_back() {
    let mut sieve = Sieve::new(&[]);
    for chunk in ["Use", " `a", " < b` ", "and [x]", "\n```", "\n<div>"] {
        assert_eq!(sieve.feed(chunk), [Piece::Text(chunk.to_owned())]);
    }
}

#[test]
fn any_mixture_of_markup_parts_the_same_however_it_is_split() {
    let words = [
        "<think>",
        "</think>",
        CALL,
        "<tool_call>",
        "<function=read>",
        "</function>",
        "<|channel|>",
        "<|message|>",
        "analysis",
        "<|end|>",
        "<tool_response>",
        "{\"name\"",
        "[",
        "`",
        "```",
        "\n",
        "\n\n",
        " ",
        "    ",
        "> ",
        "\"",
        "é",
        "a.",
    ];
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..3000 {
        let reply: String = (0..random.usize(1..14)).map(|_| words[random.usize(..words.len())]).collect();
        part(&reply);
    }
}
