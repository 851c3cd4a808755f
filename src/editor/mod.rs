//! The editor frontend: everything between the engine and a shim that only draws and reports.

mod companion;
mod completion;
mod lenses;
mod messages;
mod navigation;
pub mod nvim;
pub mod plugin;
mod presenter;
mod reviewer;
mod shim;
mod suggester;
pub mod vim;

pub use messages::Launch;
