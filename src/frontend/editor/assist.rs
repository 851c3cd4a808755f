//! What goes on in the user's own buffers, chat or no chat: completions and lenses.

use super::inline_completion::TypingEvent;
use super::messages::{Op, Report};
use super::shim::Shim;
use super::{inline_completion, lenses};
use crate::config::{Config, Sources};
use crate::host::Handle;
use tokio::sync::mpsc;

pub fn start(shim: Shim, mut sources: Sources, engine: &Handle) -> mpsc::UnboundedSender<Report> {
    let suggester = inline_completion::start(shim.clone(), engine.workspace.clone(), engine.vault.clone());
    let lenses = lenses::start(shim.clone(), engine.workspace.clone(), engine.symbols.clone());
    let (reports, mut waiting) = mpsc::unbounded_channel();
    tokio::spawn(async move {
        let mut lensing = None;
        let mut switch_lenses =
            |enabled| (lensing.replace(enabled) != Some(enabled)).then_some(Op::Lensing { enabled });
        while let Some(report) = waiting.recv().await {
            match report {
                Report::Options { options } => {
                    sources.editor = serde_json::from_str(&options).unwrap_or_default();
                    if let Ok(Config { settings, .. }) = Config::load(&sources) {
                        let unmap = (!settings.keymaps).then_some(Op::Unmap);
                        shim.draw(unmap.into_iter().chain(switch_lenses(settings.code_lens)).collect()).await;
                    }
                }
                Report::Lensing(enabled) => {
                    if let Some(op) = switch_lenses(enabled) {
                        shim.draw(vec![op]).await;
                    }
                }
                Report::Inserting => drop(suggester.send(TypingEvent::Begin(Box::new(sources.clone())))),
                Report::Typed(typing) => drop(suggester.send(TypingEvent::Typed(typing))),
                Report::Left => drop(suggester.send(TypingEvent::Cancel)),
                Report::Viewed(view) => drop(lenses.send(view)),
                Report::Redeemed { ticket, answer } => shim.redeem(ticket, answer),
            }
        }
    });
    reports
}
