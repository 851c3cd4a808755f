//! Input past each stated limit, with the host's memory and CPU time capped.

use crate::support::*;

fn capped(project: &Project, arguments: &str) -> String {
    let script = format!(
        "ulimit -d 700000; ulimit -t 25; '{HOST}' --trust --yolo {arguments} 2>&1; echo \"status $?\""
    );
    let said = Run::of(project.command("sh").args(["-c", &script]).spawn().unwrap()).stdout;
    assert!(
        ["status 0\n", "status 1\n", "status 2\n"].iter().any(|status| said.ends_with(status)),
        "{said:.2000}"
    );
    said
}

fn nested(open: &str, close: &str, depth: usize) -> String {
    open.repeat(depth) + "a" + &close.repeat(depth)
}

#[test]
fn files_of_settings_and_skills() {
    let front = |more: &str| format!("---\nname: a\ndescription: a\ntrigger: /a\n{more}\n---\nx");
    let aliases: String =
        (0..30).map(|at| format!("x{}: &x{0} [*x{at}, *x{at}, *x{at}]\n", at + 1)).collect();
    let denying = |rule: String| json!({"permissions": {"deny": [rule]}}).to_string();
    for (name, text, cause) in [
        (".misar/settings.json", " ".repeat(2 << 20), "larger than 1 MiB"),
        (".misar/settings.json", format!("{{\"env\": {}}}", nested("[", "]", 200_000)), "nesting"),
        (".misar/settings.json", denying(format!("Read({})", "a".repeat(5000))), "4096 bytes"),
        (".misar/settings.json", denying(format!("Bash({})", nested("{", "}", 1500))), "32 braces"),
        (".misar/mcp.json", " ".repeat(2 << 20), "larger than 1 MiB"),
        (".misar/mcp.json", nested("[", "]", 200_000), "nesting"),
        (".misar/skills/a.skill", front(&"#".repeat(300_000)), "larger than 256 KiB"),
        (".misar/skills/a.skill", front(&format!("x: {}", nested("[", "]", 50_000))), "a.skill:5"),
        (".misar/skills/a.skill", front(&format!("x0: &x0 a\n{aliases}")), "This skill is left out"),
        ("MISAR.md", "a".repeat(300_000), "256 KiB"),
    ] {
        let project = Project::new("");
        project.write(name, text);
        has(capped(&project, "-p go"), cause);
    }
}

#[test]
fn files_lines_commands_and_hooks() {
    let project = Project::new("--- .misar/hooks/session-start.sh\n#!/bin/sh\nyes | head -c 300000000");
    std::fs::File::create(project.path("huge")).unwrap().set_len(8 << 30).unwrap();
    project.write("line", "a".repeat(30 << 20));
    project.write("deep.js", nested("(\n", ")", 100_000));
    let deep = json!({"index": 0, "id": "deep", "function": {"name": "glob", "arguments": nested("{\"a\":", "}", 100_000)}});
    let cases = [
        (reads("huge"), "larger than 64 MiB"),
        (reads("line"), "cut short"),
        (call("grep", json!({"pattern": "((a{1000}){1000}){1000}"})), "limit"),
        (call("glob", json!({"pattern": nested("{", "}", 50_000)})), "4096 bytes"),
        (call("repo_map", json!({})), "No definitions"),
        (stream([delta(json!({"tool_calls": [deep]})), finish("tool_calls")]), "recursion limit"),
        (runs(&"a".repeat(200_000)), "over 120000 bytes"),
        (runs(&format!("exit 3\n{}", nested("( ", " )", 20_000))), "[exit 3]"),
    ];
    project.model.script(cases.iter().map(|case| case.0.clone()));
    capped(&project, "-p go");
    assert_eq!(project.model.results().len(), cases.len());
    project.model.results().iter().zip(cases).for_each(|(result, (_, cause))| has(result, cause));
    assert!(project.model.said_by("system")[0].len() < 30_000);
    has(capped(&project, "-p go < huge"), "larger than 16 MiB");
}

#[test]
fn stream_events_and_mcp_messages() {
    let project = Project::new("");
    project.model.script([stream([raw("data: "), raw(&"a".repeat(20 << 20)), Step::Hold])]);
    has(capped(&project, "-p go"), "over 16 MiB");
    assert_eq!(project.model.requests().len(), 1, "asking again would not help");
    project.servers(json!({"s": scripted_server(&["vast"])}));
    project.model.script([call("mcp__s__echo", json!({}))]);
    capped(&project, "-p go");
    has(project.model.result(), "16 MiB");
}
