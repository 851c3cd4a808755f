//! The only place that starts child processes for the agent.

mod daemon;
mod program;

pub use daemon::{Daemon, secret};
pub use program::{Ending, Program};

use std::collections::BTreeMap;
use std::path::PathBuf;
use tokio::io::AsyncReadExt;
use tokio::process::Command;

/// Where children run and what they inherit.
#[derive(Debug, Clone, Default)]
pub struct Environment {
    pub directory: PathBuf,
    pub added: BTreeMap<String, String>,
    pub withheld: Vec<String>,
}

impl Environment {
    fn command(&self, argv: &[impl AsRef<std::ffi::OsStr>]) -> Command {
        let mut command = Command::new(&argv[0]);
        command.args(&argv[1..]).current_dir(&self.directory);
        command
            .envs([
                ("PAGER", "cat"),
                ("GIT_PAGER", "cat"),
                ("GIT_EDITOR", "true"),
                ("GIT_TERMINAL_PROMPT", "0"),
            ])
            .envs(&self.added);
        for name in &self.withheld {
            command.env_remove(name);
        }
        command
    }
}

/// Reads to the end, and gives the start.
pub async fn start_of(mut stderr: tokio::process::ChildStderr) -> String {
    let mut start = Vec::new();
    let _ = (&mut stderr).take(2000).read_to_end(&mut start).await;
    let _ = tokio::io::copy(&mut stderr, &mut tokio::io::sink()).await;
    String::from_utf8_lossy(&start).into_owned()
}
