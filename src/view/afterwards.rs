//! A change that has been made, as decorations on a buffer: its text is real, and what it replaced is virtual.

use super::keys::{Binding, Key};
use super::review::{
    Canvas, Decorations, Ghost, Row, Stretch, changed_words, coloured, cut_to_fit, with_hints, wrapped,
};
use super::{Line, Style};
use crate::protocol::{Level, Notice, Overview, Tally};
use crate::text::hunks::Hunk;
use crate::text::{clip, count, lines};
use std::ops::Range;
use std::path::Path;

const LONGEST_COMMENT: usize = 300;

pub struct Page<'a> {
    pub path: &'a Path,
    pub tally: Tally,
    pub before: &'a str,
    /// The buffer's text.
    pub after: &'a str,
    pub hunks: &'a [Hunk],
    /// The one whose header has the keys.
    pub shown: Option<usize>,
    /// Each with the index of its hunk.
    pub comments: Vec<(usize, &'a str)>,
    pub bindings: &'a [Binding],
    pub canvas: Canvas,
}

impl Page<'_> {
    pub fn in_place(&self, parts: Range<usize>) -> Decorations {
        let mut out = Decorations::default();
        let old = lines(self.before);
        let new = lines(self.after);
        for (part, hunk) in self.hunks.iter().enumerate().take(parts.end).skip(parts.start) {
            let at = hunk.new.clone();
            let words = changed_words(&old[hunk.old.clone()], &new[at.clone()]);
            if !at.is_empty() {
                out.bands.push((at.start, at.end, Style::Added, "+"));
            }
            for Stretch { row, bytes } in words.added {
                out.spans.push((at.start + row, bytes.start, bytes.end, Style::AddedWord));
            }
            let look = (Style::Removed, Style::RemovedWord);
            let mut removed = self.lay_out(&coloured(self.path, &old, hunk.old.clone(), words.removed, look));
            let mut rows = self.header(part, self.hunks.len());
            if at.start == 0 || at.start >= new.len() || !self.canvas.scrolls {
                cut_to_fit(&mut removed, rows.len(), self.keys(Key::SideBySide), self.canvas);
            }
            rows.append(&mut removed);
            let last_row = new.len().saturating_sub(1);
            out.ghosts.push(Ghost { row: at.start.min(last_row), above: at.start <= last_row, lines: rows });
        }
        out
    }

    /// For a buffer that stands in for the file, and whose first `removed` rows are the file's old text.
    pub fn as_a_whole(&self, removed: usize) -> Decorations {
        Decorations {
            bands: (removed > 0).then_some((0, removed, Style::Removed, "-")).into_iter().collect(),
            spans: Vec::new(),
            ghosts: vec![Ghost { row: 0, above: true, lines: self.header(0, 1) }],
        }
    }

    fn header(&self, part: usize, parts: usize) -> Vec<Row> {
        let mut title = Line::styled(&format!("{}/{parts} ", part + 1), Style::Question);
        if part == 0 {
            title = title.followed_by(tally(&self.tally)).and(" ");
        }
        let labels = [
            (Key::AcceptHunk, "accept"),
            (Key::RejectHunk, "reject"),
            (Key::Comment, "comment"),
            (Key::Next, "next"),
        ];
        let hints = labels.into_iter().filter(|_| self.shown == Some(part));
        let hints: Vec<_> = hints.map(|(key, label)| (self.keys(key).to_owned(), label)).collect();
        let mut header = with_hints(title.clone(), hints.clone(), self.canvas.width);
        if header.len() > 1 {
            header = [vec![title], with_hints(Line::default(), hints, self.canvas.width)].concat();
        }
        for (_, comment) in self.comments.iter().filter(|(hunk, _)| *hunk == part) {
            header.push(Line::styled("You: ", Style::User).and(&clip::headline(comment, LONGEST_COMMENT)));
        }
        for line in &mut header {
            line.band = Some(Style::Hunk);
        }
        self.lay_out(&header)
    }

    fn lay_out(&self, lines: &[Line]) -> Vec<Row> {
        lines.iter().flat_map(|line| wrapped(line, self.canvas)).collect()
    }

    fn keys(&self, key: Key) -> &str {
        self.bindings.iter().find(|binding| binding.key == key).map_or("", |binding| &binding.keys)
    }
}

fn tally(tally: &Tally) -> Line {
    let size = |sign: char, lines: usize| if lines == 0 { String::new() } else { format!(" {sign}{lines}") };
    let note = if tally.note.is_empty() { String::new() } else { format!(" {}", tally.note) };
    Line::styled(&clip::printable(&tally.name), Style::Path)
        .with(&note, Style::Muted)
        .with(&size('+', tally.added), Style::Plus)
        .with(&size('-', tally.removed), Style::Minus)
}

/// The review in the transcript. Enter on a file goes to it.
pub fn listing(overview: &Overview, bindings: &[Binding]) -> Vec<Line> {
    let more = |files: usize| (files > 0).then(|| Line::styled(&format!("  … {files} more"), Style::Muted));
    let mut lines =
        vec![Line::styled(&format!("{} to review", count(overview.total, "file")), Style::Question)];
    lines.extend(more(overview.earlier));
    for (at, file) in (overview.earlier..).zip(&overview.files) {
        let pointer = if overview.shown == Some(at) { "▸ " } else { "  " };
        let line = Line::styled(pointer, Style::Running).followed_by(tally(file));
        lines.push(Line { answers: vec![(0, Key::Open(at))], ..line });
    }
    lines.extend(more(overview.total.saturating_sub(overview.earlier + overview.files.len())));
    lines.push(Line::default());
    for pair in bindings.chunks(2) {
        let mut line = Line::default();
        for (column, binding) in pair.iter().enumerate() {
            let indent = if column == 0 { 2 } else { 14_usize.saturating_sub(pair[0].label.len()).max(2) };
            line = line.and(&" ".repeat(indent));
            line.answers.push((if column == 0 { 0 } else { line.text.len() }, binding.key));
            line = line.followed_by(binding.hint());
        }
        lines.push(line);
    }
    // The cursor follows the last line, where a stray Enter must not answer.
    lines.push(Line::default());
    lines
}

pub fn reminder(files: usize) -> Notice {
    Notice { level: Level::Info, text: format!("{} unreviewed: `:MisarReview`", count(files, "file")) }
}

/// The rows that are marked outside a review, each with the style of its sign.
pub fn signs(hunks: &[Hunk], rows: usize) -> Vec<(usize, Style)> {
    let mut signs = Vec::new();
    for hunk in hunks {
        if hunk.new.is_empty() {
            signs.push((hunk.new.start.min(rows.saturating_sub(1)), Style::Minus));
        }
        signs.extend(hunk.new.clone().map(|row| (row, Style::Plus)));
    }
    signs
}
