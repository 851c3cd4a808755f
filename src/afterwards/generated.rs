//! Files that a program writes, whose lines nobody reads one by one.

use std::path::Path;

const ENDINGS: [&str; 9] = [
    ".lock",
    "-lock.json",
    "-lock.yaml",
    ".lockfile",
    "go.sum",
    ".min.js",
    ".min.css",
    ".js.map",
    ".css.map",
];
const MARKERS: [&str; 2] = ["@generated", "DO NOT EDIT"];
const HEADER_LINES: usize = 5;

/// `earlier` is the text from before the change, so that no change can fold itself away by adding a marker.
pub fn is_generated(path: &Path, earlier: &str) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let has_marker = |line: &str| MARKERS.iter().any(|marker| line.contains(marker));
    ENDINGS.iter().any(|ending| name.ends_with(ending)) || earlier.lines().take(HEADER_LINES).any(has_marker)
}
