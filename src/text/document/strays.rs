//! Bytes that are not UTF-8, carried through text and back.
//!
//! Each such stray byte has a stand-in at the end of Unicode's last private plane.

use crate::platform::files::{bytes_of_path, path_from_bytes};
use std::borrow::Cow;
use std::path::{Path, PathBuf};

/// A stand-in is this plus its byte. The Vim shim has the same number.
const BASE: u32 = 0x10_fe00;
/// The byte that every stand-in starts with in UTF-8.
const LEAD: u8 = 0xf4;

fn stand_in(byte: u8) -> char {
    char::from_u32(BASE + u32::from(byte)).expect("the private plane has room")
}

/// The byte that `c` stands for, if it is a stand-in.
pub fn byte_of(c: char) -> Option<u8> {
    let byte = u8::try_from(u32::from(c).checked_sub(BASE)?).ok()?;
    (!byte.is_ascii()).then_some(byte)
}

pub fn is_stand_in(c: char) -> bool {
    byte_of(c).is_some()
}

pub fn any_in(text: &str) -> bool {
    text.as_bytes().contains(&LEAD) && text.contains(is_stand_in)
}

/// Text from which [`encode`] gives these very bytes.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = str::from_utf8(bytes)
        && !any_in(text)
    {
        return text.into();
    }
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        for c in chunk.valid().chars() {
            if is_stand_in(c) {
                // The character itself would come back as one byte.
                text.extend(c.to_string().bytes().map(stand_in));
            } else {
                text.push(c);
            }
        }
        text.extend(chunk.invalid().iter().copied().map(stand_in));
    }
    text.into()
}

pub fn encode(text: &str) -> Cow<'_, [u8]> {
    if !any_in(text) {
        return text.as_bytes().into();
    }
    let mut bytes = Vec::with_capacity(text.len());
    for c in text.chars() {
        match byte_of(c) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(c.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    bytes.into()
}

/// A path as text that [`path_of`] turns back into it.
pub fn name_of(path: &Path) -> Cow<'_, str> {
    decode(bytes_of_path(path))
}

pub fn path_of(name: &str) -> PathBuf {
    path_from_bytes(&encode(name)).into()
}

/// For `#[serde(with)]` on a path, since serde's own way fails on a name that is not UTF-8.
pub mod path {
    use serde::{Deserialize, Deserializer, Serializer};
    use std::path::{Path, PathBuf};

    pub fn serialize<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&super::name_of(path))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<PathBuf, D::Error> {
        Ok(super::path_of(&String::deserialize(deserializer)?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_bytes_come_back_as_they_were() {
        let mut random = fastrand::Rng::with_seed(1);
        let pieces: [&[u8]; 7] =
            [b"a", "é".as_bytes(), b"\xe9", b"\xe6\x97", b"\xf4", b"\xbb\xa9", "\u{10fee9}".as_bytes()];
        for _ in 0..2000 {
            let bytes: Vec<u8> = (0..6).flat_map(|_| pieces[random.usize(..pieces.len())]).copied().collect();
            assert_eq!(encode(&decode(&bytes)), bytes);
        }
        assert_eq!(decode(b"\xe6\x97\xa5 \xff"), "日 \u{10feff}");
    }
}
