//! The task that keeps code lenses on screen.

use super::messages::Op;
use super::shim::Shim;
use crate::assist::lenses::{Labels, Lenses};
use crate::protocol::View;
use crate::symbols::Index;
use crate::workspace::Workspace;
use std::collections::HashMap;
use std::sync::Arc;
use tokio::sync::mpsc;

pub fn start(shim: Shim, workspace: Arc<Workspace>, symbols: Arc<Index>) -> mpsc::UnboundedSender<View> {
    let (views, mut waiting) = mpsc::unbounded_channel::<View>();
    let mut lenses = Lenses::new(workspace, symbols);
    tokio::spawn(async move {
        let mut batch = Vec::new();
        while waiting.recv_many(&mut batch, usize::MAX).await > 0 {
            let latest: HashMap<u64, View> = batch.drain(..).map(|view| (view.buffer, view)).collect();
            for (buffer, view) in latest {
                if let Some(Labels { tick, items }) = lenses.labels(&view).await {
                    let _ = shim.run([Op::Lenses { buffer, tick, items }]).await;
                }
            }
        }
    });
    views
}
