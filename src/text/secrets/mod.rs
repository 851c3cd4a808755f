//! Finding secrets in text, and starring them out.

mod assignments;
mod key_blocks;
mod restoring;
mod tokens;
mod values;

pub use assignments::values_in_secret_file;
pub use restoring::restored;
pub use values::{is_ordinary, is_secret_variable};

use aho_corasick::AhoCorasick;
use std::collections::BTreeSet;
use std::ops::Range;

pub const MASK: &str = "[key hidden by Misar]";
/// Less of a value than this, left over from a cut, gives nothing away.
const SHORTEST_FRAGMENT: usize = 6;

/// Values that are known to be secret.
#[derive(Default)]
pub struct Secrets {
    values: Vec<String>,
    finder: Option<AhoCorasick>,
}

pub fn has_key_block(text: &str) -> bool {
    !key_blocks::spans(text).is_empty()
}

pub fn has_token(text: &str) -> bool {
    !tokens::spans(text).is_empty()
}

/// `text` without these keys, key blocks and well-known tokens.
pub fn masked<'a>(text: &str, keys: impl IntoIterator<Item = &'a str>) -> String {
    let secrets = Secrets::new(keys.into_iter().map(String::from));
    starred(text, secrets.certain_spans(text))
}

impl Secrets {
    /// Ordinary values among them are passed over.
    pub fn new(values: impl IntoIterator<Item = String>) -> Self {
        let mut distinct = BTreeSet::new();
        for value in values {
            // Line by line, so that starring keeps the line numbers of a text.
            let lines = value.lines().map(str::trim).filter(|line| !is_ordinary(line));
            distinct.extend(lines.map(String::from));
        }
        let values: Vec<String> = distinct.into_iter().collect();
        let finder = (!values.is_empty()).then(|| AhoCorasick::new(&values).expect("the values are few"));
        Self { values, finder }
    }

    /// `text` without these values, and without all else that looks like a secret. Every line stays a line.
    pub fn masked(&self, text: &str) -> String {
        let mut spans = self.certain_spans(text);
        spans.extend(assignments::url_passwords(text));
        spans.extend(assignments::printed_variables(text));
        starred(text, spans)
    }

    fn certain_spans(&self, text: &str) -> Vec<Range<usize>> {
        let mut spans = key_blocks::spans(text);
        spans.extend(tokens::spans(text));
        if let Some(finder) = &self.finder {
            spans.extend(finder.find_overlapping_iter(text).map(|found| found.range()));
            spans.extend(self.fragments(text));
        }
        spans
    }

    /// What is left of values on either side of a place where `clip` has cut the text.
    fn fragments(&self, text: &str) -> Vec<Range<usize>> {
        let ends_word = |c: char| c.is_whitespace() || "\"'=:…".contains(c);
        let mut spans = Vec::new();
        for (at, ellipsis) in text.match_indices('…') {
            let before = &text[..at];
            let before = before.strip_suffix("\n[").unwrap_or(before);
            let word = before.rsplit(ends_word).next().unwrap_or_default();
            if word.len() >= SHORTEST_FRAGMENT && self.values.iter().any(|value| value.starts_with(word)) {
                spans.push(before.len() - word.len()..before.len());
            }
            let after = &text[at + ellipsis.len()..];
            let after = after.strip_prefix("]\n").unwrap_or(after);
            let word = after.split(ends_word).next().unwrap_or_default();
            if word.len() >= SHORTEST_FRAGMENT && self.values.iter().any(|value| value.ends_with(word)) {
                let start = text.len() - after.len();
                spans.push(start..start + word.len());
            }
        }
        spans
    }
}

fn starred(text: &str, mut spans: Vec<Range<usize>>) -> String {
    spans.sort_by_key(|span| span.start);
    let mut result = String::with_capacity(text.len());
    let mut done = 0;
    for span in spans {
        if span.start >= done {
            result.push_str(&text[done..span.start]);
            result.push_str(MASK);
        }
        done = done.max(span.end);
    }
    result + &text[done..]
}

/// How many bytes at the start of `text` are such characters.
fn run_length(text: &str, belongs: impl Fn(char) -> bool) -> usize {
    text.find(|c| !belongs(c)).unwrap_or(text.len())
}

#[cfg(test)]
mod tests;
