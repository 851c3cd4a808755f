//! All writes to the project: to a file's buffer where it has one, else to the disk.

use super::disk;
use crate::protocol::{Change, Content, Edited, Entry, FileKind, Request, Splice, Step};
use crate::session::Chat;
use crate::text::document::{Document, ensure_storable, to_lf, with_endings_of};
use crate::text::hunks;
use crate::workspace::{LARGEST_FILE, Snapshot, Workspace, on_disk};
use anyhow::{Context, Result, anyhow, bail, ensure};
use std::collections::HashMap;
use std::path::Path;

/// How often an edit is worked out again for a user who keeps typing.
const RACES: usize = 50;
const HAS_UNSAVED_WORK: &str = "it has unsaved changes in the editor";

pub struct Writer<'a> {
    pub workspace: &'a Workspace,
    pub chat: &'a Chat,
}

/// What one change came to.
pub struct Landed {
    pub steps: Vec<Step>,
    pub before: String,
    /// With whatever was typed meanwhile or done by format-on-save.
    pub after: String,
    /// Why the new text is only in the buffer.
    pub unsaved: Option<String>,
    undo: Change,
}

/// A file as it stands.
pub struct Present {
    /// For an unsaved buffer, the bytes that saving it would give.
    pub content: Option<Content>,
    snapshot: Option<Snapshot>,
}

/// A change worked out against the present, ready to be made.
struct Plan {
    present: Present,
    /// What will be at the change's path, or at its destination.
    content: Option<Content>,
    /// The buffer's new text, if the change goes through one.
    raw: Option<String>,
    saves: bool,
}

impl Present {
    fn is_unsaved(&self) -> bool {
        self.snapshot.as_ref().is_some_and(|snapshot| snapshot.unsaved)
    }

    fn text(&self) -> Result<Option<String>> {
        match (&self.content, &self.snapshot) {
            (None, _) => Ok(None),
            (_, Some(snapshot)) => Ok(Some(snapshot.text())),
            (Some(content), _) => Ok(Some(Document::decode(&content.bytes)?.text())),
        }
    }
}

/// `text` stored the way that `like` is.
fn stored_like(like: Option<&Content>, text: &str) -> Result<Content> {
    let document = like.map(|content| Document::decode(&content.bytes)).transpose()?.unwrap_or_default();
    Ok(Content {
        bytes: document.encode(text)?,
        kind: like.map_or(FileKind::File { mode: None }, |content| content.kind),
    })
}

