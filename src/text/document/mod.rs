//! A file's bytes as editable LF text, and back again with every untouched byte as it was.

pub mod strays;

use super::{hunks, lines};
use anyhow::{Context, Result, bail, ensure};
use encoding_rs::{Encoding, UTF_8, UTF_16LE, mem};

#[derive(Default)]
pub struct Document {
    /// Decoded, with the line endings as stored.
    raw: String,
    storage: Storage,
}

#[derive(Default, Clone, Copy)]
enum Storage {
    #[default]
    Utf8,
    Marked(&'static Encoding),
    /// One character a byte, so any legacy encoding survives a round trip. Vim reads such files alike.
    Latin1,
}

impl Document {
    pub fn decode(bytes: &[u8]) -> Result<Self> {
        let (raw, storage) = match (Encoding::for_bom(bytes), str::from_utf8(bytes)) {
            (Some((encoding, mark)), _) => {
                let raw = encoding.decode_without_bom_handling_and_without_replacement(&bytes[mark..]);
                (
                    raw.with_context(|| format!("it is not valid {}", encoding.name()))?,
                    Storage::Marked(encoding),
                )
            }
            (None, Ok(raw)) => (raw.into(), Storage::Utf8),
            (None, Err(_)) => (mem::decode_latin1(bytes), Storage::Latin1),
        };
        ensure!(!raw.contains('\0'), "it is a binary file");
        Ok(Self { raw: raw.into_owned(), storage })
    }

    pub fn text(&self) -> String {
        to_lf(&self.raw)
    }

    /// The bytes of this file once its text is `text`.
    pub fn encode(&self, text: &str) -> Result<Vec<u8>> {
        let raw = with_endings_of(&self.raw, text);
        Ok(match self.storage {
            Storage::Utf8 => raw.into_bytes(),
            Storage::Marked(encoding) if encoding == UTF_8 => format!("\u{feff}{raw}").into_bytes(),
            Storage::Marked(encoding) => {
                let order = if encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
                [0xfeff].into_iter().chain(raw.encode_utf16()).flat_map(order).collect()
            }
            Storage::Latin1 => {
                ensure_storable("latin1", &self.raw, &raw)?;
                mem::encode_latin1_lossy(&raw).into_owned()
            }
        })
    }
}

/// Refuses `new` if it has a character that a file in Vim's `encoding`, now holding `old`, might lose.
pub fn ensure_storable(encoding: &str, old: &str, new: &str) -> Result<()> {
    if encoding.is_empty() || encoding.starts_with("utf") {
        return Ok(());
    }
    let known: std::collections::HashSet<char> = old.chars().filter(|c| !c.is_ascii()).collect();
    let highest = if encoding == "latin1" { '\u{ff}' } else { '\u{7f}' };
    match new.chars().find(|c| *c > highest && !known.contains(c)) {
        Some(c) => bail!("its encoding, {encoding}, cannot hold the character {c}"),
        None => Ok(()),
    }
}

pub fn to_lf(raw: &str) -> String {
    raw.replace("\r\n", "\n")
}

/// LF `text` with the line endings of `raw`: kept lines keep theirs, new lines follow their neighbour.
pub fn with_endings_of(raw: &str, text: &str) -> String {
    if !raw.contains("\r\n") {
        return text.to_owned();
    }
    let old_text = to_lf(raw);
    let (stored, new) = (lines(raw), lines(text));
    let last_ended = stored.len() - if raw.ends_with('\n') { 1 } else { 2 };
    let mut out = String::with_capacity(raw.len());
    let mut kept_from = 0;
    for hunk in hunks::between(&lines(&old_text), &new) {
        out.extend(stored[kept_from..hunk.old.start].iter().copied());
        for (offset, line) in new[hunk.new].iter().enumerate() {
            let neighbour = (hunk.old.start + offset).min(hunk.old.end.saturating_sub(1)).min(last_ended);
            match line.strip_suffix('\n') {
                Some(body) if stored[neighbour].ends_with("\r\n") => out.extend([body, "\r\n"]),
                _ => out.push_str(line),
            }
        }
        kept_from = hunk.old.end;
    }
    out.extend(stored[kept_from..].iter().copied());
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edit(bytes: &[u8], old: &str, new: &str) -> Result<Vec<u8>> {
        let document = Document::decode(bytes)?;
        document.encode(&document.text().replace(old, new))
    }

    #[test]
    fn new_lines_follow_their_neighbours() {
        assert_eq!(edit(b"a\r\nb\nc\r\n", "b\n", "b\nx\n").unwrap(), b"a\r\nb\nx\nc\r\n");
        assert_eq!(edit(b"a\r\nb\nc\r\n", "a\nb\n", "A\nB\n").unwrap(), b"A\r\nB\nc\r\n");
        assert_eq!(edit(b"a\r\nb", "b", "b\nc").unwrap(), b"a\r\nb\r\nc");
        assert_eq!(edit(b"a\r\n", "a", "z\na").unwrap(), b"z\r\na\r\n");
    }

    #[test]
    fn what_cannot_be_kept_is_refused() {
        assert!(edit(b"caf\xe9\n", "caf", "日").unwrap_err().to_string().contains("cannot hold"));
        assert!(edit(b"\xff\xfe\x00\xd8", "", "").unwrap_err().to_string().contains("UTF-16LE"));
        assert!(edit(b"a\0b", "a", "b").unwrap_err().to_string().contains("binary"));
    }
}
