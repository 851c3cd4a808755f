//! What streaming costs the editor and the host, in an empty chat and in long ones.
//! `MISAR_TEST_EDITOR` names the editor. It reads CPU times from /proc, so it needs Linux.

#[path = "../tests/support/mod.rs"]
#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
mod support;

use std::time::Duration;
use support::*;

const HISTORIES: [usize; 3] = [0, 5_000, 50_000];
const ROUNDS: usize = 3;
const DELTAS: usize = 2_000;
const PACE: Duration = Duration::from_millis(5);
const SECTION: &str = "### A heading\n\nSome **prose** with `code()` in it, long enough to wrap once or twice in a narrow window.\n\n\
    - one point\n\n```lua\nlocal value = compute(1, 'text') -- why\nreturn value\n```\n";

/// Seconds on a CPU, over all of a process's threads.
fn cpu(pid: &str) -> f64 {
    let threads = std::fs::read_dir(format!("/proc/{pid}/task")).unwrap().flatten();
    let stats = threads.filter_map(|thread| std::fs::read_to_string(thread.path().join("schedstat")).ok());
    stats.map(|stat| stat.split(' ').next().unwrap().parse::<f64>().unwrap()).sum::<f64>() / 1e9
}

/// The editor's and the host's CPU seconds for one paced reply after this many lines.
fn measure(history: usize) -> [f64; 2] {
    let project = Project::new("");
    let mut editor = Editor::open(&project, &[]);
    editor.resize(160, 50);
    // Even the empty chat has had one section, so that no round pays for loading the Lua syntax.
    project.model.script([says(&SECTION.repeat((history / SECTION.lines().count()).max(1)))]);
    editor.ask("earlier");

    let text = SECTION.repeat(DELTAS);
    let deltas = (0..DELTAS).flat_map(|at| [Step::Hold, content(&text[at * 4..at * 4 + 4])]);
    project.model.script([stream(deltas.chain([finish("stop")]))]);
    let pids = [editor.pid().to_string(), editor.host_pid()];
    let before = pids.each_ref().map(|pid| cpu(pid));
    editor.send("go");
    for _ in 0..DELTAS {
        std::thread::sleep(PACE);
        project.model.release();
    }
    editor.until_state("idle");
    [0, 1].map(|at| cpu(&pids[at]) - before[at])
}

fn main() {
    let rounds: Vec<_> = (0..ROUNDS).map(|_| HISTORIES.map(measure)).collect();
    let median = |history: usize, process: usize| {
        let mut values: Vec<f64> = rounds.iter().map(|round| round[history][process]).collect();
        values.sort_by(f64::total_cmp);
        values[ROUNDS / 2]
    };
    println!("{DELTAS} deltas in {}, CPU seconds, medians of {ROUNDS}", editor_program());
    for (at, lines) in HISTORIES.iter().enumerate() {
        let ratio = (median(at, 0) + median(at, 1)) / (median(0, 0) + median(0, 1));
        println!(
            "after {lines:>6} lines: editor {:.2}, host {:.2}, together {ratio:.2}x the empty chat",
            median(at, 0),
            median(at, 1)
        );
    }
}
