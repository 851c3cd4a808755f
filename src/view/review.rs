//! A proposed change as decorations on a buffer, whose own text is not touched until the user accepts.

use super::code::Highlighter;
use super::keys::{Binding, Key};
use super::{Line, Style, parts};
use crate::protocol::{FileReview, ReviewKind};
use crate::text::{clip, hunks, lines};
use serde::Serialize;
use std::ops::Range;
use std::path::Path;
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
    pub lines: Vec<Row>,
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
    /// How many parts the files before this one have.
    pub earlier_parts: usize,
    /// How many all files have together.
    pub all_parts: usize,
    pub bindings: &'a [Binding],
    pub canvas: Canvas,
}

/// A row of the screen, as runs of text with their styles.
pub type Row = Vec<(String, Vec<Style>)>;

/// Bytes of one line.
pub(super) struct Stretch {
    pub row: usize,
    pub bytes: Range<usize>,
}

/// The words that differ between the two sides of a hunk.
#[derive(Default)]
pub(super) struct ChangedWords {
    pub removed: Vec<Stretch>,
    pub added: Vec<Stretch>,
}

/// Some lines' words, and where each one is.
#[derive(Default)]
struct Words<'a> {
    texts: Vec<&'a str>,
    places: Vec<Stretch>,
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
        let old = lines(&self.file.before);
        let new = lines(&self.file.after);
        let rows = self.current.lines().count().max(1);
        let places = places(self.file, self.current).into_iter().enumerate();
        for (part, place) in places.take(parts.end).skip(parts.start) {
            let is_conflict = place.is_err();
            let at = place.unwrap_or_else(|row| row..row);
            let mut added = Vec::new();
            match self.file.kind {
                _ if is_conflict || self.decisions[part] == Some(false) => {}
                ReviewKind::Move => {}
                ReviewKind::Create => out.bands.push((at.start, at.end, Style::Added, "+")),
                ReviewKind::Remove => out.bands.push((at.start, at.end, Style::Removed, "-")),
                ReviewKind::Edit => {
                    let hunk = &self.file.hunks[part];
                    let words = changed_words(&old[hunk.old.clone()], &new[hunk.new.clone()]);
                    out.bands.push((at.start, at.end, Style::Removed, "-"));
                    for Stretch { row, bytes } in words.removed {
                        out.spans.push((at.start + row, bytes.start, bytes.end, Style::RemovedWord));
                    }
                    let look = (Style::Added, Style::AddedWord);
                    added = coloured(&self.file.path, &new, hunk.new.clone(), words.added, look);
                }
            }
            out.ghosts.extend(self.ghosts(self.header(part, is_conflict), &added, at, rows));
        }
        out.bands.retain(|(from, to, ..)| from < to);
        out
    }

    /// The header above the rows `at`, and the added lines below them, in a buffer of `rows` rows.
    fn ghosts(&self, mut header: Vec<Line>, added: &[Line], at: Range<usize>, rows: usize) -> Vec<Ghost> {
        for line in &mut header {
            line.band = Some(Style::Hunk);
        }
        let mut header = self.lay_out(&header);
        let mut added = self.lay_out(added);
        let at_edge = at.end == 0 || at.end >= rows;
        if at_edge || !self.canvas.scrolls {
            cut_to_fit(&mut added, header.len(), self.keys(Key::SideBySide), self.canvas);
        }
        if at.is_empty() {
            header.append(&mut added);
        }
        let last_row = rows - 1;
        let mut ghosts = vec![Ghost { row: at.start.min(last_row), above: at.start < rows, lines: header }];
        if !added.is_empty() {
            ghosts.push(Ghost { row: at.end.saturating_sub(1).min(last_row), above: false, lines: added });
        }
        ghosts
    }

    fn lay_out(&self, lines: &[Line]) -> Vec<Row> {
        lines.iter().flat_map(|line| wrapped(line, self.canvas)).collect()
    }

    fn keys(&self, key: Key) -> &str {
        self.bindings.iter().find(|binding| binding.key == key).map_or("", |binding| &binding.keys)
    }

    fn header(&self, part: usize, conflict: bool) -> Vec<Line> {
        let total = self.all_parts;
        let mut title = Line::styled(&format!("{}/{total} ", self.earlier_parts + part + 1), Style::Question);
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
        with_hints(title, hints, self.canvas.width)
    }
}

/// A hunk's title, followed by keys and their labels in as many lines as they need.
pub(super) fn with_hints(title: Line, hints: Vec<(String, &str)>, width: usize) -> Vec<Line> {
    let mut lines = vec![title];
    for (keys, label) in hints {
        let hint = Line::plain(" ").with(&keys, Style::Key).with(&format!(" {label} "), Style::Muted);
        let last = lines.pop().unwrap_or_default();
        if last.text.width() + hint.text.width() <= width {
            lines.push(last.followed_by(hint));
        } else {
            lines.extend([last, Line::plain("    ").followed_by(hint)]);
        }
    }
    lines
}

