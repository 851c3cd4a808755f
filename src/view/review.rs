//! A proposed change as decorations on a buffer, whose own text is not touched until the user accepts.

use super::code::Highlighter;
use super::keys::{Binding, Key};
use super::{Line, Style, parts};
use crate::protocol::{FileReview, ReviewKind};
use crate::text::hunks::{self, Hunk};
use crate::text::{clip, lines};
use serde::Serialize;
use std::ops::Range;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// Lines read before a hunk, so that its colours know whether it starts in a comment or string.
const LEAD_IN: usize = 20;
const LARGEST_WORD_DIFF: usize = 20_000;

#[derive(Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Decorations {
    /// Whole rows: from, to, style and sign.
    pub bands: Vec<(usize, usize, Style, &'static str)>,
    /// Row, first byte, end byte, style.
    pub spans: Vec<(usize, usize, usize, Style)>,
    pub ghosts: Vec<Ghost>,
}

/// Rows that are shown but are not in the buffer.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Ghost {
    pub row: usize,
    pub above: bool,
    pub lines: Vec<Vec<(String, Vec<Style>)>>,
}

/// How a buffer is shown.
#[derive(Clone, Copy, serde::Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Canvas {
    pub buffer: u64,
    pub width: usize,
    pub height: usize,
    pub tabstop: usize,
    /// Whether virtual lines between two of the buffer's can be scrolled through.
    pub scrolls: bool,
}

pub struct Sheet<'a> {
    pub file: &'a FileReview,
    /// The buffer's text, which the user may have changed.
    pub current: &'a str,
    pub decisions: &'a [Option<bool>],
    /// How many parts earlier files have, and all files together.
    pub position: (usize, usize),
    pub bindings: &'a [Binding],
    pub canvas: Canvas,
}

/// The rows of `current` that each part is about; `Err` has the row where the user changed the same lines.
pub fn places(file: &FileReview, current: &str) -> Vec<Result<Range<usize>, usize>> {
    if file.kind != ReviewKind::Edit {
        return vec![Ok(0..current.lines().count())];
    }
    let typed = if file.before == current { Vec::new() } else { hunks::of(&file.before, current) };
    file.hunks.iter().map(|hunk| hunks::relocate(&hunk.old, &typed)).collect()
}

impl Sheet<'_> {
    pub fn decorations(&self, parts: Range<usize>) -> Decorations {
        let mut out = Decorations::default();
        let (old, new) = (lines(&self.file.before), lines(&self.file.after));
        let rows = self.current.lines().count().max(1);
        for (part, place) in
            places(self.file, self.current).into_iter().enumerate().take(parts.end).skip(parts.start)
        {
            let mut header = self.header(part, place.is_err());
            header.iter_mut().for_each(|line| line.band = Some(Style::Hunk));
            let (at, mut added) = (place.clone().unwrap_or_else(|row| row..row), Vec::new());
            match self.file.kind {
                _ if place.is_err() || self.decisions[part] == Some(false) => {}
                ReviewKind::Move => {}
                ReviewKind::Create => out.bands.push((at.start, at.end, Style::Added, "+")),
                ReviewKind::Remove => out.bands.push((at.start, at.end, Style::Removed, "-")),
                ReviewKind::Edit => {
                    let hunk = &self.file.hunks[part];
                    let [gone, come] = changed_words(&old[hunk.old.clone()], &new[hunk.new.clone()]);
                    out.bands.push((at.start, at.end, Style::Removed, "-"));
                    out.spans
                        .extend(gone.into_iter().map(|(row, bytes)| {
                            (at.start + row, bytes.start, bytes.end, Style::RemovedWord)
                        }));
                    added = self.added_lines(&new, hunk, come);
                }
            }
            let lay_out =
                |lines: &[Line]| lines.iter().flat_map(|line| wrapped(line, self.canvas)).collect::<Vec<_>>();
            let mut header = lay_out(&header);
            let room = self.canvas.height.saturating_sub(header.len() + 4).max(3);
            let at_edge = at.end == 0 || at.end >= rows;
            let mut shown = lay_out(&added);
            if shown.len() > room && (at_edge || !self.canvas.scrolls) {
                // What no scrolling reaches must not pass for all there is.
                let more = format!(
                    "… {} more rows: {} shows all",
                    shown.len() - room + 1,
                    self.keys(Key::SideBySide)
                );
                shown.truncate(room - 1);
                shown.extend(lay_out(&[Line {
                    band: Some(Style::Hunk),
                    ..Line::styled(&more, Style::Warning)
                }]));
            }
            if at.is_empty() {
                header.append(&mut shown);
            }
            for (row, above, lines) in
                [(at.start, at.start < rows, header), (at.end.saturating_sub(1), false, shown)]
            {
                out.ghosts.extend((!lines.is_empty()).then_some(Ghost {
                    row: row.min(rows - 1),
                    above,
                    lines,
                }));
            }
        }
        out.bands.retain(|(from, to, ..)| from < to);
        out
    }

    fn keys(&self, key: Key) -> &str {
        self.bindings.iter().find(|binding| binding.key == key).map_or("", |binding| &binding.keys)
    }

    fn header(&self, part: usize, conflict: bool) -> Vec<Line> {
        let (earlier, total) = self.position;
        let mut title = Line::styled(&format!("{}/{total} ", earlier + part + 1), Style::Question);
        if self.file.kind != ReviewKind::Edit {
            title = title.followed_by(parts::file(self.file)).and(" ");
        }
        let title = match self.decisions[part] {
            _ if conflict => title.with("conflict: you edited this ", Style::Failed),
            Some(true) => return vec![title.with("✓ accepted", Style::Done)],
            Some(false) => return vec![title.with("✗ rejected", Style::Muted)],
            None => title,
        };
        let is_first = self.decisions[..part].iter().all(Option::is_some);
        let one = |key, label| (self.keys(key).to_owned(), label);
        let pair = |yes, no, label| {
            (format!("{}/{}", self.keys(yes), self.keys(no).chars().last().unwrap_or(' ')), label)
        };
        let mut hints = match total {
            1 => vec![
                one(Key::Choose(0), "accept"),
                one(Key::No, "reject"),
                one(Key::NoBecause, "say why"),
                one(Key::SideBySide, "diff"),
            ],
            _ => vec![one(Key::AcceptHunk, "accept"), one(Key::RejectHunk, "reject")],
        };
        if conflict {
            hints.remove(0);
        } else if total > 1 && is_first {
            hints.extend([
                one(Key::Next, "next"),
                pair(Key::AcceptFile, Key::RejectFile, "file"),
                pair(Key::Choose(0), Key::No, "all"),
            ]);
        }
        let mut lines = vec![title];
        for (keys, label) in hints {
            let hint = Line::plain(" ").with(&keys, Style::Key).with(&format!(" {label} "), Style::Muted);
            let last = lines.pop().unwrap_or_default();
            match last.text.width() + hint.text.width() <= self.canvas.width {
                true => lines.push(last.followed_by(hint)),
                false => lines.extend([last, Line::plain("    ").followed_by(hint)]),
            }
        }
        lines
    }

    fn added_lines(&self, new: &[&str], hunk: &Hunk, words: Vec<(usize, Range<usize>)>) -> Vec<Line> {
        let path = &self.file.path;
        let mut highlighter =
            Highlighter::new(&path.extension().or(path.file_name()).unwrap_or_default().to_string_lossy());
        let from = hunk.new.start.saturating_sub(LEAD_IN);
        let coloured =
            new[from..hunk.new.end].iter().map(|line| highlighter.line(line.trim_end_matches('\n')));
        let mut lines: Vec<Line> = coloured
            .skip(hunk.new.start - from)
            .map(|line| Line { band: Some(Style::Added), ..line })
            .collect();
        // Comment colours are made to recede, and on the band they cannot be read.
        lines.iter_mut().for_each(|line| line.spans.retain(|(_, style)| *style != Style::Comment));
        words.into_iter().for_each(|(row, bytes)| lines[row].spans.push((bytes, Style::AddedWord)));
        lines
    }
}

