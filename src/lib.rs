//! Misar's host. `doc/architecture.md` says how the modules fit together.

mod afterwards;
mod agent;
mod assist;
mod changes;
mod chat;
mod cli;
mod commands;
mod config;
mod debug;
mod exec;
mod frontend;
#[cfg(any(test, fuzzing))]
pub mod fuzzing;
mod gate;
#[cfg(test)]
mod generated;
mod hooks;
mod host;
mod local;
mod log;
mod logging;
mod mcp;
mod model;
mod platform;
mod policy;
mod project;
mod prompt;
mod protocol;
mod rest;
mod schema;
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
