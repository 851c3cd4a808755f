//! The git tools.

mod authorship;
mod branch;
mod commit;
mod committed;
mod diff;
mod inspect;
pub mod pull_request;
mod push;
mod repository;
mod selection;
mod status;
mod writing;

pub use branch::CreateBranch;
pub use commit::Commit;
pub use committed::{committed, last_head};
pub use diff::{Diff, uncommitted_changes};
pub use inspect::{Log, Status};
pub use push::Push;
pub use repository::top_of;
