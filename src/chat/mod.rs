//! One chat.

pub mod inbox;
pub mod opening;
