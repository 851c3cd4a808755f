//! A file as it stands, on disk and in the editor.

use super::{RACES, Writer};
use crate::protocol::{Buffer, Content, FileKind};
use crate::text::document::{Charset, Document, strays};
use crate::workspace::{Snapshot, charset_of, entry_on_disk};
use anyhow::{Result, bail};
use std::path::Path;

#[derive(Default)]
pub struct Present {
    /// For an unsaved buffer, the bytes that saving it would give.
    pub content: Option<Content>,
    pub on_disk: Option<Content>,
    pub(super) buffer: Option<Buffer>,
    /// The buffer's text, unless saving that would damage the file.
    pub(super) snapshot: Option<Snapshot>,
    /// `None` for an encoding that only the editor can convert.
    pub(super) charset: Option<Charset>,
}

impl Present {
    pub(super) fn is_unsaved(&self) -> bool {
        self.snapshot.as_ref().is_some_and(|snapshot| snapshot.unsaved)
    }

    pub(super) fn is_folder(&self) -> bool {
        self.content.as_ref().is_some_and(|content| content.kind.is_folder())
    }

    pub(super) fn text(&self) -> Result<Option<String>> {
        match (&self.content, &self.snapshot) {
            (None, _) => Ok(None),
            (_, Some(snapshot)) => Ok(Some(snapshot.text())),
            (Some(content), _) => Ok(Some(self.document(&content.bytes)?.text())),
        }
    }

    /// The text of another version of this file; `None` if it has none, or none that can be told here.
    pub(super) fn text_of(&self, version: &Content) -> Option<String> {
        if !matches!(version.kind, FileKind::File { .. }) {
            return None;
        }
        let text = self.document(&version.bytes).ok()?.text();
        (self.charset.is_some() || !strays::any_in(&text)).then_some(text)
    }

    /// This file once its text is `text`.
    pub(super) fn with_text(&self, text: &str) -> Result<Content> {
        let bytes = self.content.as_ref().map_or(&[][..], |content| &content.bytes);
        Ok(Content::new(self.document(bytes)?.encode(text)?, self.kind()))
    }

    /// The same for text that the editor will convert, which knows more encodings than are known here.
    pub(super) fn with_buffer_text(&self, text: &str) -> Content {
        self.with_text(text).unwrap_or_else(|_| Content::new(strays::encode(text).into_owned(), self.kind()))
    }

    fn kind(&self) -> FileKind {
        self.content.as_ref().map_or(FileKind::File { mode: None }, |content| content.kind)
    }

    fn document(&self, bytes: &[u8]) -> Result<Document> {
        Document::decode_as(bytes, self.charset.unwrap_or_default())
    }
}

impl Writer<'_> {
    pub async fn present(&self, path: &Path) -> Result<Present> {
        for _ in 0..RACES {
            let on_disk = entry_on_disk(path)?;
            let buffer = self.workspace.buffers(false).await?.remove(path);
            let bytes = on_disk.as_ref().map_or(&[][..], |content| &content.bytes);
            let charset =
                buffer.as_ref().map_or(Some(Charset::Utf8), |buffer| charset_of(&buffer.reading, bytes));
            let mut present = Present { content: on_disk.clone(), on_disk, buffer, snapshot: None, charset };
            if present.buffer.is_none() {
                return Ok(present);
            }
            present.snapshot = self.true_snapshot(path, &present).await?;
            // A save in between would make the user's typing pass for part of the change, which a rewind takes back.
            if entry_on_disk(path)? != present.on_disk {
                continue;
            }
            if let Some(snapshot) = &present.snapshot {
                present.charset = snapshot.charset;
                if snapshot.unsaved {
                    present.content = Some(present.with_buffer_text(&snapshot.text()));
                }
            }
            return Ok(present);
        }
        bail!("it keeps changing on disk")
    }

    /// The buffer's text, if it is unsaved or can be made to hold what the disk does.
    async fn true_snapshot(&self, path: &Path, present: &Present) -> Result<Option<Snapshot>> {
        let Some(buffer) = &present.buffer else { return Ok(None) };
        let Some(file) = present.on_disk.as_ref().filter(|_| !buffer.unsaved) else {
            return Ok(Some(self.workspace.snapshot(buffer.id).await?));
        };
        let is_known_here = present.charset.is_some() && present.text_of(file).is_some();
        if !is_known_here && (present.charset == Some(Charset::Utf8) || file.kind.is_folder()) {
            return Ok(None);
        }
        self.workspace.reload([(&path.to_owned(), buffer)]).await?;
        let snapshot = self.workspace.snapshot(buffer.id).await?;
        let snapshot = self.workspace.caught_up(snapshot, &file.bytes).await?;
        let is_true = snapshot.unsaved || !is_known_here || snapshot.is_saved_as(&file.bytes);
        Ok(is_true.then_some(snapshot))
    }
}
