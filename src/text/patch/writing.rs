//! Writing a unified diff that `git apply` takes.

use crate::text::document::strays;
use crate::text::hunks::{self, Hunk};
use crate::text::lines;
use std::ops::Range;

const CONTEXT: usize = 3;

/// One version of a file.
#[derive(Clone, Copy, PartialEq)]
pub struct Side<'a> {
    pub bytes: &'a [u8],
    pub mode: GitMode,
}

#[derive(Clone, Copy, PartialEq)]
pub enum GitMode {
    Plain = 0o100644,
    Executable = 0o100755,
    Link = 0o120000,
}

/// Bytes that are not UTF-8 are in it as stand-ins. A binary file is only named, in a line that git skips.
pub fn of_file(name: &str, old: Option<Side>, new: Option<Side>) -> String {
    let [from, to] = ["a", "b"].map(|side| quoted(&format!("{side}/{name}")));
    let label = |side: Option<Side>, name: &str| match side {
        None => "/dev/null".to_owned(),
        Some(_) if name.contains(' ') => format!("{name}\t"),
        Some(_) => name.to_owned(),
    };
    let mut patch = format!("diff --git {from} {to}\n");
    match (old, new) {
        _ if old == new => return String::new(),
        _ if old.iter().chain(&new).any(|side| side.bytes.contains(&0)) => {
            return format!("Binary file {} has changed\n", quoted(name));
        }
        (Some(a), Some(b)) if (a.mode == GitMode::Link) != (b.mode == GitMode::Link) => {
            return of_file(name, old, None) + &of_file(name, None, new);
        }
        (None, Some(new)) => patch += &format!("new file mode {:o}\n", new.mode as u32),
        (Some(old), None) => patch += &format!("deleted file mode {:o}\n", old.mode as u32),
        (Some(old), Some(new)) if old.mode != new.mode => {
            patch += &format!("old mode {:o}\nnew mode {:o}\n", old.mode as u32, new.mode as u32);
        }
        _ => {}
    }
    let [before, after] = [old, new].map(|side| strays::decode(side.map_or(&[], |side| side.bytes)));
    if before != after {
        patch += &format!("--- {}\n+++ {}\n", label(old, &from), label(new, &to));
        patch += &body(&lines(&before), &lines(&after));
    }
    patch
}

fn body(old: &[&str], new: &[&str]) -> String {
    let mut body = String::new();
    let are_close = |a: &Hunk, b: &Hunk| b.old.start - a.old.end <= 2 * CONTEXT;
    for group in hunks::between(old, new).chunk_by(are_close) {
        let first = &group[0];
        let last = &group[group.len() - 1];
        let lead = first.old.start.min(CONTEXT);
        let trail = (old.len() - last.old.end).min(CONTEXT);
        let old_rows = first.old.start - lead..last.old.end + trail;
        let new_rows = first.new.start - lead..last.new.end + trail;
        body += &format!("@@ -{} +{} @@\n", place(&old_rows), place(&new_rows));
        let mut row = old_rows.start;
        for hunk in group {
            push(&mut body, ' ', &old[row..hunk.old.start]);
            push(&mut body, '-', &old[hunk.old.clone()]);
            push(&mut body, '+', &new[hunk.new.clone()]);
            row = hunk.old.end;
        }
        push(&mut body, ' ', &old[row..old_rows.end]);
    }
    body
}

fn place(rows: &Range<usize>) -> String {
    format!("{},{}", rows.start + usize::from(!rows.is_empty()), rows.len())
}

fn push(body: &mut String, sign: char, lines: &[&str]) {
    for line in lines {
        body.push(sign);
        body.push_str(line);
        if !line.ends_with('\n') {
            body.push_str("\n\\ No newline at end of file\n");
        }
    }
}

fn quoted(name: &str) -> String {
    let is_special = |c: char| c.is_ascii_control() || matches!(c, '"' | '\\');
    if !name.contains(is_special) {
        return name.to_owned();
    }
    let escaped = |c: char| if is_special(c) { format!("\\{:03o}", c as u32) } else { c.to_string() };
    format!("\"{}\"", name.chars().map(escaped).collect::<String>())
}
