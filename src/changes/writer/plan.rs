//! A change worked out against the present, and the steps that record it.

use super::Writer;
use super::present::Present;
use crate::changes::attributes;
use crate::protocol::{Change, Content, FileKind, Step, Way, rebased};
use crate::text::document::{ensure_strays_kept, to_lf, with_endings_of};
use crate::text::hunks;
use crate::workspace::{LARGEST_FILE, is_folder, on_disk, search};
use anyhow::{Context, Result, anyhow, bail, ensure};
use std::path::Path;
use tokio_util::sync::CancellationToken;

const HAS_UNSAVED_WORK: &str = "it has unsaved changes in the editor";

/// Why a change is refused that the user has ruled out.
#[derive(Debug)]
pub enum ReadOnly {
    File,
    Buffer,
}

impl std::fmt::Display for ReadOnly {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(match self {
            Self::File => "it is read-only",
            Self::Buffer => "its buffer is read-only",
        })
    }
}

impl std::error::Error for ReadOnly {}

pub(super) struct Plan<'a> {
    pub path: &'a Path,
    pub present: Present,
    pub effect: Effect<'a>,
}

pub(super) enum Effect<'a> {
    Nothing,
    Rename(&'a Path),
    Remove,
    Put(Content),
    /// Gives a folder this mode.
    Chmod(Content),
    Edit(Edit),
}

/// A change through the file's buffer.
pub(super) struct Edit {
    /// The buffer's new text.
    pub raw: String,
    /// What saving it should give.
    pub content: Content,
    pub saves: bool,
}

impl Writer<'_> {
    pub(super) async fn plan<'a>(&self, change: &'a Change) -> Result<Plan<'a>> {
        self.work_out(change)
            .await
            .with_context(|| format!("cannot change {}", self.workspace.name(change.path())))
    }

    async fn work_out<'a>(&self, change: &'a Change) -> Result<Plan<'a>> {
        let path = change.path();
        let mut present = match change {
            Change::Move { .. } => Present::default(),
            _ => self.present(path).await?,
        };
        let effect = match change {
            Change::Write { before, after, .. } => writing(&present, before.as_deref(), after)?,
            Change::Restore { content, over, save, .. } => {
                restoring(&present, content.as_ref(), over.as_ref(), *save)?
            }
            Change::Remove { .. } => {
                ensure!(!present.is_unsaved(), HAS_UNSAVED_WORK);
                ensure!(present.content.is_some(), "it does not exist");
                Effect::Remove
            }
            Change::Move { to, .. } => {
                ensure!(path.symlink_metadata().is_ok(), "it does not exist");
                let unsaved = self.workspace.buffers(true).await?;
                let is_taken =
                    to.symlink_metadata().is_ok() || unsaved.keys().any(|file| file.starts_with(to));
                ensure!(!is_taken, "{} exists already", self.workspace.name(to));
                Effect::Rename(to)
            }
        };
        if let Effect::Remove = effect
            && let Some(content) = &mut present.content
        {
            content.attributes = attributes::of(path).ok();
        }
        Ok(Plan { path, present, effect })
    }

    /// Stores the versions that they name.
    pub(super) fn steps(&self, plan: &Plan) -> Result<Vec<Step>> {
        let after = match &plan.effect {
            Effect::Nothing => return Ok(Vec::new()),
            Effect::Rename(to) => return self.steps_of_rename(plan.path, to),
            Effect::Remove => None,
            Effect::Put(content) | Effect::Chmod(content) | Effect::Edit(Edit { content, .. }) => {
                Some(self.chat.keep(content)?)
            }
        };
        let before = plan.present.content.as_ref().map(|content| self.chat.keep(content)).transpose()?;
        Ok(vec![Step::new(plan.path.to_owned(), before, after, Way::Written)])
    }

    /// A rewind renames it back. The project's own files are stored too, for `/diff` and the git tools.
    fn steps_of_rename(&self, from: &Path, to: &Path) -> Result<Vec<Step>> {
        let mut files = if is_folder(from) {
            search::files(from, &CancellationToken::new(), |_| true)
        } else {
            vec![from.to_owned()]
        };
        files.sort();
        let mut steps = vec![Step::new(from.to_owned(), None, None, Way::Renamed(to.to_owned()))];
        for file in files {
            let Ok(Some(content)) = on_disk(&file) else { continue };
            let version = self.chat.keep(&Content { attributes: attributes::of(&file).ok(), ..content })?;
            let arrival = rebased(&file, from, to).context("a file lies outside its folder")?;
            steps.push(Step::new(file, Some(version.clone()), None, Way::Carried));
            steps.push(Step::new(arrival, None, Some(version), Way::Carried));
        }
        Ok(steps)
    }
}

