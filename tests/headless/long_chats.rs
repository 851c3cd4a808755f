use crate::support::*;

#[test]
fn old_tool_output_is_pruned_before_the_window_fills_and_must_be_read_again() {
    let project = Project::new("");
    project.settings(json!({"contextWindow": 20_000, "maxReadOnlyTurns": 0}));
    (0..8).for_each(|file| {
        project.write(&format!("f{file}"), format!("{}END{file}\n", "some text here\n".repeat(500)))
    });
    let run = project.yolo((0..8).map(|file| reads(&format!("f{file}"))).chain([writes("f0", "x")]));
    has(run.stderr, "was pruned");
    assert!(project.model.requests().iter().all(|request| request.body.to_string().len() < 20_000 * 4));
    let results = project.model.results();
    assert!(results[0].ends_with("pruned to save room.]") && results[7].contains("END7"));
    has(&results[8], "not seen");
}

#[test]
fn a_long_talk_is_summarised_again_and_again_and_keeps_its_instructions() {
    let project = Project::new("--- MISAR.md\nUse tabs.");
    project.settings(json!({"contextWindow": 8000}));
    project.play(&[], [says(&"ONE ".repeat(5000))]);
    project.play(&["-c"], [says("NOTES A"), says(&"TWO ".repeat(5000))]);
    project.play(&["-c"], [says("NOTES B")]);
    let requests: Vec<String> =
        project.model.requests().iter().map(|request| request.body.to_string()).collect();
    assert!(
        requests[3].contains("NOTES A")
            && requests[3].contains("TWO")
            && !requests[3].contains("ONE")
            && !requests[3].contains("\"tools\"")
    );
    assert!(
        requests[4].contains("NOTES B") && !requests[4].contains("NOTES A") && !requests[4].contains("TWO")
    );
    has(&project.model.said_by("system")[0], "Use tabs.");
    assert!(project.model.prompt().ends_with("\n\ngo"));
}

#[test]
fn compact_takes_a_focus_and_rewind_undoes_it() {
    let project = Project::new("");
    project.play(&[], [says("FIRST")]);
    project.play(&["-c"], [says("SECOND")]);
    project.model.script([says("NOTES")]);
    assert_eq!(project.misar(&["-c", "-p", "/compact keep the paths"]).status, 0);
    has(project.model.prompt(), "keep the paths");
    project.play(&["-c"], []);
    assert!(project.model.said_by("assistant").is_empty());
    project.misar(&["-c", "-p", "/rewind 2"]);
    project.play(&["-c"], []);
    assert_eq!(project.model.said_by("assistant"), ["FIRST"]);
}

#[test]
fn context_shows_the_shares_and_the_exact_request() {
    let project = Project::new("--- a\ntext");
    project.settings(json!({"contextWindow": 100_000}));
    project.play(&[], [reads("a")]);
    let shown = project.misar(&["-c", "-p", "/context"]).stdout;
    ["1% of the window of 100000", "- Tool output: 2", "~/.local/state/misar/request.json"]
        .iter()
        .for_each(|part| has(&shown, part));
    project.play(&["-c"], []);
    let mut sent = project.model.requests().pop().unwrap().body;
    sent["messages"].as_array_mut().unwrap().pop();
    assert_eq!(
        serde_json::from_str::<Value>(&project.read("~/.local/state/misar/request.json")).unwrap(),
        sent
    );
    has(project.misar(&["-c", "-p", "/cost"]).stdout, "Cost: unknown");
}
