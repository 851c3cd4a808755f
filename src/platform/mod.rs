//! What is particular to the operating system. It imports nothing else of the crate.

pub mod attributes;
pub mod files;
mod private;
pub mod process;
mod stamp;
pub mod stirring;
pub mod watcher;

pub use private::{private_file, private_folder, replace_privately};
pub use stamp::{NANOSECONDS, Stamp};
