//! Misar's host. `doc/architecture.md` says how the modules fit together.

mod cli;
mod commands;
mod config;
mod debug;
mod editor;
mod engine;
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
mod view;
mod workflows;
mod workspace;

#[tokio::main(worker_threads = 2)]
async fn main() {
    // Leaving the runtime in the usual way would wait for a read of stdin that never ends.
    std::process::exit(cli::main().await.into());
}
