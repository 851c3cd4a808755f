//! Decoding other programs' JSON into types. They disagree on details, so a field that is missing, null or of
//! the wrong type counts as its default, and never spoils its neighbours.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// Declares structs and enums whose every field is lenient. They must be decoded with [`read`].
macro_rules! shapes {
    () => {};
    (
        $(#[$about:meta])*
        $visibility:vis struct $name:ident {
            $($(#[$note:meta])* $field_visibility:vis $field:ident: $kind:ty),* $(,)?
        }
        $($rest:tt)*
    ) => {
        #[derive(Default, serde::Deserialize)]
        #[serde(default)]
        $(#[$about])*
        $visibility struct $name {$(
            #[serde(deserialize_with = "crate::text::lenient::field")]
            $(#[$note])*
            $field_visibility $field: $kind,
        )*}
        $crate::text::lenient::shapes! { $($rest)* }
    };
    (
        $(#[$about:meta])*
        $visibility:vis enum $name:ident {
            $($(#[$variant_note:meta])* $variant:ident $({ $($field:ident: $kind:ty),* $(,)? })?),* $(,)?
        }
        $($rest:tt)*
    ) => {
        #[derive(Default, serde::Deserialize)]
        $(#[$about])*
        $visibility enum $name {
            $($(#[$variant_note])* $variant $({$(
                #[serde(default, deserialize_with = "crate::text::lenient::field")]
                $field: $kind,
            )*})?,)*
            #[default]
            #[serde(other)]
            Unknown,
        }
        $crate::text::lenient::shapes! { $($rest)* }
    };
}
pub(crate) use shapes;

pub fn read<T: DeserializeOwned + Default>(value: &Value) -> T {
    T::deserialize(value).unwrap_or_default()
}

/// Only for JSON that is parsed already: a parser of text cannot go on after an error.
pub fn field<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(source: D) -> Result<T, D::Error> {
    // Null is common, and `Option` takes it without the cost of an error.
    let fitting = Option::<T>::deserialize(source).unwrap_or(None);
    Ok(fitting.unwrap_or_default())
}

/// The items of a list that are of the right type.
pub struct List<T>(Vec<T>);

impl<T> List<T> {
    pub fn into_first(self) -> Option<T> {
        self.into_iter().next()
    }
}

impl<T> Default for List<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> IntoIterator for List<T> {
    type Item = T;
    type IntoIter = std::vec::IntoIter<T>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        let items = Vec::<Item<T>>::deserialize(source)?;
        Ok(Self(items.into_iter().filter_map(|Item(fitting)| fitting).collect()))
    }
}

struct Item<T>(Option<T>);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Item<T> {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        Ok(Self(T::deserialize(source).ok()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    shapes! {
        struct Row {
            name: String,
            size: Option<u64>,
            tags: List<String>,
        }

        #[derive(Debug, PartialEq)]
        #[serde(tag = "type")]
        enum Event {
            Text { text: String, index: Option<u64> },
        }
    }

    #[test]
    fn what_does_not_fit_leaves_its_neighbours_alone() {
        let sent = json!({"name": null, "size": "large", "tags": ["a", 1, null, "b"], "new": true});

        let row: Row = read(&sent);

        assert_eq!(row.name, "");
        assert_eq!(row.size, None);
        assert_eq!(Vec::from_iter(row.tags), ["a", "b"]);
    }

    #[test]
    fn events_are_known_by_their_type_alone() {
        for (sent, expected) in [
            (
                json!({"type": "Text", "text": "a", "index": {}}),
                Event::Text { text: "a".into(), index: None },
            ),
            (json!({"type": "Text", "index": 1}), Event::Text { text: String::new(), index: Some(1) }),
            (json!({"type": "New", "text": "a"}), Event::Unknown),
            (json!({"text": "a"}), Event::Unknown),
            (json!(null), Event::Unknown),
        ] {
            assert_eq!(read::<Event>(&sent), expected, "{sent}");
        }
    }
}
