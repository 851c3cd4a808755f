//! Reads unified diffs, with or without git's headers, and the `*** Begin Patch` envelope.

use super::{FilePatch, Line, PatchHunk, Sign};
use anyhow::{Context, Result, bail, ensure};

const NEEDS_HEADER: &str = "a patch needs `--- a/PATH` and `+++ b/PATH` lines before its hunks";

const NEEDS_SIGN: &str = "Every line of a hunk must start with a space, `-` or `+`";

/// Where in a patch the reading stands.
#[derive(Clone, Copy, PartialEq)]
enum Section {
    Outside,
    Body,
}

pub fn parse(patch: &str) -> Result<Vec<FilePatch>> {
    let lines: Vec<&str> = patch.lines().collect();
    let mut files: Vec<FilePatch> = Vec::new();
    let mut section = Section::Outside;
    // A git header has named the last file; a `---` pair may name it again.
    let mut named_by_git = false;
    let mut blanks = 0;
    let mut numbered = lines.iter().copied().enumerate();
    while let Some((index, line)) = numbered.next() {
        if line.is_empty() {
            blanks += 1;
            continue;
        }
        // Blank lines are context only when more of the hunk follows.
        let blanks = std::mem::take(&mut blanks);
        if let Some(file) = unified_header(&lines[index..], section) {
            // The header has a second line.
            numbered.next();
            if named_by_git && files.last().is_some_and(|last| names_again(&file, last)) {
                files.pop();
            }
            files.push(file);
            section = Section::Body;
            named_by_git = false;
        } else if let Some(file) = envelope_header(line) {
            files.push(file);
            section = Section::Body;
            named_by_git = false;
        } else if let Some(names) = line.strip_prefix("diff --git ") {
            let name = names.rsplit_once(" b/").map_or(names, |(_, name)| name).to_owned();
            files.push(FilePatch { from: Some(name.clone()), to: Some(name), hunks: Vec::new() });
            section = Section::Outside;
            named_by_git = true;
        } else if let Some(header) = line.strip_prefix("@@") {
            open_hunk(files.last_mut().context(NEEDS_HEADER)?, hunk_header(header));
            section = Section::Body;
            named_by_git = false;
        } else if line.starts_with("*** End of File") {
            if let Some(file) = files.last_mut()
                && let Some(hunk) = file.hunks.last_mut()
            {
                hunk.at_end = true;
            }
        } else if ["```", "*** End", "diff ", "Index: "].iter().any(|start| line.starts_with(start)) {
            section = Section::Outside;
        } else if let Some(file) = files.last_mut() {
            if let Some(to) = line.strip_prefix("*** Move to: ") {
                file.to = Some(to.trim().to_owned());
            } else if section == Section::Body {
                body_line(file, line, blanks).with_context(|| format!("line {}", index + 1))?;
            } else if line.starts_with(['+', '-']) {
                // What looked like the patch's end was a line that lacks its sign.
                bail!("line {}: this follows a line with no sign. {NEEDS_SIGN}", index + 1);
            } else {
                git_detail(file, line)?;
            }
        }
    }
    ensure!(!files.is_empty(), NEEDS_HEADER);
    Ok(files)
}

fn names(file: &FilePatch) -> impl Iterator<Item = &String> {
    file.from.iter().chain(&file.to)
}

fn names_again(file: &FilePatch, by_git: &FilePatch) -> bool {
    names(by_git).any(|name| names(file).any(|own| own.ends_with(name.trim_matches('"'))))
}

/// Headers in a row narrow the place down: the class, then its method.
fn open_hunk(file: &mut FilePatch, mut hunk: PatchHunk) {
    if let Some(outer) = file.hunks.pop_if(|last| last.lines.is_empty()) {
        hunk.anchors = [outer.anchors, hunk.anchors].concat();
    }
    file.hunks.push(hunk);
}