/// The words that differ on each side, as (line, bytes). None where the sides have too little in common.
fn changed_words(old: &[&str], new: &[&str]) -> [Vec<(usize, Range<usize>)>; 2] {
    fn words<'a>(lines: &[&'a str]) -> (Vec<&'a str>, Vec<(usize, Range<usize>)>) {
        let in_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_' || !byte.is_ascii();
        let mut found = (Vec::new(), Vec::new());
        for (row, line) in lines.iter().enumerate() {
            let mut at = 0;
            for word in line
                .trim_end_matches('\n')
                .as_bytes()
                .chunk_by(|a, b| in_word(a) && in_word(b) || (*a, *b) == (b' ', b' '))
            {
                found.0.push(&line[at..at + word.len()]);
                found.1.push((row, at..at + word.len()));
                at += word.len();
            }
        }
        found
    }
    let size = |lines: &[&str]| lines.iter().map(|line| line.trim().len()).sum::<usize>();
    if size(old) + size(new) > LARGEST_WORD_DIFF {
        return Default::default();
    }
    let (old_words, new_words) = (words(old), words(new));
    let changes = hunks::between(&old_words.0, &new_words.0);
    let gone: usize = changes.iter().map(|change| size(&old_words.0[change.old.clone()])).sum();
    if old.is_empty()
        || new.is_empty()
        || (size(&old_words.0) - gone) * 3 < size(&old_words.0).max(size(&new_words.0))
    {
        return Default::default();
    }
    let joined = |places: &[(usize, Range<usize>)]| -> Vec<(usize, Range<usize>)> {
        places
            .chunk_by(|a, b| a.0 == b.0)
            .map(|row| (row[0].0, row[0].1.start..row[row.len() - 1].1.end))
            .collect()
    };
    [
        changes.iter().flat_map(|change| joined(&old_words.1[change.old.clone()])).collect(),
        changes.iter().flat_map(|change| joined(&new_words.1[change.new.clone()])).collect(),
    ]
}

/// Editors cut virtual lines off at the window's edge, and nobody should accept what they cannot see.
fn wrapped(line: &Line, canvas: Canvas) -> Vec<Vec<(String, Vec<Style>)>> {
    let (width, tabstop) = (canvas.width.max(10), canvas.tabstop.max(1));
    let mut rows: Vec<Vec<(String, Vec<Style>)>> = vec![Vec::new()];
    let mut cell = 0;
    for (text, styles) in line.runs() {
        let mut run = String::new();
        for c in clip::printable(text).chars() {
            let (c, repeats) = if c == '\t' { (' ', tabstop - cell % tabstop) } else { (c, 1) };
            for _ in 0..repeats {
                if cell + c.width().unwrap_or(1) > width {
                    rows.last_mut().expect("never empty").push((std::mem::take(&mut run), styles.clone()));
                    rows.push(Vec::new());
                    cell = 0;
                }
                cell += c.width().unwrap_or(1);
                run.push(c);
            }
        }
        rows.last_mut().expect("never empty").push((run, styles));
    }
    let padding = line.band.map(|band| (" ".repeat(width - cell), vec![band]));
    rows.last_mut().expect("never empty").extend(padding);
    rows
}
