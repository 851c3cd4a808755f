//! Several chats at once: what hidden ones cost while they stream, and while they idle.

use crate::measure::{SECTION, cpu_seconds, median, peak_memory, stall, warm};
use crate::support::*;
use std::time::Duration;

const ROUNDS: usize = 3;
const DELTAS: usize = 2_000;
const PACE: Duration = Duration::from_millis(5);
const IDLE_CHATS: usize = 15;

struct Cost {
    editor: f64,
    host: f64,
}

/// The last of the chats is on screen. Each gets a reply of its own, all at the same pace.
fn stream_in(chats: usize, project: &Project, editor: &mut Editor) {
    let text = SECTION.repeat(DELTAS);
    project.model.forget_requests();
    for chat in 1..=chats {
        let deltas = (0..DELTAS).flat_map(|at| [Step::Hold, content(&text[at * 4..at * 4 + 4])]);
        project.model.script([stream(deltas.chain([finish("stop")]))]);
        editor.send("/new");
        editor.send("go");
        project.model.await_requests(chat);
    }
    for _ in 0..DELTAS {
        std::thread::sleep(PACE);
        for _ in 0..chats {
            project.model.release();
        }
    }
    editor.until(&format!("{}.running == 0", shim_status()));
}

fn cpu_of(chats: usize) -> Cost {
    let project = Project::new("");
    project.model.script([says(SECTION)]);
    let mut editor = warm(&project, &[]);
    let editor_pid = editor.pid().to_string();
    let host_pid = editor.host_pid();
    let before = Cost { editor: cpu_seconds(&editor_pid), host: cpu_seconds(&host_pid) };
    stream_in(chats, &project, &mut editor);
    Cost { editor: cpu_seconds(&editor_pid) - before.editor, host: cpu_seconds(&host_pid) - before.host }
}

fn stall_of(chats: usize) -> f64 {
    let project = Project::new("");
    let mut editor = warm(&project, &[]);
    stall(&mut editor, |editor| stream_in(chats, &project, editor))
}

/// In MB, for a chat of ten replies.
fn memory_of_an_idle_chat() -> f64 {
    let project = Project::new("");
    let mut editor = warm(&project, &[]);
    let fill = |editor: &mut Editor| {
        editor.send("/new");
        for _ in 0..10 {
            project.model.script([says(&SECTION.repeat(5))]);
            editor.ask("go on");
        }
    };
    fill(&mut editor);
    let host = editor.host_pid();
    let before = peak_memory(&host);
    for _ in 0..IDLE_CHATS {
        fill(&mut editor);
    }
    (peak_memory(&host) - before) / IDLE_CHATS as f64
}

pub fn eight_at_once() {
    let rounds: Vec<[Cost; 2]> = (0..ROUNDS).map(|_| [1, 8].map(cpu_of)).collect();
    let alone = median(rounds.iter().map(|[one, _]| one.editor + one.host));
    for (at, chats) in [1, 8].into_iter().enumerate() {
        let editor = median(rounds.iter().map(|round| round[at].editor));
        let host = median(rounds.iter().map(|round| round[at].host));
        println!(
            "  {chats} streaming {DELTAS} deltas: editor {editor:.2} CPU s, host {host:.2}; {:.2}x one chat; stall {:.1} ms",
            (editor + host) / alone,
            stall_of(chats)
        );
    }
    println!("  an idle chat: {:.2} MB", memory_of_an_idle_chat());
}
