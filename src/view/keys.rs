//! The keys that answer a question. All follow one prefix, so that no ordinary keystroke is taken for one.

use super::{Line, Style};
use crate::protocol::{Question, QuestionKind};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Key {
    Choose(usize),
    No,
    NoBecause,
    Edit,
    AcceptHunk,
    RejectHunk,
    AcceptFile,
    RejectFile,
    Next,
    Previous,
    Visit,
    /// Goes to the unreviewed file with this index.
    Open(usize),
    Comment,
    /// Takes back the last rejection.
    Unreject,
    /// Ends a review with the rest undecided.
    Leave,
    SideBySide,
}

pub struct Binding {
    pub keys: String,
    pub key: Key,
    pub label: String,
}

/// The keys for the question as a whole. They work in the chat and in every file under review.
pub fn whole(question: &Question, prefix: &str) -> Vec<Binding> {
    let bind = |letter: char, key, label: &str| Binding {
        keys: format!("{prefix}{letter}"),
        key,
        label: label.to_owned(),
    };
    let choices = question.choices.iter().enumerate();
    let mut bindings: Vec<Binding> =
        choices.filter_map(|(at, choice)| Some(bind(choice.key?, Key::Choose(at), &choice.label))).collect();
    let no = if question.kind == QuestionKind::Review { "reject" } else { "no" };
    if question.choices.first().is_some_and(|choice| choice.key != Some('y')) {
        bindings.push(bind('n', Key::No, "none of these"));
    } else {
        let after_yes = bindings.len().min(1);
        bindings.splice(
            after_yes..after_yes,
            [bind('n', Key::No, no), bind('r', Key::NoBecause, &format!("{no}, and say why"))],
        );
    }
    if question.command.is_some() || question.files.iter().any(|file| file.is_editable()) {
        bindings.push(bind('e', Key::Edit, "edit it first"));
    }
    if question.kind == QuestionKind::Review {
        bindings.extend([bind('h', Key::Visit, "by hunk"), bind('d', Key::SideBySide, "side by side")]);
    }
    bindings
}

/// The keys that work only in a file under review.
pub fn in_file(prefix: &str) -> Vec<Binding> {
    let bind = |keys: String, key, label: &str| Binding { keys, key, label: label.to_owned() };
    vec![
        bind(format!("{prefix}a"), Key::AcceptHunk, "accept"),
        bind(format!("{prefix}x"), Key::RejectHunk, "reject"),
        bind(format!("{prefix}A"), Key::AcceptFile, "accept file"),
        bind(format!("{prefix}X"), Key::RejectFile, "reject file"),
        bind("]c".to_owned(), Key::Next, "next"),
        bind("[c".to_owned(), Key::Previous, "previous"),
    ]
}

/// The keys of a review of changes that have been made, in pairs.
pub fn afterwards(prefix: &str) -> Vec<Binding> {
    let bind = |letter: char, key, label: &str| Binding {
        keys: format!("{prefix}{letter}"),
        key,
        label: label.to_owned(),
    };
    let mut bindings = in_file(prefix);
    let moves = bindings.split_off(4);
    bindings.extend([
        bind('y', Key::Choose(0), "accept all"),
        bind('n', Key::No, "reject all"),
        bind('m', Key::Comment, "comment"),
        bind('z', Key::Unreject, "undo reject"),
        bind('h', Key::Visit, "go to hunk"),
        bind('d', Key::SideBySide, "side by side"),
        bind('q', Key::Leave, "leave"),
    ]);
    bindings.extend(moves);
    bindings
}

/// Those of them that work in any window.
pub fn afterwards_anywhere(prefix: &str) -> Vec<Binding> {
    afterwards(prefix)
        .into_iter()
        .filter(|binding| !matches!(binding.key, Key::Next | Key::Previous))
        .collect()
}

impl Binding {
    pub fn hint(&self) -> Line {
        Line::styled(&self.keys, Style::Key).and(" ").followed_by(super::markdown::prose(&self.label))
    }
}
