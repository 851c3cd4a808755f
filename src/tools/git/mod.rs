//! The git tools.

mod inspect;
mod publish;
pub mod pull_request;
mod repository;

pub use inspect::{Diff, Log, Status, uncommitted_changes};
pub use publish::{Commit, CreateBranch, Push};
