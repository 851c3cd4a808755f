//! Finding the selection's new text in a reply. What could be read in two ways is not read at all.

use super::placeholder;
use super::reading::{filled, pattern};
use crate::model::fence::{Block, Fence};
use regex::Regex;
use std::collections::HashSet;
use std::sync::LazyLock;

/// The whole reply of a model that means to delete the selection.
const DELETE: &str = "DELETE THE SELECTION";
/// Fewer letters and digits than this, as in a closing brace, are repeated by chance.
const TELLING_REPEAT: usize = 10;
/// Keeps the search for such a repeat linear in a file of like lines.
const MOST_ALIGNMENTS: usize = 100;

/// An instruction that asks for nothing but that.
static DELETION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)^(please )?(delete|remove|drop|erase|clear)( (this|these|that|it|them|the|all|everything|selected|selection|lines?|block|code|text))*\W*$",
    )
});

/// What the model was asked to do.
pub struct Assignment<'a> {
    pub instruction: &'a str,
    pub selected: &'a str,
    /// The whole lines around the selection.
    pub above: &'a [&'a str],
    pub below: &'a [&'a str],
}

/// Why a reply is not used.
#[derive(Debug, PartialEq)]
pub enum Objection {
    /// As it was told to, where the edit cannot be made.
    NoBlock,
    Unclosed,
    UnclearFences,
    Empty,
    Placeholder(String),
    Markup(String),
    RepeatsSurroundings,
}

impl std::fmt::Display for Objection {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::NoBlock => f.write_str("the reply has no code block"),
            Self::Unclosed => f.write_str("the reply's code block is not closed"),
            Self::UnclearFences => f.write_str("the reply has several code blocks, or unclear fences"),
            Self::Empty => f.write_str("the reply's code block is empty"),
            Self::Placeholder(line) => write!(f, "the reply leaves text out, at `{line}`"),
            Self::Markup(line) => write!(f, "the reply is not the new text itself, at `{line}`"),
            Self::RepeatsSurroundings => f.write_str("the reply repeats lines from outside the selection"),
        }
    }
}

impl Assignment<'_> {
    /// The new text, without a final line break.
    pub fn replacement(&self, reply: &str) -> Result<String, Objection> {
        if reply.trim_matches(|c: char| !c.is_alphabetic()) == DELETE {
            return Ok(String::new());
        }
        let new = self.only_block(reply)?;
        if new.trim().is_empty() {
            let is_wanted = self.selected.trim().is_empty() || DELETION.is_match(self.instruction.trim());
            return if is_wanted { Ok(new) } else { Err(Objection::Empty) };
        }
        if let Some(line) = self.markup(&new) {
            return Err(Objection::Markup(line.trim().to_owned()));
        }
        if let Some(line) = placeholder::find(self.instruction, self.selected, &new) {
            return Err(Objection::Placeholder(line.trim().to_owned()));
        }
        if self.repeats_surroundings(&new) {
            return Err(Objection::RepeatsSurroundings);
        }
        Ok(new)
    }

    /// What the model is told to do about an objection.
    pub fn advice(&self, objection: Option<&Objection>) -> String {
        let longest = self.selected.split(|c| c != '`').map(str::len).max().unwrap_or(0);
        let fence = "`".repeat(longest.max(3) + 1);
        let mut advice = format!(
            "Reply with exactly one code block, opened and closed by a line of {fence}. It must hold all of the \
             selection's new text, written out in full, and nothing else."
        );
        if objection == Some(&Objection::Empty) {
            advice +=
                &format!(" Only if the user wants all of the selection gone, reply with just: {DELETE}");
        }
        advice
    }

    fn only_block(&self, reply: &str) -> Result<String, Objection> {
        let lines: Vec<&str> = reply.lines().collect();
        let first = lines.iter().enumerate().find_map(|(at, line)| Some((at, Fence::of(line)?)));
        let Some((start, opener)) = first else {
            return Err(if reply.contains("```") { Objection::UnclearFences } else { Objection::NoBlock });
        };
        let mut block = Block::new(opener);
        let mut end = start + 1;
        while let Some(open) = block.after(lines.get(end).ok_or(Objection::Unclosed)?) {
            block = open;
            end += 1;
        }
        let body = &lines[start + 1..end];
        let outside = [&lines[..start], &lines[end + 1..]].concat();
        let has_other_fences = outside.iter().any(|line| line.contains("```") || Fence::of(line).is_some());
        // The model may have written a document that has a block in it, and none around it.
        let is_rival = |line: &str| Fence::of(line.trim_start()).is_some_and(|fence| fence.rivals(opener));
        let may_be_inner = !body.is_empty()
            && self.selected.lines().any(is_rival)
            && !body.iter().any(|line| is_rival(line));
        if has_other_fences || may_be_inner || self.goes_on_outside(body, &outside) {
            return Err(Objection::UnclearFences);
        }
        let language = lines[start].trim_matches([' ', '\t', '`', '~']);
        let is_diff = matches!(language, "diff" | "patch" | "udiff");
        if is_diff && !self.selected.lines().any(|line| line.starts_with(['+', '@'])) {
            return Err(Objection::Markup(language.to_owned()));
        }
        Ok(self.outdented(body, opener.indent))
    }

    /// Whether a line of the selection stands beside the block instead of in it.
    fn goes_on_outside(&self, body: &[&str], outside: &[&str]) -> bool {
        let mut missing: HashSet<&str> = self.selected.lines().map(str::trim).collect();
        for line in body {
            missing.remove(line.trim());
        }
        outside.iter().any(|line| line.contains(char::is_alphanumeric) && missing.contains(line.trim()))
    }

    /// An indented fence indents its text too, unless it was only lined up with the selection.
    fn outdented(&self, body: &[&str], indent: usize) -> String {
        let margin = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
        let old_margin = filled(self.selected).map(margin).min();
        let new_margin = body.iter().filter(|line| !line.trim().is_empty()).map(|line| margin(line)).min();
        let is_indented = new_margin != old_margin && new_margin >= Some(indent);
        let indent = if is_indented { indent } else { 0 };
        body.iter().map(|line| &line[margin(line).min(indent)..]).collect::<Vec<_>>().join("\n")
    }

    /// A line of an edit format, or of the tags that the selection was sent in.
    fn markup<'n>(&self, new: &'n str) -> Option<&'n str> {
        let starts = ["<<<<<<< SEARCH", "*** Begin Patch", "@@ -", "<selection file=", "</selection>"];
        let mut foreign = starts.iter().filter(|start| !self.selected.contains(**start));
        foreign.find_map(|start| new.lines().find(|line| line.starts_with(start)))
    }

    fn repeats_surroundings(&self, new: &str) -> bool {
        let new: Vec<&str> = filled(new).collect();
        let old: Vec<&str> = filled(self.selected).collect();
        let reaches_up = overlap(new.iter(), self.above.iter().rev(), old.first());
        let reaches_down = overlap(new.iter().rev(), self.below.iter(), old.last());
        reaches_up.max(reaches_down) >= TELLING_REPEAT || reaches_up.min(reaches_down) > 0
    }
}

