//! Pure layout: state in; lines, spans and folds out. It knows no editor and no terminal.

pub mod afterwards;
pub mod bar;
mod code;
pub mod keys;
mod markdown;
pub mod parts;
pub mod review;
mod style;
#[cfg(test)]
mod tests;
pub mod transcript;

pub use style::Style;

use keys::Key;
use std::ops::Range;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Line {
    pub text: String,
    /// Byte ranges; later ones lie on top.
    pub spans: Vec<(Range<usize>, Style)>,
    /// The background of the whole row.
    pub band: Option<Style>,
    /// How many of the following lines fold away under this one.
    pub folds: usize,
    /// The answers that this line offers, each from its first byte on.
    pub answers: Vec<(usize, Key)>,
}

impl Line {
    pub fn plain(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn styled(text: &str, style: Style) -> Self {
        Self::default().with(text, style)
    }

    pub fn with(mut self, text: &str, style: Style) -> Self {
        if !text.is_empty() {
            self.spans.push((self.text.len()..self.text.len() + text.len(), style));
        }
        self.and(text)
    }

    pub fn and(mut self, text: &str) -> Self {
        self.text.push_str(text);
        self
    }

    pub fn followed_by(mut self, other: Self) -> Self {
        let shift = self.text.len();
        self.spans.extend(
            other.spans.into_iter().map(|(span, style)| (span.start + shift..span.end + shift, style)),
        );
        self.and(&other.text)
    }

    pub fn answer_at(&self, column: usize) -> Option<Key> {
        self.answers.iter().rfind(|(start, _)| *start <= column).map(|(_, key)| *key)
    }

    /// The text in runs, each with the styles that cover it.
    pub fn runs(&self) -> Vec<(&str, Vec<Style>)> {
        let mut edges = vec![0, self.text.len()];
        for (span, _) in &self.spans {
            edges.extend([span.start, span.end]);
        }
        edges.sort_unstable();
        edges.dedup();
        let covering = |at: usize| {
            self.spans.iter().filter(move |(span, _)| span.contains(&at)).map(|(_, style)| *style)
        };
        let run = |&[start, end]: &[usize; 2]| {
            (&self.text[start..end], self.band.into_iter().chain(covering(start)).collect())
        };
        edges.array_windows().map(run).collect()
    }
}
