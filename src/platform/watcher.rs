//! The process between the host and each child. It ends all that the child has started, once the child has
//! ended or the host has let go of its lifeline, which even a SIGKILL of the host brings about.
//!
//! The watcher is a fork of the host that runs no program of its own, so it costs next to nothing. The host has
//! threads, so nothing here may allocate, lock or panic.

use libc::{c_int, pid_t};
use std::io::{Error, PipeWriter, Result};
use std::mem::zeroed;
use std::os::fd::{AsRawFd, RawFd};
use std::ptr::{null, null_mut};
use std::time::{Duration, Instant};
use tokio::process::{Child, Command};

/// Whether orphans pass to the watcher. Elsewhere it reaches only the child's process group.
pub const ADOPTS_ORPHANS: bool = cfg!(target_os = "linux");
/// How long SIGKILL is given. Another user's process, or one stuck in the kernel, may never end.
pub const LONGEST_KILL: Duration = Duration::from_secs(1);

const ROUND: libc::timespec = libc::timespec { tv_sec: 0, tv_nsec: 10_000_000 };
const LIFELINE: RawFd = 0;
/// Orphans that are dealt with in one round. Those beyond get SIGKILL without a SIGTERM first.
const MOST_ORPHANS: usize = 512;

/// Dropping it ends the child and all that it has started.
pub struct Lifeline {
    _open: PipeWriter,
}

#[derive(Clone, Copy)]
pub struct Terms {
    /// The time between SIGTERM and SIGKILL.
    pub grace: Duration,
    /// What has left the child's process group is left alone.
    pub spares_daemons: bool,
}

/// Starts the command under a watcher, which stands in for it: same pipes, same exit status.
pub fn spawn(mut command: Command, terms: Terms) -> Result<(Child, Lifeline)> {
    let (reader, writer) = std::io::pipe()?;
    let lifeline = reader.as_raw_fd();
    // SAFETY: `split` makes only calls that are safe between fork and exec.
    unsafe { command.pre_exec(move || split(lifeline, terms)) };
    Ok((command.spawn()?, Lifeline { _open: writer }))
}

/// Returns in the process that is to become the child. The other stays behind as the watcher.
fn split(lifeline: RawFd, terms: Terms) -> Result<()> {
    // SAFETY: plain system calls on values that outlive them, in a process with one thread.
    unsafe {
        // The host's handlers must not run in the watcher, and no signal but SIGKILL may end it early.
        let mut inherited = zeroed();
        libc::sigprocmask(libc::SIG_SETMASK, &all_signals(), &mut inherited);
        // What ends the host's process group must leave the watcher to do its work.
        libc::setsid();
        #[cfg(target_os = "linux")]
        libc::prctl(libc::PR_SET_CHILD_SUBREAPER, libc::c_ulong::from(!terms.spares_daemons));
        match libc::fork() {
            -1 => Err(Error::last_os_error()),
            0 => {
                // A session of its own is also a process group, and keeps the child off the editor's terminal.
                libc::setsid();
                #[cfg(target_os = "linux")]
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong);
                libc::sigprocmask(libc::SIG_SETMASK, &inherited, null_mut());
                Ok(())
            }
            child => watch(child, lifeline, terms.grace),
        }
    }
}

fn watch(child: pid_t, lifeline: RawFd, grace: Duration) -> ! {
    leave_the_host(lifeline);
    let mut family = Family { child, status: None, has_group: true, warned: [0; MOST_ORPHANS] };
    while !family.has_child_ended() && !is_let_go() {}
    family.end(grace);
    exit_as(family.status)
}

/// Keeps only the lifeline: any other descriptor would hold a pipe, a socket or a lock open.
fn leave_the_host(lifeline: RawFd) {
    extern "C" fn wake(_: c_int) {}
    // SAFETY: plain system calls. Nothing uses the closed descriptors again, since the watcher never returns.
    unsafe {
        libc::signal(libc::SIGCHLD, wake as extern "C" fn(c_int) as libc::sighandler_t);
        libc::dup2(lifeline, LIFELINE);
        #[cfg(target_os = "linux")]
        {
            libc::prctl(libc::PR_SET_NAME, c"misar-watcher".as_ptr());
            if libc::syscall(libc::SYS_close_range, LIFELINE + 1, libc::c_uint::MAX, 0) == 0 {
                return;
            }
        }
        for descriptor in LIFELINE + 1..libc::getdtablesize().min(1 << 16) {
            libc::close(descriptor);
        }
    }
}

/// A process's id is not reused before its parent has reaped it, nor a group's while it has members.
/// So every signal goes to an unreaped child of the watcher, or to a group that one of them made.
struct Family {
    child: pid_t,
    /// The child's, once it is reaped.
    status: Option<c_int>,
    /// The child's process group still has members.
    has_group: bool,
    /// The orphans that have had their SIGTERM; 0 is a free place.
    warned: [pid_t; MOST_ORPHANS],
}

impl Family {
    /// Reaps orphans, but not the child, whose id still names its group.
    fn has_child_ended(&self) -> bool {
        while let Some(ended @ 1..) = peek(libc::P_ALL, 0) {
            if ended == self.child {
                return true;
            }
            // SAFETY: a plain system call.
            unsafe { libc::waitpid(ended, null_mut(), 0) };
        }
        false
    }

