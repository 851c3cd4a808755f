//! What goes on in the user's own buffers, chat or no chat: completions and lenses.

use super::messages::{Op, Report};
use super::shim::Shim;
use super::suggester::Order;
use super::{lenses, suggester};
use crate::config::{Config, Sources};
use crate::engine::Handle;
use tokio::sync::mpsc;

pub fn start(shim: Shim, mut sources: Sources, engine: &Handle) -> mpsc::UnboundedSender<Report> {
    let suggester = suggester::start(shim.clone(), engine.workspace.clone());
    let lenses = lenses::start(shim.clone(), engine.workspace.clone(), engine.symbols.clone());
    let (reports, mut waiting) = mpsc::unbounded_channel();
    tokio::spawn(async move {
        while let Some(report) = waiting.recv().await {
            match report {
                Report::Options { options } => {
                    sources.editor = serde_json::from_str(&options).unwrap_or_default();
                    if let Ok(config) = Config::load(&sources) {
                        let unmap = (!config.settings.keymaps).then_some(Op::Unmap);
                        shim.draw(
                            unmap
                                .into_iter()
                                .chain([Op::Lensing { enabled: config.settings.code_lens }])
                                .collect(),
                        )
                        .await;
                    }
                }
                Report::Inserting => drop(suggester.send(Order::Begin(Box::new(sources.clone())))),
                Report::Typed(typing) => drop(suggester.send(Order::Typed(typing))),
                Report::Left => drop(suggester.send(Order::Cancel)),
                Report::Viewed(view) => drop(lenses.send(view)),
                Report::Redeemed { ticket, answer } => shim.redeem(ticket, answer),
            }
        }
    });
    reports
}
