//! What is particular to the operating system.

mod private;
mod stamp;

pub use private::{private_folder, replace_privately};
pub use stamp::Stamp;
