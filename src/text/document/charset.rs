//! The encodings that a byte order mark or an editor can name.

use super::strays;
use anyhow::{Context, Result, bail};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, mem};
use std::borrow::Cow;

#[derive(Debug, Default, Clone, Copy, PartialEq)]
pub enum Charset {
    /// With stray bytes kept.
    #[default]
    Utf8,
    /// One character a byte. The web's "latin1" is Windows-1252, but Vim's is not.
    Latin1,
    Other(&'static Encoding),
}

impl Charset {
    pub fn of(encoding: &'static Encoding) -> Self {
        if encoding == UTF_8 { Self::Utf8 } else { Self::Other(encoding) }
    }

    /// By Vim's name. `None` for one that only the editor can convert.
    pub fn named(name: &str) -> Option<Self> {
        let label = match name.strip_prefix("8bit-").or(name.strip_prefix("2byte-")).unwrap_or(name) {
            "" => return Some(Self::Utf8),
            "latin1" => return Some(Self::Latin1),
            "utf-16" | "ucs-2" => "utf-16be",
            "ucs-2le" => "utf-16le",
            "cp874" => "windows-874",
            "cp932" => "shift_jis",
            "cp936" | "euc-cn" => "gbk",
            "cp949" => "euc-kr",
            "cp950" => "big5",
            "macroman" => "macintosh",
            label => label,
        };
        Encoding::for_label_no_replacement(label.as_bytes()).map(Self::of)
    }

    pub fn decode(self, bytes: &[u8]) -> Result<Cow<'_, str>> {
        match self {
            Self::Utf8 => Ok(strays::decode(bytes)),
            Self::Latin1 => Ok(mem::decode_latin1(bytes)),
            Self::Other(encoding) => encoding
                .decode_without_bom_handling_and_without_replacement(bytes)
                .with_context(|| format!("it is not valid {}", encoding.name())),
        }
    }

    pub fn encode(self, text: &str) -> Result<Cow<'_, [u8]>> {
        if let Some(bytes) = self.bytes_of(text) {
            return Ok(bytes);
        }
        let unfit = text.chars().find(|c| self.bytes_of(&c.to_string()).is_none()).unwrap_or_default();
        bail!("its encoding, {}, cannot hold the character {unfit}", self.name())
    }

    fn bytes_of(self, text: &str) -> Option<Cow<'_, [u8]>> {
        match self {
            Self::Utf8 => Some(strays::encode(text)),
            Self::Latin1 => mem::is_str_latin1(text).then(|| mem::encode_latin1_lossy(text)),
            Self::Other(encoding) if encoding == UTF_16LE => {
                Some(text.encode_utf16().flat_map(u16::to_le_bytes).collect())
            }
            Self::Other(encoding) if encoding == UTF_16BE => {
                Some(text.encode_utf16().flat_map(u16::to_be_bytes).collect())
            }
            Self::Other(encoding) => {
                let (bytes, _, is_lossy) = encoding.encode(text);
                (!is_lossy).then_some(bytes)
            }
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Utf8 => "UTF-8",
            Self::Latin1 => "latin1",
            Self::Other(encoding) => encoding.name(),
        }
    }
}

/// Refuses `new` if a file in the encoding that Vim calls `name`, now holding `old`, might lose some of it.
pub fn ensure_storable(name: &str, old: &str, new: &str) -> Result<()> {
    if name.starts_with("ucs-4") {
        return Ok(());
    }
    let charset = Charset::named(name);
    let fits =
        |c: char| charset.is_some_and(|charset| charset.bytes_of(c.encode_utf8(&mut [0; 4])).is_some());
    match added_characters(old, new).find(|c| !fits(*c)) {
        Some(c) => bail!("its encoding, {name}, cannot hold the character {c}"),
        None => Ok(()),
    }
}

/// Those of `new` that are neither ASCII nor in `old`.
pub fn added_characters(old: &str, new: &str) -> impl Iterator<Item = char> {
    let known: std::collections::HashSet<char> = old.chars().filter(|c| !c.is_ascii()).collect();
    new.chars().filter(move |c| !c.is_ascii() && !known.contains(c))
}
