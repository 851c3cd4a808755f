//! Reads unified diffs, with or without git's headers, and the `*** Begin Patch` envelope.

use super::{FilePatch, PatchHunk};
use anyhow::{Context, Result, bail, ensure};

const NEEDS_HEADER: &str = "a patch needs `--- a/PATH` and `+++ b/PATH` lines before its hunks";

const NEEDS_SIGN: &str = "Every line of a hunk must start with a space, `-` or `+`";

pub fn parse(patch: &str) -> Result<Vec<FilePatch>> {
    let lines: Vec<&str> = patch.lines().collect();
    let mut files: Vec<FilePatch> = Vec::new();
    let mut in_body = false;
    // A git header has named the last file; a `---` pair may name it again.
    let mut named_by_git = false;
    let mut blanks = 0;
    let mut skip = false;
    for (index, &line) in lines.iter().enumerate() {
        if std::mem::take(&mut skip) {
            continue;
        }
        if line.is_empty() {
            blanks += 1;
            continue;
        }
        // Blank lines are context only when more of the hunk follows.
        let blanks = std::mem::take(&mut blanks);
        if let Some(file) = unified_header(&lines[index..], in_body) {
            files.pop_if(|last| {
                named_by_git
                    && [&last.from, &last.to].into_iter().flatten().any(|name| {
                        [&file.from, &file.to]
                            .into_iter()
                            .flatten()
                            .any(|own| own.ends_with(name.trim_matches('"')))
                    })
            });
            files.push(file);
            (in_body, named_by_git, skip) = (true, false, true);
        } else if let Some(file) = envelope_header(line) {
            files.push(file);
            (in_body, named_by_git) = (true, false);
        } else if let Some(names) = line.strip_prefix("diff --git ") {
            let name = names.rsplit_once(" b/").map_or(names, |(_, name)| name).to_owned();
            files.push(FilePatch { from: Some(name.clone()), to: Some(name), hunks: Vec::new() });
            (in_body, named_by_git) = (false, true);
        } else if let Some(header) = line.strip_prefix("@@") {
            let (hunks, mut hunk) = (&mut files.last_mut().context(NEEDS_HEADER)?.hunks, hunk_header(header));
            // Headers in a row narrow the place down: the class, then its method.
            hunk.anchors.splice(
                ..0,
                hunks.pop_if(|outer| outer.lines.is_empty()).into_iter().flat_map(|outer| outer.anchors),
            );
            hunks.push(hunk);
            (in_body, named_by_git) = (true, false);
        } else if line.starts_with("*** End of File") {
            files
                .last_mut()
                .and_then(|file| file.hunks.last_mut())
                .into_iter()
                .for_each(|hunk| hunk.at_end = true);
        } else if ["```", "*** End", "diff ", "Index: "].iter().any(|start| line.starts_with(start)) {
            in_body = false;
        } else if let Some(file) = files.last_mut() {
            match line.strip_prefix("*** Move to: ") {
                Some(to) => file.to = Some(to.trim().to_owned()),
                None if in_body => {
                    body_line(file, line, blanks).with_context(|| format!("line {}", index + 1))?
                }
                // What looked like the patch's end was a line that lacks its sign.
                None if line.starts_with(['+', '-']) => {
                    bail!("line {}: this follows a line with no sign. {NEEDS_SIGN}", index + 1)
                }
                None => git_detail(file, line)?,
            }
        }
    }
    ensure!(!files.is_empty(), NEEDS_HEADER);
    Ok(files)
}

fn unified_header(lines: &[&str], in_body: bool) -> Option<FilePatch> {
    let name = |side: &str| {
        let name = side.split('\t').next().unwrap_or(side).trim().trim_matches('"');
        (name != "/dev/null").then(|| name.to_owned())
    };
    let mut from = name(lines.first()?.strip_prefix("--- ")?);
    let mut to = name(lines.get(1)?.strip_prefix("+++ ")?);
    // Inside a hunk, the pair may be a removed "-- x" and an added "++ y".
    if in_body && to.is_some() && from.is_some() && !lines.get(2).is_some_and(|line| line.starts_with("@@")) {
        return None;
    }
    let prefixed = |name: &Option<String>, prefix| name.as_ref().is_none_or(|name| name.starts_with(prefix));
    if prefixed(&from, "a/") && prefixed(&to, "b/") {
        [&mut from, &mut to].into_iter().flatten().for_each(|name| drop(name.drain(..2)));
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
    let blank = if file.from.is_none() { '+' } else { ' ' };
    let hunk = file.hunks.last_mut().expect("one was just added");
    match line.split_at_checked(1) {
        Some(("\\", _)) => hunk.final_break = hunk.lines.last().map(|(sign, _)| *sign == '-'),
        Some((sign @ (" " | "-" | "+"), text)) => {
            hunk.lines.extend(std::iter::repeat_n((blank, String::new()), blanks));
            hunk.lines.push((char::from(sign.as_bytes()[0]), text.to_owned()));
        }
        _ => bail!(NEEDS_SIGN),
    }
    Ok(())
}
