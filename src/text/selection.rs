//! The three kinds of visual selection, as byte ranges of the lines they touch.

use anyhow::{Result, ensure};
use serde::Deserialize;
use std::ops::Range;
use unicode_width::UnicodeWidthChar;

/// A selection as the editor holds it.
#[derive(Debug, Clone, Deserialize)]
pub struct Selection {
    /// The first selected line, from 1.
    pub line: usize,
    /// The lines that it touches, whole.
    pub lines: Vec<String>,
    #[serde(flatten)]
    pub shape: Shape,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Shape {
    Lines,
    Chars(Corners),
    Block(Corners),
}

/// The two ends of a selection: one in its first line, one in its last.
#[derive(Debug, Clone, Deserialize)]
pub struct Corners {
    /// Byte offsets.
    pub columns: [usize; 2],
    /// Cells beyond those, under 'virtualedit'.
    pub offsets: [usize; 2],
    pub exclusive: bool,
    /// Made with `$`.
    pub to_end: bool,
    pub tabstop: usize,
}

impl Selection {
    pub fn last_line(&self) -> usize {
        self.line + self.lines.len().saturating_sub(1)
    }

    pub fn text(&self) -> String {
        self.parts().map(|(line, part)| &line[part]).collect::<Vec<_>>().join("\n")
    }

    /// The touched lines, joined, with the selected part replaced.
    pub fn replaced(&self, new: &str) -> Result<String> {
        let parts: Vec<(&str, Range<usize>)> = self.parts().collect();
        let Some((first, head)) = parts.first() else { return Ok(new.to_owned()) };
        let (last, tail) = &parts[parts.len() - 1];
        if !matches!(self.shape, Shape::Block(_)) {
            return Ok([&first[..head.start], new, &last[tail.end..]].concat());
        }
        let rows: Vec<&str> = new.split('\n').collect();
        ensure!(
            rows.len() == parts.len(),
            "the block has {} rows, the replacement {}",
            parts.len(),
            rows.len()
        );
        let spliced = parts
            .iter()
            .zip(rows)
            .map(|((line, part), row)| [&line[..part.start], row, &line[part.end..]].concat());
        Ok(spliced.collect::<Vec<_>>().join("\n"))
    }

    fn parts(&self) -> impl Iterator<Item = (&str, Range<usize>)> {
        let last = self.lines.len().saturating_sub(1);
        let block = match &self.shape {
            Shape::Block(corners) if !self.lines.is_empty() => {
                corners.cells([&self.lines[0], &self.lines[last]])
            }
            _ => 0..0,
        };
        self.lines.iter().enumerate().map(move |(index, line)| {
            let part = match &self.shape {
                Shape::Lines => 0..line.len(),
                Shape::Chars(corners) => corners.characters_in(line, index, last),
                Shape::Block(corners) => bytes_under(&block, line, corners.tabstop),
            };
            (line.as_str(), part)
        })
    }
}

impl Corners {
    /// The bytes that a selection of characters takes of the line at `index`, of those up to `last`.
    fn characters_in(&self, line: &str, index: usize, last: usize) -> Range<usize> {
        let [first_column, last_column] = self.columns;
        let start = if index == 0 { line.floor_char_boundary(first_column) } else { 0 };
        let mut end = if index == last { line.floor_char_boundary(last_column) } else { line.len() };
        let is_inclusive = !self.exclusive || (last == 0 && start == end);
        if is_inclusive && let Some(under) = characters(line, self.tabstop).find(|c| c.bytes.start == end) {
            end = under.bytes.end;
        }
        start..end.max(start)
    }

    /// The screen cells that a block covers in each line.
    fn cells(&self, lines: [&String; 2]) -> Range<usize> {
        let [first, last] =
            [0, 1].map(|end| self.corner_cells(lines[end], self.columns[end], self.offsets[end]));
        let right = if self.to_end {
            usize::MAX
        } else if self.exclusive && last.start >= first.end {
            last.start
        } else {
            first.end.max(last.end)
        };
        first.start.min(last.start)..right
    }

    fn corner_cells(&self, line: &str, column: usize, offset: usize) -> Range<usize> {
        let own = match characters(line, self.tabstop).find(|c| c.bytes.contains(&column)) {
            Some(under) => under.cells,
            None => {
                let beyond = characters(line, self.tabstop).last().map_or(0, |c| c.cells.end);
                beyond..beyond + 1
            }
        };
        if offset == 0 { own } else { own.start + offset..own.start + offset + 1 }
    }
}

/// The bytes of the characters that have any of these cells.
fn bytes_under(cells: &Range<usize>, line: &str, tabstop: usize) -> Range<usize> {
    let inside = characters(line, tabstop).filter(|c| c.cells.end > cells.start && c.cells.start < cells.end);
    let covered = inside.map(|c| c.bytes).reduce(|first, last| first.start..last.end);
    covered.unwrap_or(line.len()..line.len())
}

/// A character with its combining marks.
struct Character {
    bytes: Range<usize>,
    cells: Range<usize>,
}

fn characters(line: &str, tabstop: usize) -> impl Iterator<Item = Character> {
    let tabstop = tabstop.max(1);
    let mut chars = line.char_indices().peekable();
    let mut cell = 0;
    std::iter::from_fn(move || {
        let (start, c) = chars.next()?;
        while chars.next_if(|(_, mark)| mark.width() == Some(0)).is_some() {}
        let end = chars.peek().map_or(line.len(), |(next, _)| *next);
        let width = if c == '\t' { tabstop - cell % tabstop } else { c.width().unwrap_or(2).max(1) };
        let cells = cell..cell + width;
        cell = cells.end;
        Some(Character { bytes: start..end, cells })
    })
}
