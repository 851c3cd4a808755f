//! Running a program to its end.

use super::{Environment, start_of};
use crate::text::clip::Ends;
use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, kill_process_group};
use std::process::Stdio;
use std::time::Duration;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::unix::pipe;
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
    /// It may run for long, and so is worth a second process that ends it if the host is killed.
    pub watched: bool,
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

/// Ends the whole process group when dropped, so that no path out of `run` leaves a child behind.
struct Group(Pid);

impl Drop for Group {
    fn drop(&mut self) {
        let _ = kill_process_group(self.0, Signal::KILL);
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
            watched: false,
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
        let mut child =
            self.spawn(environment, writer).with_context(|| format!("cannot start {}", self.argv[0]))?;
        let group = Group(child.id().and_then(|id| Pid::from_raw(id as i32)).context("the child has no id")?);
        let watcher = self.watched.then(|| environment.watcher(group.0.as_raw_pid() as u64)).transpose()?;
        if let (Some(mut stdin), Some(input)) = (child.stdin.take(), self.input.clone()) {
            // A program is free to ignore its input.
            tokio::spawn(async move { drop(stdin.write_all(&input).await) });
        }

        let errors = child.stderr.take().map(|stderr| tokio::spawn(start_of(stderr)));

        let mut pipe = pipe::Receiver::from_owned_fd(reader.into())?;
        let mut output = Ends::new(self.output_limit);
        let mut chunk = vec![0; 64 << 10];
        let mut timeout = std::pin::pin!(tokio::time::sleep(self.timeout));
        let mut frame = tokio::time::interval(LIVE_PERIOD);
        frame.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        let (mut open, mut shown) = (true, 0);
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
        let _ = kill_process_group(group.0, Signal::TERM);
        let _ = tokio::time::timeout(GRACE, child.wait()).await;
        drop(group);
        watcher.into_iter().for_each(|mut watcher| drop(watcher.start_kill()));
        // Take what the pipe holds without waiting for its end: a daemon may keep it open for good.
        for _ in 0..32 {
            match rustix::io::read(&pipe, &mut chunk[..]) {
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

    fn spawn(&self, environment: &Environment, output: std::io::PipeWriter) -> std::io::Result<Child> {
        let mut command = environment.command(&self.argv);
        command.envs(self.env.iter().cloned());
        command.stdin(if self.input.is_some() { Stdio::piped() } else { Stdio::null() });
        command
            .stderr(if self.stdout_only { Stdio::piped() } else { output.try_clone()?.into() })
            .stdout(output)
            .spawn()
    }
}