impl Writer<'_> {
    pub async fn present(&self, path: &Path) -> Result<Present> {
        for _ in 0..RACES {
            let mut content = on_disk(path)?;
            let buffer = self.workspace.buffers(false).await?.remove_entry(path);
            let is_text = content.as_ref().is_none_or(|content| content.text().is_some());
            let Some((path, buffer)) = buffer.filter(|(_, buffer)| is_text || buffer.unsaved) else {
                return Ok(Present { content, snapshot: None });
            };
            self.workspace.reload([(&path, &buffer)]).await?;
            let snapshot = self.workspace.snapshot(buffer.id).await?;
            // A save in between would make the user's typing pass for part of the change, which a rewind takes back.
            if on_disk(&path)? != content {
                continue;
            }
            if snapshot.unsaved {
                let stored = stored_like(content.as_ref(), &snapshot.text());
                content = Some(stored.or_else(|_| stored_like(None, &snapshot.raw))?);
            }
            return Ok(Present { content, snapshot: Some(snapshot) });
        }
        bail!("it keeps changing on disk")
    }

    /// Finds what would stop these changes, without making them.
    pub async fn check(&self, changes: &[Change]) -> Result<()> {
        for change in changes {
            self.plan(change).await?;
        }
        Ok(())
    }

    /// Stores every file's old content, then makes all of the changes or none.
    pub async fn apply(&self, changes: &[Change]) -> Result<Vec<Landed>> {
        let mut steps = Vec::new();
        let mut planned: HashMap<&Path, Option<Content>> = HashMap::new();
        for change in changes {
            let mut plan = self.plan(change).await?;
            // A patch may edit a file and then move it.
            if let Some(earlier) = planned.insert(change.path(), plan.content.clone()) {
                (plan.present.content, plan.content) = (earlier.clone(), earlier);
            }
            steps.extend(self.steps(change, &plan)?);
        }
        drop(planned);
        self.chat.append(Entry::Checkpoint { steps });

        let mut landed: Vec<Landed> = Vec::new();
        let mut failure = None;
        for change in changes {
            match self.make(change).await {
                Ok(made) => landed.push(made),
                Err(error) => {
                    failure = Some(error);
                    break;
                }
            }
        }
        if failure.is_some() {
            while let Some(last) = landed.last()
                && self.make(&last.undo).await.is_ok()
            {
                landed.pop();
            }
        }
        self.chat.append(Entry::Changed {
            steps: landed.iter().flat_map(|landed| landed.steps.clone()).collect(),
        });
        match failure {
            None => Ok(landed),
            Some(error) if landed.is_empty() => Err(error.context("nothing was changed")),
            Some(error) => {
                Err(error.context(format!("the first {} changes could not be taken back", landed.len())))
            }
        }
    }

    async fn plan(&self, change: &Change) -> Result<Plan> {
        let plan = async {
            let present = self.present(change.path()).await?;
            let (content, text) = match change {
                Change::Write { before, after, .. } => {
                    let text = self.merged(&present, before.as_deref(), after)?;
                    let content = match &present.snapshot {
                        Some(_) => stored_like(present.content.as_ref(), &text)
                            .or_else(|_| stored_like(None, &text))?,
                        None => stored_like(present.content.as_ref(), &text)?,
                    };
                    (Some(content), Some(to_lf(&text)))
                }
                Change::Restore { content, over, .. } => {
                    ensure!(Content::alike(present.content.as_ref(), over.as_ref()), "it changed meanwhile");
                    ensure!(content.is_some() || !present.is_unsaved(), HAS_UNSAVED_WORK);
                    (content.clone(), content.as_ref().and_then(Content::text))
                }
                Change::Remove { .. } => {
                    ensure!(!present.is_unsaved(), HAS_UNSAVED_WORK);
                    ensure!(present.content.is_some(), "it does not exist");
                    (None, None)
                }
                Change::Move { to, .. } => {
                    let taken =
                        to.symlink_metadata().is_ok() || self.workspace.buffers(true).await?.contains_key(to);
                    ensure!(!taken, "{} exists already", self.workspace.name(to));
                    (present.content.clone(), None)
                }
            };
            let raw = present.snapshot.as_ref().zip(text).map(|(snapshot, text)| {
                ensure!(!snapshot.read_only, "its buffer is read-only");
                let raw = with_endings_of(&snapshot.raw, &text);
                ensure_storable(&snapshot.encoding, &snapshot.raw, &raw).map(|()| raw)
            });
            let saves = !present.is_unsaved() || matches!(change, Change::Restore { save: true, .. });
            anyhow::Ok(Plan { raw: raw.transpose()?, present, content, saves })
        };
        plan.await.with_context(|| format!("cannot change {}", self.workspace.name(change.path())))
    }

    /// The file's new text, with what the user has done since `before` kept.
    fn merged(&self, present: &Present, before: Option<&str>, after: &str) -> Result<String> {
        ensure!(after.len() as u64 <= LARGEST_FILE, "it would be larger than {} MiB", LARGEST_FILE >> 20);
        ensure!(!after.contains('\0'), "the new text has a NUL character");
        if let Some(Content { kind: FileKind::File { mode: Some(mode) }, .. }) = present.content {
            ensure!(mode & 0o222 != 0, "it is read-only");
        }
        match (before, present.text()?) {
            (None, None) => Ok(after.to_owned()),
            (None, Some(_)) => bail!("it was created meanwhile. Read it first"),
            (Some(_), None) => bail!("it was deleted meanwhile"),
            (Some(before), Some(now)) => hunks::merge(before, after, &now)
                .map_err(|line| anyhow!("conflict: the user changed line {line} meanwhile. Their text was kept; read the file again")),
        }
    }

    fn steps(&self, change: &Change, plan: &Plan) -> Result<Vec<Step>> {
        let keep =
            |content: &Option<Content>| content.as_ref().map(|content| self.chat.keep(content)).transpose();
        let (path, before, after) =
            (change.path().to_owned(), keep(&plan.present.content)?, keep(&plan.content)?);
        Ok(match change {
            Change::Move { to, .. } => {
                vec![Step { path, before, after: None }, Step { path: to.clone(), before: None, after }]
            }
            _ => vec![Step { path, before, after }],
        })
    }

    async fn make(&self, change: &Change) -> Result<Landed> {
        let path = change.path();
        for _ in 0..RACES {
            let mut plan = self.plan(change).await?;
            let made = self
                .carry_out(change, &plan)
                .await
                .with_context(|| format!("cannot change {}", self.workspace.name(path)))?;
            if made.stale {
                continue;
            }
            let stays_unsaved = (plan.raw.is_some() && !plan.saves).then(|| "it had unsaved work".to_owned());
            let unsaved = stays_unsaved.or(made.save_error);
            if plan.raw.is_some() && unsaved.is_none() {
                // The user's autocommands may have changed what was saved. What they have typed since is no part of it.
                let (saved, buffer) =
                    (on_disk(path)?, plan.present.snapshot.as_ref().map_or(0, |snapshot| snapshot.buffer));
                if self.workspace.tick(buffer).await == Some(made.tick) {
                    if saved != plan.content
                        && let Some(editor) = &self.workspace.editor
                    {
                        // A formatter may have worked on the file alone.
                        let _ = editor.call(Request::Reload { buffers: vec![buffer] }).await;
                    }
                    plan.content = saved.or(plan.content);
                }
            }
            let text =
                |content: &Option<Content>| content.as_ref().and_then(Content::text).unwrap_or_default();
            let (before, after) = (text(&plan.present.content), text(&plan.content));
            let undo = match (change, plan.present.content.clone()) {
                (Change::Move { from, to }, _) => Change::Move { from: to.clone(), to: from.clone() },

                (_, Some(_)) if plan.raw.is_some() => Change::Write {
                    path: path.to_owned(),
                    before: Some(after.clone()),
                    after: before.clone(),
                },
                (_, content) => Change::Restore {
                    path: path.to_owned(),
                    content,
                    over: plan.content.clone(),
                    save: false,
                },
            };
            return Ok(Landed { steps: self.steps(change, &plan)?, before, after, unsaved, undo });
        }
        bail!("{} kept changing while it was being edited", self.workspace.name(path))
    }

    async fn carry_out(&self, change: &Change, plan: &Plan) -> Result<Edited> {
        let path = change.path();
        let buffer = self.workspace.editor.as_ref().zip(plan.present.snapshot.as_ref());
        if let (Some((editor, snapshot)), Some(raw)) = (buffer, &plan.raw) {
            disk::make_folder_for(path)?;
            return editor.ask(edit_request(snapshot, raw, plan.saves)?).await;
        }
        let follow_up = match (change, &plan.content) {
            (Change::Move { to, .. }, _) => {
                disk::make_folder_for(to)?;
                std::fs::rename(path, to)?;
                buffer.map(|(_, snapshot)| Request::Rename { buffer: snapshot.buffer, to: to.clone() })
            }
            (_, Some(content)) => disk::put(path, content).map(|()| None)?,
            (_, None) => {
                std::fs::remove_file(path)?;
                buffer.map(|(_, snapshot)| Request::Forget { buffer: snapshot.buffer })
            }
        };
        disk::tidy_above(path, &self.workspace.folders.root);
        // The disk has changed by now, so the change counts as made whatever the editor says.
        if let Some(((editor, _), request)) = buffer.zip(follow_up)
            && let Err(error) = editor.call(request).await
        {
            tracing::warn!("the buffer of {} did not follow: {error:#}", path.display());
        }
        Ok(Edited::default())
    }
}

/// The fewest line splices that turn the buffer into `raw`, last first so that none shifts another.
fn edit_request(snapshot: &Snapshot, raw: &str, save: bool) -> Result<Request> {
    fn buffer_lines(raw: &str) -> Vec<&str> {
        raw.strip_suffix('\n').unwrap_or(raw).split('\n').collect()
    }
    let (old, new) =
        (buffer_lines(&snapshot.raw), if raw.is_empty() { Vec::new() } else { buffer_lines(raw) });
    let mut splices = Vec::new();
    for hunk in hunks::between(&old, &new).into_iter().rev() {
        let undecodable = |lines: &[&str]| lines.iter().any(|line| line.contains('\u{fffd}'));
        ensure!(
            !(undecodable(&old[hunk.old.clone()]) && undecodable(&new[hunk.new.clone()])),
            "line {} has bytes that are not text",
            hunk.old.start + 1
        );
        splices.push(Splice {
            from: hunk.old.start,
            to: hunk.old.end,
            lines: new[hunk.new].iter().map(|line| line.to_string()).collect(),
        });
    }
    let final_break = raw.is_empty() || raw.ends_with('\n');
    Ok(Request::Edit { buffer: snapshot.buffer, tick: snapshot.tick, splices, final_break, save })
}
