//! All that there is to say about one slash command.

use super::{Call, Ended};
use crate::chat::Chat;
use crate::protocol::Named;
use anyhow::Result;
use futures_util::future::BoxFuture;

type Handler = fn(Call) -> BoxFuture<'static, Result<Ended>>;

pub struct Row {
    pub name: &'static str,
    /// As `/help` shows it.
    pub argument: &'static str,
    pub about: &'static str,
    pub completion: Completion,
    /// Given the chat and the argument.
    pub(super) timing: fn(&Chat, &str) -> Timing,
    /// With an argument, it is no part of the chat that it was sent to.
    pub(super) runs_apart: bool,
    pub(super) handler: Handler,
}

/// When a command is carried out, if a run is going.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Timing {
    /// After the run.
    InTurn,
    /// The same, but the run is stopped for it.
    Interrupting,
    /// Before whatever is sent next, so it must not wait for anything.
    AtOnce,
    /// While the run goes on, since it only shows something.
    Beside,
}

/// What the menu offers as a command's argument.
#[derive(Clone, Copy)]
pub enum Completion {
    Nothing,
    /// Each with a line about it.
    Words(fn() -> Vec<(&'static str, &'static str)>),
    Models,
    Symbols,
}

impl Row {
    pub(super) const fn new(
        name: &'static str,
        argument: &'static str,
        about: &'static str,
        handler: Handler,
    ) -> Self {
        let timing = |_: &Chat, _: &str| Timing::InTurn;
        Self { name, argument, about, completion: Completion::Nothing, timing, runs_apart: false, handler }
    }

    pub(super) const fn timed(self, timing: fn(&Chat, &str) -> Timing) -> Self {
        Self { timing, ..self }
    }

    pub(super) const fn completed(self, completion: Completion) -> Self {
        Self { completion, ..self }
    }

    pub(super) const fn apart(self) -> Self {
        Self { runs_apart: true, ..self }
    }
}

pub fn at_once(_: &Chat, _: &str) -> Timing {
    Timing::AtOnce
}

pub fn beside(_: &Chat, _: &str) -> Timing {
    Timing::Beside
}

/// For a command that only shows something unless it has an argument.
pub fn beside_if_bare(_: &Chat, argument: &str) -> Timing {
    if argument.is_empty() { Timing::Beside } else { Timing::InTurn }
}

/// For a switch that asks which value is meant unless it is told.
pub fn at_once_if_told(_: &Chat, argument: &str) -> Timing {
    if argument.is_empty() { Timing::Beside } else { Timing::AtOnce }
}

pub fn words_of<T: Named>() -> Vec<(&'static str, &'static str)> {
    T::ALL.iter().map(|(_, name, about)| (*name, *about)).collect()
}
