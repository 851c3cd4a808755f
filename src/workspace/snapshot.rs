//! A buffer's text at one moment, and how that relates to the bytes of its file.

use crate::protocol::{Ending, Reading, Slice};
use crate::text::document::{Charset, Document, added_characters, ensure_storable, strays, to_lf};
use anyhow::Result;
use std::borrow::Cow;

pub struct Snapshot {
    pub buffer: u64,
    /// A file with mixed endings keeps its carriage returns in the buffer, and here.
    pub raw: String,
    pub tick: u64,
    pub unsaved: bool,
    pub read_only: bool,
    /// What the file is in; `None` for an encoding that only the editor can convert.
    pub charset: Option<Charset>,
    /// The buffer has a character for each byte of `raw`.
    bytewise: bool,
    encoding: String,
    narrow: bool,
    ending: Ending,
    marked: bool,
}

/// What a loaded file with these bytes is in; `None` for an encoding that only the editor can convert.
///
/// Latin-1 is what editors fall back to when one byte is not UTF-8. It counts only where the user has
/// opened the file so, and it garbles no UTF-8 for them.
pub fn charset_of(reading: &Reading, bytes: &[u8]) -> Option<Charset> {
    let has_utf8 = || bytes.utf8_chunks().any(|chunk| !chunk.valid().is_ascii());
    match Charset::named(&reading.encoding)? {
        Charset::Latin1 if !reading.opened || has_utf8() => Some(Charset::Utf8),
        charset => Some(charset),
    }
}

/// What the shims can work out too: the SHA-256 of the bytes, with NULs as Vim holds them.
pub fn fingerprint(bytes: &[u8]) -> String {
    use sha2::{Digest, Sha256};
    let held: Vec<u8> = bytes.iter().map(|byte| if *byte == 0 { b'\n' } else { *byte }).collect();
    hex::encode(Sha256::digest(held))
}

impl Snapshot {
    /// `shown` is the text of all slices, of which `last` is the last.
    pub(super) fn new(buffer: u64, shown: String, last: Slice) -> Self {
        let mut snapshot = Self {
            buffer,
            raw: shown,
            tick: last.tick,
            unsaved: last.unsaved,
            read_only: last.read_only,
            charset: Charset::named(&last.reading.encoding),
            bytewise: false,
            encoding: last.reading.encoding.clone(),
            narrow: last.narrow,
            ending: last.ending,
            marked: last.marked,
        };
        if snapshot.charset == Some(Charset::Latin1)
            && let Ok(bytes) = Charset::Latin1.encode(&snapshot.raw)
            && charset_of(&last.reading, &bytes) == Some(Charset::Utf8)
        {
            snapshot.raw = strays::decode(&bytes).into_owned();
            snapshot.charset = Some(Charset::Utf8);
            snapshot.bytewise = true;
        }
        snapshot
    }

    pub fn text(&self) -> String {
        to_lf(&self.raw)
    }

    /// Whether saving the buffer would give these bytes, as far as that can be told here.
    pub fn is_saved_as(&self, bytes: &[u8]) -> bool {
        let saved: Cow<str> = match self.ending {
            Ending::Unix => self.raw.as_str().into(),
            Ending::Dos => self.raw.replace('\n', "\r\n").into(),
            Ending::Mac => self.raw.replace('\n', "\r").into(),
        };
        let Some(charset) = self.charset else { return false };
        Document::decode_as(bytes, charset)
            .is_ok_and(|file| file.raw() == saved && file.is_marked() == self.marked)
    }

    /// Whether each of its lines ends in a carriage return that a fresh read would hide.
    pub fn shows_every_return(&self) -> bool {
        let breaks = self.raw.matches('\n').count();
        self.ending == Ending::Unix && breaks > 0 && self.raw.matches("\r\n").count() == breaks
    }

    /// The encoding to name when the file is read again, since the editor may not find it by itself.
    pub fn chosen_encoding(&self) -> Option<String> {
        let is_found_again = self.marked || matches!(self.charset, Some(Charset::Utf8 | Charset::Latin1));
        (!is_found_again).then(|| self.encoding.clone())
    }

    /// Refuses a new `raw` of which the file would lose something.
    pub fn ensure_storable(&self, raw: &str) -> Result<()> {
        if self.charset == Some(Charset::Utf8) {
            Ok(())
        } else {
            ensure_storable(&self.encoding, &self.raw, raw)
        }
    }

    /// Whether the buffer can be trusted to take every character of a new `raw`.
    pub fn can_hold(&self, raw: &str) -> bool {
        !self.narrow || self.bytewise || added_characters(&self.raw, raw).next().is_none()
    }

    /// Part of a `raw` as the buffer holds it.
    pub fn as_shown(&self, raw: &str) -> String {
        if self.bytewise {
            strays::encode(raw).iter().copied().map(char::from).collect()
        } else {
            raw.to_owned()
        }
    }
}
