//! Private keys between their armour lines, also behind line numbers, inside a JSON string, or cut short.

use std::ops::Range;

const ARMOUR_ENDINGS: [&str; 2] = ["PRIVATE KEY-----", "PRIVATE KEY BLOCK-----"];
/// A full line of a key is 64 to 76 characters.
const SHORTEST_FULL_LINE: usize = 40;
/// Room for a path in front of each line, and for the headers of an encrypted key.
const WIDEST_GAP: usize = 400;
/// The largest keys in use are a third of this.
const LONGEST_KEY: usize = 20_000;

/// The lines of each key. The armour stays, since it tells the reader what is there.
pub(super) fn spans(text: &str) -> Vec<Range<usize>> {
    let mut spans = Vec::new();
    for ending in ARMOUR_ENDINGS.iter().filter(|ending| text.contains(**ending)) {
        let mut from = 0;
        let mut is_open = false;
        for (at, _) in text.match_indices(ending) {
            let armour = text[from..at].rfind("-----").map_or(at, |start| from + start);
            let closes = text[armour..].starts_with("-----END");
            if is_open || closes {
                spans.extend(key_lines(text, from..armour, is_open, closes));
            }
            is_open = text[armour..].starts_with("-----BEGIN");
            from = at + ending.len();
        }
        if is_open {
            spans.extend(key_lines(text, from..text.len(), true, false));
        }
    }
    spans
}

/// The key's lines in a stretch that has opening armour before it, closing armour after it, or both.
fn key_lines(text: &str, mut stretch: Range<usize>, opened: bool, closed: bool) -> Vec<Range<usize>> {
    let is_whole = opened && closed && stretch.len() <= LONGEST_KEY;
    if opened {
        stretch.end = stretch.end.min(text.floor_char_boundary(stretch.start + LONGEST_KEY));
    } else {
        stretch.start = stretch.start.max(text.ceil_char_boundary(stretch.end.saturating_sub(LONGEST_KEY)));
    }
    let mut lines: Vec<Range<usize>> = Vec::new();
    for word in words(text, stretch.clone()).filter(|word| word.len() >= SHORTEST_FULL_LINE) {
        let gap = word.start - lines.last().map_or(stretch.start, |last| last.end);
        if gap > WIDEST_GAP {
            if opened {
                break;
            }
            lines.clear();
        }
        lines.push(word);
    }
    let rest = lines.last().map_or(stretch.start, |last| last.end)..stretch.end;
    if rest.len() > WIDEST_GAP {
        return if opened { lines } else { Vec::new() };
    }
    if is_whole || (closed && !lines.is_empty()) {
        lines.extend(short_lines(text, rest, lines.is_empty()));
    }
    lines
}

/// The last word of each whole line. With no full line before them, anything but bare words is taken for code.
fn short_lines(text: &str, stretch: Range<usize>, must_be_bare: bool) -> Vec<Range<usize>> {
    let between = &text[stretch.clone()];
    if must_be_bare && between.contains(['"', '\'', '`', '(', ';']) {
        return Vec::new();
    }
    let ends_line = |word: &Range<usize>| {
        let after = &text[word.end..stretch.end];
        after == " " || ["\n", "\r", "\\n", "\\r", "\""].iter().any(|end| after.starts_with(end))
    };
    words(text, stretch.clone()).filter(|word| word.len() >= 4).filter(ends_line).collect()
}

/// The runs of base64 characters. The letter of an escape such as `\n` is no part of one.
fn words(text: &str, stretch: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let belongs = |c: char| c.is_ascii_alphanumeric() || "+/=-_".contains(c);
    let mut at = stretch.start;
    std::iter::from_fn(move || {
        let mut start = at + text[at..stretch.end].find(belongs)?;
        at = start + super::run_length(&text[start..stretch.end], belongs);
        if text[..start].ends_with('\\') {
            start += 1;
        }
        Some(start..at)
    })
}
