//! What goes on in the user's own buffers, chat or no chat: completions and lenses.

use super::inline_completion::TypingEvent;
use super::messages::{Op, Report};
use super::shim::Shim;
use super::{inline_completion, lenses};
use crate::project::Project;
use crate::protocol::View;
use std::sync::Arc;
use tokio::sync::mpsc;

pub enum Cue {
    Report(Report),
    /// The user's window is in this project now.
    Project(Arc<Project>),
    /// From a chat, which reads the settings anew for each run.
    Lensing(bool),
}

struct Assistant {
    shim: Shim,
    project: Arc<Project>,
    completions: mpsc::UnboundedSender<TypingEvent>,
    lenses: mpsc::UnboundedSender<View>,
    is_lensing: Option<bool>,
}

pub fn start(shim: Shim, project: Arc<Project>) -> mpsc::UnboundedSender<Cue> {
    let mut assistant = Assistant {
        completions: inline_completion::start(shim.clone(), project.clone()),
        // Lenses come from a buffer's text alone, so any project's index serves.
        lenses: lenses::start(shim.clone(), project.workspace().clone(), project.symbols().clone()),
        is_lensing: None,
        shim,
        project,
    };
    let (cues, mut waiting) = mpsc::unbounded_channel();
    tokio::spawn(async move {
        while let Some(cue) = waiting.recv().await {
            assistant.take(cue).await;
        }
    });
    cues
}

impl Assistant {
    async fn take(&mut self, cue: Cue) {
        match cue {
            Cue::Project(project) => {
                self.project = project;
                self.follow_settings().await;
            }
            Cue::Lensing(enabled) => self.switch_lenses(enabled).await,
            Cue::Report(Report::Options { .. }) => self.follow_settings().await,
            Cue::Report(Report::Inserting) => self.tell_completions(TypingEvent::Begin(self.project.clone())),
            Cue::Report(Report::Typed(typing)) => self.tell_completions(TypingEvent::Typed(typing)),
            Cue::Report(Report::Left) => self.tell_completions(TypingEvent::Cancel),
            Cue::Report(Report::Viewed(view)) => {
                let _ = self.lenses.send(view);
            }
            Cue::Report(Report::Redeemed { ticket, answer }) => self.shim.redeem(ticket, answer),
        }
    }

    fn tell_completions(&self, event: TypingEvent) {
        let _ = self.completions.send(event);
    }

    async fn follow_settings(&mut self) {
        // Broken settings are the chat's to report.
        let Ok(config) = self.project.config(None).await else { return };
        if !config.settings.keymaps {
            self.shim.draw(vec![Op::Unmap]).await;
        }
        self.switch_lenses(config.settings.code_lens).await;
    }

    async fn switch_lenses(&mut self, enabled: bool) {
        if self.is_lensing.replace(enabled) != Some(enabled) {
            self.shim.draw(vec![Op::Lensing { enabled }]).await;
        }
    }
}
