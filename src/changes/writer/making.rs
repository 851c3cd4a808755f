//! Carrying out one change, and making the editor's buffers follow.

use super::plan::{Edit, Effect, Plan};
use super::{Landed, RACES, Writer};
use crate::changes::attributes;
use crate::changes::disk::{self, Draft};
use crate::protocol::{Change, Content, Edited, EditorRequest, Splice, Step, rebased};
use crate::text::document::to_lf;
use crate::text::hunks;
use crate::workspace::{Snapshot, entry_on_disk, fingerprint, paths};
use anyhow::{Context, Result, bail};
use std::collections::BTreeMap;
use std::path::Path;

enum Attempt {
    Made(Box<Landed>),
    /// The plan is out of date, and nothing was done.
    Stale,
}

impl Attempt {
    fn made(landed: Landed) -> Self {
        Self::Made(Box::new(landed))
    }
}

impl Writer<'_> {
    pub(super) async fn make(&self, change: &Change) -> Result<Landed> {
        let name = self.workspace.name(change.path());
        for _ in 0..RACES {
            let plan = self.plan(change).await?;
            let attempt = self.carry_out(&plan).await.with_context(|| format!("cannot change {name}"))?;
            if let Attempt::Made(landed) = attempt {
                return Ok(*landed);
            }
        }
        bail!("{name} kept changing while it was being edited")
    }

    async fn carry_out(&self, plan: &Plan<'_>) -> Result<Attempt> {
        let steps = self.steps(plan)?;
        let before = plan.present.text().ok().flatten().unwrap_or_default();
        let landed = Landed { steps, before, ..Landed::default() };
        match &plan.effect {
            Effect::Nothing => Ok(Attempt::made(landed)),
            Effect::Chmod(folder) => {
                disk::settle(plan.path, folder);
                Ok(Attempt::made(Landed { undo: Some(plan.restoring_over(Some(folder.clone()))), ..landed }))
            }
            Effect::Rename(to) => {
                self.rename(plan.path, to).await?;
                let undo = Some(Change::Move { from: to.to_path_buf(), to: plan.path.to_owned() });
                Ok(Attempt::made(Landed { undo, ..landed }))
            }
            Effect::Remove => self.remove(plan, landed).await,
            Effect::Put(content) => self.put(plan, content, landed).await,
            Effect::Edit(edit) => self.edit(plan, edit, landed).await,
        }
    }

    async fn rename(&self, from: &Path, to: &Path) -> Result<()> {
        let buffers = self.workspace.buffers(false).await?;
        disk::make_folder_for(to)?;
        let in_the_way = buffers.values().filter(|buffer| paths::resolved(&buffer.swap).starts_with(from));
        let swapped: Vec<u64> = in_the_way.map(|buffer| buffer.id).collect();
        self.tell(EditorRequest::Swap { buffers: swapped.clone(), wanted: false }).await;
        let renamed = std::fs::rename(from, to);
        for (path, buffer) in &buffers {
            if renamed.is_ok()
                && let Some(to) = rebased(path, from, to)
            {
                self.tell(EditorRequest::Follow { buffer: buffer.id, to }).await;
            }
        }
        self.tell(EditorRequest::Swap { buffers: swapped, wanted: true }).await;
        Ok(renamed?)
    }

    async fn remove(&self, plan: &Plan<'_>, landed: Landed) -> Result<Attempt> {
        if plan.is_stale()? {
            return Ok(Attempt::Stale);
        }
        if !disk::remove(plan.path)? {
            return Ok(Attempt::made(Landed::default()));
        }
        if let Some(buffer) = &plan.present.buffer {
            self.tell(EditorRequest::Forget { buffer: buffer.id }).await;
        }
        Ok(Attempt::made(Landed { undo: Some(plan.restoring_over(None)), ..landed }))
    }

    async fn put(&self, plan: &Plan<'_>, content: &Content, mut landed: Landed) -> Result<Attempt> {
        let draft = Draft::prepare(plan.path, content)?;
        // The lock holds off other Misars, but no other program.
        if plan.is_stale()? {
            return Ok(Attempt::Stale);
        }
        draft.commit()?;
        // A rewind tells a later chmod by the mode that a new file was given.
        if let Ok(Some(made)) = entry_on_disk(plan.path)
            && let [Step { after: Some(version), .. }] = &mut landed.steps[..]
        {
            version.kind = made.kind;
        }
        self.refresh(plan).await;
        landed.after = plan.present.text_of(content).unwrap_or_default();
        landed.undo = Some(plan.restoring_over(Some(content.clone())));
        Ok(Attempt::made(landed))
    }

    async fn edit(&self, plan: &Plan<'_>, edit: &Edit, mut landed: Landed) -> Result<Attempt> {
        let editor = self.workspace.editor.as_ref().context("there is no editor")?;
        let snapshot = plan.present.snapshot.as_ref().context("it has no buffer")?;
        let old_attributes = attributes::of(plan.path).ok();
        disk::make_folder_for(plan.path)?;
        let on_disk = plan.present.on_disk.as_ref();
        let save_over = edit.saves.then(|| on_disk.map(|file| fingerprint(&file.bytes)).unwrap_or_default());
        let edited: Edited = editor.ask(edit_request(snapshot, &edit.raw, save_over)).await?;
        if edited.stale {
            return Ok(Attempt::Stale);
        }
        landed.after = to_lf(&edit.raw);
        landed.unsaved = if edit.saves { edited.save_error } else { Some("it had unsaved work".to_owned()) };
        let mut made = edit.content.clone();
        if landed.unsaved.is_none() {
            // An editor may save by making a new file, and not pass all of these on.
            if let Some(old) = &old_attributes {
                attributes::put_back(plan.path, old);
            }
            if edit.content.attributes.is_some() || on_disk.is_none_or(|file| file.kind != edit.content.kind)
            {
                disk::settle(plan.path, &edit.content);
            }
            // The user's autocommands may have changed what was saved. What they have typed since is no part of it.
            if let Ok(Some(saved)) = entry_on_disk(plan.path)
                && self.workspace.tick(snapshot.buffer).await == Some(edited.tick)
            {
                if saved != edit.content || on_disk.is_some_and(|file| file.kind != saved.kind) {
                    self.refresh(plan).await;
                    self.note_saved(plan, &saved, &mut landed);
                }
                made = saved;
            }
        }
        landed.undo = Some(match plan.present.content {
            Some(_) => Change::Write {
                path: plan.path.to_owned(),
                before: Some(landed.after.clone()),
                after: landed.before.clone(),
            },
            None => plan.restoring_over(Some(made)),
        });
        Ok(Attempt::made(landed))
    }

    fn note_saved(&self, plan: &Plan, saved: &Content, landed: &mut Landed) {
        if let Some(text) = plan.present.text_of(saved) {
            landed.after = text;
        }
        // Where no copy can be kept, a rewind takes the difference for the user's own, and asks.
        if let Ok(version) = self.chat.keep(saved)
            && let [step] = &mut landed.steps[..]
        {
            step.after = Some(version);
        }
    }

    async fn refresh(&self, plan: &Plan<'_>) {
        let Some(buffer) = plan.present.buffer.clone() else { return };
        if let Err(error) = self.workspace.refresh(&BTreeMap::from([(plan.path.to_owned(), buffer)])).await {
            tracing::warn!("the buffer of {} was not reloaded: {error:#}", plan.path.display());
        }
    }

    /// For what goes with a change on disk, which counts as made whatever the editor says.
    async fn tell(&self, request: EditorRequest) {
        if let Some(editor) = &self.workspace.editor
            && let Err(error) = editor.call(request).await
        {
            tracing::warn!("a buffer did not follow its file: {error:#}");
        }
    }
}

