//! Working out the changes that take a chat's steps back. All questions come before any change.

use super::modes::with_mode_due;
use super::schedule::{Schedule, Source};
use crate::changes::stretches::{Histories, Stretch};
use crate::chat::Run;
use crate::protocol::{Cause, Change, Choice, Content, Decision, Question, Step, Version};
use crate::text::document::Document;
use crate::text::hunks;
use crate::workspace::paths;
use anyhow::{Result, ensure};
use std::collections::HashSet;
use std::path::{Path, PathBuf};

pub struct Undoing<'a> {
    run: &'a Run,
    pub schedule: Schedule,
    /// What is left as it is, and why.
    pub remarks: Vec<String>,
    /// Something is left because it cannot be read.
    pub has_failed: bool,
    /// The user's answer for all the files whose author is uncertain.
    for_all_uncertain: Option<Uncertain>,
}

enum Undo {
    By(Box<Change>),
    Needless,
    /// With why, as the end of a sentence about the file.
    Left(&'static str),
    Cancelled,
}

#[derive(Clone, Copy, PartialEq)]
enum Uncertain {
    TakeBack,
    Leave,
}

/// What a path will hold once the changes so far are made.
#[derive(Default)]
struct Foreseen {
    content: Option<Content>,
    on_disk: Option<Content>,
}

/// What going back through a file's steps, one at a time, comes to.
struct Retraced {
    /// The user has changed it neither between the steps nor after them.
    is_untouched: bool,
    is_saved_by_agent: bool,
    /// Its text with only the user's changes, if those overlap with no step.
    merged: Option<String>,
}

const HAS_OWN_CHANGES: &str = "has your own changes";
const MAY_BE_ANOTHERS: &str = "may have been changed by somebody else";

impl<'a> Undoing<'a> {
    /// `None` if the user cancels.
    pub async fn of(run: &'a Run, stretches: Vec<Stretch>) -> Option<Self> {
        let mut undoing = Self {
            run,
            schedule: Schedule::default(),
            remarks: Vec::new(),
            has_failed: false,
            for_all_uncertain: None,
        };
        for stretch in stretches.into_iter().rev() {
            match stretch {
                Stretch::Edits(histories) => undoing.add_edits(histories).await?,
                Stretch::Rename { from, to, departures } => {
                    let name = run.workspace().name(&from);
                    let moved = run.workspace().name(&to);
                    if !undoing.schedule.will_exist(&to) {
                        undoing.remarks.push(format!("{moved} is gone, so it was not moved back."));
                        undoing.add_edits(departures).await?;
                    } else if undoing.schedule.will_exist(&from) {
                        undoing
                            .remarks
                            .push(format!("{name} exists again, so {moved} was left where it is."));
                    } else {
                        undoing.schedule.add_move(to, from);
                    }
                }
            }
        }
        Some(undoing)
    }

    /// `None` if the user cancels.
    async fn add_edits(&mut self, histories: Histories) -> Option<()> {
        let mut restores = Vec::new();
        // What lies in one of these will not be there, even if a link leads to something by that name now.
        let mut new_folders: HashSet<PathBuf> = HashSet::new();
        for (path, history) in histories {
            let is_in_new_folder = path.parent().is_some_and(|folder| new_folders.contains(folder));
            let foreseen = if is_in_new_folder { Ok(Foreseen::default()) } else { self.foresee(&path).await };
            let undo = match foreseen {
                Ok(foreseen) => self.undo(&path, &history, foreseen).await,
                Err(error) => Err(error),
            };
            let name = || self.run.workspace().name(&path);
            match undo {
                Ok(Undo::By(change)) => {
                    if makes_folder(&change) {
                        new_folders.insert(path);
                    }
                    restores.push(*change);
                }
                Ok(Undo::Needless) => {}
                Ok(Undo::Left(why)) => self.remarks.push(format!("{} {why}, and was left as it is.", name())),
                Ok(Undo::Cancelled) => return None,
                Err(error) => {
                    self.remarks.push(format!("{} was left as it is: {error:#}.", name()));
                    self.has_failed = true;
                }
            }
        }
        self.schedule.add_restores(restores);
        Some(())
    }

