//! The project as the user sees it: the disk, overlaid with unsaved buffers. It only reads.

mod buffers;
pub mod lock;
pub mod lsp;
pub mod paths;
pub mod search;
mod snapshot;
pub mod watch;

pub use snapshot::{Snapshot, charset_of, fingerprint};

use crate::platform::files::mode_of;
use crate::policy::{Folders, Place};
use crate::protocol::{Buffer, Content, Editor, FileKind};
use crate::text::document::{Charset, Document, strays};
use anyhow::{Context, Result, ensure};
use lock::{Lock, Purpose};
use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

pub const LARGEST_FILE: u64 = 64 << 20;
/// How long a read waits for a writer, whose editor may have the file half written.
const WAIT_FOR_WRITER: Duration = Duration::from_millis(500);

pub struct Workspace {
    pub folders: Folders,
    pub editor: Option<Arc<dyn Editor>>,
    /// Empty, except in the view that a chat has of its own.
    staged: Mutex<Overlay>,
    /// When a command last changed a file that is loaded.
    last_reload: Arc<Mutex<Option<tokio::time::Instant>>>,
}

/// Files as they will be once a chat's staged edits are made; `None` for one that will be gone.
pub type Overlay = BTreeMap<PathBuf, Option<String>>;

/// A file's text with LF endings.
pub struct Text {
    pub text: String,
    /// It comes from a buffer, and the disk differs.
    pub unsaved: bool,
}

impl Workspace {
    pub fn new(folders: Folders, editor: Option<Arc<dyn Editor>>) -> Self {
        Self { folders, editor, staged: Mutex::default(), last_reload: Arc::default() }
    }

    /// The same project, with an overlay that no other view sees.
    pub fn separate_view(&self) -> Self {
        Self { last_reload: self.last_reload.clone(), ..Self::new(self.folders.clone(), self.editor.clone()) }
    }

    pub fn set_overlay(&self, overlay: Overlay) {
        *self.staged.lock().unwrap() = overlay;
    }

    pub fn is_staged_away(&self, path: &Path) -> bool {
        self.staged.lock().unwrap().get(path) == Some(&None)
    }

    pub fn note_reload(&self) {
        *self.last_reload.lock().unwrap() = Some(tokio::time::Instant::now());
    }

    pub fn name(&self, path: &Path) -> String {
        self.folders.display(path)
    }

    /// Where a path written by a model or user leads.
    pub fn place(&self, path: impl AsRef<Path>) -> Place {
        let path = self.absolute(path.as_ref());
        Place { named: paths::normalized(&path), real: paths::resolved(&path) }
    }

    /// The same, but a link stands for itself: what a move or removal acts on.
    pub fn entry(&self, path: impl AsRef<Path>) -> Place {
        let path = self.absolute(path.as_ref());
        let real = match (path.parent(), path.file_name()) {
            (Some(parent), Some(name)) => paths::resolved(parent).join(name),
            _ => paths::resolved(&path),
        };
        Place { named: paths::normalized(&path), real }
    }

    /// Models and editors spell the bytes of a name that are not UTF-8 with stand-ins.
    fn absolute(&self, path: &Path) -> PathBuf {
        let named = path.to_str().map(strays::path_of);
        paths::absolute(named.as_deref().unwrap_or(path), &self.folders)
    }

    /// `None` if there is neither a file nor an unsaved buffer.
    pub async fn read(&self, path: &Path) -> Result<Option<Text>> {
        self.read_among(&self.buffers(false).await?, path).await
    }

    /// The same, for a caller that reads many files and has asked for the buffers once.
    pub async fn read_among(&self, buffers: &BTreeMap<PathBuf, Buffer>, path: &Path) -> Result<Option<Text>> {
        let read = async {
            if let Some(text) = self.staged.lock().unwrap().get(path) {
                return Ok(text.clone().map(|text| Text { text, unsaved: false }));
            }
            let buffer = buffers.get(path);
            if let Some(buffer) = buffer.filter(|buffer| buffer.unsaved) {
                return Ok(Some(Text { text: self.snapshot(buffer.id).await?.text(), unsaved: true }));
            }
            let lock = Lock::within(WAIT_FOR_WRITER, &[path], Purpose::Reading).await;
            let Some(content) = on_disk(path)? else { return Ok(None) };
            drop(lock);
            let text = self.saved_text(&content.bytes, buffer).await?;
            anyhow::Ok(Some(Text { text, unsaved: false }))
        };
        read.await.with_context(|| format!("cannot read {}", self.name(path)))
    }

    /// A file's bytes as its clean buffer, if it has one, reads them.
    async fn saved_text(&self, bytes: &[u8], buffer: Option<&Buffer>) -> Result<String> {
        let Some(buffer) = buffer else { return Ok(Document::decode(bytes)?.text()) };
        let charset: Option<Charset> = snapshot::charset_of(&buffer.reading, bytes);
        if let Some(charset) = charset {
            let document = Document::decode_as(bytes, charset);
            if charset == Charset::Utf8 || document.is_ok() {
                return Ok(document?.text());
            }
        }
        // The editor knows encodings, and characters of them, that are not known here.
        Ok(self.caught_up(self.snapshot(buffer.id).await?, bytes).await?.text())
    }

    pub async fn read_existing(&self, path: &Path) -> Result<Text> {
        self.read(path).await?.with_context(|| self.missing(path))
    }

    /// Says that a file does not exist, and which of its neighbours was probably meant.
    pub fn missing(&self, path: &Path) -> String {
        let siblings =
            path.parent().and_then(|parent| parent.read_dir().ok()).into_iter().flatten().flatten();
        let names: Vec<String> =
            siblings.take(2000).map(|file| strays::name_of(file.file_name().as_ref()).into()).collect();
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
        let target = path.read_link()?.into_os_string().into_encoded_bytes();
        return Ok(Some(Content::new(target, FileKind::Link)));
    }
    ensure!(!metadata.is_dir(), "it is a folder");
    ensure!(metadata.is_file(), "it is not a regular file");
    ensure!(metadata.len() <= LARGEST_FILE, "it is larger than {} MiB", LARGEST_FILE >> 20);
    let kind = FileKind::File { mode: Some(mode_of(&metadata)) };
    Ok(Some(Content::new(std::fs::read(path)?, kind)))
}

/// The same, where a folder is an answer too.
pub fn entry_on_disk(path: &Path) -> Result<Option<Content>> {
    match path.symlink_metadata() {
        Ok(metadata) if metadata.is_dir() => {
            let mode = Some(mode_of(&metadata));
            Ok(Some(Content::new(Vec::new(), FileKind::Folder { mode })))
        }
        Err(error) if error.kind() == ErrorKind::NotADirectory => Ok(None),
        _ => on_disk(path),
    }
}

/// Whether `path` is a folder, and no link to one.
pub fn is_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|entry| entry.is_dir())
}

/// `path` and all below it, each folder before its members. Nothing is ignored, and no link is followed.
pub fn members(path: &Path) -> impl Iterator<Item = Result<PathBuf>> + use<> {
    let mut walker = ignore::WalkBuilder::new(path);
    walker.standard_filters(false).sort_by_file_name(Ord::cmp);
    let below = is_folder(path).then(|| walker.build().skip(1)).into_iter().flatten();
    std::iter::once(Ok(path.to_owned())).chain(below.map(|entry| Ok(entry?.into_path())))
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
