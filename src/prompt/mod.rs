//! What the model is told. The longer texts are the Markdown files beside this one.

use crate::protocol::{Mode, Persona};

pub const SYSTEM: &str = include_str!("system.md");
pub const SUMMARY: &str = include_str!("tasks/summary.md");
pub const INLINE_EDIT: &str = include_str!("tasks/inline_edit.md");

/// A command that stands for a request.
#[derive(Debug, PartialEq)]
pub struct Task {
    /// What the chat shows as the user's words.
    pub request: &'static str,
    pub instructions: &'static str,
}

pub const EXPLAIN: Task =
    Task { request: "Explain this code.", instructions: include_str!("tasks/explain.md") };
pub const FIX: Task = Task { request: "Fix this code.", instructions: include_str!("tasks/fix.md") };
pub const REFACTOR: Task =
    Task { request: "Refactor this code.", instructions: include_str!("tasks/refactor.md") };
pub const TESTS: Task =
    Task { request: "Write tests for this code.", instructions: include_str!("tasks/tests.md") };
pub const INIT: Task =
    Task { request: "Write this project's MISAR.md.", instructions: include_str!("tasks/init.md") };

pub fn persona(persona: Persona) -> &'static str {
    match persona {
        Persona::Default => "",
        Persona::SeniorDev => include_str!("personas/senior_dev.md"),
        Persona::CodeReviewer => include_str!("personas/code_reviewer.md"),
        Persona::Tutor => include_str!("personas/tutor.md"),
        Persona::Architect => include_str!("personas/architect.md"),
        Persona::Quick => include_str!("personas/quick.md"),
    }
}

pub fn mode(mode: Mode) -> &'static str {
    match mode {
        Mode::Explore => "Explore mode: you can only read. Tools that edit or run anything are refused.",
        Mode::Plan => {
            "Plan mode: you can only read. Study the code, then reply with a numbered plan that names the files \
             to change and how to verify the result. The user will approve it before anything changes."
        }
        _ => "",
    }
}

pub fn tagged(tag: &str, attributes: &str, body: &str) -> String {
    let space = if attributes.is_empty() { "" } else { " " };
    format!("<{tag}{space}{attributes}>\n{}\n</{tag}>", body.strip_suffix('\n').unwrap_or(body))
}