    async fn undo(&mut self, path: &Path, history: &[Step], foreseen: Foreseen) -> Result<Undo> {
        let now = &foreseen.content;
        let original =
            self.stored(&history[0].before, now)?.map(|old| with_mode_due(old, history, now.as_ref()));
        if is_as_before(now.as_ref(), original.as_ref(), history) {
            return Ok(Undo::Needless);
        }
        let retraced = self.retrace(history, &foreseen)?;
        let restoring = |content, save| {
            Undo::By(Box::new(Change::Restore { path: path.to_owned(), content, over: now.clone(), save }))
        };
        let name = self.run.workspace().name(path);
        let is_uncertain =
            history.iter().any(|step| step.provenance.cause == Cause::Uncertain && step.is_of_file());
        if retraced.is_untouched {
            let wish =
                if is_uncertain { self.ask_about_uncertain(&name).await } else { Some(Uncertain::TakeBack) };
            return Ok(match wish {
                Some(Uncertain::TakeBack) => restoring(original, retraced.is_saved_by_agent),
                Some(Uncertain::Leave) => Undo::Left(MAY_BE_ANOTHERS),
                None => Undo::Cancelled,
            });
        }
        let mut options = Vec::new();
        if let Some((merged, now)) = retraced.merged.zip(now.as_ref()) {
            let kind = original.as_ref().map_or(now.kind, |original| original.kind);
            let content = Content::new(Document::decode(&now.bytes)?.encode(&merged)?, kind);
            options.push(("Take back the agent's edits and keep mine", restoring(Some(content), false)));
        }
        options.push(("Leave it as it is", Undo::Left(HAS_OWN_CHANGES)));
        options.push((
            "Put it back as it was, dropping my changes too",
            restoring(original, retraced.is_saved_by_agent),
        ));
        let options = options.into_iter().map(|(label, undo)| (Choice::item(label), undo)).collect();
        Ok(match self.run.choose(Question::picker(&format!("You changed {name} too")), options).await {
            Decision::Yes(undo, _) => undo,
            Decision::No(answer) if answer.unattended => Undo::Left(HAS_OWN_CHANGES),
            Decision::No(_) => Undo::Cancelled,
        })
    }

    /// `None` if the user cancels.
    async fn ask_about_uncertain(&mut self, name: &str) -> Option<Uncertain> {
        enum Reach {
            This,
            All,
        }
        if self.for_all_uncertain.is_some() {
            return self.for_all_uncertain;
        }
        let options = vec![
            (Choice::item("Leave it as it is"), (Uncertain::Leave, Reach::This)),
            (Choice::item("Put it back as it was"), (Uncertain::TakeBack, Reach::This)),
            (Choice::item("Leave all such files"), (Uncertain::Leave, Reach::All)),
            (Choice::item("Put all such files back"), (Uncertain::TakeBack, Reach::All)),
        ];
        let (wish, reach) =
            match self.run.choose(Question::picker(&format!("{name} {MAY_BE_ANOTHERS}")), options).await {
                Decision::Yes(choice, _) => choice,
                Decision::No(answer) if answer.unattended => (Uncertain::Leave, Reach::All),
                Decision::No(_) => return None,
            };
        if let Reach::All = reach {
            self.for_all_uncertain = Some(wish);
        }
        Some(wish)
    }

    fn retrace(&self, history: &[Step], foreseen: &Foreseen) -> Result<Retraced> {
        let now = &foreseen.content;
        let mut retraced = Retraced { is_untouched: true, is_saved_by_agent: false, merged: None };
        let mut expected = now.clone();
        for step in history.iter().rev() {
            let after = self.stored(&step.after, now)?;
            retraced.is_untouched &= Content::alike(after.as_ref(), expected.as_ref());
            retraced.is_saved_by_agent |= Content::alike(after.as_ref(), foreseen.on_disk.as_ref());
            expected = self.stored(&step.before, now)?;
        }
        if !retraced.is_untouched {
            retraced.merged = text(now);
            for step in history.iter().rev() {
                let before = text(&self.stored(&step.before, now)?);
                let after = text(&self.stored(&step.after, now)?);
                retraced.merged =
                    retraced.merged.and_then(|merged| hunks::merge(&after?, &before?, &merged).ok());
            }
        }
        Ok(retraced)
    }

    /// A version that the file holds now is not read, so a damaged copy matters only if it is needed.
    fn stored(&self, version: &Option<Version>, now: &Option<Content>) -> Result<Option<Content>> {
        match (version, now) {
            (Some(version), Some(now)) if version.is_of(now) => {
                Ok(Some(Content::new(now.bytes.clone(), version.kind)))
            }
            _ => version.as_ref().map(|version| self.run.log().kept(version)).transpose(),
        }
    }

    async fn foresee(&self, path: &Path) -> Result<Foreseen> {
        Ok(match self.schedule.source(path) {
            Source::Planned(content) => Foreseen { content: content.cloned(), on_disk: content.cloned() },
            Source::At(path) => {
                let leads_elsewhere = path.parent().is_some_and(|folder| paths::resolved(folder) != folder);
                ensure!(!leads_elsewhere, "its folder has become a link");
                let present = self.run.chat().writer().present(&path).await?;
                Foreseen { content: present.content, on_disk: present.on_disk }
            }
        })
    }
}

fn makes_folder(change: &Change) -> bool {
    let is_folder =
        |content: &Option<Content>| content.as_ref().is_some_and(|content| content.kind.is_folder());
    matches!(change, Change::Restore { content, over, .. } if is_folder(content) && !is_folder(over))
}

/// A buffer may spell the same text in other bytes. A program that does so has changed the file.
fn is_as_before(now: Option<&Content>, original: Option<&Content>, history: &[Step]) -> bool {
    let (Some(now), Some(original)) = (now, original) else { return now.is_none() && original.is_none() };
    let only_edits = history.iter().all(|step| step.provenance.cause == Cause::Edit);
    now.kind == original.kind
        && (now.bytes == original.bytes || only_edits && Content::alike(Some(now), Some(original)))
}

fn text(content: &Option<Content>) -> Option<String> {
    content.as_ref()?.text()
}
