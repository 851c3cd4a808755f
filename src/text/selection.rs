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
    /// From byte `start` of the first line up to byte `end` of the last.
    Chars { start: usize, end: usize },
    /// The screen cells from `left` up to `right` of each line.
    Block { left: usize, right: usize, tabstop: usize },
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
        if !matches!(self.shape, Shape::Block { .. }) {
            return Ok([&first[..head.start], new, &last[tail.end..]].concat());
        }
        let rows: Vec<&str> = new.split('\n').collect();
        ensure!(rows.len() == parts.len(), "the block has {} rows, the replacement {}", parts.len(), rows.len());
        let spliced = parts.iter().zip(rows).map(|((line, part), row)| [&line[..part.start], row, &line[part.end..]].concat());
        Ok(spliced.collect::<Vec<_>>().join("\n"))
    }

    fn parts(&self) -> impl Iterator<Item = (&str, Range<usize>)> {
        self.lines.iter().enumerate().map(|(index, line)| {
            let part = match self.shape {
                Shape::Lines => 0..line.len(),
                Shape::Chars { start, end } => {
                    let start = line.floor_char_boundary(if index == 0 { start } else { 0 });
                    let end = if index + 1 == self.lines.len() { end.min(line.len()) } else { line.len() };
                    start..line.ceil_char_boundary(end).max(start)
                }
                Shape::Block { left, right, tabstop } => cells(line, left..right, tabstop.max(1)),
            };
            (line.as_str(), part)
        })
    }
}

/// The bytes of the characters that have a cell in `wanted`.
fn cells(line: &str, wanted: Range<usize>, tabstop: usize) -> Range<usize> {
    let (mut start, mut cell) = (None, 0);
    for (at, c) in line.char_indices() {
        let width = if c == '\t' { tabstop - cell % tabstop } else { c.width().unwrap_or(2) };
        if width > 0 && cell >= wanted.end {
            return start.unwrap_or(at)..at;
        }
        cell += width;
        start = start.or((cell > wanted.start).then_some(at));
    }
    start.unwrap_or(line.len())..line.len()
}
