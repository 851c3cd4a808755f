//! What streaming costs the editor and the host, in an empty chat and in long ones.

use crate::measure::{SECTION, cpu_seconds as cpu, median};
use crate::support::*;
use std::time::Duration;

const HISTORIES: [usize; 3] = [0, 5_000, 50_000];
const ROUNDS: usize = 3;
const DELTAS: usize = 2_000;
const PACE: Duration = Duration::from_millis(5);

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

pub fn paced() {
    let rounds: Vec<_> = (0..ROUNDS).map(|_| HISTORIES.map(measure)).collect();
    let used =
        |history: usize| [0, 1].map(|process| median(rounds.iter().map(|round| round[history][process])));
    for (at, lines) in HISTORIES.iter().enumerate() {
        let ([editor, host], empty) = (used(at), used(0));
        println!(
            "  {DELTAS} deltas after {lines} lines: editor {editor:.2} CPU s, host {host:.2}; {:.2}x the empty chat",
            (editor + host) / (empty[0] + empty[1])
        );
    }
}
