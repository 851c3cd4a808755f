//! Pure text work. Nothing here touches a file, an editor or a model.

pub mod authorship;
pub mod clip;
pub mod document;
pub mod fuzzy;
pub mod globs;
pub mod hunks;
pub mod lenient;
mod names;
pub mod patch;
pub mod replace;
pub mod secrets;
pub mod selection;

pub use names::{nearest, same_name, suggestion};
pub use secrets::masked;

use jsonc_parser::ParseOptions;
use sha2::{Digest, Sha256};

/// The lines of `text`, each with its line break.
pub fn lines(text: &str) -> Vec<&str> {
    text.split_inclusive('\n').collect()
}

pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(&Sha256::digest(bytes)[..16])
}

/// "1 line", "2 lines".
pub fn count(number: usize, noun: &str) -> String {
    let plural = match number {
        1 => "",
        _ if noun.ends_with("ch") => "es",
        _ => "s",
    };
    format!("{number} {noun}{plural}")
}

/// `body` as a Markdown code block that nothing inside it can close.
pub fn fenced(language: &str, body: &str) -> String {
    let longest = body.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", body.strip_suffix('\n').unwrap_or(body))
}

/// JSON with comments and trailing commas, and no other liberties.
pub fn json_dialect() -> ParseOptions {
    ParseOptions {
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_non_finite_numbers: false,
        ..ParseOptions::default()
    }
}
