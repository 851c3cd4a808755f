//! Running a program to its end.

use super::{Environment, start_of};
use crate::platform::process::Pipe;
use crate::platform::watcher::{self, Lifeline, Terms};
use crate::text::clip::Ends;
use anyhow::{Context, Result};
use std::process::Stdio;
use std::time::Duration;
use tokio::io::AsyncWriteExt;
use tokio::process::Child;
use tokio_util::sync::CancellationToken;

/// A program that prints this much is taken to be endless.
const ENDLESS_OUTPUT: u64 = 2 << 30;
const LIVE_PERIOD: Duration = Duration::from_millis(80);
/// Time between SIGTERM and SIGKILL, for lock files and the like.
const GRACE: Duration = Duration::from_millis(300);

#[derive(Debug, Clone)]
pub struct Program {
    pub argv: Vec<String>,
    pub env: Vec<(String, String)>,
    pub input: Option<Vec<u8>>,
    pub timeout: Duration,
    /// Bytes of output kept.
    pub output_limit: usize,
    /// Keep stderr out of the output.
    pub stdout_only: bool,
    /// The agents that it starts, such as a password manager's, are the user's and stay.
    pub spares_daemons: bool,
    /// What the model is told after the output, if it succeeds.
    pub afterword: String,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Ending {
    Exited(i32),
    Signalled,
    TimedOut(Duration),
    Endless,
    Killed,
}

pub struct Finished {
    pub ending: Ending,
    pub output: Ends,
    /// The start of stderr, where that was kept apart.
    pub errors: String,
}

impl Ending {
    pub fn is_success(self) -> bool {
        self == Self::Exited(0)
    }
}

impl std::fmt::Display for Ending {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Exited(code) => write!(f, "exit {code}"),
            Self::Signalled => write!(f, "ended by a signal"),
            Self::TimedOut(limit) => write!(f, "timed out after {} s", limit.as_secs()),
            Self::Endless => write!(f, "killed after {} GiB of output", ENDLESS_OUTPUT >> 30),
            Self::Killed => write!(f, "killed by the user"),
        }
    }
}

impl Program {
    pub fn new(argv: impl IntoIterator<Item = impl Into<String>>, timeout: Duration) -> Self {
        let argv = argv.into_iter().map(Into::into).collect();
        Self {
            argv,
            env: Vec::new(),
            input: None,
            timeout,
            output_limit: 24_000,
            stdout_only: false,
            spares_daemons: false,
            afterword: String::new(),
        }
    }

    /// Runs to the end of the program itself; `live` sees the output so far a few times a second.
    pub async fn run(
        &self,
        environment: &Environment,
        kill: &CancellationToken,
        mut live: impl FnMut(&Ends),
    ) -> Result<Finished> {
        let (reader, writer) = std::io::pipe()?;
        let (mut child, lifeline) =
            self.spawn(environment, writer).with_context(|| format!("cannot start {}", self.argv[0]))?;
        if let (Some(mut stdin), Some(input)) = (child.stdin.take(), self.input.clone()) {
            // A program is free to ignore its input.
            tokio::spawn(async move {
                let _ = stdin.write_all(&input).await;
            });
        }

        let errors = child.stderr.take().map(|stderr| tokio::spawn(start_of(stderr)));

        let mut pipe = Pipe::new(reader)?;
        let mut output = Ends::new(self.output_limit);
        let mut chunk = vec![0; 64 << 10];
        let mut timeout = std::pin::pin!(tokio::time::sleep(self.timeout));
        let mut frame = tokio::time::interval(LIVE_PERIOD);
        frame.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        let mut open = true;
        let mut shown = 0;
        let ending = loop {
            tokio::select! {
                read = pipe.read(&mut chunk), if open => match read? {
                    0 => open = false,
                    _ if output.total() > ENDLESS_OUTPUT => break Ending::Endless,
                    length => output.push(&chunk[..length]),
                },
                _ = frame.tick(), if output.total() > shown => {
                    shown = output.total();
                    live(&output);
                }
                status = child.wait() => break status?.code().map_or(Ending::Signalled, Ending::Exited),
                () = &mut timeout => break Ending::TimedOut(self.timeout),
                () = kill.cancelled() => break Ending::Killed,
            }
        };
        drop(lifeline);
        let _ = tokio::time::timeout(GRACE + watcher::LONGEST_KILL, child.wait()).await;
        // Take what the pipe holds without waiting for its end: a daemon may keep it open for good.
        for _ in 0..32 {
            match pipe.read_without_waiting(&mut chunk) {
                Ok(length @ 1..) => output.push(&chunk[..length]),
                _ => break,
            }
        }
        let errors = match errors {
            Some(errors) => {
                tokio::time::timeout(GRACE, errors).await.ok().and_then(Result::ok).unwrap_or_default()
            }
            None => String::new(),
        };
        Ok(Finished { ending, output, errors })
    }

    fn spawn(
        &self,
        environment: &Environment,
        output: std::io::PipeWriter,
    ) -> std::io::Result<(Child, Lifeline)> {
        let mut command = environment.command(&self.argv);
        command.envs(self.env.iter().cloned());
        command.stdin(if self.input.is_some() { Stdio::piped() } else { Stdio::null() });
        command.stderr(if self.stdout_only { Stdio::piped() } else { output.try_clone()?.into() });
        command.stdout(output);
        watcher::spawn(command, Terms { grace: GRACE, spares_daemons: self.spares_daemons })
    }
}
