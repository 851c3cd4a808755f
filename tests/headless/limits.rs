use crate::support::*;

#[test]
fn a_run_ends_after_40_turns() {
    let project = Project::new("");
    project.model.script((0..50).map(|turn| writes(&format!("f{turn}"), "x")));
    let run = project.misar(&["--yolo", "-p", "go"]);
    assert_eq!((run.status, project.model.requests().len()), (1, 40));
    has(run.stderr, "limit of 40 turns");
}

fn searches(patterns: impl Iterator<Item = usize>) -> Vec<Reply> {
    patterns.map(|pattern| call("grep", json!({"pattern": format!("p{pattern}")}))).collect()
}

#[test]
fn ten_turns_that_only_read_are_a_stall() {
    let project = Project::new("");
    project.model.script([searches(0..9), vec![writes("f", "x")], searches(10..30)].concat());
    let run = project.misar(&["--yolo", "-p", "go"]);
    assert_eq!((run.status, project.model.requests().len()), (1, 20));
    has(&run.stderr, "for 10 turns in a row the agent has only read. Search p10; Search p11");
    has(run.stderr, "maxReadOnlyTurns");
}

#[test]
fn where_nothing_may_write_only_repeats_count() {
    let project = Project::new("");
    project.play(&["--mode", "explore"], searches(0..15));
    project.model.script(searches((0..30).map(|turn| turn % 2)));
    let run = project.misar(&["--mode", "explore", "-p", "go"]);
    assert_eq!((run.status, project.model.requests().len()), (1, 16 + 12));
    has(run.stderr, "only repeated");
}

#[test]
fn zero_turns_the_stall_check_off() {
    let project = Project::new("");
    project.settings(json!({"maxReadOnlyTurns": 0}));
    assert_eq!(project.play(&[], searches(0..15)).stdout, "Done.\n");
}

#[test]
fn a_reply_cut_short_is_no_success() {
    let project = Project::new("");
    project.settings(json!({"maxTokens": 5}));
    project.model.script([stream([content("The start"), finish("length")])]);
    let run = project.misar(&["-p", "go"]);
    assert_eq!((run.status, run.stdout.as_str()), (1, "The start\n"));
    assert_eq!(project.model.requests()[0].body["max_tokens"], 5);
}
