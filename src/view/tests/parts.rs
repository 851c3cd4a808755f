use crate::protocol::{Choice, Denial, Question, Stage, Standing, ToolResult, ToolState};
use crate::view::keys::{self, Key};
use crate::view::{Line, parts};

fn texts(lines: &[Line]) -> Vec<&str> {
    lines.iter().map(|line| line.text.as_str()).collect()
}

#[test]
fn a_result_folds_its_output_but_not_what_must_be_read() {
    let done = ToolResult::done("ok", "a\nb");
    let failed = ToolResult { state: ToolState::Failed, ..ToolResult::done("no", "Error: a\nb\nc\nd") };
    let warned = ToolResult { caveats: vec!["unsaved".into()], ..ToolResult::done("ok", "a") };
    for (result, expected, folds) in [
        (done, vec!["✓ Run · ok", "    a", "    b"], 2),
        (failed, vec!["✗ Run", "    a", "    b", "    c"], 0),
        (warned, vec!["✓ Run · ok", "    a", "    unsaved"], 1),
        (ToolResult::declined(Denial::Rejected, "no", "why"), vec!["− Run · no"], 0),
        (ToolResult::declined(Denial::Hook, "no", "why"), vec!["− Run · no", "    why"], 1),
    ] {
        let lines = parts::result(&ToolResult { label: "Run".into(), ..result });

        assert_eq!(texts(&lines), expected);
        assert_eq!(lines[0].folds, folds, "{expected:?}");
    }
}

#[test]
fn long_output_keeps_both_its_ends() {
    let output: String = (1..=250).map(|number| format!("{number}\n")).collect();

    let lines = parts::result(&ToolResult::done("", output));

    assert_eq!(texts(&lines[100..103]), ["    100", "    [… 50 lines …]", "    151"]);
    assert_eq!(lines[0].folds, 201);
}

#[test]
fn phases_mark_the_current_one() {
    for (standing, round, expected) in [
        (Standing::Going, 0, vec!["/swe ✓plan ▸build ·check"]),
        (Standing::Going, 1, vec!["/swe ✓plan ▸build (2) ·check"]),
        (Standing::Done, 0, vec!["/swe ✓plan ✓build ✓check"]),
        (Standing::Paused, 0, vec![]),
    ] {
        let phases = ["plan", "build", "check"].map(String::from).into();
        let stage = Stage {
            workflow: "swe".into(),
            argument: String::new(),
            phases,
            at: 1,
            round,
            worked: 0.0,
            standing,
        };

        let lines = parts::phases(&stage);

        assert_eq!(texts(&lines), expected);
    }
}

#[test]
fn each_answer_of_a_question_can_be_pointed_at() {
    let question =
        Question { title: "Run it?".into(), choices: vec![Choice::new('y', "yes")], ..Question::default() };

    let lines = parts::question(&question, &keys::whole(&question, ","));

    assert_eq!(texts(&lines), ["Run it?", "", "  ,y yes  ,n no", "  ,r no, and say why", ""]);
    assert_eq!(lines[2].answer_at(7), Some(Key::Choose(0)));
    assert_eq!(lines[2].answer_at(10), Some(Key::No));
    assert_eq!(lines[4].answer_at(0), None);
}
