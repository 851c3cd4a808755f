//! Changing files on disk so that each is wholly old or wholly new.

use super::attributes;
use crate::platform::files;
use crate::protocol::{Content, FileKind};
use anyhow::{Context, Result};
use std::fs::{self, Metadata};
use std::io::{self, ErrorKind, Write};
use std::path::Path;
use tempfile::NamedTempFile;

pub const DRAFT: &str = ".misar-draft-";

/// New content with the slow part of writing it done, so that the old can be checked at the last moment.
pub struct Draft<'a> {
    path: &'a Path,
    content: &'a Content,
    /// Without one, a file is written in place.
    replacement: Option<NamedTempFile>,
}

impl<'a> Draft<'a> {
    pub fn prepare(path: &'a Path, content: &'a Content) -> Result<Self> {
        let folder = make_folder_for(path)?;
        let old = path.symlink_metadata().ok().filter(Metadata::is_file);
        // Replacing a file would part it from its other names.
        let is_shared = old.as_ref().is_some_and(files::has_other_names);
        let replacement = match content.kind {
            FileKind::File { .. } if !is_shared => match replacement(folder, path, content, old.as_ref()) {
                Err(error) if old.is_some() && bars_replacing(&error) => None,
                made => Some(made?),
            },
            _ => None,
        };
        Ok(Self { path, content, replacement })
    }

    pub fn commit(self) -> Result<()> {
        let Self { path, content, replacement } = self;
        let old = path.symlink_metadata().ok();
        let was_file = old.as_ref().is_some_and(Metadata::is_file);
        if let Some(old) = old {
            if old.is_dir() {
                fs::remove_dir(path)?;
            } else if !matches!(content.kind, FileKind::File { .. }) {
                fs::remove_file(path)?;
            }
        }
        match content.kind {
            FileKind::Link => return Ok(files::make_link(path, &content.bytes)?),
            FileKind::Folder { mode } => files::make_folder(path, mode.unwrap_or(0o777))?,
            FileKind::File { .. } => match replacement.map(|file| file.persist(path)) {
                Some(Ok(_)) => return Ok(()),
                Some(Err(failure)) if !(was_file && bars_replacing(&failure.error)) => {
                    return Err(failure.error.into());
                }
                _ => overwrite(path, &content.bytes)?,
            },
        }
        settle(path, content);
        Ok(())
    }
}

/// Replacing a file needs rights that writing it does not, and cannot be done to a mount point.
fn bars_replacing(error: &io::Error) -> bool {
    use ErrorKind::{InvalidInput, PermissionDenied, ReadOnlyFilesystem, ResourceBusy, Unsupported};
    matches!(error.kind(), PermissionDenied | ResourceBusy | Unsupported | InvalidInput | ReadOnlyFilesystem)
}

fn replacement(
    folder: &Path,
    path: &Path,
    content: &Content,
    old: Option<&Metadata>,
) -> io::Result<NamedTempFile> {
    let mode = content.kind.mode().or(old.map(files::mode_of));
    let at_first = files::permissions(if mode.is_some() { 0o600 } else { 0o666 });
    let mut file = tempfile::Builder::new().prefix(DRAFT).permissions(at_first).tempfile_in(folder)?;
    file.write_all(&content.bytes)?;
    if let Some(stored) = &content.attributes {
        attributes::put_back(file.path(), stored);
    } else if old.is_some() {
        attributes::set(file.path(), &attributes::of(path)?)?;
    }
    // After the owner, whose change clears the set-user-id bit.
    if let Some(mode) = mode {
        file.as_file().set_permissions(files::permissions(mode))?;
    }
    file.as_file().sync_data()?;
    Ok(file)
}

fn overwrite(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let kept = fs::read(path)?;
    let written = fs::write(path, bytes);
    if written.is_err() {
        let _ = fs::write(path, kept);
    }
    written
}

/// Gives a file or folder the mode and attributes that `content` names, as far as the system allows.
pub fn settle(path: &Path, content: &Content) {
    if let Some(stored) = &content.attributes {
        attributes::put_back(path, stored);
    }
    if let Some(mode) = content.kind.mode()
        && path.metadata().is_ok_and(|now| files::mode_of(&now) != mode)
        && let Err(error) = fs::set_permissions(path, files::permissions(mode))
    {
        tracing::warn!("the mode of {} cannot be set: {error}", path.display());
    }
}

/// Removes a file, a link or an empty folder. Gives `false` for a folder that is not empty.
pub fn remove(path: &Path) -> Result<bool> {
    if !crate::workspace::is_folder(path) {
        fs::remove_file(path)?;
        return Ok(true);
    }
    match fs::remove_dir(path) {
        Ok(()) => Ok(true),
        Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty => Ok(false),
        Err(error) => Err(error.into()),
    }
}

/// Removes the drafts that a crash has left beside `path`.
pub fn sweep_beside(path: &Path) {
    let Some(folder) = path.parent() else { return };
    for draft in crate::workspace::files_in(folder, |name| name.starts_with(DRAFT)) {
        let _ = fs::remove_file(draft);
    }
}

pub fn make_folder_for(path: &Path) -> Result<&Path> {
    let folder = path.parent().context("it has no folder")?;
    fs::create_dir_all(folder)?;
    Ok(folder)
}