/// The weight of the lines at one edge of the new text that are also the selection's neighbours there.
/// `inward` goes from that edge into the new text, and `outward` from it into the file.
fn overlap<'a>(
    inward: impl Iterator<Item = &'a &'a str>,
    outward: impl Iterator<Item = &'a &'a str>,
    old_edge: Option<&&str>,
) -> usize {
    let inward: Vec<&str> = inward.map(|line| line.trim_end()).collect();
    let neighbours = outward.map(|line| line.trim_end()).filter(|line| !line.is_empty());
    let neighbours: Vec<&str> = neighbours.take(inward.len()).collect();
    if inward.first().copied() == old_edge.map(|line| line.trim_end()) {
        return 0;
    }
    let lengths = (1..=neighbours.len()).rev().filter(|length| neighbours[length - 1] == inward[0]);
    let mut repeats = lengths.take(MOST_ALIGNMENTS).map(|length| &neighbours[..length]);
    let repeated = repeats.find(|lines| lines.iter().rev().eq(&inward[..lines.len()])).unwrap_or_default();
    let letters = |line: &&str| line.chars().filter(|c| c.is_alphanumeric()).count().max(1);
    repeated.iter().map(letters).sum()
}

#[cfg(test)]
mod tests {
    use super::Objection::*;
    use super::*;

    const README: &str = "# Use\n\n```sh\nmake\n```\n\nThe end.";
    const CODE: &str = "def f(a):\n    b = a + 1\n    c = b * 2\n    return c";

    fn read(instruction: &str, selected: &str, reply: &str) -> Result<String, Objection> {
        Assignment { instruction, selected, above: &[], below: &[] }.replacement(reply)
    }

    #[test]
    fn inner_fences_stay_in_the_text() {
        let docstring = "def f():\n    \"\"\"\n    ```\n    f()\n    ```\n    \"\"\"";
        for (fence, text) in [
            ("```", README),
            ("````", README),
            ("~~~", README),
            ("````", "a\n```\nbare\n```\nb"),
            ("```", "a\n~~~\ntildes\n~~~\nb"),
            ("```", "1. Run:\n   ```sh\n   make\n   ```\n2. Then:\n   ```sh\n   ls\n   ```"),
            ("```", docstring),
        ] {
            let reply = format!("Here it is:\n{fence}markdown\n{text}\n{fence}\nAnything else?");
            assert_eq!(read("tidy", text, &reply).as_deref(), Ok(text), "{reply}");
        }
    }