fn unified_header(lines: &[&str], section: Section) -> Option<FilePatch> {
    let name = |side: &str| {
        let name = side.split('\t').next().unwrap_or(side).trim().trim_matches('"');
        (name != "/dev/null").then(|| name.to_owned())
    };
    let mut from = name(lines.first()?.strip_prefix("--- ")?);
    let mut to = name(lines.get(1)?.strip_prefix("+++ ")?);
    // Inside a hunk, the pair may be a removed "-- x" and an added "++ y".
    let hunk_follows = lines.get(2).is_some_and(|line| line.starts_with("@@"));
    if section == Section::Body && to.is_some() && from.is_some() && !hunk_follows {
        return None;
    }
    let prefixed = |name: &Option<String>, prefix| name.as_ref().is_none_or(|name| name.starts_with(prefix));
    if prefixed(&from, "a/") && prefixed(&to, "b/") {
        from = from.map(|name| name["a/".len()..].to_owned());
        to = to.map(|name| name["b/".len()..].to_owned());
    }
    // `diff -u f.orig f` and `diff -u f f.new` are about one file.
    let is_copy = |copy: &Option<String>, of: &Option<String>| {
        let ending = copy.as_deref().zip(of.as_deref()).and_then(|(copy, of)| copy.strip_prefix(of));
        matches!(ending, Some(".orig" | ".old" | ".bak" | ".new" | "~"))
    };
    if is_copy(&from, &to) {
        from.clone_from(&to);
    } else if is_copy(&to, &from) {
        to.clone_from(&from);
    }
    Some(FilePatch { from, to, hunks: Vec::new() })
}

fn envelope_header(line: &str) -> Option<FilePatch> {
    let (verb, name) = line.strip_prefix("*** ")?.split_once(" File: ")?;
    let name = |exists: bool| exists.then(|| name.trim().to_owned());
    Some(FilePatch { from: name(verb != "Add"), to: name(verb != "Delete"), hunks: Vec::new() })
}

fn git_detail(file: &mut FilePatch, line: &str) -> Result<()> {
    if let Some(name) = line.strip_prefix("rename from ") {
        file.from = Some(name.to_owned());
    } else if line.starts_with("new file") && !line.ends_with("755") && !line.ends_with("120000") {
        file.from = None;
    } else if line.starts_with("deleted file") {
        file.to = None;
    } else if ["new mode", "new file", "copy from", "Binary files", "GIT binary"]
        .iter()
        .any(|start| line.starts_with(start))
    {
        bail!(
            "`{line}` is not supported: patches change text only. Leave that line out, and use run_command for it"
        );
    }
    Ok(())
}

fn hunk_header(header: &str) -> PatchHunk {
    let (numbers, anchor) = match header.split_once("@@") {
        Some(parts) => parts,
        None if header.trim_start().starts_with('-') => (header, ""),
        None => ("", header),
    };
    let line = numbers.trim().strip_prefix('-').and_then(|old| old.split([',', ' ']).next()?.parse().ok());
    let anchors = [anchor.trim()].into_iter().filter(|anchor| !anchor.is_empty()).map(String::from).collect();
    PatchHunk { line, anchors, ..PatchHunk::default() }
}

fn body_line(file: &mut FilePatch, line: &str, blanks: usize) -> Result<()> {
    if file.hunks.is_empty() {
        file.hunks.push(PatchHunk::default());
    }
    let blank =
        Line { sign: if file.from.is_none() { Sign::Added } else { Sign::Kept }, text: String::new() };
    let hunk = file.hunks.last_mut().expect("one was just added");
    let sign = match line.chars().next() {
        Some(' ') => Sign::Kept,
        Some('-') => Sign::Removed,
        Some('+') => Sign::Added,
        // "\ No newline at end of file" speaks of the line before it.
        Some('\\') => {
            hunk.final_break = hunk.lines.last().map(|last| last.sign == Sign::Removed);
            return Ok(());
        }
        _ => bail!(NEEDS_SIGN),
    };
    hunk.lines.extend(std::iter::repeat_n(blank, blanks));
    hunk.lines.push(Line { sign, text: line[1..].to_owned() });
    Ok(())
}
