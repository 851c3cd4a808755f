//! Telling this chat's uncommitted work from anyone else's.

use crate::protocol::{Step, Version};
use crate::text::document::to_lf;
use crate::text::hunks;
use crate::tools::Context;
use anyhow::Result;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// A file's bytes; `None` is no file.
pub type Bytes = Option<Vec<u8>>;

/// Whose work lies between a file's committed and present content.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Author {
    Chat,
    Both,
    Others,
}

/// What this chat has done to files.
pub struct Record<'a> {
    cx: &'a Context<'a>,
    steps: BTreeMap<PathBuf, Vec<Step>>,
    /// Where each file that was moved first stood.
    origins: BTreeMap<PathBuf, PathBuf>,
}

struct Edit {
    before: Bytes,
    after: Bytes,
}

impl<'a> Record<'a> {
    pub fn of(cx: &'a Context<'a>) -> Self {
        let mut record = Self { cx, steps: BTreeMap::new(), origins: BTreeMap::new() };
        let digest = |version: &Option<Version>| version.as_ref().map(|version| version.digest.clone());
        let mut removed: BTreeMap<String, PathBuf> = BTreeMap::new();
        let is_certain = |step: &&Step| step.provenance.cause != crate::protocol::Cause::Uncertain;
        for step in cx.chat.state().file_steps().filter(is_certain) {
            match (digest(&step.before), digest(&step.after)) {
                (Some(gone), None) => {
                    let origin = record.origins.remove(&step.path).unwrap_or_else(|| step.path.clone());
                    removed.insert(gone, origin);
                }
                (None, Some(made)) => {
                    if let Some(origin) = removed.remove(&made).filter(|origin| *origin != step.path) {
                        record.origins.insert(step.path.clone(), origin);
                    }
                }
                _ => {}
            }
            record.steps.entry(step.path.clone()).or_default().push(step.clone());
        }
        record
    }

    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.steps.keys()
    }

    pub fn has(&self, path: &Path) -> bool {
        self.steps.contains_key(path)
    }

    /// Where a moved file came from, unless the chat itself had made it.
    pub fn origin(&self, path: &Path) -> Option<&Path> {
        let origin = self.origins.get(path)?;
        self.steps[origin][0].before.is_some().then_some(origin)
    }

    /// Whether the chat's last change of the file is missing from this content.
    pub fn is_ahead_of(&self, path: &Path, content: &Bytes) -> Result<bool> {
        Ok(self.edits(path)?.last().is_some_and(|edit| !edit.is_in(content)))
    }

    /// Whether the chat has ever left the file with this content.
    pub fn wrote(&self, path: &Path, content: &Bytes) -> Result<bool> {
        Ok(self.edits(path)?.iter().any(|edit| alike(&edit.after, content)))
    }

    pub fn author(&self, path: &Path, committed: &Bytes, present: &Bytes) -> Result<Author> {
        Ok(author(&self.edits(path)?, committed, present))
    }

    fn edits(&self, path: &Path) -> Result<Vec<Edit>> {
        let bytes = |version: &Option<Version>| {
            version.as_ref().map(|version| Ok(self.cx.chat.kept(version)?.bytes)).transpose() as Result<Bytes>
        };
        let steps = self.steps.get(path).into_iter().flatten();
        steps.map(|step| Ok(Edit { before: bytes(&step.before)?, after: bytes(&step.after)? })).collect()
    }
}

impl Edit {
    /// `content` with this edit made, unless they clash.
    fn applied_to(&self, content: &Bytes) -> Option<Bytes> {
        if alike(&self.before, content) || alike(&self.after, content) {
            return Some(self.after.clone());
        }
        let merged = hunks::merge(&text(&self.before)?, &text(&self.after)?, &text(content)?).ok()?;
        Some(Some(merged.into_bytes()))
    }

    fn is_in(&self, content: &Bytes) -> bool {
        self.applied_to(content).is_some_and(|edited| alike(&edited, content))
    }
}

fn text(content: &Bytes) -> Option<String> {
    str::from_utf8(content.as_ref()?).ok().map(to_lf)
}

/// git may store a file with other line endings than it has on disk.
pub fn alike(a: &Bytes, b: &Bytes) -> bool {
    a == b || text(a).is_some_and(|own| Some(own) == text(b))
}

fn author(edits: &[Edit], committed: &Bytes, present: &Bytes) -> Author {
    let last_committed = edits.iter().rposition(|edit| alike(&edit.after, committed));
    let mut open = &edits[last_committed.map_or(0, |at| at + 1)..];
    // An edit may have been committed along with other work.
    while let [first, rest @ ..] = open
        && first.is_in(committed)
    {
        open = rest;
    }
    let Some((first, last)) = open.first().zip(open.last()) else { return Author::Others };
    if alike(&first.before, &last.after) {
        return Author::Others;
    }
    let was_discarded = first.applied_to(present).is_some() && !open.iter().any(|edit| edit.is_in(present));
    if was_discarded {
        return Author::Others;
    }
    match open.iter().try_fold(committed.clone(), |content, edit| edit.applied_to(&content)) {
        Some(replayed) if alike(&replayed, committed) => Author::Others,
        Some(replayed) if alike(&replayed, present) => Author::Chat,
        _ => Author::Both,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_neither_committed_nor_taken_back_is_the_chats() {
        // Each letter is a line, with room around it.
        let file =
            |letters: &str| Some(letters.chars().flat_map(|c| format!("{c}\n-\n=\n").into_bytes()).collect());
        for (versions, committed, present, expected) in [
            (&[("ab", "Ab")][..], "ab", "Ab", Author::Chat),
            (&[("ab", "Ab")], "ab", "AB", Author::Both),
            (&[("aB", "AB")], "ab", "AB", Author::Both),
            (&[("ab", "Ab")], "ab", "aB", Author::Others),
            (&[("ab", "Ab")], "ab", "Cb", Author::Both),
            (&[("ab", "Ab")], "Ab", "AB", Author::Others),
            (&[("ab", "Ab")], "AB", "AC", Author::Others),
            (&[("ab", "Ab"), ("Ab", "ab")], "Ab", "ab", Author::Chat),
            (&[("aB", "AB"), ("AB", "aB")], "ab", "aB", Author::Others),
            (&[("ab", "Ab"), ("AB", "aB")], "ab", "aB", Author::Others),
            (&[("ab", "Ab"), ("AB", "CB")], "AB", "CB", Author::Chat),
        ] {
            let edit = |(before, after): &(&str, &str)| Edit { before: file(before), after: file(after) };
            let edits: Vec<Edit> = versions.iter().map(edit).collect();
            assert_eq!(
                author(&edits, &file(committed), &file(present)),
                expected,
                "{versions:?} {committed}"
            );
        }
    }
}
