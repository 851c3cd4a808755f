mod config;
mod hooks;
mod model;
mod schema;
mod tools;
mod policy;
mod process;
mod protocol;
mod session;
mod text;
mod workspace;
fn main() {}
