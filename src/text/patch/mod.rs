//! Patches as models write them: line counts are ignored, and line numbers only break ties.

mod parse;

pub use parse::parse;

use super::replace::{listed, near_miss};
use anyhow::{Context, Result, bail, ensure};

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
    /// The text after `@@`: a line somewhere above the hunk.
    anchor: String,
    /// Each line with its sign: ' ', '-' or '+'.
    lines: Vec<(char, String)>,
    /// Whether the file ends in a line break afterwards, if the hunk says.
    final_break: Option<bool>,
}

impl FilePatch {
    pub fn edits_text(&self) -> bool {
        !self.hunks.is_empty()
    }

    pub fn apply(&self, text: &str) -> Result<String> {
        let old: Vec<&str> = text.split_terminator('\n').collect();
        let mut placed = Vec::new();
        let mut previous = 0;
        for (index, hunk) in self.hunks.iter().enumerate() {
            previous = hunk.locate(&old, previous).with_context(|| format!("hunk {}", index + 1))?;
            placed.push((previous, hunk));
            previous += hunk
                .lines
                .iter()
                .rposition(|(sign, _)| *sign != ' ')
                .map_or(0, |last| hunk.lines[..=last].iter().filter(|(sign, _)| *sign != '+').count());
        }
        placed.sort_by_key(|(start, _)| *start);

        let mut new: Vec<&str> = Vec::new();
        let mut kept_from = 0;
        let mut final_break = text.is_empty() || text.ends_with('\n');
        for (mut at, hunk) in placed {
            for (sign, line) in &hunk.lines {
                if *sign != ' ' {
                    ensure!(kept_from <= at, "two hunks change line {}", at + 1);
                    new.extend(&old[kept_from..at]);
                    kept_from = at + usize::from(*sign == '-');
                }
                match sign {
                    '+' => new.push(line),
                    _ => at += 1,
                }
            }
            final_break = hunk.final_break.filter(|_| at == old.len()).unwrap_or(final_break);
        }
        new.extend(&old[kept_from..]);
        Ok(new.join("\n") + if final_break && !new.is_empty() { "\n" } else { "" })
    }
}

impl PatchHunk {
    /// The index of the hunk's first old line. `previous` is where the hunk before it ended.
    fn locate(&self, file: &[&str], previous: usize) -> Result<usize> {
        let wanted: Vec<&str> =
            self.lines.iter().filter(|(sign, _)| *sign != '+').map(|(_, line)| line.as_str()).collect();
        if wanted.is_empty() {
            let line = if file.is_empty() { Some(0) } else { self.line.filter(|line| *line <= file.len()) };
            return line.context("it has no context lines, so its place is unknown");
        }
        let matching = |same: fn(&str, &str) -> bool| -> Vec<usize> {
            let fits = |window: &[&str]| window.iter().zip(&wanted).all(|(a, b)| same(a, b));
            file.windows(wanted.len())
                .enumerate()
                .filter(|(_, window)| fits(window))
                .map(|(at, _)| at)
                .collect()
        };
        let mut found = matching(|a, b| a == b);
        if found.is_empty() {
            found = matching(|a, b| a.trim_end() == b.trim_end());
        }
        ensure!(
            !found.is_empty(),
            "its old lines were not found. {}",
            near_miss(&file.join("\n"), &wanted.join("\n"))
        );

        let claimed = found.iter().find(|at| Some(**at + 1) == self.line);
        let anchors: Vec<usize> = match self.anchor.as_str() {
            "" => Vec::new(),
            anchor => (0..file.len()).filter(|at| file[*at].trim_start().starts_with(anchor)).collect(),
        };
        let anchored = if let [anchor] = anchors[..] { found.iter().find(|at| **at >= anchor) } else { None };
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
        let envelope = "*** Begin Patch\n*** Add File: n\n+x\n*** Update File: u\n*** Move to: v\n@@\n-a\n+b\n\
                        *** Delete File: d\n*** End Patch";
        assert_eq!(names(envelope), ["->n", "u>v", "d>-"]);
    }
}
