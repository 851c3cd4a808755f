//! Turning differences into steps of a chat's log, each with the versions that take it back.

use super::git;
use super::picture::{Difference, Node, Source};
use crate::log::{ChatLog, Durability, Versions};
use crate::protocol::{Cause, Entry, FileKind, Provenance, Step, Version, Way};
use crate::text::digest;
use anyhow::Result;
use rayon::prelude::*;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Blobs are fetched in lots of about this many bytes.
const LOT: u64 = 32 << 20;

#[derive(Default)]
pub struct Record {
    /// How many files have steps.
    pub files: usize,
    /// These have changed, and cannot be put back.
    pub unrecorded: Vec<PathBuf>,
    /// What kept the record from being whole, other than size.
    pub failure: Option<String>,
}

struct Unavailable;

/// `head` is the commit that was checked out before.
pub fn log(
    mut authored: Vec<(Difference, Cause)>,
    versions: &Arc<Versions>,
    chat: &ChatLog,
    head: Option<String>,
) -> Record {
    let mut record = Record::default();
    let befores = authored.iter_mut().map(|(difference, _)| difference);
    if let Err(error) = copy_from_git(befores, versions) {
        record.failure = Some(format!("{error:#}"));
    }
    let mut steps = Vec::new();
    for (difference, cause) in authored {
        let before = version(difference.before, versions, chat);
        let after = version(difference.after, versions, chat);
        if before.is_err() || after.is_err() {
            record.unrecorded.push(difference.path.clone());
        }
        // What was there can still be put back once its successor is out of the way.
        let after = after.unwrap_or(None);
        if let Ok(before) = before
            && before != after
        {
            let provenance = Provenance { cause, unreviewed: true };
            steps.push(Step { provenance, ..Step::new(difference.path, before, after, Way::Written) });
        }
    }
    // As for a move by an edit tool, a file leaves before it arrives.
    steps.sort_by_key(|step| step.after.is_some());
    record.files = steps.iter().filter(|step| step.is_of_file()).count();
    if !steps.is_empty() {
        super::note_head(chat, head);
        chat.append(Entry::Changed { steps });
    }
    record
}

fn version(
    node: Option<Node>,
    versions: &Arc<Versions>,
    chat: &ChatLog,
) -> Result<Option<Version>, Unavailable> {
    match node {
        None | Some(Node::Output) => Ok(None),
        Some(Node::Folder { mode, .. }) => Ok(Some(Version {
            digest: digest([]),
            kind: FileKind::Folder { mode: Some(mode) },
            attributes: None,
        })),
        Some(Node::File(known)) => {
            let Source::Copy(digest) = known.source else { return Err(Unavailable) };
            chat.adopt(&digest, versions).map_err(|_| Unavailable)?;
            Ok(Some(Version { digest: digest.into(), kind: known.kind, attributes: None }))
        }
    }
}

/// A file whose earlier content is in git.
struct Wanted<'a> {
    blob: Box<str>,
    size: u64,
    source: &'a mut Source,
}

/// Git may prune a blob, so one that a step needs is copied now.
fn copy_from_git<'a>(
    differences: impl Iterator<Item = &'a mut Difference>,
    versions: &Versions,
) -> Result<()> {
    let mut by_repository: BTreeMap<PathBuf, Vec<Wanted>> = BTreeMap::new();
    for difference in differences {
        if let Some(Node::File(known)) = &mut difference.before
            && let Source::Blob(blob) = &known.source
            && let Some(top) = difference.path.parent().and_then(git::top_of)
        {
            let wanted = Wanted { blob: blob.clone(), size: known.stamp.size, source: &mut known.source };
            by_repository.entry(top.to_owned()).or_default().push(wanted);
        }
    }
    for (top, wanted) in by_repository {
        let mut lot = Vec::new();
        let mut bytes = 0;
        for file in wanted {
            bytes += file.size;
            lot.push(file);
            if bytes > LOT {
                copy_lot(&top, std::mem::take(&mut lot), versions)?;
                bytes = 0;
            }
        }
        copy_lot(&top, lot, versions)?;
    }
    Ok(())
}

fn copy_lot(top: &Path, lot: Vec<Wanted>, versions: &Versions) -> Result<()> {
    if lot.is_empty() {
        return Ok(());
    }
    let blobs = git::blobs(top, &lot.iter().map(|file| &*file.blob).collect::<Vec<_>>())?;
    lot.into_par_iter().zip(blobs).try_for_each(|(file, bytes)| {
        if let Some(bytes) = bytes.filter(|bytes| bytes.len() as u64 == file.size) {
            *file.source = Source::Copy(versions.put(&bytes, Durability::Written)?.into());
        }
        Ok(())
    })
}
