//! What the editor reports of the user's own buffers.

use crate::text::document::strays;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Typing {
    pub buffer: u64,
    #[serde(with = "strays::path")]
    #[cfg_attr(test, schemars(with = "String"))]
    pub file: PathBuf,
    pub filetype: String,
    pub row: usize,
    /// The cursor's line, in two.
    pub before: String,
    pub after: String,
}

#[derive(Deserialize)]
pub struct View {
    pub buffer: u64,
    #[serde(with = "strays::path")]
    pub file: PathBuf,
    pub tick: u64,
    pub lines: usize,
    pub tabstop: usize,
    /// The first and last row of each window that shows it.
    pub windows: Vec<(usize, usize)>,
    /// The keys that run a lens.
    pub hint: String,
}
