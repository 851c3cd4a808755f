//! Reading the editor's buffers.

use super::{LARGEST_FILE, Workspace, paths};
use crate::protocol::{Buffer, Request, Slice};
use crate::text::document::to_lf;
use anyhow::{Context, Result, ensure};
use std::collections::BTreeMap;
use std::path::PathBuf;

/// Lines fetched at a time, so that no one request holds up the editor.
const SLICE: usize = 10_000;

/// A buffer's whole text at one moment.
pub struct Snapshot {
    pub buffer: u64,
    /// A file with mixed endings keeps its carriage returns in the buffer, and here.
    pub raw: String,
    pub tick: u64,
    pub unsaved: bool,
    pub encoding: String,
    pub read_only: bool,
}

impl Snapshot {
    pub fn text(&self) -> String {
        to_lf(&self.raw)
    }
}

impl Workspace {
    /// The loaded buffers, by the real path of their files.
    pub async fn buffers(&self, unsaved_only: bool) -> Result<BTreeMap<PathBuf, Buffer>> {
        let Some(editor) = &self.editor else { return Ok(BTreeMap::new()) };
        let mut buffers: Vec<Buffer> = editor.ask(Request::Buffers { unsaved_only }).await?;
        // Of two buffers for one file, the unsaved one counts.
        buffers.sort_by_key(|buffer| buffer.unsaved);
        Ok(buffers.into_iter().map(|buffer| (paths::resolved(&buffer.name), buffer)).collect())
    }

    pub async fn snapshot(&self, buffer: u64) -> Result<Snapshot> {
        let editor = self.editor.as_ref().context("there is no editor")?;
        let (mut raw, mut from, mut tick) = (String::new(), 0, None);
        loop {
            let slice: Slice = editor.ask(Request::Lines { buffer, from, count: SLICE }).await?;
            if tick.replace(slice.tick).is_some_and(|tick| tick != slice.tick) {
                (raw, from) = (String::new(), 0);
                continue;
            }
            from += SLICE;
            raw.push_str(&slice.text);
            ensure!(raw.len() as u64 <= LARGEST_FILE, "it is larger than {} MiB", LARGEST_FILE >> 20);
            if from < slice.total || (slice.final_break && slice.total > 0) {
                raw.push('\n');
            }
            if from >= slice.total {
                ensure!(!raw.contains('\0'), "it is a binary file");
                return Ok(Snapshot {
                    buffer,
                    raw,
                    tick: slice.tick,
                    unsaved: slice.unsaved,
                    encoding: slice.encoding,
                    read_only: slice.read_only,
                });
            }
        }
    }

    pub async fn tick(&self, buffer: u64) -> Option<u64> {
        Some(
            self.editor.as_ref()?.ask::<Slice>(Request::Lines { buffer, from: 0, count: 1 }).await.ok()?.tick,
        )
    }

    /// Brings clean buffers up to date with the disk.
    pub async fn reload(&self, buffers: impl IntoIterator<Item = (&PathBuf, &Buffer)>) -> Result<()> {
        let reloadable = buffers.into_iter().filter(|(path, buffer)| !buffer.unsaved && path.is_file());
        let buffers: Vec<u64> = reloadable.map(|(_, buffer)| buffer.id).collect();
        if let Some(editor) = self.editor.as_ref().filter(|_| !buffers.is_empty()) {
            editor.call(Request::Reload { buffers }).await?;
        }
        Ok(())
    }

    /// The text of every unsaved buffer and staged file at or below `folder`.
    pub async fn unsaved_texts(&self, folder: &std::path::Path) -> Result<BTreeMap<PathBuf, String>> {
        let mut texts = BTreeMap::new();
        for (path, buffer) in
            self.buffers(true).await?.into_iter().filter(|(path, _)| path.starts_with(folder))
        {
            // One binary or huge buffer should not end a search.
            texts.insert(
                path,
                self.snapshot(buffer.id).await.map(|snapshot| snapshot.text()).unwrap_or_default(),
            );
        }
        let staged = self.staged.lock().unwrap();
        texts.extend(
            staged
                .iter()
                .filter(|(path, _)| path.starts_with(folder))
                .map(|(path, text)| (path.clone(), text.clone().unwrap_or_default())),
        );
        Ok(texts)
    }

    /// The files that may be on no disk yet.
    pub async fn unsaved_paths(&self) -> Result<Vec<PathBuf>> {
        let buffers = self.buffers(true).await?.into_keys();
        Ok(buffers
            .chain(
                self.staged
                    .lock()
                    .unwrap()
                    .iter()
                    .filter(|(_, text)| text.is_some())
                    .map(|(path, _)| path.clone()),
            )
            .collect())
    }
}
