//! A server that runs beside the host, and never longer.

use super::Environment;
use anyhow::{Context, Result};
use std::process::Stdio;
use tokio::process::Child;

pub struct Daemon {
    pub child: Child,
    watchers: Vec<Child>,
}

impl Daemon {
    /// `env` is passed whatever the environment withholds: the user has named it for this server.
    pub fn start(
        argv: &[&str],
        env: &[(&str, &str)],
        environment: &Environment,
        [stdin, stdout, stderr]: [Stdio; 3],
    ) -> Result<Self> {
        let spawned = environment
            .command(argv)
            .envs(env.iter().copied())
            .stdin(stdin)
            .stdout(stdout)
            .stderr(stderr)
            .spawn();
        let child = spawned.with_context(|| format!("cannot start {}", argv[0]))?;
        let id = child.id().context("the child has no id")?;
        Ok(Self { child, watchers: vec![environment.watcher(id.into())?] })
    }

    /// Makes a process that the server has started end with it.
    pub fn answer_for(&mut self, id: u64, environment: &Environment) -> Result<()> {
        self.watchers.push(environment.watcher(id)?);
        Ok(())
    }

    pub fn is_alive(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }
}

/// A fresh secret for a server on loopback.
pub fn secret() -> Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes)?;
    Ok(hex::encode(bytes))
}
