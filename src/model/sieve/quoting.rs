//! Whether a place in Markdown is quoted, worked out a character at a time.

use crate::model::fence::{Block, Fence};

/// No closing fence is longer. The bound keeps a long line from being read again at each tag in it.
const LONGEST_FENCE: usize = 40;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Quote {
    /// After a backtick, which may yet turn out to have no partner.
    Span,
    Fenced,
    /// A block quote, or indented code.
    SetOff,
}

#[derive(PartialEq)]
pub enum SpanEnd {
    Closed,
    /// Its paragraph ended first, so it never was a span.
    Abandoned,
}

#[derive(Clone, Copy, Default)]
pub struct Quoting {
    line_start: usize,
    /// The line has more than indentation and list marks.
    past_margin: bool,
    set_off: bool,
    has_prose: bool,
    /// Indented code can only follow a blank line, or more of itself.
    after_gap: bool,
    /// The backticks just read.
    ticks: usize,
    /// How many of them opened the span.
    span: Option<usize>,
    span_closed_in_line: bool,
    block: Option<Block>,
}

impl Quoting {
    pub fn starting_at(line_start: usize) -> Self {
        Self { line_start, ..Self::default() }
    }

    /// Takes in the character that follows `before`.
    pub fn advance(&mut self, before: &str, next: char) -> Option<SpanEnd> {
        if !self.past_margin && !matches!(next, ' ' | '\t' | '\r' | '\n' | '-' | '*' | '.' | '0'..='9') {
            self.past_margin = true;
            self.set_off = next == '>' || self.is_indented_code(before);
        }
        if next == '`' {
            self.ticks += 1;
            return None;
        }
        let closed = self.count_ticks();
        if next == '\n' { closed.or(self.end_line(before)) } else { closed }
    }

    /// For when it is known that no further backtick follows.
    pub fn count_ticks(&mut self) -> Option<SpanEnd> {
        let ticks = std::mem::take(&mut self.ticks);
        if ticks == 0 || self.block.is_some() {
            return None;
        }
        if self.span == Some(ticks) {
            self.span = None;
            self.span_closed_in_line = true;
            return Some(SpanEnd::Closed);
        }
        self.span.get_or_insert(ticks);
        None
    }

    fn end_line(&mut self, before: &str) -> Option<SpanEnd> {
        let line = &before[self.line_start..];
        let is_blank = line.trim().is_empty();
        let mut ended = None;
        if let Some(block) = self.block {
            self.block = block.after(line);
        } else if let Some(fence) = Fence::of(line).filter(|_| !self.span_closed_in_line) {
            self.block = Some(Block::new(fence));
            ended = self.span.take().map(|_| SpanEnd::Closed);
        } else if is_blank {
            // Three backticks after other text are meant as a fence, which a blank line does not end.
            ended = self.span.take_if(|ticks| *ticks < 3).map(|_| SpanEnd::Abandoned);
        }
        self.after_gap = self.has_prose && is_blank || self.is_indented_code(before);
        self.has_prose |= !is_blank;
        self.line_start = before.len() + 1;
        self.past_margin = false;
        self.set_off = false;
        self.span_closed_in_line = false;
        ended
    }

    fn is_indented_code(&self, before: &str) -> bool {
        let line = &before[self.line_start..];
        self.after_gap && (line.starts_with("    ") || line.starts_with('\t'))
    }

    /// How whatever follows `before` is quoted.
    pub fn quote(&self, before: &str) -> Option<Quote> {
        if let Some(block) = self.block {
            let line = &before[self.line_start..];
            let is_closed = line.len() <= LONGEST_FENCE && block.after(line).is_none();
            return (!is_closed).then_some(Quote::Fenced);
        }
        if self.set_off || self.is_indented_code(before) {
            return Some(Quote::SetOff);
        }
        self.span.map(|_| Quote::Span)
    }

    pub fn open_span(&mut self) {
        self.span.get_or_insert(1);
    }
}
