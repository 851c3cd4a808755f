//! A file's owner, group and extended attributes. No link is followed.

use std::ffi::{OsStr, OsString};
use std::fs::Metadata;
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, lchown};
use std::path::Path;

pub fn owner(metadata: &Metadata) -> u32 {
    metadata.uid()
}

pub fn group(metadata: &Metadata) -> u32 {
    metadata.gid()
}

pub fn set_owner(path: &Path, owner: u32) -> io::Result<()> {
    lchown(path, Some(owner), None)
}

pub fn set_group(path: &Path, group: u32) -> io::Result<()> {
    lchown(path, None, Some(group))
}

/// Empty on a file system that has no extended attributes.
pub fn extended_names(path: &Path) -> io::Result<Vec<OsString>> {
    match xattr::list(path) {
        Err(error) if error.kind() == ErrorKind::Unsupported => Ok(Vec::new()),
        names => Ok(names?.collect()),
    }
}

pub fn extended(path: &Path, name: &OsStr) -> io::Result<Option<Vec<u8>>> {
    xattr::get(path, name)
}

pub fn set_extended(path: &Path, name: &OsStr, value: &[u8]) -> io::Result<()> {
    xattr::set(path, name, value)
}

pub fn remove_extended(path: &Path, name: &OsStr) -> io::Result<()> {
    xattr::remove(path, name)
}
