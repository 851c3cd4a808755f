//! Shortening text and making it safe to show.

use std::borrow::Cow;
use std::collections::VecDeque;

/// At most `limit` bytes from the start, with an ellipsis if anything was cut.
pub fn start(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return text.into();
    }
    format!("{}…", &text[..text.floor_char_boundary(limit)]).into()
}

/// The first line that has text, at most `limit` bytes of it.
pub fn headline(text: &str, limit: usize) -> String {
    let mut lines = text.trim().lines();
    let first = start(lines.next().unwrap_or(""), limit);
    let more = if lines.next().is_some() && !first.ends_with('…') { " …" } else { "" };
    format!("{}{more}", printable(&first))
}

/// Spells out the characters that would steer a terminal or reorder what a person reads.
pub fn printable(text: &str) -> Cow<'_, str> {
    let steers = |c: char| {
        (c.is_control() && c != '\n' && c != '\t')
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if !text.contains(steers) {
        return text.into();
    }
    text.chars().map(|c| if steers(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

/// The two ends of a byte stream of any length, in constant memory.
pub struct Ends {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    limit: usize,
    total: u64,
}

impl Ends {
    /// Keeps `limit` bytes: a third from the start, the rest from the end, where failures are reported.
    pub fn new(limit: usize) -> Self {
        Self { head: Vec::new(), tail: VecDeque::new(), limit, total: 0 }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.total += bytes.len() as u64;
        let (head, rest) = bytes.split_at(bytes.len().min(self.limit / 3 - self.head.len()));
        self.head.extend(head);
        let room = self.limit - self.limit / 3;
        self.tail.extend(&rest[rest.len().saturating_sub(room)..]);
        self.tail.drain(..self.tail.len().saturating_sub(room));
    }

    pub fn total(&self) -> u64 {
        self.total
    }

    pub fn is_whole(&self) -> bool {
        self.total <= self.limit as u64
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes()).into_owned()
    }

    pub fn bytes(&self) -> Vec<u8> {
        let mut bytes = self.head.clone();
        if !self.is_whole() {
            bytes.extend(format!("\n[… {} bytes left out …]\n", self.total - self.limit as u64).bytes());
        }
        bytes.extend(&self.tail);
        bytes
    }
}

/// `text` with its middle left out if it is over `limit` bytes.
pub fn middle(text: &str, limit: usize) -> String {
    let mut ends = Ends::new(limit);
    ends.push(text.as_bytes());
    ends.text()
}

/// Program output as a terminal would leave it: no colours, and progress bars in their last state.
pub fn as_displayed(output: &str) -> String {
    let lines = output.lines().map(|line| {
        let last = line.trim_end_matches('\r').rsplit('\r').next().unwrap_or(line);
        // The stripper drops tabs along with the escapes.
        last.split('\t').map(strip_ansi_escapes::strip_str).collect::<Vec<_>>().join("\t")
    });
    lines.collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_limit_is_safe_on_wide_characters() {
        let text = "日本語🙂\0é".repeat(4);
        for limit in 0..text.len() {
            assert!(text.starts_with(start(&text, limit).trim_end_matches('…')));
            assert!(middle(&text, limit).contains("bytes left out"));
        }
        assert_eq!(middle(&text, text.len()), text);
    }

    #[test]
    fn ends_survive_any_chunking() {
        for size in 1..12 {
            let mut ends = Ends::new(6);
            for chunk in b"0123456789".chunks(size) {
                ends.push(chunk);
            }
            assert_eq!(ends.text(), "01\n[… 4 bytes left out …]\n6789");
        }
    }

    #[test]
    fn terminal_controls_are_spelled_out_or_played() {
        assert_eq!(printable("a\x1b[2J\r\u{202e}b\n"), "a\\u{1b}[2J\\r\\u{202e}b\n");
        assert_eq!(as_displayed("10%\r100%\r\n\x1b[31mred\x1b[0m\tx\n"), "100%\nred\tx");
    }
}
