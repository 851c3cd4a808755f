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
        let (Some((first, head)), Some((last, tail))) = (parts.first(), parts.last()) else {
            return Ok(new.to_owned());
        };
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
                Shape::Chars(corners) => {
                    let start = line.floor_char_boundary(if index == 0 { corners.columns[0] } else { 0 });
                    let end =
                        line.floor_char_boundary(if index == last { corners.columns[1] } else { line.len() });
                    let inclusive = !corners.exclusive || (last == 0 && start == end);
                    let after =
                        characters(line, corners.tabstop).find(|(bytes, _)| inclusive && bytes.start == end);
                    start..after.map_or(end, |(bytes, _)| bytes.end).max(start)
                }
                Shape::Block(corners) => {
                    let overlaps = |cells: &Range<usize>| cells.end > block.start && cells.start < block.end;
                    let inside = characters(line, corners.tabstop).filter(|(_, cells)| overlaps(cells));
                    inside
                        .map(|(bytes, _)| bytes)
                        .reduce(|a, b| a.start..b.end)
                        .unwrap_or(line.len()..line.len())
                }
            };
            (line.as_str(), part)
        })
    }
}

impl Corners {
    /// The screen cells that a block covers in each line.
    fn cells(&self, lines: [&String; 2]) -> Range<usize> {
        let [first, last] = [0, 1].map(|end| {
            let mut all = characters(lines[end], self.tabstop);
            let beyond = characters(lines[end], self.tabstop).last().map_or(0, |(_, cells)| cells.end);
            let own = all
                .find(|(bytes, _)| bytes.contains(&self.columns[end]))
                .map_or(beyond..beyond + 1, |(_, cells)| cells);
            if self.offsets[end] == 0 {
                own
            } else {
                own.start + self.offsets[end]..own.start + self.offsets[end] + 1
            }
        });
        let right =
            if self.exclusive && last.start >= first.end { last.start } else { first.end.max(last.end) };
        first.start.min(last.start)..if self.to_end { usize::MAX } else { right }
    }
}

/// The bytes and the screen cells of each character, combining marks included.
fn characters(line: &str, tabstop: usize) -> impl Iterator<Item = (Range<usize>, Range<usize>)> {
    let (mut chars, mut cell, tabstop) = (line.char_indices().peekable(), 0, tabstop.max(1));
    std::iter::from_fn(move || {
        let (start, c) = chars.next()?;
        while chars.next_if(|(_, mark)| mark.width() == Some(0)).is_some() {}
        let cells =
            cell..cell + if c == '\t' { tabstop - cell % tabstop } else { c.width().unwrap_or(2).max(1) };
        cell = cells.end;
        Some((start..chars.peek().map_or(line.len(), |(next, _)| *next), cells))
    })
}
