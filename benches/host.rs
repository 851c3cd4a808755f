//! The host's own costs: starting, idling, turns and memory.

use crate::measure::*;
use crate::support::*;
use std::time::{Duration, Instant};

pub fn start() {
    let project = Project::new("--- a\nx");
    let floor = median((0..21).map(|_| timed(|| drop(project.misar(&["--version"])))));
    let first = median((0..21).map(|_| {
        let start = Instant::now();
        project.play(&[], []);
        ms(project.model.take_exchanges()[0].arrived - start)
    }));
    println!("  misar -p to its first request: {first:.1} ms; misar --version takes {floor:.1}");
    let ready = rounds(|| {
        until(
            &mut Editor::open(&project, &[]),
            &format!("call {}()", shim("host", "start")),
            &format!("{}.model ==# 'mock'", shim_status()),
        )
    });
    println!("  host start to ready: {ready:.1} ms");
    let mut editor = Editor::open(&project, &["a"]);
    until(&mut editor, "Misar", &format!("{}.model ==# 'mock'", shim_status()));
    let host = editor.host_pid();
    println!("  idle host: {:.1} MB", peak_memory(&host));
    editor.ask("hello");
    // The runtime keeps a spare thread for ten seconds.
    std::thread::sleep(Duration::from_secs(12));
    let before = wake_ups(&host);
    std::thread::sleep(Duration::from_secs(5));
    println!(
        "  5 s of idling: {} wake-ups of the host, {} timers in the editor",
        wake_ups(&host) - before,
        editor.eval("len(timer_info())")
    );
}

pub fn turns() {
    let project = Project::new("");
    (0..200).for_each(|at| project.write(&format!("f{at}.py"), source(60)));
    project.settings(json!({"maxTurns": 500, "maxReadOnlyTurns": 0}));
    let (mut editor, script) =
        (warm(&project, &[]), |turns| project.model.script((0..turns).map(|at| reads(&format!("f{at}.py")))));
    script(20);
    editor.ask("read");
    println!("  host after 20 reads: {:.1} MB", peak_memory(&editor.host_pid()));
    editor.ask("/new");
    for in_editor in [true, false] {
        project.model.take_exchanges();
        script(200);
        if in_editor {
            editor.ask("read")
        } else {
            drop(project.play(&[], []))
        }
        let all = project.model.take_exchanges();
        let around = |turn: usize| {
            (
                median(all[turn - 1..turn + 5].windows(2).map(|pair| ms(pair[1].arrived - pair[0].answered))),
                all[turn + 2].bytes / 1000,
            )
        };
        let ((early, few), (late, many)) = (around(2), around(195));
        println!(
            "  {}: turn 2 takes {early:.2} ms for {few} kB, turn 200 {late:.2} ms for {many} kB",
            if in_editor { "editor" } else { "misar -p" }
        );
    }
}

pub fn flood() {
    for bytes in [10_000_000, 1_000_000_000] {
        let project = Project::new("");
        project.settings(json!({"permissionMode": "bypassPermissions"}));
        let (mut editor, command) = (
            warm(&project, &[]),
            format!("yes 'a line of ordinary length from a chatty build' | head -c {bytes}"),
        );
        project.model.script([runs(&command)]);
        let stall = stall(&mut editor, |editor| editor.ask("run"));
        let floor = timed(|| drop(project.sh(&format!("{command} | cat >/dev/null"))));
        println!(
            "  {} MB of output: {:.0} ms (into cat: {floor:.0}), stall {stall:.1} ms, host {:.1} MB",
            bytes / 1_000_000,
            gaps(&project)[0],
            peak_memory(&editor.host_pid())
        );
    }
}
