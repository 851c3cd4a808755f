//! The only place that starts child processes for the agent.

use crate::text::clip::Ends;
use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, kill_process_group};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::unix::pipe;
use tokio::process::{Child, Command};
use tokio_util::sync::CancellationToken;

/// A program that prints this much is taken to be endless.
const ENDLESS_OUTPUT: u64 = 2 << 30;
const LIVE_PERIOD: Duration = Duration::from_millis(80);
/// Time between SIGTERM and SIGKILL, for lock files and the like.
const GRACE: Duration = Duration::from_millis(300);

/// Where children run and what they inherit.
#[derive(Debug, Clone, Default)]
pub struct Environment {
    pub directory: PathBuf,
    pub added: BTreeMap<String, String>,
    pub withheld: Vec<String>,
}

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

impl Environment {
    /// Ends a process and its group once its own stdin closes, which even a SIGKILL of the host brings about.
    fn watcher(&self, id: u64) -> std::io::Result<Child> {
        let script =
            "read -r _; kill -TERM -$0 $0 || kill -0 -$0 || kill -0 $0 || exit; sleep 1; kill -KILL -$0 $0";
        self.command(&["/bin/sh", "-c", script, &id.to_string()])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
    }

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
        // A session of its own is also a process group, and keeps the child off the editor's terminal.
        // SAFETY: setsid is async-signal-safe, and the closure does nothing else.
        unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
        command
    }
}

/// A server that runs beside the host, and never longer.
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
    std::io::Read::read_exact(&mut std::fs::File::open("/dev/urandom")?, &mut bytes)?;
    Ok(crate::text::hex(&bytes))
}

/// Reads to the end, and gives the start.
pub async fn start_of(mut stderr: tokio::process::ChildStderr) -> String {
    let mut start = Vec::new();
    let _ = (&mut stderr).take(2000).read_to_end(&mut start).await;
    let _ = tokio::io::copy(&mut stderr, &mut tokio::io::sink()).await;
    String::from_utf8_lossy(&start).into_owned()
}

/// Resolves when this process is told to end.
pub async fn termination() {
    use tokio::signal::unix::{SignalKind, signal};
    let (Ok(mut terminate), Ok(mut hang_up)) =
        (signal(SignalKind::terminate()), signal(SignalKind::hangup()))
    else {
        return std::future::pending().await;
    };
    tokio::select! { _ = terminate.recv() => {}, _ = hang_up.recv() => {} }
}

/// Makes the calling thread give way to others, where the system has priorities for threads.
pub fn yield_priority() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::nice(10);
}
