//! Reading the editor's buffers.

use super::snapshot::{Snapshot, fingerprint};
use super::{LARGEST_FILE, Workspace, on_disk, paths};
use crate::protocol::{Buffer, EditorRequest, Slice};
use crate::text::document::Charset;
use anyhow::{Context, Result, ensure};
use std::collections::BTreeMap;
use std::path::PathBuf;

/// Lines fetched at a time, so that no one request holds up the editor.
const SLICE: usize = 10_000;

impl Workspace {
    /// The loaded buffers, by the real path of their files.
    pub async fn buffers(&self, unsaved_only: bool) -> Result<BTreeMap<PathBuf, Buffer>> {
        let Some(editor) = &self.editor else { return Ok(BTreeMap::new()) };
        let mut buffers: Vec<Buffer> = editor.ask(EditorRequest::Buffers { unsaved_only }).await?;
        // Of two buffers for one file, the unsaved one counts.
        buffers.sort_by_key(|buffer| buffer.unsaved);
        Ok(buffers.into_iter().map(|buffer| (paths::resolved(&buffer.name), buffer)).collect())
    }

    pub async fn snapshot(&self, buffer: u64) -> Result<Snapshot> {
        let editor = self.editor.as_ref().context("there is no editor")?;
        let mut raw = String::new();
        let mut from = 0;
        let mut tick = None;
        loop {
            let slice: Slice = editor.ask(EditorRequest::Lines { buffer, from, count: SLICE }).await?;
            if tick.replace(slice.tick).is_some_and(|tick| tick != slice.tick) {
                raw = String::new();
                from = 0;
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
                return Ok(Snapshot::new(buffer, raw, slice));
            }
        }
    }

    pub async fn tick(&self, buffer: u64) -> Option<u64> {
        let request = EditorRequest::Lines { buffer, from: 0, count: 1 };
        let slice: Slice = self.editor.as_ref()?.ask(request).await.ok()?;
        Some(slice.tick)
    }

    /// Reloads the clean buffers whose files the editor can tell have changed, by their times.
    pub async fn reload(&self, buffers: impl IntoIterator<Item = (&PathBuf, &Buffer)>) -> Result<()> {
        let reloadable = buffers.into_iter().filter(|(path, buffer)| !buffer.unsaved && path.is_file());
        let buffers: Vec<u64> = reloadable.map(|(_, buffer)| buffer.id).collect();
        if let Some(editor) = self.editor.as_ref().filter(|_| !buffers.is_empty()) {
            editor.call(EditorRequest::Reload { buffers }).await?;
        }
        Ok(())
    }

    /// Brings clean buffers up to date with the content of their files.
    pub async fn refresh(&self, buffers: &BTreeMap<PathBuf, Buffer>) -> Result<()> {
        self.reload(buffers).await?;
        for (path, buffer) in buffers.iter().filter(|(_, buffer)| !buffer.unsaved) {
            // A file or buffer that is no text cannot be compared, and is never edited.
            if let Ok(Some(content)) = on_disk(path)
                && (content.text().is_some()
                    || Charset::named(&buffer.reading.encoding) != Some(Charset::Utf8))
                && let Ok(snapshot) = self.snapshot(buffer.id).await
            {
                // A reload keeps the line endings that the buffer had.
                if snapshot.shows_every_return() && !snapshot.unsaved {
                    self.reread(&snapshot, &content.bytes).await?;
                } else {
                    self.caught_up(snapshot, &content.bytes).await?;
                }
            }
        }
        Ok(())
    }

    /// The snapshot again once its buffer, if clean, holds the file's `bytes`.
    ///
    /// Times do not tell: a file can change and keep its own, and the user can decline a reload.
    pub async fn caught_up(&self, snapshot: Snapshot, bytes: &[u8]) -> Result<Snapshot> {
        if snapshot.unsaved || snapshot.is_saved_as(bytes) {
            return Ok(snapshot);
        }
        self.reread(&snapshot, bytes).await?;
        self.snapshot(snapshot.buffer).await
    }

    async fn reread(&self, snapshot: &Snapshot, bytes: &[u8]) -> Result<()> {
        let request = EditorRequest::Reread {
            buffer: snapshot.buffer,
            disk: fingerprint(bytes),
            encoding: snapshot.chosen_encoding(),
        };
        self.editor.as_ref().context("there is no editor")?.call(request).await?;
        Ok(())
    }

    /// The text of each file at or below `folder` that the disk alone does not give: it is unsaved or
    /// staged, or only its buffer knows its encoding.
    pub async fn unsaved_texts(&self, folder: &std::path::Path) -> Result<BTreeMap<PathBuf, String>> {
        let buffers = self.buffers(false).await?;
        let mut texts = BTreeMap::new();
        for (path, buffer) in buffers.iter().filter(|(path, _)| path.starts_with(folder)) {
            if buffer.unsaved || Charset::named(&buffer.reading.encoding) != Some(Charset::Utf8) {
                // One binary or huge buffer should not end a search.
                let file = self.read_among(&buffers, path).await.ok().flatten();
                texts.insert(path.clone(), file.map(|file| file.text).unwrap_or_default());
            }
        }
        let staged = self.staged.lock().unwrap();
        for (path, text) in staged.iter().filter(|(path, _)| path.starts_with(folder)) {
            texts.insert(path.clone(), text.clone().unwrap_or_default());
        }
        Ok(texts)
    }

    /// The files that may be on no disk yet.
    pub async fn unsaved_paths(&self) -> Result<Vec<PathBuf>> {
        let buffers = self.buffers(true).await?.into_keys();
        let staged = self.staged.lock().unwrap();
        let written = staged.iter().filter(|(_, text)| text.is_some()).map(|(path, _)| path.clone());
        Ok(buffers.chain(written).collect())
    }
}
