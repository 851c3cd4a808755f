//! `/symbols`, and the symbol at the cursor.

use crate::agent::native::connect::shown;
use crate::gate::Gate;
use crate::protocol::{Event, Focus, Level, Location, refuse};
use crate::symbols::{self, Kind, Outline};
use crate::text::selection::{Selection, Shape};
use crate::text::{clip, fuzzy};
use anyhow::Result;
use std::sync::Arc;

const MOST_RESULTS: usize = 30;
/// For language servers, when the index has found something and when it has not.
const SHORT_WAIT_MS: u64 = 300;
const LONG_WAIT_MS: u64 = 5000;

pub async fn outlines(gate: &Gate) -> Result<Arc<Vec<Arc<Outline>>>> {
    shown(gate, "Indexing the project", gate.symbols.outlines(&gate.workspace)).await
}

pub async fn symbols(gate: &Gate, query: &str) -> Result<()> {
    if query.is_empty() && gate.workspace.editor.is_some() {
        gate.symbols.prepare();
        gate.link.remark(Level::Info, "Type a few letters of a name, and pick from the menu.");
        gate.link.emit(Event::Draft { text: "/symbols ".to_owned() });
        return Ok(());
    }
    let items = matches(gate, query).await?;
    if items.is_empty() {
        refuse!("No symbol matches `{query}`.");
    }
    if gate.workspace.editor.is_none() {
        gate.link.emit(Event::Locations { title: query.to_owned(), items, opens: true });
        return Ok(());
    }
    let label = |item: &Location| {
        clip::headline(&format!("{}  {}:{}", item.text, gate.workspace.name(&item.file), item.line), 200)
    };
    let is_sure = items.len() == 1 || items[0].text == query && items[1].text != query;
    let picked = if is_sure { Some(0) } else { gate.pick("Symbols", items.iter().map(label)).await };
    let Some(item) = picked.map(|at| items[at].clone()) else { return Ok(()) };
    let ways = ["Go to it", "Attach it to the next message"].map(String::from);
    match gate.pick(&label(&item), ways).await {
        Some(0) => gate.link.emit(Event::Jump(item)),
        Some(_) => {
            let name = gate.workspace.name(&item.file).replace(' ', "\\ ");
            let is_indexed = symbols::named(&gate.symbols.outlines(&gate.workspace).await?, &item.text)
                .any(|(outline, _)| outline.path == item.file);
            gate.link.emit(Event::Draft {
                text: if is_indexed { format!("@{name}#{} ", item.text) } else { format!("@{name} ") },
            });
        }
        None => {}
    }
    Ok(())
}

/// The index's best matches, and those of language servers that it lacks.
async fn matches(gate: &Gate, query: &str) -> Result<Vec<Location>> {
    if query.is_empty() {
        refuse!("Say what to look for, as in `/symbols parse`.");
    }
    let outlines = outlines(gate).await?;
    let found = tokio::task::block_in_place(|| symbols::search(&outlines, query, MOST_RESULTS));
    let mut items: Vec<Location> = found
        .iter()
        .map(|(outline, symbol)| Location {
            file: outline.path.clone(),
            line: symbol.rows().start + 1,
            text: symbol.name.to_string(),
        })
        .collect();
    let served = gate
        .workspace
        .lsp_symbols(query, if items.is_empty() { LONG_WAIT_MS } else { SHORT_WAIT_MS })
        .await?;
    let is_new = |item: &&Location| {
        item.file.starts_with(&gate.workspace.folders.root)
            && !items.iter().any(|own| (&own.file, own.line) == (&item.file, item.line))
    };
    let served: Vec<_> = fuzzy::ranked(query, served.iter().filter(is_new).map(|item| (&item.text, item)))
        .into_iter()
        .take(MOST_RESULTS / 3)
        .map(|(_, item)| item.clone())
        .collect();
    items.extend(served);
    items.dedup_by(|a, b| (&a.file, a.line, &a.text) == (&b.file, b.line, &b.text));
    items.sort_by_key(|item| item.text != query);
    Ok(items)
}

/// Selects the innermost function or type at the cursor, or just below it. Gives the file's text.
pub async fn select_definition(gate: &Gate, focus: &mut Focus) -> Result<String> {
    let Some(path) = focus.file.as_ref().map(|file| gate.workspace.place(file).real) else {
        refuse!("This buffer has no file. Select the code instead.")
    };
    let text = gate.workspace.read_existing(&path).await?.text;
    let (outline, lines): (_, Vec<&str>) =
        (tokio::task::block_in_place(|| gate.symbols.outline(&path, &text)), text.lines().collect());
    let row = focus.line.saturating_sub(1);
    let row = row + usize::from(lines.get(row).is_some_and(|line| line.trim().is_empty()));
    let mut spans = outline
        .symbols
        .iter()
        .filter(|symbol| symbol.kind != Kind::Constant)
        .map(|symbol| symbol.whole(&lines));
    let Some(rows) = spans.rfind(|rows| rows.contains(&row)) else {
        refuse!("The cursor is in no function or type. Select the code instead.")
    };
    focus.selection = Some(Selection {
        line: rows.start + 1,
        lines: lines[rows].iter().map(|line| line.to_string()).collect(),
        shape: Shape::Lines,
    });
    Ok(text)
}