/// For rows that no scrolling reaches. What is left must not pass for all there is, so it names `keys` for the rest.
pub(super) fn cut_to_fit(rows: &mut Vec<Row>, header_rows: usize, keys: &str, canvas: Canvas) {
    let room = canvas.height.saturating_sub(header_rows + 4).max(3);
    if rows.len() > room {
        let more = format!("… {} more rows: {keys} shows all", rows.len() - room + 1);
        let more = Line { band: Some(Style::Hunk), ..Line::styled(&more, Style::Warning) };
        rows.truncate(room - 1);
        rows.extend(wrapped(&more, canvas));
    }
}

/// Some rows of a file's `text`, in the colours of its language.
pub(super) fn coloured(
    path: &Path,
    text: &[&str],
    rows: Range<usize>,
    words: Vec<Stretch>,
    (band, word): (Style, Style),
) -> Vec<Line> {
    let mut highlighter =
        Highlighter::new(&path.extension().or(path.file_name()).unwrap_or_default().to_string_lossy());
    let from = rows.start.saturating_sub(LEAD_IN);
    let coloured = text[from..rows.end].iter().map(|line| highlighter.line(line.trim_end_matches('\n')));
    let mut lines: Vec<Line> =
        coloured.skip(rows.start - from).map(|line| Line { band: Some(band), ..line }).collect();
    // Comment colours are made to recede, and on the band they cannot be read.
    for line in &mut lines {
        line.spans.retain(|(_, style)| *style != Style::Comment);
    }
    for Stretch { row, bytes } in words {
        lines[row].spans.push((bytes, word));
    }
    lines
}

impl<'a> Words<'a> {
    fn of(lines: &[&'a str]) -> Self {
        let in_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_' || !byte.is_ascii();
        let go_together = |a: &u8, b: &u8| (in_word(a) && in_word(b)) || (*a == b' ' && *b == b' ');
        let mut words = Self::default();
        for (row, line) in lines.iter().enumerate() {
            let mut at = 0;
            for word in line.trim_end_matches('\n').as_bytes().chunk_by(go_together) {
                let bytes = at..at + word.len();
                at = bytes.end;
                words.texts.push(&line[bytes.clone()]);
                words.places.push(Stretch { row, bytes });
            }
        }
        words
    }

    /// Where these words are, with those of one line joined.
    fn stretches(&self, words: Range<usize>) -> impl Iterator<Item = Stretch> {
        let joined = |line: &[Stretch]| Stretch {
            row: line[0].row,
            bytes: line[0].bytes.start..line[line.len() - 1].bytes.end,
        };
        self.places[words].chunk_by(|a, b| a.row == b.row).map(joined)
    }
}

/// None where the sides have too little in common.
pub(super) fn changed_words(old: &[&str], new: &[&str]) -> ChangedWords {
    let size = |texts: &[&str]| texts.iter().map(|text| text.trim().len()).sum::<usize>();
    let mut changed = ChangedWords::default();
    if old.is_empty() || new.is_empty() || size(old) + size(new) > LARGEST_WORD_DIFF {
        return changed;
    }
    let old = Words::of(old);
    let new = Words::of(new);
    let changes = hunks::between(&old.texts, &new.texts);
    let removed: usize = changes.iter().map(|change| size(&old.texts[change.old.clone()])).sum();
    let kept = size(&old.texts) - removed;
    if kept * 3 < size(&old.texts).max(size(&new.texts)) {
        return changed;
    }
    for change in changes {
        changed.removed.extend(old.stretches(change.old));
        changed.added.extend(new.stretches(change.new));
    }
    changed
}

/// Editors cut virtual lines off at the window's edge, and nobody should accept what they cannot see.
pub(super) fn wrapped(line: &Line, canvas: Canvas) -> Vec<Row> {
    let width = canvas.width.max(10);
    let tabstop = canvas.tabstop.max(1);
    let mut rows = Vec::new();
    let mut row = Row::new();
    let mut cell = 0;
    for (text, styles) in line.runs() {
        let mut run = String::new();
        for c in clip::printable(text).chars() {
            let (c, repeats) = if c == '\t' { (' ', tabstop - cell % tabstop) } else { (c, 1) };
            let cells = c.width().unwrap_or(1);
            for _ in 0..repeats {
                if cell + cells > width {
                    row.push((std::mem::take(&mut run), styles.clone()));
                    rows.push(std::mem::take(&mut row));
                    cell = 0;
                }
                cell += cells;
                run.push(c);
            }
        }
        row.push((run, styles));
    }
    if let Some(band) = line.band {
        row.push((" ".repeat(width - cell), vec![band]));
    }
    rows.push(row);
    rows
}
