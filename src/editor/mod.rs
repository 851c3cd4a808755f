//! The editor frontend: everything between the engine and a shim that only draws and reports.

mod completion;
mod messages;
mod navigation;
pub mod nvim;
mod presenter;
mod reviewer;
mod shim;
pub mod vim;

pub use messages::Launch;
