//! The places and hovers in language servers' answers.

use super::Answer;
use crate::protocol::Location;
use crate::text::lenient::{self, shapes};
use crate::workspace::paths;
use serde::Deserialize;
use serde_json::Value;
use std::path::PathBuf;

shapes! {
    /// A location, a link to one, or a symbol that has one.
    #[serde(rename_all = "camelCase")]
    struct Place {
        uri: String,
        range: Range,
        target_uri: Option<String>,
        target_selection_range: Option<Range>,
        name: String,
        location: Option<Box<Place>>,
    }

    pub struct Range {
        pub start: Position,
        pub end: Position,
    }

    pub struct Position {
        pub line: Option<usize>,
        pub character: Option<usize>,
    }

    struct Hover {
        contents: Value,
    }
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Markup {
    Plain(String),
    Marked { value: String },
}

pub fn file_of(uri: &str) -> Option<PathBuf> {
    let path = reqwest::Url::parse(uri).ok()?.to_file_path().ok()?;
    Some(paths::resolved(&path))
}

fn one_or_many(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

impl Place {
    fn location(&self) -> Option<Location> {
        let place = self.location.as_deref().unwrap_or(self);
        let file = file_of(place.target_uri.as_ref().unwrap_or(&place.uri))?;
        let range = place.target_selection_range.as_ref().unwrap_or(&place.range);
        Some(Location { file, line: range.start.line.unwrap_or(0) + 1, text: self.name.clone() })
    }
}

impl Answer {
    /// Those that are in files. A symbol's name becomes the text.
    pub fn locations(&self) -> Vec<Location> {
        let places = one_or_many(&self.result).iter().map(lenient::read::<Place>);
        places.filter_map(|place| place.location()).collect()
    }

    pub fn hover_text(&self) -> String {
        let hover: Hover = lenient::read(&self.result);
        let mut texts = Vec::new();
        for part in one_or_many(&hover.contents) {
            if let Some(Markup::Plain(value) | Markup::Marked { value }) = lenient::read(part) {
                texts.push(value);
            }
        }
        texts.join("\n")
    }
}
