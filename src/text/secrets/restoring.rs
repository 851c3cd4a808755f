//! Putting real values back into a text that was written from a starred one.

use super::{MASK, Secrets};
use crate::text::{hunks, lines};
use anyhow::{Result, bail};

/// `after` with the real line of `before` for each starred line that it has kept. Any other star is an error.
pub fn restored(before: &str, after: &str, secrets: &Secrets) -> Result<String> {
    let starred = secrets.masked(before);
    let real = lines(before);
    let shown: Vec<&str> = lines(&starred).into_iter().map(str::trim).collect();
    let written = lines(after);
    let trimmed: Vec<&str> = written.iter().map(|line| line.trim()).collect();

    // For each written line, the line of `before` that it is.
    let mut origins: Vec<Option<usize>> = Vec::new();
    let mut dropped = std::collections::HashSet::new();
    let mut next = 0;
    for hunk in hunks::between(&shown, &trimmed) {
        origins.extend((next..hunk.old.start).map(Some));
        origins.extend(hunk.new.map(|_| None));
        next = hunk.old.end;
        dropped.extend(hunk.old.filter(|at| shown[*at] != real[*at].trim()).map(|at| shown[at]));
    }
    origins.extend((next..shown.len()).map(Some));

    let mut result = String::new();
    for (number, (line, origin)) in (1..).zip(written.into_iter().zip(origins)) {
        if !line.contains(MASK) {
            result.push_str(line);
            continue;
        }
        // Of two lines that look alike when starred, nothing tells which was meant to stay.
        let Some(origin) = origin.filter(|at| !dropped.contains(shown[*at])) else {
            bail!(
                "line {number} has `{MASK}`, which stands for a secret that you were not shown. Leave such lines as they are"
            );
        };
        result.push_str(&line.replacen(line.trim(), real[origin].trim(), 1));
    }
    Ok(result)
}
