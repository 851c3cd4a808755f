//! The fold: what entries add up to.

use super::State;
use crate::protocol::{
    Change, Entry, Message, Mode, ModelChoice, Persona, Reply, Seen, Stage, Standing, Step, ToolCall,
    ToolResult, Usage, Way,
};
use std::ops::Range;
use std::path::Path;

const TEXT: &str = "1\n2\n3\n4\n";

fn user(text: &str) -> Entry {
    Entry::User(Message { text: text.into(), ..Message::default() })
}

fn reply(input: u64, output: u64, cost: Option<f64>) -> Entry {
    let usage = Usage { input, output, ..Usage::default() };
    Entry::Assistant(Reply { server: "mock http://loopback".into(), usage, cost, ..Reply::default() })
}

fn calls(ids: &[&str]) -> Entry {
    let calls = ids.iter().map(|&id| ToolCall { id: id.into(), ..ToolCall::default() }).collect();
    Entry::Assistant(Reply { calls, ..Reply::default() })
}

fn result(id: &str) -> Entry {
    Entry::ToolResult(ToolResult { id: id.into(), ..ToolResult::default() })
}

fn read(lines: Range<usize>) -> Entry {
    let seen = vec![Seen::new(Path::new("a"), TEXT, lines)];
    Entry::ToolResult(ToolResult { seen, ..ToolResult::default() })
}

fn steps(paths: &[&str]) -> Vec<Step> {
    paths.iter().map(|path| Step::new(path.into(), None, None, Way::Written)).collect()
}

fn checkpoint(paths: &[&str]) -> Entry {
    Entry::Checkpoint { steps: steps(paths) }
}

fn changed(paths: &[&str]) -> Entry {
    Entry::Changed { steps: steps(paths) }
}

fn paths<'a>(steps: impl IntoIterator<Item = &'a Step>) -> Vec<&'a str> {
    steps.into_iter().map(|step| step.path.to_str().unwrap()).collect()
}

fn phase(standing: Standing) -> Entry {
    let phases = vec!["plan".into()];
    Entry::Phase(Stage {
        workflow: "swe".into(),
        argument: String::new(),
        phases,
        at: 0,
        round: 0,
        worked: 0.0,
        standing,
    })
}

fn staged(path: &str, after: &str) -> Entry {
    Entry::Staged { changes: vec![Change::Write { path: path.into(), before: None, after: after.into() }] }
}

fn rewound(messages: usize) -> Entry {
    Entry::Rewound { messages }
}

#[test]
fn spending_adds_up_and_the_context_is_the_last_request() {
    let aside = Entry::Spent { usage: Usage { input: 7, ..Usage::default() }, cost: Some(0.25) };

    let spent = State::of(vec![reply(100, 10, Some(0.5)), reply(200, 20, Some(0.25)), aside]).spent;

    assert_eq!(spent.requests, 3);
    assert_eq!(spent.total.input, 307);
    assert_eq!(spent.total.output, 30);
    assert_eq!(spent.context, 220);
    assert_eq!(spent.cost(), Some(1.0));
}

#[test]
fn one_unpriced_request_makes_the_cost_unknown() {
    let spent = State::of(vec![reply(1, 1, Some(0.5)), reply(1, 1, None)]).spent;

    assert_eq!(spent.cost(), None);
    assert_eq!(spent.known_cost, 0.5);
}

#[test]
fn shortening_empties_the_context_and_gives_no_money_back() {
    let compacted = Entry::Compacted { summary: String::new(), kept_from: 0 };
    for shortening in [Entry::Pruned { before: 1 }, compacted, rewound(0)] {
        let spent = State::of(vec![user("a"), reply(100, 10, Some(0.5)), shortening]).spent;

        assert_eq!(spent.context, 0);
        assert_eq!(spent.cost(), Some(0.5));
    }
}

#[test]
fn switches_and_the_name_survive_a_rewind() {
    let choice = ModelChoice { provider: "mock".into(), model: "large".into() };
    let state = State::of(vec![
        user("kept"),
        user("taken back"),
        Entry::Mode { mode: Some(Mode::Plan) },
        Entry::Persona { persona: Some(Persona::Default) },
        Entry::Model { choice: Some(choice.clone()) },
        Entry::Named { name: "parser".into() },
        rewound(1),
    ]);

    assert_eq!(state.messages().collect::<Vec<_>>(), ["kept"]);
    assert_eq!(state.mode, Some(Mode::Plan));
    assert_eq!(state.persona, Some(Persona::Default));
    assert_eq!(state.model, Some(choice));
    assert_eq!(state.name.as_deref(), Some("parser"));
}

