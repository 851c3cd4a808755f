//! Which stored chat to open, and making it fit to go on with.

use super::{Chat, Grants, Run};
use crate::config::{Config, Settings};
use crate::log::{Store, StoredChat};
use crate::protocol::{Entry, Level, Mode, ModelChoice, Signals, refuse};
use crate::text::{clip, same_name};
use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use std::time::Duration;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Start {
    /// In an editor, its last chat if that is recent; else a new one.
    #[default]
    Usual,
    /// The project's last chat, however old and whoever ran it.
    Latest,
    Chat(String),
    /// The chat of a host that died. It may never have been stored.
    Again(String),
}

pub enum Opening {
    Find(Start),
    Take(Box<StoredChat>),
    /// A new chat, with this model in place of the settings' own.
    Blank(Option<ModelChoice>),
}

impl Chat {
    pub async fn ensure_open(self: &Arc<Self>) -> Result<()> {
        let mut pending = self.opening.lock().await;
        if pending.is_none() {
            return Ok(());
        }
        let config = self.project.config(None).await?;
        let Some(opening) = pending.take() else { return Ok(()) };
        let chat = self.clone();
        tokio::task::spawn_blocking(move || chat.open(opening, config)).await?
    }

    fn open(self: Arc<Self>, opening: Opening, config: Arc<Config>) -> Result<()> {
        let stored = match opening {
            Opening::Find(start) => {
                self.tidy(&config.settings);
                find(
                    self.project.store(),
                    start,
                    &config.settings,
                    self.project.capabilities().outlasts_runs,
                )?
            }
            Opening::Take(stored) => Some(*stored),
            Opening::Blank(None) => None,
            Opening::Blank(choice) => {
                self.log.append(Entry::Model { choice });
                None
            }
        };
        let is_stored = stored.is_some();
        let is_copy = stored.as_ref().is_some_and(|stored| stored.is_copy);
        if let Some(stored) = stored {
            self.log.become_stored(stored);
        }
        Run::new(self.clone(), config.clone(), Signals::default()).announce();
        self.log.show();
        if is_copy {
            self.link.remark(Level::Info, "That chat is open in another Misar, so this is a copy of it.");
        }
        if is_stored {
            self.settle_crash();
            self.drop_switches(&config);
            self.keep_model(&config);
        }
        Ok(())
    }

    /// Deletes the chats that have expired, and the copies that only they needed.
    fn tidy(&self, settings: &Settings) {
        // Storing nothing from now on is no order to delete what there is.
        let retention = settings.session_retention_hours.map(hours).filter(|age| !age.is_zero());
        let deleted = retention.map_or(0, |age| self.project.store().prune(age));
        self.project.ledger().tidy(deleted > 0);
    }

    /// Takes back what would not have outlasted closing the chat.
    pub fn forget_leave(&self) {
        *self.grants() = Grants::default();
        if self.log.state().mode == Some(Mode::BypassPermissions) {
            self.log.append(Entry::Mode { mode: None });
        }
    }

    fn settle_crash(&self) {
        for path in self.writer().recover() {
            let name = self.workspace.name(&path);
            self.log.note(
                Level::Warning,
                format!("A crash had left {name} half written. Its earlier content is back."),
            );
        }
        if !self.log.state().open_calls().is_empty() || self.log.state().stage().is_some() {
            self.recover_bracket();
        }
        self.close_open_calls(
            "interrupted",
            "Misar stopped before this call had a result. It may have run in part or whole: check before repeating it.",
        );
        if self.project.capabilities().outlasts_runs {
            self.remind_of_workflow();
        }
    }

    /// Drops the switches that must not come back, and those that a flag outranks.
    fn drop_switches(&self, config: &Config) {
        let flags = &config.sources.flags;
        self.forget_leave();
        if flags.mode.is_some() && self.log.state().mode.is_some() {
            self.log.append(Entry::Mode { mode: None });
        }
        let switch = self.log.state().model.clone();
        match (switch, &flags.provider, &flags.model) {
            (Some(_), Some(_), _) => self.log.append(Entry::Model { choice: None }),
            (Some(switch), None, Some(model)) => {
                self.log.append(Entry::Model { choice: Some(ModelChoice { model: model.clone(), ..switch }) })
            }
            _ => {}
        }
        if flags.persona.is_some() && self.log.state().persona.is_some() {
            self.log.append(Entry::Persona { persona: None });
        }
    }

    /// A reopened chat stays with its provider, if the settings alone would send it to another.
    fn keep_model(&self, config: &Config) {
        let is_switched = self.log.state().model.is_some();
        let Some(mut served) = self.log.state().served.clone() else { return };
        if is_switched || config.is_told_provider() || same_name(&served.provider, &config.settings.provider)
        {
            return;
        }
        if let Some(model) = &config.sources.flags.model {
            served.model.clone_from(model);
        }
        let provider = clip::headline(&served.provider, 80);
        let text = format!(
            "This chat stays with the provider {provider}. /model switches it, and /new starts another."
        );
        self.link.remark(Level::Info, text);
        *self.kept_model.lock().unwrap() = Some(served);
    }
}

fn hours(hours: f64) -> Duration {
    Duration::try_from_secs_f64(hours * 3600.0).unwrap_or(Duration::MAX)
}

/// `None` if the chat is to be a new one.
fn find(store: &Store, start: Start, settings: &Settings, restores: bool) -> Result<Option<StoredChat>> {
    let retention = settings.session_retention_hours.map(hours);
    match start {
        Start::Usual if restores && retention != Some(Duration::ZERO) => {
            let mut recent = store.list().take_while(|chat| chat.age < hours(settings.restore_session_hours));
            match recent.find(|chat| chat.frontend == store.frontend) {
                Some(chat) => store.open(&chat.id),
                None => Ok(None),
            }
        }
        Start::Usual => Ok(None),
        Start::Latest => match store.list().next() {
            Some(chat) => store.open_or_copy(&chat.id).map(Some),
            None => refuse!("This project has no chat to continue."),
        },
        Start::Again(id) if !store.has(&id) => Ok(None),
        Start::Chat(id) | Start::Again(id) => store.open_or_copy(&id).map(Some),
    }
}
