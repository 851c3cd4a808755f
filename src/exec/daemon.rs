//! A server that runs beside the host, and never longer.

use super::Environment;
use crate::platform::watcher::{self, Lifeline, Terms};
use anyhow::{Context, Result};
use std::process::Stdio;
use std::time::Duration;
use tokio::process::Child;

const TERMS: Terms = Terms { grace: Duration::from_secs(1), spares_daemons: false };

pub struct Daemon {
    pub child: Child,
    _lifeline: Lifeline,
    /// Each ends one process that is out of the watcher's reach.
    stand_ins: Vec<Child>,
}

impl Daemon {
    /// `env` is passed whatever the environment withholds: the user has named it for this server.
    pub fn start(
        argv: &[&str],
        env: &[(&str, &str)],
        environment: &Environment,
        [stdin, stdout, stderr]: [Stdio; 3],
    ) -> Result<Self> {
        let mut command = environment.command(argv);
        command.envs(env.iter().copied()).stdin(stdin).stdout(stdout).stderr(stderr);
        let (child, lifeline) =
            watcher::spawn(command, TERMS).with_context(|| format!("cannot start {}", argv[0]))?;
        Ok(Self { child, _lifeline: lifeline, stand_ins: Vec::new() })
    }

    /// Makes a process that the server has started in a group of its own end with it.
    pub fn answer_for(&mut self, id: u64, environment: &Environment) -> Result<()> {
        if watcher::ADOPTS_ORPHANS {
            return Ok(());
        }
        let script =
            "read -r _; kill -TERM -$0 $0 || kill -0 -$0 || kill -0 $0 || exit; sleep 1; kill -KILL -$0 $0";
        let mut command = environment.command(&["/bin/sh", "-c", script, &id.to_string()]);
        crate::platform::process::give_own_group(&mut command);
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        self.stand_ins.push(command.spawn()?);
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
