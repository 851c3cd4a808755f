//! The other features, each at its usual size and at ten times that, in the editor and on the command line.

use crate::measure::*;
use crate::support::*;

/// Prepares a project for a size, and gives the prompts to run first, the prompt to time and its replies.
type Case = fn(&Project, usize) -> (Vec<&'static str>, &'static str, Vec<Reply>);

fn files(project: &Project, count: usize) -> String {
    (0..count).for_each(|at| project.write(&format!("src/f{at}.py"), source(400)));
    (0..count)
        .map(|at| {
            format!("--- a/src/f{at}.py\n+++ b/src/f{at}.py\n@@\n-    total = value + 7\n+    total = 7\n")
        })
        .collect()
}

fn edited(
    project: &Project,
    size: usize,
    then: &'static str,
) -> (Vec<&'static str>, &'static str, Vec<Reply>) {
    project.model.script([patches(&files(project, 5 * size))]);
    (vec!["edit"], then, Vec::new())
}

const CASES: [(&str, Case); 14] = [
    ("read a file of 2,000 lines", |project, size| {
        project.write("a.py", source(2000 * size));
        (vec![], "go", vec![reads("a.py")])
    }),
    ("patch 5 files", |project, size| (vec![], "go", vec![patches(&files(project, 5 * size))])),
    ("/diff of 5 files", |project, size| edited(project, size, "/diff")),
    ("/rewind of 5 files", |project, size| edited(project, size, "/rewind 1 files")),
    ("attach a folder of 30 files", |project, size| {
        files(project, 30 * size);
        (vec![], "see @src", vec![])
    }),
    ("git diff of 10 files", |project, size| {
        files(project, 10 * size);
        project.sh("git init -q; git add .; git commit -qm first; sed -i 's/+ 7$/+ 8/' src/*");
        (vec![], "see @diff", vec![])
    }),
    ("a reply of 500 lines", |_, size| (vec![], "go", vec![says(&SECTION.repeat(50 * size))])),
    ("/context after 500 lines", |project, size| {
        project.model.script([says(&SECTION.repeat(50 * size))]);
        (vec!["first"], "/context", vec![])
    }),
    ("send with 10 skills", |project, size| {
        let skill = |at| {
            format!(
                "---\nname: s{at}\ndescription: d\ntrigger: /s{at}\npath_patterns: ['db/**/*.sql']\n---\n{SECTION}"
            )
        };
        (0..10 * size).for_each(|at| project.write(&format!("~/.misar/skills/s{at}.skill"), skill(at)));
        (vec![], "go", vec![])
    }),
    ("a command under 20 rules", |project, size| {
        let rules =
            |kind: &str| (0..10 * size).map(|at| kind.replace('N', &at.to_string())).collect::<Vec<_>>();
        project.write(
            "~/.mira.json",
            json!({"permissions": {"allow": rules("Bash(toolN:*)"), "deny": rules("Read(dirN/**)")}})
                .to_string(),
        );
        (vec![], "go", vec![runs("true")])
    }),
    ("5 calls with a hook", |project, size| {
        project.write(".misar/hooks/pre-tool-use.sh", "#!/bin/sh");
        project.misar(&["trust"]);
        (vec![], "go", (0..5 * size).map(|_| call("list_dir", json!({}))).collect())
    }),
    ("5 MCP calls", |project, size| {
        project.servers(json!({"s": scripted_server(&[])}));
        (vec!["/mcp"], "go", (0..5 * size).map(|_| call("mcp__s__echo", json!({}))).collect())
    }),
    ("/review-pr of 1,000 lines", |project, size| {
        project.write("a", "x");
        project.pull_request("pull", &format!("seq {} > a", 1000 * size));
        (vec![], "/review-pr 7", vec![])
    }),
    ("/symbols in 100 files", |project, size| {
        files(project, 100 * size);
        (vec![], "/symbols qqqq", vec![])
    }),
];

fn measure(case: Case, size: usize, in_editor: bool) -> f64 {
    let project = Project::new("");
    project.settings(json!({"permissionMode": "bypassPermissions", "maxTurns": 100, "maxReadOnlyTurns": 0}));
    let (before, prompt, replies) = case(&project, size);
    if !in_editor {
        before.iter().for_each(|prompt| drop(project.misar(&["-p", prompt])));
        let flags: &[&str] = if project.logs().is_empty() { &[] } else { &["-c"] };
        return timed(|| drop(project.run(flags, prompt, replies)));
    }
    let mut editor = Editor::open(&project, &[]);
    ["/cost"].iter().chain(&before).for_each(|prompt| editor.ask(prompt));
    project.model.script(replies);
    until(&mut editor, &format!("Misar {prompt}"), &format!("{}.state ==# 'idle'", shim_status()))
}

pub fn all() {
    println!("  {:<30}{:>20}{:>20}", "milliseconds at 1x and 10x", "editor", "misar -p");
    for (name, case) in CASES {
        let [a, b, c, d] = [(1, true), (10, true), (1, false), (10, false)]
            .map(|(size, in_editor)| median((0..3).map(|_| measure(case, size, in_editor))));
        println!("  {name:<30}{a:>12.0}{b:>8.0}{c:>12.0}{d:>8.0}");
    }
}
