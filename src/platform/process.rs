//! This process: its signals, its priority, its pipes and its terminal.

use std::fs::File;
use std::io::{self, PipeReader};
use std::os::unix::process::CommandExt;
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;
use tokio::signal::unix::{Signal, SignalKind, signal};

/// Presses of Ctrl-C.
pub struct Interrupts(Signal);

impl Interrupts {
    pub fn listen() -> io::Result<Self> {
        signal(SignalKind::interrupt()).map(Self)
    }

    pub async fn next(&mut self) {
        self.0.recv().await;
    }
}

/// Resolves when this process is told to end.
pub async fn termination() {
    let Ok(mut terminate) = signal(SignalKind::terminate()) else { return std::future::pending().await };
    let Ok(mut hang_up) = signal(SignalKind::hangup()) else { return std::future::pending().await };
    tokio::select! { _ = terminate.recv() => {}, _ = hang_up.recv() => {} }
}

/// Makes the calling thread give way to others, where the system has priorities for threads.
pub fn yield_priority() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::nice(10);
}

/// Runs the command in place of this process, and returns only if that fails.
pub fn replace_with(command: &mut std::process::Command) -> io::Error {
    command.exec()
}

/// Keeps signals for this process's group from the child.
pub fn give_own_group(command: &mut tokio::process::Command) {
    command.process_group(0);
}

pub fn controlling_terminal() -> Option<File> {
    File::open("/dev/tty").ok()
}

pub fn discard_typed_ahead(terminal: &File) {
    let _ = rustix::termios::tcflush(terminal, rustix::termios::QueueSelector::IFlush);
}

/// The reading end of a pipe.
pub struct Pipe(pipe::Receiver);

impl Pipe {
    pub fn new(reader: PipeReader) -> io::Result<Self> {
        pipe::Receiver::from_owned_fd(reader.into()).map(Self)
    }

    pub async fn read(&mut self, chunk: &mut [u8]) -> io::Result<usize> {
        self.0.read(chunk).await
    }

    /// Reads what is there now, whether or not the runtime has noticed it.
    pub fn read_without_waiting(&self, chunk: &mut [u8]) -> io::Result<usize> {
        Ok(rustix::io::read(&self.0, chunk)?)
    }
}