#[test]
fn a_reply_names_the_provider_until_the_model_is_switched() {
    let replied = State::of(vec![reply(1, 1, None)]);
    let switched = State::of(vec![reply(1, 1, None), Entry::Model { choice: None }]);

    assert_eq!(replied.served.unwrap().provider, "mock");
    assert_eq!(switched.served, None);
}

#[test]
fn a_checkpoint_stands_until_its_outcome_replaces_it() {
    for (entries, all, unsettled) in [
        (vec![checkpoint(&["a", "b"])], vec!["a", "b"], Some(vec!["a", "b"])),
        (vec![checkpoint(&["a", "b"]), changed(&["a"])], vec!["a"], None),
        (vec![checkpoint(&["a"]), changed(&[])], vec![], None),
        (vec![changed(&["a"]), changed(&["b"])], vec!["a", "b"], None),
        (vec![changed(&["a"]), checkpoint(&["b"])], vec!["a", "b"], Some(vec!["b"])),
    ] {
        let state = State::of([vec![user("go")], entries].concat());

        assert_eq!(paths(state.steps_since(0)), all);
        assert_eq!(state.unsettled_steps().as_ref().map(paths), unsettled);
    }
}

#[test]
fn the_steps_of_a_rewound_message_pass_to_the_one_before() {
    let state = State::of(vec![
        user("0"),
        changed(&["a"]),
        user("1"),
        changed(&["b"]),
        rewound(1),
        user("1 again"),
        changed(&["c"]),
    ]);

    assert_eq!(paths(state.steps_since(0)), ["a", "b", "c"]);
    assert_eq!(paths(state.steps_since(1)), ["c"]);
}

#[test]
fn a_call_is_open_until_it_has_a_result() {
    for (entries, expected) in [
        (vec![calls(&["a", "b"])], vec!["a", "b"]),
        (vec![calls(&["a", "b"]), result("a")], vec!["b"]),
        (vec![calls(&["a"]), result("")], vec!["a"]),
        (vec![calls(&["a"]), calls(&[])], vec![]),
        (vec![user("go"), calls(&["a"]), rewound(0)], vec![]),
    ] {
        let state = State::of(entries);

        let open: Vec<&str> = state.open_calls().iter().map(|call| call.id.as_str()).collect();
        assert_eq!(open, expected);
    }
}

#[test]
fn a_file_is_seen_while_every_line_of_it_is_in_the_context() {
    let compacted = Entry::Compacted { summary: String::new(), kept_from: 0 };
    for (case, entries, expected) in [
        ("whole", vec![read(0..4)], true),
        ("in pieces", vec![read(2..4), read(0..3)], true),
        ("with a gap", vec![read(0..1), read(2..4)], false),
        ("nothing pruned", vec![read(0..4), Entry::Pruned { before: 0 }], true),
        ("pruned", vec![read(0..4), Entry::Pruned { before: 1 }], false),
        ("compacted", vec![read(0..4), compacted], false),
        ("rewound", vec![user("go"), read(0..4), rewound(0)], false),
    ] {
        let state = State::of(entries);

        assert_eq!(state.has_seen(Path::new("a"), TEXT), expected, "{case}");
        assert!(!state.has_seen(Path::new("a"), "changed\n"), "{case}");
        assert!(!state.has_seen(Path::new("b"), TEXT), "{case}");
    }
}

#[test]
fn a_workflow_takes_its_staged_edits_with_it_when_it_ends() {
    for (standing, goes_on) in
        [(Standing::Going, true), (Standing::Paused, true), (Standing::Done, false), (Standing::Left, false)]
    {
        let state = State::of(vec![phase(Standing::Begun), staged("a", "1"), phase(standing)]);

        assert_eq!(state.is_in("swe"), goes_on, "{standing:?}");
        assert_eq!(state.staged().len(), usize::from(goes_on), "{standing:?}");
    }
}

#[test]
fn a_workflow_starts_at_the_message_that_began_it() {
    let state = State::of(vec![user("before"), user("/swe"), phase(Standing::Begun), user("more")]);

    let entries = state.since_workflow();

    assert!(matches!(&*entries[0], Entry::User(message) if message.text == "/swe"));
}

#[test]
fn staged_edits_of_one_file_combine() {
    for (entries, expected) in [
        (vec![staged("a", "1"), staged("b", "2"), staged("a", "3")], vec!["3", "2"]),
        (vec![staged("a", "1"), Entry::Staged { changes: vec![] }], vec![]),
        (vec![staged("a", "1"), user("go"), staged("a", "2"), rewound(0)], vec!["1"]),
    ] {
        let state = State::of(entries);

        let text = |change: &Change| match change {
            Change::Write { after, .. } => after.clone(),
            other => panic!("{other:?} was not staged"),
        };
        assert_eq!(state.staged().iter().map(text).collect::<Vec<_>>(), expected);
    }
}
