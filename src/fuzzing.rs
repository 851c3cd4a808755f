//! What the fuzzer in `tests/fuzz` runs: each parser, with what must hold for any input.

use crate::log::State;
use crate::model::conversation::Conversation;
use crate::model::draft::Draft;
use crate::model::{Endpoint, ModelRequest, Wire};
use crate::policy::{self, Access, CommandLine, Folders, Policy, Rule, Unasked, Verdict};
use crate::protocol::{Entry, Event};
use crate::text::{hunks, patch};
use crate::view::transcript::Transcript;
use std::path::Path;
use std::sync::Arc;

const WIRES: [Wire; 4] = [Wire::ChatCompletions, Wire::Responses, Wire::Anthropic, Wire::Ollama];

/// `input` is one text, or two with a `~~~` between them.
pub fn run(parser: &str, input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let (first, second) = text.split_once("~~~").unwrap_or((&text, ""));
    match parser {
        "patches" => patches(first, second),
        "calls" => calls(&text),
        "rules" => rules(first, second),
        "streams" => streams(&text),
        "log" => log(&text),
        _ => panic!("there is no parser `{parser}`"),
    }
}

fn patches(patch: &str, file: &str) {
    for part in patch::parse(patch).unwrap_or_default() {
        if let Ok(after) = part.apply(file) {
            assert_eq!(hunks::apply(file, &after, &hunks::of(file, &after)), after);
            assert_eq!(hunks::merge(file, &after, file).as_ref(), Ok(&after));
        }
    }
}

/// A reply with tool calls as text gives the same whole and a character at a time.
fn calls(text: &str) {
    let read = |pieces: Vec<&str>| {
        let mut draft = Draft::new(None, crate::tools::declarations(crate::tools::Needs::Nothing));
        for piece in pieces {
            draft.text(piece);
        }
        let reply = std::mem::take(draft.into_streamed().reply_mut());
        (reply.text, reply.calls.into_iter().map(|call| (call.name, call.arguments)).collect::<Vec<_>>())
    };
    assert_eq!(read(vec![text]), read(text.split_inclusive(|_| true).collect()));
}

/// What a rule allows unasked, the same rule denies; and a line made of words parses back to them.
fn rules(rule: &str, command: &str) {
    let folders = Folders { root: "/project".into(), home: "/home".into() };
    let line = CommandLine::parse(command);
    for part in line.parts.iter().filter(|_| line.caution.is_none()) {
        let again = CommandLine::parse(&CommandLine::of_words(&part.words).source);
        assert!(again.caution.is_some() || again.parts.len() == 1 && again.parts[0].words == part.words);
    }
    let Ok(rule) = Rule::parse(rule, "", &crate::tools::names(), &folders, &Path::to_owned) else { return };
    let request = policy::AccessRequest {
        tool: "run_command".to_owned(),
        argument: command.to_owned(),
        accesses: vec![Access::Run { line, operands: Vec::new() }],
    };
    let decide = |allow: &[Rule], deny: &[Rule]| {
        let by_default = Unasked { reads: true, writes: false, commands: false };
        Policy {
            folders: folders.clone(),
            mode: Default::default(),
            allow: allow.to_vec(),
            deny: deny.to_vec(),
            by_default,
            ..Policy::default()
        }
        .decide(&request)
    };
    let rules = [rule];
    if decide(&rules, &[]) == Verdict::Allow && decide(&[], &[]) != Verdict::Allow {
        assert!(matches!(decide(&[], &rules), Verdict::Deny(_)));
    }
}

/// Each line is an event. Every call comes out with an id of its own.
fn streams(text: &str) {
    for wire in WIRES {
        let mut draft = Draft::new(None, &[]);
        if reads_whole(wire, text, &mut draft) {
            let reply = std::mem::take(draft.into_streamed().reply_mut());
            let ids: std::collections::HashSet<&str> =
                reply.calls.iter().map(|call| call.id.as_str()).collect();
            assert!(ids.len() == reply.calls.len() && !ids.contains(""));
            State::default().apply(Arc::new(Entry::Assistant(reply)));
        }
    }
}

fn reads_whole(wire: Wire, events: &str, draft: &mut Draft) -> bool {
    for event in events.lines() {
        if wire.read(event, draft).is_err() {
            return false;
        }
    }
    true
}

/// A log that can be read can be folded, shown and sent.
fn log(text: &str) {
    let log = format!("{{\"format\":1,\"root\":\"/\",\"frontend\":\"editor\"}}\n{text}");
    let mut state = State::default();
    for entry in crate::log::entries(log.as_bytes()).unwrap_or_default() {
        state.apply(Arc::new(entry));
    }
    state.unsettled_steps();
    assert!(state.stage().is_none_or(|stage| stage.at < stage.phases.len()));
    let mut transcript = Transcript::default();
    transcript.apply(&Event::Opened { chat: String::new(), entries: state.entries.clone() });
    while transcript.next_frame(10).or_else(|| transcript.earlier_frame(10)).is_some() {}
    for wire in WIRES {
        let endpoint = Endpoint { wire, ..Endpoint::open("", "http://localhost".parse().unwrap()) };
        endpoint.body(&ModelRequest {
            conversation: &Conversation::of("", &state.entries, &endpoint.server()),
            tools: &[],
            live: false,
        });
    }
}

#[test]
fn the_seeds_and_all_that_the_fuzzer_has_found_pass() {
    let folders = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fuzz/cases").read_dir().unwrap();
    let mut cases = Vec::new();
    for folder in folders.flatten() {
        for case in folder.path().read_dir().unwrap().flatten() {
            cases.push((folder.file_name(), case.path()));
        }
    }
    assert!(cases.len() >= 5);
    for (parser, case) in cases {
        println!("{}", case.display());
        run(parser.to_str().unwrap(), &std::fs::read(case).unwrap());
    }
}
