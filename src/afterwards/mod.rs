//! Changes that were made without a review. What is left of one is worked out from the log and the file as it
//! stands, so typing, `u` and a restart need no bookkeeping.

mod accepting;
mod briefing;
mod file;
mod generated;
mod items;
mod rejecting;
mod settling;

pub use accepting::{accept_all, accept_file, accept_hunk};
pub use briefing::tell_of_edits_so_far;
pub use file::{File, Shape};
pub use items::{Item, items};
pub use rejecting::{reject_files, reject_hunk, take_back_rejection};
pub use settling::{conclude, head, settle, settle_committed, settle_spent, settle_undone, sweep};

/// Work that is done unasked reads no more files than this, however many a command has changed.
const MOST_EXAMINED: usize = 200;
