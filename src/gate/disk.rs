//! Changing files on disk so that each is wholly old or wholly new.

use crate::protocol::{Content, FileKind};
use anyhow::{Context, Result};
use std::ffi::OsStr;
use std::fs::{self, Metadata, Permissions};
use std::io::{ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown, symlink};
use std::path::Path;

const DRAFT: &str = ".misar-draft-";

pub fn put(path: &Path, content: &Content) -> Result<()> {
    let folder = make_folder_for(path)?;
    let old = path.symlink_metadata().ok();
    let FileKind::File { mode } = content.kind else {
        old.map(|_| fs::remove_file(path)).transpose()?;
        return Ok(symlink(OsStr::from_bytes(&content.bytes), path)?);
    };
    let old = old.filter(Metadata::is_file);
    // Replacing a file would part it from its other names, and needs rights that writing it does not.
    if old.as_ref().is_none_or(|old| old.nlink() == 1) {
        match replace(folder, path, &content.bytes, mode, old.as_ref()) {
            Err(error) if error.kind() == ErrorKind::PermissionDenied && old.is_some() => {}
            replaced => return Ok(replaced?),
        }
    }
    let kept = fs::read(path)?;
    fs::write(path, &content.bytes).inspect_err(|_| drop(fs::write(path, kept)))?;
    Ok(())
}

fn replace(
    folder: &Path,
    path: &Path,
    bytes: &[u8],
    mode: Option<u32>,
    old: Option<&Metadata>,
) -> std::io::Result<()> {
    let at_first = Permissions::from_mode(if mode.is_some() { 0o600 } else { 0o666 });
    let mut file = tempfile::Builder::new().prefix(DRAFT).permissions(at_first).tempfile_in(folder)?;
    file.write_all(bytes)?;
    if let Some(old) = old {
        fchown(&file, Some(old.uid()), Some(old.gid()))?;
    }
    if let Some(mode) = mode {
        file.as_file().set_permissions(Permissions::from_mode(mode))?;
    }
    file.as_file().sync_data()?;
    file.persist(path)?;
    Ok(())
}

/// Removes what a crash in the middle of `put` has left beside `path`.
pub fn sweep_beside(path: &Path) {
    let drafts = path
        .parent()
        .into_iter()
        .flat_map(|folder| crate::workspace::files_in(folder, |name| name.starts_with(DRAFT)));
    drafts.for_each(|draft| drop(fs::remove_file(draft)));
}

pub fn make_folder_for(path: &Path) -> Result<&Path> {
    let folder = path.parent().context("it has no folder")?;
    fs::create_dir_all(folder)?;
    Ok(folder)
}

/// Removes the folders above `path` that are now empty, as git does, short of `root` and the working directory.
pub fn tidy_above(path: &Path, root: &Path) {
    let working = std::env::current_dir().unwrap_or_default();
    let inside = path
        .ancestors()
        .skip(1)
        .take_while(|folder| folder.starts_with(root) && *folder != root && *folder != working);
    for folder in inside {
        if fs::remove_dir(folder).is_err() {
            break;
        }
    }
}
