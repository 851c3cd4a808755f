//! Patches as models write them: line counts are ignored, and line numbers only break ties.

mod parse;
pub mod writing;

pub use parse::parse;

use super::replace::{listed, near_miss};
use anyhow::{Context, Result, bail, ensure};

/// Where each of a file's lines occurs, without its trailing blanks.
type Rows<'a> = std::collections::HashMap<&'a str, Vec<usize>>;

#[derive(Debug, Default)]
pub struct FilePatch {
    /// `None` for a new file.
    pub from: Option<String>,
    /// `None` for a deleted file.
    pub to: Option<String>,
    hunks: Vec<PatchHunk>,
}

#[derive(Debug, Default)]
struct PatchHunk {
    /// The first old line, from 1, as the header claims.
    line: Option<usize>,
    /// The text after each `@@`: lines somewhere above the hunk, the outermost first.
    anchors: Vec<String>,
    at_end: bool,
    lines: Vec<Line>,
    /// Whether the file ends in a line break afterwards, if the hunk says.
    final_break: Option<bool>,
}

#[derive(Debug, Clone)]
struct Line {
    sign: Sign,
    text: String,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Sign {
    Kept,
    Removed,
    Added,
}

impl FilePatch {
    pub fn edits_text(&self) -> bool {
        !self.hunks.is_empty()
    }

    /// Whether it needs no old text, as a new file's patch does.
    pub fn only_adds(&self) -> bool {
        self.hunks.iter().flat_map(|hunk| &hunk.lines).all(|line| line.sign == Sign::Added)
    }

    pub fn apply(&self, text: &str) -> Result<String> {
        let old: Vec<&str> = text.split_terminator('\n').collect();
        let mut new: Vec<&str> = Vec::new();
        let mut kept_from = 0;
        let mut final_break = text.is_empty() || text.ends_with('\n');
        for (mut at, hunk) in self.placed(&old)? {
            for line in &hunk.lines {
                if line.sign != Sign::Kept {
                    ensure!(kept_from <= at, "two hunks change line {}", at + 1);
                    new.extend(&old[kept_from..at]);
                    kept_from = at + usize::from(line.sign == Sign::Removed);
                }
                match line.sign {
                    Sign::Added => new.push(&line.text),
                    Sign::Kept | Sign::Removed => at += 1,
                }
            }
            if at == old.len()
                && let Some(stated) = hunk.final_break
            {
                final_break = stated;
            }
        }
        new.extend(&old[kept_from..]);
        Ok(new.join("\n") + if final_break && !new.is_empty() { "\n" } else { "" })
    }

    /// Each hunk with the index of its first old line, in the file's order.
    fn placed(&self, file: &[&str]) -> Result<Vec<(usize, &PatchHunk)>> {
        let mut rows = Rows::new();
        for (row, line) in file.iter().enumerate() {
            rows.entry(line.trim_end()).or_default().push(row);
        }
        let mut placed = Vec::new();
        let mut previous = 0;
        for (index, hunk) in self.hunks.iter().enumerate() {
            let start = hunk.locate(file, &rows, previous).with_context(|| format!("hunk {}", index + 1))?;
            placed.push((start, hunk));
            previous = start + hunk.reach();
        }
        placed.sort_by_key(|(start, _)| *start);
        Ok(placed)
    }
}

fn old_side(lines: &[Line]) -> impl Iterator<Item = &str> {
    lines.iter().filter(|line| line.sign != Sign::Added).map(|line| line.text.as_str())
}

impl PatchHunk {
    /// How many old lines it has up to its last change. The context after that may be the next hunk's too.
    fn reach(&self) -> usize {
        let Some(last) = self.lines.iter().rposition(|line| line.sign != Sign::Kept) else { return 0 };
        old_side(&self.lines[..=last]).count()
    }

    /// The rows of its innermost anchor. One that the file does not have says nothing; one that it has is binding.
    fn anchor_rows(&self, file: &[&str]) -> Vec<usize> {
        let mut rows: Vec<usize> = Vec::new();
        for anchor in &self.anchors {
            let below = rows.first().map_or(0, |outer| outer + 1);
            let inner: Vec<usize> =
                (below..file.len()).filter(|at| file[*at].trim_start().starts_with(anchor)).collect();
            if !inner.is_empty() {
                rows = inner;
            }
        }
        rows
    }