    fn end(&mut self, grace: Duration) {
        let began = Instant::now();
        send(-self.child, libc::SIGTERM);
        while self.reap() && began.elapsed() < grace + LONGEST_KILL {
            let is_overdue = began.elapsed() >= grace;
            if is_overdue && self.has_group {
                send(-self.child, libc::SIGKILL);
            }
            for orphan in children().into_iter().take_while(|id| *id > 0) {
                if is_overdue {
                    send(orphan, libc::SIGKILL);
                } else {
                    self.warn(orphan);
                }
            }
            await_round();
        }
    }

    /// Sends one SIGTERM to a process that has left the child's group, and to the group that it leads.
    fn warn(&mut self, orphan: pid_t) {
        // SAFETY: a plain system call.
        let group = unsafe { libc::getpgid(orphan) };
        if group == self.child || self.warned.contains(&orphan) {
            return;
        }
        if let Some(free) = self.warned.iter_mut().find(|id| **id == 0) {
            *free = orphan;
            send(if group == orphan { -group } else { orphan }, libc::SIGTERM);
        }
    }

    /// Gives whether anything is left.
    fn reap(&mut self) -> bool {
        let has_children = loop {
            let mut status = 0;
            // SAFETY: `status` outlives the call.
            match unsafe { libc::waitpid(-1, &mut status, libc::WNOHANG) } {
                -1 => break false,
                0 => break true,
                ended if ended == self.child => self.status = Some(status),
                _ => {}
            }
        };
        if self.status.is_some() && !send(-self.child, 0) {
            self.has_group = false;
        }
        has_children || self.has_group
    }
}

/// Gives whether there was anything to send it to.
fn send(target: pid_t, signal: c_int) -> bool {
    // SAFETY: a plain system call.
    unsafe { libc::kill(target, signal) == 0 }
}

/// Of these children of the watcher, one that has ended, or else 0. `None` if it has no such child.
fn peek(kind: libc::idtype_t, id: pid_t) -> Option<pid_t> {
    // SAFETY: all zeroes is a valid `siginfo_t`, and it outlives the call.
    unsafe {
        let mut info: libc::siginfo_t = zeroed();
        let options = libc::WEXITED | libc::WNOHANG | libc::WNOWAIT;
        (libc::waitid(kind, id as libc::id_t, &mut info, options) == 0).then(|| info.si_pid())
    }
}

/// The watcher's children, followed by zeroes. There are none where the system does not list them.
fn children() -> [pid_t; MOST_ORPHANS] {
    let mut listing = [0u8; 8 * MOST_ORPHANS];
    // SAFETY: no more is read than the listing holds.
    let length = unsafe {
        let file = libc::open(c"/proc/thread-self/children".as_ptr(), libc::O_RDONLY);
        let length = libc::read(file, listing.as_mut_ptr().cast(), listing.len());
        libc::close(file);
        usize::try_from(length).unwrap_or(0)
    };
    let listed = str::from_utf8(&listing[..length]).unwrap_or_default().split(' ').flat_map(str::parse);
    // The listing may be cut short, or be that of another namespace.
    let own = listed.filter(|id| peek(libc::P_PID, *id).is_some());
    let mut children = [0; MOST_ORPHANS];
    for (place, id) in children.iter_mut().zip(own) {
        *place = id;
    }
    children
}

fn all_signals() -> libc::sigset_t {
    // SAFETY: the set is filled before it is read.
    unsafe {
        let mut signals = zeroed();
        libc::sigfillset(&mut signals);
        signals
    }
}

fn all_but(signal: c_int) -> libc::sigset_t {
    let mut signals = all_signals();
    // SAFETY: the set is a valid one.
    unsafe { libc::sigdelset(&mut signals, signal) };
    signals
}

/// Sleeps until the lifeline closes, which gives true, or a process ends.
fn is_let_go() -> bool {
    // SAFETY: all zeroes is an empty `fd_set`, and the arguments outlive the call.
    unsafe {
        let mut readable = zeroed();
        libc::FD_SET(LIFELINE, &mut readable);
        libc::pselect(LIFELINE + 1, &mut readable, null_mut(), null_mut(), null(), &all_but(libc::SIGCHLD))
            > 0
    }
}

/// Sleeps for a round, or until a process ends.
fn await_round() {
    // SAFETY: the arguments outlive the call.
    unsafe { libc::pselect(0, null_mut(), null_mut(), null_mut(), &ROUND, &all_but(libc::SIGCHLD)) };
}

fn exit_as(status: Option<c_int>) -> ! {
    // SAFETY: plain system calls on values that outlive them.
    unsafe {
        let signal = match status {
            Some(status) if libc::WIFEXITED(status) => libc::_exit(libc::WEXITSTATUS(status)),
            Some(status) => libc::WTERMSIG(status),
            None => libc::SIGKILL,
        };
        // A core file of the watcher would hold the host's keys.
        libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
        #[cfg(target_os = "linux")]
        libc::prctl(libc::PR_SET_DUMPABLE, 0 as libc::c_ulong);
        libc::signal(signal, libc::SIG_DFL);
        libc::sigprocmask(libc::SIG_SETMASK, &all_but(signal), null_mut());
        send(libc::getpid(), signal);
        libc::_exit(128 + signal)
    }
}
