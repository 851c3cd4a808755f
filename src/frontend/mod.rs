//! What users talk to. Each turns their input into commands for the host, and its events into text.

pub mod editor;
pub mod headless;