impl Plan<'_> {
    fn is_stale(&self) -> Result<bool> {
        Ok(entry_on_disk(self.path)? != self.present.on_disk)
    }

    fn restoring_over(&self, over: Option<Content>) -> Change {
        Change::Restore {
            path: self.path.to_owned(),
            content: self.present.content.clone(),
            over,
            save: false,
        }
    }
}

/// The fewest line splices that turn the buffer into `raw`, last first so that none shifts another.
fn edit_request(snapshot: &Snapshot, raw: &str, save_over: Option<String>) -> EditorRequest {
    fn buffer_lines(raw: &str) -> Vec<&str> {
        raw.strip_suffix('\n').unwrap_or(raw).split('\n').collect()
    }
    let old = buffer_lines(&snapshot.raw);
    let new = if raw.is_empty() { Vec::new() } else { buffer_lines(raw) };
    let splice = |hunk: hunks::Hunk| Splice {
        from: hunk.old.start,
        to: hunk.old.end,
        lines: new[hunk.new].iter().map(|line| snapshot.as_shown(line)).collect(),
    };
    let splices = hunks::between(&old, &new).into_iter().rev().map(splice).collect();
    let final_break = raw.is_empty() || raw.ends_with('\n');
    EditorRequest::Edit { buffer: snapshot.buffer, tick: snapshot.tick, splices, final_break, save_over }
}
