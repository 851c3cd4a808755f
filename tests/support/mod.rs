mod api;
mod editor;
mod model;
mod neovim;
mod project;
mod vim;
mod wires;

pub use api::Api;
pub use editor::*;
pub use model::*;
pub use project::*;
pub use serde_json::{Value, json};
pub use wires::*;

use std::time::{Duration, Instant};

pub const PATIENCE: Duration = Duration::from_secs(30);

/// Waits for something that has no event of its own. Gives whether it came about.
pub fn eventually(mut condition: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    while !condition() {
        if start.elapsed() > PATIENCE {
            return false;
        }
        std::thread::sleep(Duration::from_millis(3));
    }
    true
}

/// The seeds of a randomised test: a few, or the range in `MISAR_SEEDS`, as in `0..2000`.
pub fn seeds(usual: u64) -> std::ops::Range<u64> {
    let Ok(range) = std::env::var("MISAR_SEEDS") else { return 0..usual };
    let (from, to) = range.split_once("..").expect("MISAR_SEEDS is FROM..TO");
    from.parse().unwrap()..to.parse().unwrap()
}

#[track_caller]
pub fn has(text: impl AsRef<str>, part: &str) {
    assert!(text.as_ref().contains(part), "expected {part:?} in:\n{}", text.as_ref());
}

#[track_caller]
pub fn lacks(text: impl AsRef<str>, part: &str) {
    assert!(!text.as_ref().contains(part), "did not expect {part:?} in:\n{}", text.as_ref());
}

pub fn is_alive(pid: &str) -> bool {
    let state =
        std::process::Command::new("ps").args(["-o", "stat=", "-p", pid.trim()]).output().unwrap().stdout;
    !state.is_empty() && !state.trim_ascii().starts_with(b"Z")
}

pub fn signal(name: &str, pid: impl ToString) {
    let status =
        std::process::Command::new("sh").args(["-c", "kill -s $0 $1", name, pid.to_string().trim()]).status();
    assert!(status.unwrap().success());
}