fn writing(present: &Present, before: Option<&str>, after: &str) -> Result<Effect<'static>> {
    let text = merged(present, before, after)?;
    if let Some(raw) = raw_for_buffer(present, &to_lf(&text))? {
        let content = present.with_buffer_text(&text);
        return Ok(Effect::Edit(Edit { raw, content, saves: !present.is_unsaved() }));
    }
    // Some encodings spell a character in two ways.
    if let Some(now) = present.text()?
        && let Some(content) = &present.content
    {
        ensure!(present.with_text(&now)?.bytes == content.bytes, "its encoding would not be kept");
    }
    Ok(Effect::Put(present.with_text(&text)?))
}

/// The file's new text, with what the user has done since `before` kept.
fn merged(present: &Present, before: Option<&str>, after: &str) -> Result<String> {
    ensure!(after.len() as u64 <= LARGEST_FILE, "it would be larger than {} MiB", LARGEST_FILE >> 20);
    ensure!(!after.contains('\0'), "the new text has a NUL character");
    match present.content.as_ref().map(|content| content.kind) {
        Some(FileKind::File { mode: Some(mode) }) => ensure!(mode & 0o222 != 0, ReadOnly::File),
        Some(FileKind::Folder { .. }) => bail!("it is a folder"),
        Some(FileKind::Link) => bail!("it has become a link"),
        _ => {}
    }
    match (before, present.text()?) {
        (None, None) => Ok(after.to_owned()),
        (None, Some(_)) => bail!("it was created meanwhile. Read it first"),
        (Some(_), None) => bail!("it was deleted meanwhile"),
        (Some(before), Some(now)) => {
            ensure_strays_kept(before, after)?;
            hunks::merge(before, after, &now).map_err(|line| {
                anyhow!("conflict: the user changed line {line} meanwhile. Their text was kept; read the file again")
            })
        }
    }
}

fn restoring(
    present: &Present,
    content: Option<&Content>,
    over: Option<&Content>,
    save: bool,
) -> Result<Effect<'static>> {
    if present.is_folder()
        && let Some(folder) = content.filter(|content| content.kind.is_folder())
    {
        // Without `over`, it only had to be there.
        let is_chmod = over.is_some_and(|over| over.kind.is_folder() && over.kind != folder.kind);
        return Ok(if is_chmod { Effect::Chmod(folder.clone()) } else { Effect::Nothing });
    }
    ensure!(Content::alike(present.content.as_ref(), over), "it changed meanwhile");
    if let Some(content) = content
        && let Some(text) = present.text_of(content)
        && (present.is_unsaved() || present.with_buffer_text(&text).bytes == content.bytes)
        && let Some(raw) = raw_for_buffer(present, &text)?
    {
        return Ok(Effect::Edit(Edit {
            raw,
            content: content.clone(),
            saves: save || !present.is_unsaved(),
        }));
    }
    ensure!(!present.is_unsaved(), HAS_UNSAVED_WORK);
    Ok(content.cloned().map_or(Effect::Remove, Effect::Put))
}

/// `text` with the buffer's line endings; `None` if it has to go straight to the disk.
fn raw_for_buffer(present: &Present, text: &str) -> Result<Option<String>> {
    let Some(snapshot) = &present.snapshot else { return Ok(None) };
    ensure!(!snapshot.read_only, ReadOnly::Buffer);
    let raw = with_endings_of(&snapshot.raw, text);
    snapshot.ensure_storable(&raw)?;
    if snapshot.can_hold(&raw) {
        return Ok(Some(raw));
    }
    let is_convertible = !snapshot.unsaved && snapshot.charset.is_some();
    ensure!(is_convertible, "Vim's 'encoding' is not utf-8, so its buffer cannot hold the new text");
    Ok(None)
}
