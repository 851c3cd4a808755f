//! The project's definitions, and the one at the cursor.

use crate::chat::Run;
use crate::protocol::{Focus, refuse};
use crate::symbols::{Kind, Outline};
use crate::text::selection::{Selection, Shape};
use anyhow::Result;
use std::sync::Arc;

pub async fn outlines(run: &Run) -> Result<Arc<Vec<Arc<Outline>>>> {
    run.showing("Indexing the project", run.symbols().outlines(run.workspace())).await
}

/// Selects the innermost function or type at the cursor, or just below it. Gives the file's text.
pub async fn select_definition(run: &Run, focus: &mut Focus) -> Result<String> {
    let Some(path) = focus.file.as_ref().map(|file| run.workspace().place(file).real) else {
        refuse!("This buffer has no file. Select the code instead.")
    };
    let text = run.workspace().read_existing(&path).await?.text;
    let outline = tokio::task::block_in_place(|| run.symbols().outline(&path, &text));
    let lines: Vec<&str> = text.lines().collect();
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
