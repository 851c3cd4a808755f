use crate::support::*;

fn launches(program: &str, breakpoint: &str) -> Reply {
    call("debug_launch", json!({"program": program, "breakpoints": [breakpoint], "wait": 60}))
}

fn steps(how: &str) -> Reply {
    call("debug_step", json!({"how": how, "wait": 60}))
}

fn evaluates(expression: &str) -> Reply {
    call("debug_evaluate", json!({"expression": expression}))
}

#[test]
fn a_wrong_value_is_read_from_python() {
    let project = Project::new(BUGGY);
    project.settings(json!({"permissions": {"allow": ["Bash(python3 ./main.py)"]}}));
    let replies = [
        launches("test_cart.py", "cart.py:2"),
        launches("main.py", "cart.py:2"),
        steps("over"),
        evaluates("result"),
        evaluates("open('made', 'w')"),
        call("debug_inspect", json!({"frame": 1})),
        call("debug_breakpoints", json!({"path": "cart.py", "lines": []})),
        steps("continue"),
    ];
    assert_eq!(project.run(&[], "/debug why -1", replies).status, 0);
    let expected = [
        "needs approval",
        "breakpoint at cart.py:2",
        "result = -1 (int)",
        "-1\n",
        "needs approval",
        "Variables in #1",
        "0 of 0",
        "exit 0\nIt printed:\n-1",
    ];
    assert_eq!(project.model.results().len(), expected.len());
    project.model.results().iter().zip(expected).for_each(|(result, part)| has(result, part));
    project.run(&["-c"], "and now", []);
    assert!(!project.exists("made") && !project.model.tools().contains(&"debug_step".to_owned()));
}

#[test]
fn a_wrong_value_is_read_from_c() {
    let project = Project::new(
        "--- a.c\nstruct cart { int count; };\nint main(void) {\n  struct cart cart = {2 - 3};\n  return cart.count;\n}",
    );
    project.sh("cc -g -o a a.c");
    project.run(&["--yolo"], "/debug", [launches("a", "a.c:4"), evaluates("cart"), steps("continue")]);
    project
        .model
        .results()
        .iter()
        .zip(["at a.c:4", "count = -1 (int)", "exit 255"])
        .for_each(|(result, part)| has(result, part));
}

#[test]
fn a_program_that_hangs_is_paused_and_does_not_outlive_the_run() {
    let project = Project::new(
        "--- spin.py\nimport os\nopen('pid', 'w').write(str(os.getpid()))\nturns = 0\nwhile True:\n    turns += 1",
    );
    for killed in [false, true] {
        project.model.script([
            launches("spin.py", "spin.py:3"),
            call("debug_step", json!({"how": "continue", "wait": 1})),
            held(says("It spins.")),
        ]);
        let host = project.spawn(&["--yolo", "-p", "/debug"]);
        project.model.await_requests(if killed { 6 } else { 3 });
        has(project.model.result(), "still running after 1 s at spin.py");
        assert!(is_alive(&project.read("pid")));
        if killed {
            signal("KILL", host.id())
        } else {
            project.model.release()
        }
        Run::of(host);
        assert!(eventually(|| !is_alive(&project.read("pid"))));
    }
}

#[test]
fn launch_json_counts_once_trusted_and_a_missing_adapter_names_its_fix() {
    let configuration = json!({"name": "Mine", "type": "debugpy", "request": "launch", "program": "${workspaceFolder}/a.py", "env": {"WORD": "set"}});
    let project = Project::new(&format!(
        "--- a.py\nimport os\nprint(os.environ['WORD'])\n--- .vscode/launch.json\n// ours\n{}",
        json!({"configurations": [configuration]})
    ));
    let launch = || {
        let run = project.run(
            &["--yolo"],
            "/debug",
            [call("debug_launch", json!({"configuration": "Mine", "wait": 60}))],
        );
        lacks(run.stderr, "held back");
        project.model.result()
    };
    has(launch(), "/trust");
    has(project.misar(&["trust"]).stdout, "WORD");
    has(launch(), "It printed:\nset");
    project.sh("python3 -m venv --without-pip .venv");
    has(launch(), "-m pip install debugpy");
}