    #[test]
    fn a_fence_that_is_indented_does_not_shift_the_text() {
        assert_eq!(read("tidy", "a\n  b", "1. So:\n   ```\n   A\n     b\n   ```").as_deref(), Ok("A\n  b"));
        assert_eq!(read("tidy", "    a", "    ```\n    A\n    ```").as_deref(), Ok("    A"));
    }

    #[test]
    fn unclear_fences_are_not_guessed_at() {
        for (selected, reply, objection) in [
            (CODE, "```py\nnew\n```\nUse it so:\n```py\nf(1)\n```", UnclearFences),
            (CODE, "Before:\n```\nold\n```\nAfter:\n~~~\nnew\n~~~", UnclearFences),
            (CODE, "Old: ```py\nold\n```\nNew: ```py\nnew\n```", UnclearFences),
            (CODE, "```py new```", UnclearFences),
            (CODE, "```py\nhalf", Unclosed),
            (CODE, "That cannot be done.", NoBlock),
            (README, README, UnclearFences),
            ("# Use\n\nThe end.", README, UnclearFences),
            (README, "```md\n# Use\n```\nmake\n```\nThe end.\n```", UnclearFences),
            (README, "```md\n# Use\n```sh\nmake\n```\nThe end.", Unclosed),
            (CODE, "```diff\n-a\n+b\n```", Markup("diff".to_owned())),
            (CODE, "```\n<<<<<<< SEARCH\na\n```", Markup("<<<<<<< SEARCH".to_owned())),
        ] {
            assert_eq!(read("tidy", selected, reply), Err(objection), "{reply}");
        }
    }

    #[test]
    fn a_placeholder_is_not_taken_for_text() {
        for line in [
            "# ... rest unchanged",
            "// ...existing code...",
            "/* rest of the function remains the same */",
            "<!-- unchanged -->",
            "... (remaining lines)",
            "[Rest of the document]",
            "# ...",
            "...",
            "b = 2  # ... same as before",
        ] {
            let reply = format!("```\ndef g(a):\n    {line}\n```");
            assert_eq!(read("rename", CODE, &reply), Err(Placeholder(line.to_owned())));
        }
        let longer =
            "```\ndef f(a):\n    check(a)\n    log(a)\n    count(a)\n    # rest of the function\n```";
        assert_eq!(read("check a", CODE, longer), Err(Placeholder("# rest of the function".to_owned())));
    }

    #[test]
    fn code_that_only_resembles_a_placeholder_is_taken() {
        for (instruction, selected, new) in [
            ("make it a stub", CODE, "def f(a):\n    ..."),
            ("shorten", CODE, "f(\n  ...rest,\n  [...existing, other],\n)"),
            ("comment", CODE, "def f(a):\n    # a is unchanged\n    b = a + 1\n    c = b * 2\n    return c"),
            ("comment", "a()\nb()", "a()  # leaves the rest of it\nb()  # unchanged"),
            ("rename", "a\n# ... rest unchanged\nb", "A\n# ... rest unchanged\nB"),
        ] {
            assert_eq!(read(instruction, selected, &format!("```\n{new}\n```")).as_deref(), Ok(new));
        }
    }

    #[test]
    fn the_selection_is_emptied_only_on_purpose() {
        assert_eq!(read("tidy", CODE, "```\n```"), Err(Empty));
        assert_eq!(read("tidy", README, "```\n```"), Err(Empty));
        assert_eq!(read("remove the typo", CODE, "```py\n \n```"), Err(Empty));
        assert_eq!(read("Delete these lines.", CODE, "```\n```").as_deref(), Ok(""));
        assert_eq!(read("weg damit", CODE, &format!("{DELETE}.")).as_deref(), Ok(""));
    }

    #[test]
    fn lines_from_outside_the_selection_are_not_doubled() {
        let above = ["def total(items):\n", "\n", "    result = 0\n"];
        let below = ["    return result\n"];
        let asked =
            Assignment { instruction: "fix", selected: "    result -= 1", above: &above, below: &below };
        for new in
            ["def total(items):\n\n    result = 0\n    result += 1", "    result += 1\n    return result"]
        {
            assert_eq!(asked.replacement(&format!("```\n{new}\n```")), Err(RepeatsSurroundings));
        }
        assert_eq!(asked.replacement("```\n    result += 1\n```").as_deref(), Ok("    result += 1"));
    }
}
