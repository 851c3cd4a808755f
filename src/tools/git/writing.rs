//! What the git tools that write share. Rules about commands apply to each as to the command that it stands for.

use crate::exec::Program;
use crate::policy::{Access, CommandLine};
use std::time::Duration;

/// Time enough for git's hooks to run a test suite.
const TIMEOUT: Duration = Duration::from_secs(600);
/// Housekeeping that went to the background would be ended with git, before it was done.
const IN_FOREGROUND: [&str; 5] = ["git", "-c", "gc.autoDetach=false", "-c", "maintenance.autoDetach=false"];

pub fn git(arguments: &[&str]) -> Program {
    Program::new(IN_FOREGROUND.iter().chain(arguments).copied(), TIMEOUT)
}

pub fn command(arguments: &[&str]) -> CommandLine {
    let words: Vec<String> = ["git"].iter().chain(arguments).map(|word| word.to_string()).collect();
    CommandLine::of_words(&words)
}

pub fn running(arguments: &[&str]) -> Access {
    Access::Run { line: command(arguments), operands: Vec::new() }
}
