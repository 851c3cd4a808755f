//! The project as the user sees it: the disk, overlaid with unsaved buffers. It only reads.

mod buffers;
pub mod lsp;
pub mod paths;
pub mod search;
pub mod watch;

pub use buffers::Snapshot;

use crate::policy::{Folders, Place};
use crate::protocol::{Buffer, Content, Editor, FileKind};
use crate::text::document::Document;
use anyhow::{Context, Result, ensure};
use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

pub const LARGEST_FILE: u64 = 64 << 20;

pub struct Workspace {
    pub folders: Folders,
    pub editor: Option<Arc<dyn Editor>>,
    /// Files as they will be once the staged edits are made; `None` for one that will be gone.
    pub staged: Mutex<BTreeMap<PathBuf, Option<String>>>,
    /// When a command last changed a file that is loaded.
    pub last_reload: Mutex<Option<tokio::time::Instant>>,
}

/// A file's text with LF endings.
pub struct Text {
    pub text: String,
    /// It comes from a buffer, and the disk differs.
    pub unsaved: bool,
}

impl Workspace {
    pub fn name(&self, path: &Path) -> String {
        self.folders.display(path)
    }

    /// Where a path written by a model or user leads.
    pub fn place(&self, path: impl AsRef<Path>) -> Place {
        let path = paths::absolute(path.as_ref(), &self.folders);
        Place { named: paths::normalized(&path), real: paths::resolved(&path) }
    }

    /// The same, but a link stands for itself: what a move or removal acts on.
    pub fn entry(&self, path: &str) -> Place {
        let path = paths::absolute(Path::new(path), &self.folders);
        let real = match (path.parent(), path.file_name()) {
            (Some(parent), Some(name)) => paths::resolved(parent).join(name),
            _ => paths::resolved(&path),
        };
        Place { named: paths::normalized(&path), real }
    }

    /// `None` if there is neither a file nor an unsaved buffer.
    pub async fn read(&self, path: &Path) -> Result<Option<Text>> {
        self.read_among(&self.buffers(true).await?, path).await
    }

    /// The same, for a caller that reads many files and has asked for the unsaved buffers once.
    pub async fn read_among(&self, unsaved: &BTreeMap<PathBuf, Buffer>, path: &Path) -> Result<Option<Text>> {
        let read = async {
            if let Some(text) = self.staged.lock().unwrap().get(path) {
                return Ok(text.clone().map(|text| Text { text, unsaved: false }));
            }
            if let Some(buffer) = unsaved.get(path) {
                return anyhow::Ok(Some(Text {
                    text: self.snapshot(buffer.id).await?.text(),
                    unsaved: true,
                }));
            }
            let document = on_disk(path)?.map(|content| Document::decode(&content.bytes)).transpose()?;
            Ok(document.map(|document| Text { text: document.text(), unsaved: false }))
        };
        read.await.with_context(|| format!("cannot read {}", self.name(path)))
    }

    pub async fn read_existing(&self, path: &Path) -> Result<Text> {
        self.read(path).await?.with_context(|| self.missing(path))
    }

    /// Says that a file does not exist, and which of its neighbours was probably meant.
    pub fn missing(&self, path: &Path) -> String {
        let siblings =
            path.parent().and_then(|parent| parent.read_dir().ok()).into_iter().flatten().flatten();
        let names: Vec<String> =
            siblings.take(2000).map(|file| file.file_name().to_string_lossy().into()).collect();
        let typed = path.file_name().unwrap_or_default().to_string_lossy();
        format!(
            "{} does not exist.{}",
            self.name(path),
            crate::text::suggestion(&typed, names.iter().map(String::as_str))
        )
    }
}

/// What the disk holds at `path`. A link is not followed.
pub fn on_disk(path: &Path) -> Result<Option<Content>> {
    let metadata = match path.symlink_metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        metadata => metadata?,
    };
    if metadata.is_symlink() {
        return Ok(Some(Content {
            bytes: path.read_link()?.into_os_string().into_encoded_bytes(),
            kind: FileKind::Link,
        }));
    }
    ensure!(!metadata.is_dir(), "it is a folder");
    ensure!(metadata.is_file(), "it is not a regular file");
    ensure!(metadata.len() <= LARGEST_FILE, "it is larger than {} MiB", LARGEST_FILE >> 20);
    let kind = FileKind::File { mode: Some(metadata.permissions().mode() & 0o7777) };
    Ok(Some(Content { bytes: std::fs::read(path)?, kind }))
}

/// The text of a settings, instruction or hook file, straight from disk.
pub fn saved_text(path: &Path) -> Result<Option<String>> {
    let content = on_disk(&paths::resolved(path))?;
    content.map(|content| Ok(Document::decode(&content.bytes)?.text())).transpose()
}

/// The files in `folder` whose lower-case names are wanted, in name order.
pub fn files_in(folder: &Path, wanted: impl Fn(&str) -> bool) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let mut paths: Vec<PathBuf> = entries
        .filter(|entry| wanted(&entry.file_name().to_string_lossy().to_lowercase()))
        .map(|entry| entry.path())
        .collect();
    paths.sort();
    paths
}
