//! Line differences: finding them, picking some, and carrying them over someone else's changes.

use super::lines;
use serde::Serialize;
use similar::{Algorithm, DiffTag, TextDiff};
use std::ops::Range;
use std::time::{Duration, Instant};

/// Past this a diff is still right, but coarser.
const DIFF_TIME: Duration = Duration::from_secs(1);

/// The items `old` of one sequence became the items `new` of another.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Hunk {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

pub fn between(old: &[&str], new: &[&str]) -> Vec<Hunk> {
    let mut hunks: Vec<Hunk> = Vec::new();
    let deadline = Some(Instant::now() + DIFF_TIME);
    let mut old_at = 0;
    let mut new_at = 0;
    for op in similar::capture_diff_slices_deadline(Algorithm::Myers, old, new, deadline) {
        let hunk =
            Hunk { old: old_at..old_at + op.old_range().len(), new: new_at..new_at + op.new_range().len() };
        old_at = hunk.old.end;
        new_at = hunk.new.end;
        match hunks.last_mut() {
            _ if op.tag() == DiffTag::Equal => {}
            Some(last) if last.old.end == hunk.old.start => {
                last.old.end = old_at;
                last.new.end = new_at;
            }
            _ => hunks.push(hunk),
        }
    }
    hunks
}

pub fn of(before: &str, after: &str) -> Vec<Hunk> {
    between(&lines(before), &lines(after))
}

/// Lines added and removed.
pub fn size(hunks: &[Hunk]) -> (usize, usize) {
    let added = hunks.iter().map(|hunk| hunk.new.len()).sum();
    let removed = hunks.iter().map(|hunk| hunk.old.len()).sum();
    (added, removed)
}

/// `before` with only the given hunks, in order, of its difference from `after`.
pub fn apply<'a>(before: &str, after: &str, hunks: impl IntoIterator<Item = &'a Hunk>) -> String {
    let old = lines(before);
    let new = lines(after);
    let mut out = String::with_capacity(after.len());
    let mut append = |lines: &[&str]| {
        // A last line without a break may have stopped being the last.
        if !lines.is_empty() && !out.is_empty() && !out.ends_with('\n') {
            out.push('\n');
        }
        out.extend(lines.iter().copied());
    };
    let mut kept_from = 0;
    for hunk in hunks {
        append(&old[kept_from..hunk.old.start]);
        append(&new[hunk.new.clone()]);
        kept_from = hunk.old.end;
    }
    append(&old[kept_from..]);
    out
}

/// Where the lines `range` stand after `changes`; `Err` has the line of a change that touched them.
pub fn relocate(range: &Range<usize>, changes: &[Hunk]) -> Result<Range<usize>, usize> {
    let earlier = changes.partition_point(|change| change.old.end <= range.start);
    let start =
        changes[..earlier].last().map_or(range.start, |last| range.start - last.old.end + last.new.end);
    match changes.get(earlier) {
        Some(next) if next.old.start < range.end => Err(next.new.start),
        _ => Ok(start..start + range.len()),
    }
}

/// Makes the change from `base` to `wanted` in `current`. `Err` has the line (from 1) that both changed.
pub fn merge(base: &str, wanted: &str, current: &str) -> Result<String, usize> {
    if base == current || wanted == current {
        return Ok(wanted.to_owned());
    }
    let wanted_lines = lines(wanted);
    let current_lines = lines(current);
    let theirs = of(base, current);
    let already_made = |ours: &Hunk| {
        let Ok(at) = theirs.binary_search_by_key(&ours.old.start, |hunk| hunk.old.start) else {
            return false;
        };
        let twin = &theirs[at];
        twin.old == ours.old && current_lines[twin.new.clone()] == wanted_lines[ours.new.clone()]
    };
    let mut moved = Vec::new();
    for hunk in of(base, wanted) {
        if !already_made(&hunk) {
            let old = relocate(&hunk.old, &theirs).map_err(|row| row + 1)?;
            moved.push(Hunk { old, new: hunk.new });
        }
    }
    Ok(apply(current, wanted, &moved))
}

pub fn unified(before: &str, after: &str) -> String {
    TextDiff::configure()
        .timeout(DIFF_TIME)
        .diff_lines(before, after)
        .unified_diff()
        .context_radius(2)
        .to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn merging_keeps_both_sides_or_names_the_overlap() {
        let base = "a\nb\nc\n";
        assert_eq!(merge(base, "a\nB\nc\n", "top\na\nb\nc\n").unwrap(), "top\na\nB\nc\n");
        assert_eq!(merge(base, "a\nB\nc\n", "a\nb\nmine\nc\n").unwrap(), "a\nB\nmine\nc\n");
        assert_eq!(merge(base, "a\nnew\nb\nc\n", "a\nmine\nb\nc\n").unwrap(), "a\nmine\nnew\nb\nc\n");
        assert_eq!(merge(base, "A\nb\nC\n", "A\nb\nc\n").unwrap(), "A\nb\nC\n");
        assert_eq!(merge(base, "a\nb\nc\nd\n", "a\nb\nc").unwrap(), "a\nb\nc\nd\n");
        assert_eq!(merge(base, "a\nB\nc\n", "top\na\nmine\nc\n"), Err(3));
        assert_eq!(merge(base, "X\n", "a\nmine\nb\nc\n"), Err(2));
    }

    #[test]
    fn a_merge_never_drops_a_typed_line() {
        let mut random = fastrand::Rng::with_seed(1);
        let base: String = (0..12).map(|n| format!("{}\n", n % 5)).collect();
        let mut merged = 0;
        for _ in 0..2000 {
            let mut vary = |mark: &str| -> String {
                let line = |line| match random.u8(..12) {
                    0 => String::new(),
                    1 => format!("{mark}\n"),
                    2 => format!("{line}\n{mark}\n"),
                    _ => format!("{line}\n"),
                };
                base.lines().map(line).collect()
            };
            let wanted = vary("agent");
            let current = vary("user");
            assert_eq!(apply(&base, &wanted, &of(&base, &wanted)), wanted);
            if let Ok(result) = merge(&base, &wanted, &current) {
                merged += 1;
                assert_eq!(result.matches("user").count(), current.matches("user").count());
                assert_eq!(result.matches("agent").count(), wanted.matches("agent").count());
            }
        }
        assert!(merged > 500);
    }
}
