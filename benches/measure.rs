//! Clocks and meters.

use crate::support::*;
use std::time::{Duration, Instant};

pub const ROUNDS: usize = 5;

/// A timer that fires every millisecond, and so notices when the editor is held up.
const PULSE: &str = "
function! Pulse(_)
  let [g:stall, g:beat] = [max([g:stall, float2nr(reltimefloat(reltime(g:beat)) * 1000000)]), reltime()]
endfunction
let [g:stall, g:beat] = [0, reltime()]
let g:pulse = timer_start(1, 'Pulse', {'repeat': -1})";

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

pub fn rounds(mut measure: impl FnMut() -> f64) -> f64 {
    median((0..ROUNDS).map(|_| measure()))
}

pub fn ms(time: Duration) -> f64 {
    time.as_secs_f64() * 1000.0
}

pub fn timed(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    ms(start.elapsed())
}

/// The milliseconds from each of the model's answers to the next request.
pub fn gaps(project: &Project) -> Vec<f64> {
    project.model.take_exchanges().windows(2).map(|pair| ms(pair[1].arrived - pair[0].answered)).collect()
}

/// The longest that the editor could not have taken a key during `work`, in milliseconds.
pub fn stall(editor: &mut Editor, work: impl FnOnce(&mut Editor)) -> f64 {
    editor.ex(PULSE);
    work(editor);
    std::thread::sleep(Duration::from_millis(100));
    editor.eval("[timer_stop(g:pulse), g:stall][1]").as_f64().unwrap() / 1000.0
}

/// Milliseconds, by the editor's clock, from an Ex command until a condition holds.
pub fn until(editor: &mut Editor, command: &str, condition: &str) -> f64 {
    let watch = format!(
        "{{timer -> g:took < 0 && ({condition}) ? [execute('let g:took = reltimefloat(reltime(g:since))'), timer_stop(timer)] : 0}}"
    );
    editor.ex(&format!(
        "let [g:took, g:since] = [-1, reltime()]\n{command}\ncall timer_start(1, {watch}, {{'repeat': -1}})"
    ));
    while editor.eval("g:took").as_f64() < Some(0.0) {
        std::thread::sleep(Duration::from_millis(20));
    }
    editor.eval("g:took").as_f64().unwrap() * 1000.0
}

/// The sum of a number from each thread's file in /proc.
fn over_threads(pid: &str, file: &str, number: impl Fn(&str) -> Option<f64>) -> f64 {
    let threads = std::fs::read_dir(format!("/proc/{pid}/task")).unwrap().flatten();
    threads.filter_map(|thread| number(&std::fs::read_to_string(thread.path().join(file)).ok()?)).sum()
}

fn field(status: &str, name: &str) -> Option<f64> {
    status.lines().find_map(|line| line.strip_prefix(name))?.split_whitespace().next()?.parse().ok()
}

pub fn cpu_seconds(pid: &str) -> f64 {
    over_threads(pid, "schedstat", |stat| stat.split(' ').next()?.parse().ok()) / 1e9
}

pub fn wake_ups(pid: &str) -> f64 {
    over_threads(pid, "status", |status| field(status, "voluntary_ctxt_switches:"))
}

/// The most that has been resident, in MB.
pub fn peak_memory(pid: &str) -> f64 {
    field(&std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap(), "VmHWM:").unwrap() / 1000.0
}

/// An editor whose host has answered once.
pub fn warm(project: &Project, files: &[&str]) -> Editor {
    let mut editor = Editor::with(project, files, "set noswapfile");
    editor.resize(160, 50);
    editor.ask("hello");
    project.model.take_exchanges();
    editor
}

pub fn source(lines: usize) -> String {
    (0..lines / 4)
        .map(|at| format!("def step_{at}(value):\n    total = value + {at}\n    return total\n\n"))
        .collect()
}

pub const SECTION: &str = "### A heading\n\nSome **prose** with `code()` in it, long enough to wrap once or twice in a narrow window.\n\n\
    - one point\n\n```lua\nlocal value = compute(1, 'text') -- why\nreturn value\n```\n";
