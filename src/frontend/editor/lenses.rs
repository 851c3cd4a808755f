//! Code lenses for the part of a buffer that is on screen.

use super::messages::{Op, View};
use super::shim::Shim;
use crate::symbols::{Index, Kind, Language};
use crate::workspace::Workspace;
use anyhow::Result;
use std::collections::HashMap;
use std::sync::Arc;
use tokio::sync::mpsc;
use unicode_width::UnicodeWidthStr;

const ACTIONS: &str = "Explain · Fix · Refactor · Tests";
const MOST_LINES: usize = 30_000;
const MOST_REMEMBERED: usize = 20;

/// A row, and the indent to show on it, if it is the blank row above the definition.
type Lens = (usize, Option<String>);

pub fn start(shim: Shim, workspace: Arc<Workspace>, symbols: Arc<Index>) -> mpsc::UnboundedSender<View> {
    let (views, mut waiting) = mpsc::unbounded_channel::<View>();
    tokio::spawn(async move {
        let (mut known, mut batch): (HashMap<u64, (u64, Vec<Lens>)>, _) = (HashMap::new(), Vec::new());
        while waiting.recv_many(&mut batch, usize::MAX).await > 0 {
            let latest: HashMap<u64, View> = batch.drain(..).map(|view| (view.buffer, view)).collect();
            for view in latest.into_values() {
                if view.lines > MOST_LINES || Language::of(&view.file).is_none() {
                    if known.remove(&view.buffer).is_some() {
                        let _ = shim
                            .run([Op::Lenses { buffer: view.buffer, tick: view.tick, items: Vec::new() }])
                            .await;
                    }
                    continue;
                }
                if known.get(&view.buffer).is_none_or(|(tick, _)| *tick != view.tick) {
                    let Ok(lenses) = of(&view, &workspace, &symbols).await else { continue };
                    if known.len() >= MOST_REMEMBERED {
                        known.clear();
                    }
                    known.insert(view.buffer, lenses);
                }
                let (tick, lenses) = &known[&view.buffer];
                let label = |(row, indent): &Lens| {
                    let margin = indent
                        .as_ref()
                        .map_or(2, |indent| indent.replace('\t', &" ".repeat(view.tabstop)).width());
                    (*row, format!("{:margin$}{}{ACTIONS}", "", view.hint))
                };
                let visible = lenses.iter().filter(|(row, _)| {
                    view.windows.iter().any(|(top, bottom)| (top..=bottom).contains(&row))
                });
                let _ = shim
                    .run([Op::Lenses {
                        buffer: view.buffer,
                        tick: *tick,
                        items: visible.map(label).collect(),
                    }])
                    .await;
            }
        }
    });
    views
}

/// A row of its own would shift the text as it scrolls into view, so a lens takes the blank row above, or else the line's end.
async fn of(view: &View, workspace: &Workspace, symbols: &Index) -> Result<(u64, Vec<Lens>)> {
    let snapshot = workspace.snapshot(view.buffer).await?;
    let (text, path) = (snapshot.text(), workspace.place(&view.file).real);
    let (outline, lines): (_, Vec<&str>) =
        (tokio::task::block_in_place(|| symbols.outline(&path, &text)), text.lines().collect());
    let lens = |symbol: &crate::symbols::Symbol| {
        let (row, top) = (symbol.rows().start, symbol.whole(&lines).start);
        let blank = top.checked_sub(1).filter(|above| lines[*above].is_empty());
        let indent = lines[row][..lines[row].len() - lines[row].trim_start().len()].to_owned();
        // A run of one-liners would be buried under lenses.
        blank.map(|above| (above, Some(indent))).or((symbol.rows().len() > 1).then_some((row, None)))
    };
    let mut lenses: Vec<Lens> =
        outline.symbols.iter().filter(|symbol| symbol.kind != Kind::Constant).filter_map(lens).collect();
    lenses.dedup_by_key(|lens| lens.0);
    Ok((snapshot.tick, lenses))
}
