//! The editor frontend: everything between the engine and a shim that only draws and reports.

mod afterwards;
mod assist;
#[cfg(test)]
mod generated;
mod inline_completion;
mod lenses;
mod menu;
mod messages;
mod navigation;
pub mod nvim;
pub mod plugin;
mod presenter;
mod reviewer;
mod revising;
mod shim;
#[cfg(test)]
mod tables;
pub mod vim;

pub use messages::Launch;
