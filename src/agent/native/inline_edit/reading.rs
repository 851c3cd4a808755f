//! What the checks of a reply share.

use regex::Regex;

pub fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

/// The lines that are not blank.
pub fn filled(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter(|line| !line.trim().is_empty())
}
