//! The git tools.

mod inspect;
mod publish;
mod repository;

pub use inspect::{Diff, Log, Status, uncommitted_changes};
pub use publish::{Commit, CreateBranch, Push};
