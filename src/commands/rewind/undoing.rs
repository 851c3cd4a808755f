//! Working out the changes that take a chat's steps back. All questions come before any change.

use crate::changes::stretches::{Histories, Stretch};
use crate::chat::Run;
use crate::protocol::{Change, Choice, Content, Decision, Question, Step, Version, rebased};
use crate::text::document::Document;
use crate::text::hunks;
use anyhow::Result;
use std::path::{Path, PathBuf};

pub struct Undoing<'a> {
    run: &'a Run,
    /// Each can be made only after the one before.
    pub batches: Vec<Vec<Change>>,
    /// What is left as it is, and why.
    pub remarks: Vec<String>,
    /// Something is left because it cannot be read.
    pub has_failed: bool,
}

enum Undo {
    By(Box<Change>),
    Needless,
    Declined,
    Cancelled,
}

/// What a path will hold once the batches so far are made.
#[derive(Default)]
struct Foreseen {
    content: Option<Content>,
    on_disk: Option<Content>,
}

enum Source<'a> {
    Planned(Option<&'a Content>),
    At(PathBuf),
}

impl<'a> Undoing<'a> {
    /// `None` if the user cancels.
    pub async fn of(run: &'a Run, stretches: Vec<Stretch>) -> Option<Self> {
        let mut undoing = Self { run, batches: Vec::new(), remarks: Vec::new(), has_failed: false };
        for stretch in stretches.into_iter().rev() {
            match stretch {
                Stretch::Edits(histories) => undoing.add_edits(histories).await?,
                Stretch::Rename { from, to, departures } => {
                    let name = run.workspace().name(&from);
                    let moved = run.workspace().name(&to);
                    if !undoing.will_exist(&to) {
                        undoing.remarks.push(format!("{moved} is gone, so it was not moved back."));
                        undoing.add_edits(departures).await?;
                    } else if undoing.will_exist(&from) {
                        undoing
                            .remarks
                            .push(format!("{name} exists again, so {moved} was left where it is."));
                    } else {
                        undoing.batches.push(vec![Change::Move { from: to, to: from }]);
                    }
                }
            }
        }
        Some(undoing)
    }

    /// `None` if the user cancels.
    async fn add_edits(&mut self, histories: Histories) -> Option<()> {
        let mut batch = Vec::new();
        for (path, history) in histories {
            let name = self.run.workspace().name(&path);
            match self.undo(&path, &history).await {
                // A folder is emptied before it goes, and made before it is filled.
                Ok(Undo::By(change)) if matches!(*change, Change::Restore { content: None, .. }) => {
                    batch.insert(0, *change)
                }
                Ok(Undo::By(change)) => batch.push(*change),
                Ok(Undo::Needless) => {}
                Ok(Undo::Declined) => {
                    self.remarks.push(format!("{name} has your own changes, and was left as it is."))
                }
                Ok(Undo::Cancelled) => return None,
                Err(error) => {
                    self.remarks.push(format!("{name} was left as it is: {error:#}."));
                    self.has_failed = true;
                }
            }
        }
        if !batch.is_empty() {
            self.batches.push(batch);
        }
        Some(())
    }

