//! A file's bytes as editable LF text, and back again with every untouched byte as it was.

mod charset;
pub mod strays;

pub use charset::{Charset, added_characters, ensure_storable};

use super::{hunks, lines};
use anyhow::{Result, ensure};
use encoding_rs::Encoding;

#[derive(Default)]
pub struct Document {
    /// Decoded, with the line endings as stored.
    raw: String,
    charset: Charset,
    /// Its byte order mark, or nothing.
    mark: Vec<u8>,
}

impl Document {
    /// A file that no buffer speaks for.
    pub fn decode(bytes: &[u8]) -> Result<Self> {
        Self::decode_as(bytes, Charset::Utf8)
    }

    /// A byte order mark outranks `charset`.
    pub fn decode_as(bytes: &[u8], charset: Charset) -> Result<Self> {
        let (charset, mark_length) = match Encoding::for_bom(bytes) {
            Some((encoding, length)) => (Charset::of(encoding), length),
            None => (charset, 0),
        };
        let (mark, body) = bytes.split_at(mark_length);
        let raw = charset.decode(body)?;
        ensure!(!raw.contains('\0'), "it is a binary file");
        Ok(Self { raw: raw.into_owned(), charset, mark: mark.to_vec() })
    }

    pub fn raw(&self) -> &str {
        &self.raw
    }

    pub fn is_marked(&self) -> bool {
        !self.mark.is_empty()
    }

    pub fn text(&self) -> String {
        to_lf(&self.raw)
    }

    /// The bytes of this file once its text is `text`.
    pub fn encode(&self, text: &str) -> Result<Vec<u8>> {
        let raw = with_endings_of(&self.raw, text);
        Ok([&self.mark[..], &self.charset.encode(&raw)?].concat())
    }
}

/// `new` with the stray bytes back in the lines of `old` that were copied without them.
pub fn with_strays_of(old: &str, new: &str) -> String {
    if !strays::any_in(old) {
        return new.to_owned();
    }
    let bare = |text: &str| text.replace(|c| strays::is_stand_in(c) || c == char::REPLACEMENT_CHARACTER, "");
    let bare_old: Vec<String> = lines(old).into_iter().map(bare).collect();
    let bare_new: Vec<String> = lines(new).into_iter().map(bare).collect();
    let changes = hunks::between(
        &bare_old.iter().map(String::as_str).collect::<Vec<_>>(),
        &bare_new.iter().map(String::as_str).collect::<Vec<_>>(),
    );
    hunks::apply(old, new, &changes)
}

/// Refuses a change that puts the replacement character where stray bytes were.
pub fn ensure_strays_kept(old: &str, new: &str) -> Result<()> {
    if !strays::any_in(old) {
        return Ok(());
    }
    let stand_ins = |text: &str| text.matches(strays::is_stand_in).count();
    let replacements = |text: &str| text.matches(char::REPLACEMENT_CHARACTER).count();
    ensure!(
        stand_ins(new) >= stand_ins(old) || replacements(new) <= replacements(old),
        "it has bytes that are not UTF-8, which this would replace with U+FFFD. Edit around them"
    );
    Ok(())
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
    let stored = lines(raw);
    let new = lines(text);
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
    fn stray_bytes_stay_and_new_text_is_utf8() {
        assert_eq!(edit(b"caf\xe9 x\n", "x", "é").unwrap(), b"caf\xe9 \xc3\xa9\n");
        assert_eq!(edit(b"\xef\xbb\xbf\xff x", "x", "y").unwrap(), b"\xef\xbb\xbf\xff y");
    }

    #[test]
    fn what_cannot_be_kept_is_refused() {
        let latin1 = Document::decode_as(b"caf\xe9\n", Charset::Latin1).unwrap();
        assert!(latin1.encode("é日").unwrap_err().to_string().contains("cannot hold the character 日"));
        assert!(edit(b"\xff\xfe\x00\xd8", "", "").unwrap_err().to_string().contains("UTF-16LE"));
        assert!(edit(b"a\0b", "a", "b").unwrap_err().to_string().contains("binary"));
    }
}
