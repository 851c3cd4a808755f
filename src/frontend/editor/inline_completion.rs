//! The task that turns keystrokes into ghost text.

use super::messages::Op;
use super::shim::Shim;
use crate::assist::inline_completion::{Completer, Readiness};
use crate::project::Project;
use crate::protocol::{Level, Typing};
use anyhow::Result;
use std::sync::Arc;
use tokio::sync::mpsc;

pub enum TypingEvent {
    /// Insert mode has begun, so the settings are to be read.
    Begin(Arc<Project>),
    Typed(Typing),
    Cancel,
}

pub fn start(shim: Shim, project: Arc<Project>) -> mpsc::UnboundedSender<TypingEvent> {
    let (events, waiting) = mpsc::unbounded_channel();
    tokio::spawn(serve(shim, Completer::new(project), waiting));
    events
}

async fn serve(shim: Shim, mut completer: Completer, mut waiting: mpsc::UnboundedReceiver<TypingEvent>) {
    let mut next = waiting.recv().await;
    while let Some(event) = next.take() {
        let done = match event {
            TypingEvent::Begin(project) => begin(&shim, &mut completer, project).await,
            // A key command may ask for a password, so the next keystroke must not end it.
            TypingEvent::Typed(typing) if completer.wants(&typing) => match completer.fetch_key().await {
                Ok(key) => tokio::select! {
                    biased;
                    Some(newer) = waiting.recv() => {
                        next = Some(newer);
                        continue;
                    }
                    done = suggest(&shim, &mut completer, typing, key) => done,
                },
                Err(error) => Err(error),
            },
            TypingEvent::Typed(_) | TypingEvent::Cancel => Ok(()),
        };
        if let Err(error) = done
            && let Some(text) = completer.back_off(&error)
        {
            tracing::warn!("{text}");
            let _ = shim.run([Op::Notify { text, level: Level::Warning, always: true }]).await;
        }
        next = waiting.recv().await;
    }
}

async fn begin(shim: &Shim, completer: &mut Completer, project: Arc<Project>) -> Result<()> {
    let Some(Readiness { enabled, keys, obstacle }) = completer.begin(project) else { return Ok(()) };
    shim.run([Op::Completions { enabled, keys }]).await?;
    obstacle.map_or(Ok(()), Err)
}

async fn suggest(shim: &Shim, completer: &mut Completer, typing: Typing, key: Option<String>) -> Result<()> {
    if let Some(text) = completer.suggest(&typing, key).await? {
        shim.run([Op::Suggestion { text, typing }]).await?;
    }
    Ok(())
}
