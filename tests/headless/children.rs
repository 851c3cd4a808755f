//! Nothing outlives what started it, however it tries to get away.

use crate::support::*;

/// Each way out leaves a process that writes its id to the file of that name, and ignores SIGTERM.
const ESCAPES: &str = r#"#!/bin/bash
stay='trap "" TERM HUP; echo $$ > $0.new; mv $0.new $0; exec sleep 600'
exec > /dev/null 2>&1 < /dev/null
timeout 600 sh -c "$stay" timeout &
setsid sh -c "$stay" setsid &
nohup sh -c "$stay" nohup &
(env -i PATH="$PATH" setsid sh -c 'setsid sh -c "$0" forked &' "$stay" &)
set -m
sh -c "$stay" job &
until [ -e timeout -a -e setsid -a -e nohup -a -e forked -a -e job ]; do sleep 0.01; done
touch escaped
"#;
const WAYS: [&str; 5] = ["timeout", "setsid", "nohup", "forked", "job"];

fn project() -> Project {
    let project = Project::new("");
    project.write("escape", ESCAPES);
    project
}

fn survivors(project: &Project) -> Vec<&'static str> {
    WAYS.into_iter().filter(|way| is_alive(&project.read(way))).collect()
}

#[test]
#[cfg(target_os = "linux")]
fn all_is_gone_by_the_time_that_a_command_has_ended_or_timed_out() {
    for (command, ending) in
        [("./escape; exit 3", "[exit 3]"), ("./escape; sleep 600", "timed out after 3 s")]
    {
        let project = project();
        let look = format!(
            "for way in {}; do kill -0 $(cat $way) 2>/dev/null && echo $way; done; true",
            WAYS.join(" ")
        );
        project.yolo([call("run_command", json!({"command": command, "timeout": 3})), runs(&look)]);
        assert!(project.exists("escaped"));
        has(&project.model.results()[0], ending);
        assert_eq!(project.model.result(), "[exit 0]");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn what_a_command_hook_or_server_started_ends_with_the_host() {
    for (starter, ending) in [("command", "KILL"), ("command", "TERM"), ("hook", "KILL"), ("server", "KILL")]
    {
        let project = project();
        let script = "./escape; sleep 600";
        match starter {
            "hook" => project.write(".misar/hooks/pre-tool-use.sh", format!("#!/bin/sh\n{script}\n")),
            "server" => project.servers(json!({"s": {"command": "sh", "args": ["-c", script]}})),
            _ => {}
        }
        project.model.script([runs(if starter == "command" { script } else { "sleep 600" })]);
        let mut host = project.spawn(&["--trust", "--yolo", "-p", "go"]);
        assert!(eventually(|| project.exists("escaped")), "{starter}");
        assert_eq!(survivors(&project), WAYS);
        signal(ending, host.id());
        host.wait().unwrap();
        assert!(eventually(|| survivors(&project).is_empty()), "{starter}: {:?}", survivors(&project));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_commands_end_leaves_a_servers_processes_alone() {
    let project = project();
    let server = scripted_server(&[]);
    let launcher = json!(["-c", "./escape; exec python3 \"$0\"", server["args"][0]]);
    project.servers(json!({"s": {"command": "sh", "args": launcher}}));
    project.yolo([
        runs("until [ -e escaped ]; do sleep 0.01; done; sleep 600 &"),
        runs("kill -0 $(cat setsid forked)"),
    ]);
    assert_eq!(project.model.result(), "[exit 0]");
    assert!(eventually(|| survivors(&project).is_empty()));
}

#[test]
fn leftovers_may_tidy_up_and_a_signal_is_reported_as_one() {
    let project = Project::new("");
    project.yolo([
        runs("(trap 'touch tidied; exit' TERM; touch ready; while :; do sleep 0.01; done) & until [ -e ready ]; do sleep 0.01; done"),
        runs("kill -SEGV $$"),
        runs("kill -TERM 0"),
    ]);
    assert!(project.exists("tidied"));
    assert_eq!(project.model.results()[1..], ["[ended by a signal]"; 2]);
}
