//! Misar's host. `doc/architecture.md` says how the modules fit together.

mod cli;
mod commands;
mod config;
mod debug;
mod editor;
mod engine;
#[cfg(any(test, fuzzing))]
pub mod fuzzing;
mod gate;
mod headless;
mod hooks;
mod local;
mod logging;
mod mcp;
mod model;
mod policy;
mod process;
mod prompt;
mod protocol;
mod rest;
mod schema;
mod session;
mod skills;
mod symbols;
mod text;
mod tools;
mod vault;
mod view;
mod volunteering;
mod workflows;
mod workspace;

pub use cli::main;
