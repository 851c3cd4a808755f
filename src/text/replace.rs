//! Exact search and replace, with errors that tell a model how to get it right.

use anyhow::{Result, bail, ensure};

const LISTED_LINES: usize = 20;

pub fn replace(text: &str, old: &str, new: &str, all: bool) -> Result<String> {
    ensure!(!old.is_empty(), "`old` is empty: give the text to replace, or use write_file");
    ensure!(old != new, "`old` and `new` are the same");
    // Stepping one character on finds overlapping occurrences too.
    let next = |at: &usize| {
        let from = text.ceil_char_boundary(at + 1);
        text[from..].find(old).map(|offset| from + offset)
    };
    let found: Vec<usize> = std::iter::successors(text.find(old), next).take(LISTED_LINES).collect();
    match found.len() {
        0 => bail!("`old` was not found. {}", near_miss(text, old)),
        1 => Ok(text.replacen(old, new, 1)),
        _ if all => Ok(text.replace(old, new)),
        _ => bail!(
            "`old` occurs more than once, at lines {}. Add neighbouring lines to pick one, or set `all`",
            listed(found.iter().map(|at| text[..*at].matches('\n').count()))
        ),
    }
}

/// Line indexes as people count them.
pub(super) fn listed(indexes: impl Iterator<Item = usize>) -> String {
    indexes.take(LISTED_LINES).map(|index| (index + 1).to_string()).collect::<Vec<_>>().join(", ")
}

/// Quotes the part of `text` that shares the most lines with `wanted`, white space aside.
pub(super) fn near_miss(text: &str, wanted: &str) -> String {
    let lines: Vec<&str> = text.lines().collect();
    let wanted: Vec<&str> = wanted.lines().take(LISTED_LINES).map(str::trim).collect();
    let shared = |start: &usize| {
        lines[*start..]
            .iter()
            .zip(&wanted)
            .filter(|(line, want)| !want.is_empty() && line.trim() == **want)
            .count()
    };
    match (0..lines.len()).rev().max_by_key(shared).filter(|start| shared(start) > 0) {
        Some(start) => {
            let quote = lines[start..lines.len().min(start + wanted.len())].join("\n");
            format!("The closest text is at line {}:\n{}", start + 1, super::clip::start(&quote, 2000))
        }
        None => "Read the file and copy its text exactly".to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn errors_point_at_the_lines() {
        let error = |text, old| replace(text, old, "x", false).unwrap_err().to_string();
        assert!(error("a\nb\na\n", "a").contains("lines 1, 3"));
        assert!(error("}\n}\n}\n", "}\n}\n").contains("lines 1, 2"));
        assert!(error("one\n\tif a {\n", "  if a {").ends_with("line 2:\n\tif a {"));
        assert_eq!(replace("é é", "é", "e", true).unwrap(), "e e");
    }
}
