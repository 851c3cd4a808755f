//! Bracketing a program, so that the ledger records what it changes.

use super::{Chat, Purpose, Run};
use crate::changes::ledger::{Author, Bracket, Effort, Record};
use crate::protocol::{Event, Level};
use crate::text::{clip, count};
use anyhow::{Context, Result};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

/// A look at the tree that takes longer than this shows how far it is.
const PROGRESS_EVERY: Duration = Duration::from_millis(200);
const MOST_NAMED: usize = 8;

impl Run {
    /// Fails, without starting the work, if what it might overwrite cannot be kept.
    pub async fn recording<T>(&self, author: Author, work: impl Future<Output = T>) -> Result<T> {
        let bracket = self.begin_bracket().await.context("not run, since it could not be taken back")?;
        let done = work.await;
        if let Some(bracket) = bracket {
            let chat = self.shared_chat();
            let ending = move || {
                let record = chat.project.ledger().end(bracket, &author, &chat.log);
                chat.tell_of(&record);
            };
            tokio::task::spawn_blocking(ending).await?;
        }
        Ok(done)
    }

    async fn begin_bracket(&self) -> Result<Option<Bracket>> {
        if !self.is_heard() || self.chat().purpose() != Purpose::Conversation {
            return Ok(None);
        }
        if !self.project().folders().is_project() {
            self.chat().warn_once(
                "What commands change is not recorded here: your home folder and / are no project.",
            );
            return Ok(None);
        }
        let Some(bracket) = self.await_picture().await? else {
            self.chat()
                .warn_once("What commands change is not recorded here: the project has too many files.");
            return Ok(None);
        };
        if !bracket.beyond_budget.is_empty() {
            let names = self.chat().names_of(&bracket.beyond_budget);
            self.link().remark(Level::Info, format!("Too large to be recorded, or unreadable: {names}."));
        }
        Ok(Some(bracket))
    }

    async fn await_picture(&self) -> Result<Option<Bracket>> {
        let effort = Arc::new(Effort { stop: self.signals().stop.clone(), ..Effort::default() });
        let chat = self.shared_chat();
        let shared_effort = effort.clone();
        let mut beginning =
            tokio::task::spawn_blocking(move || chat.project.ledger().begin(&chat.log, &shared_effort));
        let mut has_shown_progress = false;
        loop {
            if let Ok(bracket) = tokio::time::timeout(PROGRESS_EVERY, &mut beginning).await {
                if has_shown_progress {
                    self.link().emit(Event::Progress { text: String::new() });
                }
                return bracket?;
            }
            let text = match effort.total.load(Ordering::Relaxed) {
                0 => "Looking at the project".to_owned(),
                total => format!("Keeping copies: {} of {total} files", effort.done.load(Ordering::Relaxed)),
            };
            self.link().emit(Event::Progress { text });
            has_shown_progress = true;
        }
    }
}

impl Chat {
    /// Records what a program changed while the chat's last host died under it.
    pub(super) fn recover_bracket(&self) {
        let Some(record) = self.project.ledger().recover(&self.log) else { return };
        if record.files > 0 {
            let files = count(record.files, "file");
            let text = format!(
                "Misar stopped while a program ran. Since it began, {files} changed; /rewind asks about each."
            );
            self.log.note(Level::Warning, text);
        }
        self.tell_of(&record);
    }

    fn tell_of(&self, record: &Record) {
        let cause = record.failure.as_deref().unwrap_or("too large, unreadable, or gone from git");
        if !record.unrecorded.is_empty() {
            let text = format!("Changed, but not recorded ({cause}): {}.", self.names_of(&record.unrecorded));
            self.log.note(Level::Warning, text);
        } else if record.failure.is_some() {
            self.log.note(Level::Warning, format!("What this changed may not all be recorded: {cause}."));
        }
    }

    fn names_of(&self, paths: &[PathBuf]) -> String {
        let name = |path: &PathBuf| clip::headline(&self.workspace.name(path), 120);
        let mut names: Vec<String> = paths.iter().take(MOST_NAMED).map(name).collect();
        if paths.len() > MOST_NAMED {
            names.push(format!("and {} more", paths.len() - MOST_NAMED));
        }
        names.join(", ")
    }

    fn warn_once(&self, text: &str) {
        if self.warned.lock().unwrap().insert(text.to_owned()) {
            self.link.remark(Level::Warning, text);
        }
    }
}