    async fn undo(&self, path: &Path, history: &[Step]) -> Result<Undo> {
        let Foreseen { content: now, on_disk } = self.foresee(path).await?;
        let stored = |version: &Option<Version>| match (version, &now) {
            // So a damaged copy matters only if it is needed.
            (Some(version), Some(now)) if version.is_of(now) => {
                Ok(Some(Content::new(now.bytes.clone(), version.kind)))
            }
            _ => version.as_ref().map(|version| self.run.log().kept(version)).transpose(),
        };
        let original =
            stored(&history[0].before)?.map(|original| with_mode_due(original, history, now.as_ref()));
        let kind = |content: &Option<Content>| content.as_ref().map(|content| content.kind);
        if Content::alike(now.as_ref(), original.as_ref()) && kind(&now) == kind(&original) {
            return Ok(Undo::Needless);
        }
        // Going back a change at a time finds the user's edits between the agent's, and after them.
        let mut is_untouched = true;
        let mut is_saved_by_agent = false;
        let mut expected = now.clone();
        let mut merged = text(&now);
        for step in history.iter().rev() {
            let before = stored(&step.before)?;
            let after = stored(&step.after)?;
            is_untouched &= Content::alike(after.as_ref(), expected.as_ref());
            is_saved_by_agent |= Content::alike(after.as_ref(), on_disk.as_ref());
            merged = merged.and_then(|merged| hunks::merge(&text(&after)?, &text(&before)?, &merged).ok());
            expected = before;
        }
        let restoring = |content, save| {
            Undo::By(Box::new(Change::Restore { path: path.to_owned(), content, over: now.clone(), save }))
        };
        if is_untouched {
            return Ok(restoring(original, is_saved_by_agent));
        }
        let mut options = Vec::new();
        if let Some((merged, now)) = merged.zip(now.as_ref()) {
            let content = Content::new(Document::decode(&now.bytes)?.encode(&merged)?, now.kind);
            options.push(("Take back the agent's edits and keep mine", restoring(Some(content), false)));
        }
        options.push(("Leave it as it is", Undo::Declined));
        options
            .push(("Put it back as it was, dropping my changes too", restoring(original, is_saved_by_agent)));
        let title = format!("You changed {} too", self.run.workspace().name(path));
        let options = options.into_iter().map(|(label, undo)| (Choice::item(label), undo)).collect();
        Ok(match self.run.choose(Question::picker(&title), options).await {
            Decision::Yes(undo, _) => undo,
            Decision::No(answer) if answer.unattended => Undo::Declined,
            Decision::No(_) => Undo::Cancelled,
        })
    }

    async fn foresee(&self, path: &Path) -> Result<Foreseen> {
        Ok(match self.source(path) {
            Source::Planned(content) => Foreseen { content: content.cloned(), on_disk: content.cloned() },
            Source::At(path) => {
                let present = self.run.chat().writer().present(&path).await?;
                Foreseen { content: present.content, on_disk: present.on_disk }
            }
        })
    }

    fn will_exist(&self, path: &Path) -> bool {
        match self.source(path) {
            // A folder that is to go stays if it holds something of the user's.
            Source::Planned(None) => self.holds_more_than_planned(path),
            Source::Planned(Some(_)) => true,
            Source::At(path) => path.symlink_metadata().is_ok(),
        }
    }

    fn holds_more_than_planned(&self, folder: &Path) -> bool {
        let mut members = folder.read_dir().into_iter().flatten().flatten();
        members.any(|member| self.will_exist(&member.path()))
    }

    /// Where the content that `path` will have is to be found now.
    fn source(&self, path: &Path) -> Source<'_> {
        let mut path = path.to_owned();
        for change in self.batches.iter().flatten().rev() {
            match change {
                Change::Restore { path: restored, content, .. } if *restored == path => {
                    return Source::Planned(content.as_ref());
                }
                Change::Move { from, .. } if path.starts_with(from) => return Source::Planned(None),
                Change::Move { from, to } => path = rebased(&path, to, from).unwrap_or(path),
                _ => {}
            }
        }
        Source::At(path)
    }
}

fn text(content: &Option<Content>) -> Option<String> {
    content.as_ref()?.text()
}

/// An edit changes no mode or attribute, so those that a file has now are the user's and stay. One that the agent
/// removed gets back those that it then had, unless the user has set the mode of its successor.
fn with_mode_due(original: Content, history: &[Step], now: Option<&Content>) -> Content {
    let removal = history.iter().find(|step| step.after.is_none());
    let removed =
        removal.and_then(|step| step.before.as_ref()).filter(|removed| removed.kind.is_like(original.kind));
    let creation = history.iter().rfind(|step| step.before.is_none());
    let given_mode = creation.and_then(|step| step.after.as_ref()?.kind.mode());
    let is_users = |now: &&Content| {
        let was_set = given_mode.is_some() && given_mode != now.kind.mode();
        now.kind.is_like(original.kind) && (removed.is_none() || was_set || now.kind.is_folder())
    };
    match (now.filter(is_users), removed) {
        (Some(now), _) => Content::new(original.bytes, now.kind),
        (None, Some(removed)) => {
            Content { kind: removed.kind, attributes: removed.attributes.clone(), ..original }
        }
        (None, None) => original,
    }
}
