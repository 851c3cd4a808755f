//! The port through which the engine sees and changes an editor's buffers.

use crate::text::document::strays;
use anyhow::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::path::PathBuf;

#[async_trait::async_trait]
pub trait Editor: Send + Sync {
    /// Safe to drop before it returns, though the request may still be carried out.
    async fn call(&self, request: EditorRequest) -> Result<Value>;

    /// Whether it has an LSP client and diagnostics.
    fn has_lsp(&self) -> bool;
}

impl dyn Editor {
    pub async fn ask<T: DeserializeOwned>(&self, request: EditorRequest) -> Result<T> {
        Ok(serde_json::from_value(self.call(request).await?)?)
    }
}

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(tag = "op", rename_all = "snake_case")]
pub enum EditorRequest {
    /// Loaded file buffers, as [`Buffer`]s.
    Buffers { unsaved_only: bool },
    /// Some of a buffer's lines, as a [`Slice`].
    Lines { buffer: u64, from: usize, count: usize },
    /// Reloads those of these buffers that are clean and whose files changed.
    Reload { buffers: Vec<u64> },
    /// Reads a clean buffer's file again, whatever its times say, unless that was done for this `disk` already.
    Reread {
        buffer: u64,
        disk: String,
        /// The encoding to keep, if the editor would not find it again.
        encoding: Option<String>,
    },
    /// Makes the splices as one undo step. Gives an [`Edited`].
    Edit {
        buffer: u64,
        tick: u64,
        splices: Vec<Splice>,
        final_break: bool,
        /// Saves the buffer over the file with this fingerprint, and over no other. Empty for no file.
        save_over: Option<String>,
    },
    /// Saves a buffer. Gives an [`Edited`], which is stale if the file has changed since the buffer read it.
    Save { buffer: u64 },
    /// Drops these buffers' swap files, or brings them back. One that moves with its folder passes for a crash's.
    Swap { buffers: Vec<u64>, wanted: bool },
    /// Gives a buffer the name that its file now has.
    Follow {
        buffer: u64,
        #[serde(with = "strays::path")]
        #[cfg_attr(test, schemars(with = "String"))]
        to: PathBuf,
    },
    /// Unloads the buffer of a removed file.
    Forget { buffer: u64 },
    /// Every diagnostic, as `Location`s.
    Diagnostics,
    /// Asks the file's language servers, or else all, for up to `wait` milliseconds. `positions` has the
    /// position in each encoding. Gives a list of `lsp::Answer`s.
    Lsp {
        method: String,
        #[serde(serialize_with = "optional_name")]
        #[cfg_attr(test, schemars(with = "Option<String>"))]
        path: Option<PathBuf>,
        positions: Value,
        params: Value,
        wait: u64,
    },
    /// Loads a file, and waits up to `wait` milliseconds for its servers to start. Gives whether it has any.
    Open {
        #[serde(with = "strays::path")]
        #[cfg_attr(test, schemars(with = "String"))]
        path: PathBuf,
        wait: u64,
    },
    /// Returns once servers have had their say on these files, or after `wait` milliseconds.
    AwaitDiagnostics {
        #[serde(serialize_with = "names")]
        #[cfg_attr(test, schemars(with = "Vec<String>"))]
        paths: Vec<PathBuf>,
        wait: u64,
    },
    /// A request in the session that nvim-dap is stopped in. With no `command`, gives that thread's id, or null.
    Dap { command: Option<String>, arguments: Value, wait: u64 },
    /// The quickfix list, as `Location`s.
    Quickfix,
    /// The last lines of the terminal buffer used last, or null.
    Terminal { lines: usize },
    /// The active file's `Focus`, with its last visual selection.
    LastSelection,
}

#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Buffer {
    pub id: u64,
    #[serde(with = "strays::path")]
    #[cfg_attr(test, schemars(with = "String"))]
    pub name: PathBuf,
    pub unsaved: bool,
    /// Its swap file, or empty.
    #[serde(with = "strays::path")]
    #[cfg_attr(test, schemars(with = "String"))]
    pub swap: PathBuf,
    #[serde(flatten)]
    pub reading: Reading,
}

/// How the editor has read a buffer's file.
#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Reading {
    /// Vim's name for it; empty where the editor has not said.
    pub encoding: String,
    /// The user has opened it. It was not merely loaded for a review or a language server.
    pub opened: bool,
}

#[derive(Debug, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Slice {
    /// The lines, joined by line breaks.
    pub text: String,
    /// Lines in the whole buffer; 0 when it is empty.
    pub total: usize,
    pub tick: u64,
    pub unsaved: bool,
    pub final_break: bool,
    #[serde(flatten)]
    pub reading: Reading,
    /// The editor has converted the text to an encoding of its own that is not Unicode.
    #[serde(default)]
    pub narrow: bool,
    /// What ends a line in the file.
    pub ending: Ending,
    /// Whether the file starts with a byte order mark.
    pub marked: bool,
    pub read_only: bool,
}

/// How far the writing of a buffer has come.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Saving {
    Begun,
    Done,
}

/// Vim's 'fileformat'.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Unix,
    Dos,
    Mac,
}

#[derive(Debug, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Edited {
    /// The buffer's, afterwards.
    pub tick: u64,
    /// `tick` or `save_over` was out of date, so nothing was done.
    pub stale: bool,
    /// Why the edited buffer could not be saved.
    pub save_error: Option<String>,
}

/// Replaces the lines `from..to`, counted from 0.
#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Splice {
    pub from: usize,
    pub to: usize,
    pub lines: Vec<String>,
}

fn optional_name<S: serde::Serializer>(path: &Option<PathBuf>, serializer: S) -> Result<S::Ok, S::Error> {
    path.as_deref().map(strays::name_of).serialize(serializer)
}

fn names<S: serde::Serializer>(paths: &[PathBuf], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(paths.iter().map(|path| strays::name_of(path)))
}
