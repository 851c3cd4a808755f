//! Making changes to the project so that each can be taken back.

pub mod attributes;
mod disk;
pub mod ledger;
mod recovery;
pub mod stretches;
pub mod writer;
