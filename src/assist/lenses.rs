//! Code lenses for the part of a buffer that is on screen.

use crate::protocol::View;
use crate::symbols::{Index, Kind, Language, Symbol};
use crate::workspace::Workspace;
use anyhow::Result;
use std::collections::HashMap;
use std::sync::Arc;
use unicode_width::UnicodeWidthStr;

const ACTIONS: &str = "Explain · Fix · Refactor · Tests";
const MOST_LINES: usize = 30_000;
const MOST_REMEMBERED: usize = 20;

pub struct Lenses {
    workspace: Arc<Workspace>,
    symbols: Arc<Index>,
    /// By buffer.
    known: HashMap<u64, Found>,
}

/// What to show in one version of a buffer.
pub struct Labels {
    pub tick: u64,
    /// Rows, each with the text to show behind it.
    pub items: Vec<(usize, String)>,
}

struct Found {
    tick: u64,
    lenses: Vec<Lens>,
}

struct Lens {
    row: usize,
    /// The definition's, if the row is the blank one above it.
    indent: Option<String>,
}

impl Lenses {
    pub fn new(workspace: Arc<Workspace>, symbols: Arc<Index>) -> Self {
        Self { workspace, symbols, known: HashMap::new() }
    }

    /// `None` leaves the buffer as it is.
    pub async fn labels(&mut self, view: &View) -> Option<Labels> {
        if view.lines > MOST_LINES || Language::of(&view.file).is_none() {
            let had_lenses = self.known.remove(&view.buffer).is_some();
            return had_lenses.then_some(Labels { tick: view.tick, items: Vec::new() });
        }
        if self.known.get(&view.buffer).is_none_or(|found| found.tick != view.tick) {
            let found = self.find(view).await.ok()?;
            if self.known.len() >= MOST_REMEMBERED {
                self.known.clear();
            }
            self.known.insert(view.buffer, found);
        }
        let found = &self.known[&view.buffer];
        let visible = found.lenses.iter().filter(|lens| lens.is_in(view));
        Some(Labels { tick: found.tick, items: visible.map(|lens| (lens.row, lens.label(view))).collect() })
    }

    async fn find(&self, view: &View) -> Result<Found> {
        let snapshot = self.workspace.snapshot(view.buffer).await?;
        let text = snapshot.text();
        let path = self.workspace.place(&view.file).real;
        let outline = tokio::task::block_in_place(|| self.symbols.outline(&path, &text));
        let lines: Vec<&str> = text.lines().collect();
        let definitions = outline.symbols.iter().filter(|symbol| symbol.kind != Kind::Constant);
        let mut lenses: Vec<Lens> = definitions.filter_map(|symbol| Lens::of(symbol, &lines)).collect();
        lenses.dedup_by_key(|lens| lens.row);
        Ok(Found { tick: snapshot.tick, lenses })
    }
}

impl Lens {
    /// A row of its own would shift the text as it scrolls into view, so a lens takes the blank row above, or
    /// else the line's end.
    fn of(symbol: &Symbol, lines: &[&str]) -> Option<Self> {
        let row = symbol.rows().start;
        if let Some(above) = symbol.whole(lines).start.checked_sub(1)
            && lines[above].is_empty()
        {
            let line = lines[row];
            let indent = &line[..line.len() - line.trim_start().len()];
            return Some(Self { row: above, indent: Some(indent.to_owned()) });
        }
        // A run of one-liners would be buried under lenses.
        (symbol.rows().len() > 1).then_some(Self { row, indent: None })
    }

    fn is_in(&self, view: &View) -> bool {
        view.windows.iter().any(|&(top, bottom)| (top..=bottom).contains(&self.row))
    }

    fn label(&self, view: &View) -> String {
        let margin = match &self.indent {
            Some(indent) => indent.replace('\t', &" ".repeat(view.tabstop)).width(),
            None => 2,
        };
        format!("{:margin$}{}{ACTIONS}", "", view.hint)
    }
}