    /// The index of the hunk's first old line. `previous` is where the hunk before it ended.
    fn locate(&self, file: &[&str], rows: &Rows, previous: usize) -> Result<usize> {
        let wanted: Vec<&str> = old_side(&self.lines).collect();
        let anchors = self.anchor_rows(file);
        let anchor = anchors.first().filter(|_| anchors.len() == 1 || self.anchors.len() > 1);
        if wanted.is_empty() {
            let claimed = self.line.filter(|line| *line <= file.len());
            let line = if file.is_empty() || self.at_end {
                Some(file.len())
            } else {
                claimed.or(anchor.map(|at| at + 1))
            };
            return line.context("it has no context lines, so its place is unknown");
        }
        // Only where its rarest line stands can it fit.
        let each = wanted.iter().map(|line| rows.get(line.trim_end()).map_or(&[][..], Vec::as_slice));
        let (offset, places) = each.enumerate().min_by_key(|(_, places)| places.len()).unwrap_or_default();
        let matching = |same: fn(&str, &str) -> bool| -> Vec<usize> {
            let fits = |window: &[&str]| window.iter().zip(&wanted).all(|(a, b)| same(a, b));
            let below = |at: usize| anchors.first().is_none_or(|anchor| at + wanted.len() > *anchor);
            let starts = places.iter().filter_map(|row| row.checked_sub(offset));
            starts.filter(|at| below(*at) && file.get(*at..at + wanted.len()).is_some_and(fits)).collect()
        };
        let mut found = matching(|a, b| a == b);
        if found.is_empty() {
            found = matching(|a, b| a.trim_end() == b.trim_end());
        }
        ensure!(
            !found.is_empty(),
            "its old lines were not found{}. {}",
            if anchors.is_empty() { "" } else { " below its @@ line" },
            near_miss(&file.join("\n"), &wanted.join("\n"))
        );

        let claimed = found.iter().find(|at| Some(**at + 1) == self.line);
        let anchored = if self.at_end { found.last() } else { anchor.and(found.first()) };
        let later: Vec<&usize> = found.iter().filter(|at| **at >= previous).collect();
        match (&found[..], claimed.or(anchored), &later[..]) {
            ([only], _, _) | (_, Some(only), _) | (_, _, &[only]) => Ok(*only),
            _ => bail!("it fits at lines {}. Add more context lines", listed(found.iter().copied())),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn patched(text: &str, hunks: &str) -> Result<String> {
        parse(&format!("--- a/f\n+++ b/f\n{hunks}"))?[0].apply(text)
    }

    #[test]
    fn sloppy_patches_apply() {
        for (text, hunks, expected) in [
            ("a\nb\nc\n", "@@ -40,9 +40,1 @@\n a\n-b\n+B\n c\n", "a\nB\nc\n"),
            ("a\n\nb\n", "@@\n a\n\n-b\n+B\n\n\n", "a\n\nB\n"),
            ("a  \nb\n", "@@ ... @@\n a\n-b\n+B\n", "a  \nB\n"),
            ("a\nb\nc\n", "@@\n-c\n+C\n@@\n-a\n+A\n", "A\nb\nC\n"),
            ("a\nb\nc\n", "@@\n-a\n+A\n b\n@@\n b\n-c\n+C\n", "A\nb\nC\n"),
            ("x\ny\nx\n", "@@ -3 +3 @@\n-x\n+X\n", "x\ny\nX\n"),
            ("fn a\n x\nfn b\n x\n", "@@ fn b\n- x\n+ X\n", "fn a\n x\nfn b\n X\n"),
            ("fn a\n x\nfn b\n x\n", "@@ -2 +2 @@ fn b\n- x\n+ X\n", "fn a\n x\nfn b\n X\n"),
            ("A\n f\n x\nB\n f\n x\n", "@@ B\n@@ f\n- x\n+ X\n", "A\n f\n x\nB\n f\n X\n"),
            ("A\nB\n", "@@ A\n+x\n", "A\nx\nB\n"),
            ("x\nx\n", "@@\n-x\n+X\n*** End of File\n", "x\nX\n"),
            ("a\nb\n", "@@ -1,0 +2 @@\n+new\n", "a\nnew\nb\n"),
            ("-- note\nb\n", "@@\n--- note\n+++ more\n b\n", "++ more\nb\n"),
            ("a\nb", "@@\n a\n-b\n+B\n", "a\nB"),
            ("a", "@@\n-a\n\\ No newline at end of file\n+A\n", "A\n"),
            ("a\n", "@@\n-a\n+A\n\\ No newline at end of file\n", "A"),
        ] {
            assert_eq!(patched(text, hunks).unwrap(), expected, "{hunks}");
        }
    }

    #[test]
    fn doubtful_patches_are_refused() {
        for (text, hunks, cause) in [
            ("x\ny\nx\n", "@@ -9 +9 @@\n-x\n+X\n", "fits at lines 1, 3"),
            ("a\n", "@@\n-z\n+Z\n", "not found"),
            ("a\n", "@@\n+z\n", "no context"),
            ("fn a\n 1\nfn b\n 3\n", "@@ fn b\n- 1\n+ 2\n", "below its @@ line"),
            ("a\n", "@@\n-a\n+b\n```sh\n+make\n", "line 7"),
            ("a\n", "@@\n-a\n+b\n@@\n-a\n+c\n", "two hunks"),
            ("a\nb\n", "@@\n-a\n+A\nforgot the sign\n b\n", "line 6"),
        ] {
            let error = format!("{:#}", patched(text, hunks).unwrap_err());
            assert!(error.contains(cause), "{error}");
        }
    }

    #[test]
    fn headers_name_the_files() {
        let names = |patch: &str| -> Vec<String> {
            let side = |name: &Option<String>| name.clone().unwrap_or("-".into());
            parse(patch)
                .unwrap()
                .iter()
                .map(|file| format!("{}>{}", side(&file.from), side(&file.to)))
                .collect()
        };
        let git = "```diff\ndiff --git a/o b/n\nrename from o\nrename to n\ndiff --git a/x b/x\nnew file mode 100644\n\
                   --- /dev/null\n+++ b/x\n@@ -0,0 +1 @@\n+x\n--- a/my file\t2020\n+++ /dev/null\n```\n";
        assert_eq!(names(git), ["o>n", "->x", "my file>-"]);
        assert_eq!(names("--- a/f\n+++ a/f\n@@\n-a\n+b\n"), ["a/f>a/f"]);
        assert_eq!(names("--- f.orig\n+++ f\n@@\n-a\n--- g\n+++ g.new\n@@\n-a\n"), ["f>f", "g>g"]);
        assert_eq!(names("diff --git a/f b/h\nrename from f\n--- a/g\n+++ b/g\n@@\n-a\n"), ["f>h", "g>g"]);
        let envelope = "*** Begin Patch\n*** Add File: n\n+x\n*** Update File: u\n*** Move to: v\n@@\n-a\n+b\n\
                        *** Delete File: d\n*** End Patch";
        assert_eq!(names(envelope), ["->n", "u>v", "d>-"]);
    }
}
