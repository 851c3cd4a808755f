//! Noticing a line such as `// ... rest unchanged`, which stands for text instead of giving it.

use super::reading::{filled, pattern};
use regex::Regex;
use std::collections::HashSet;
use std::sync::LazyLock;

/// Where a comment or an aside begins.
static REMARK: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?:^|\s)(?://+|#+|--|/\*|\{/\*|<!--)\s*|^\s*[\[(<;%"*]+\s*|^\s*(?P<ellipsis>\.\.\.|…)(?:\s|$)"#,
    )
});
static LEFT_OUT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)\b(unchanged|untouched|omitted|elided|snip|as before|as above|(rest|remainder) of|(remains?|stays?) the same|no changes|(existing|remaining|original|previous|other) (code|lines|content|text|methods|functions|logic|implementation))\b",
    )
});
/// No comment of substance begins so.
static PLAINLY_LEFT_OUT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)^\W*((the )?(rest|remainder) of (the )?(code|file|function|method|class|body|document|text)|(existing|remaining|original|previous) (code|content|implementation)|unchanged\W*$)",
    )
});
static LEFT_OUT_AFTER_ELLIPSIS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i)\b(rest|same|existing|remaining|original|previous|other|more|etc|keep)\b")
});
/// An instruction that an ellipsis can be the answer to.
static WANTS_ELLIPSIS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)\.\.\.|…|ellips|stub|protocol|abstract|overload|placeholder"));

/// The first such line that `new` has and `old` had not.
pub fn find<'a>(instruction: &str, old: &str, new: &'a str) -> Option<&'a str> {
    let old_lines: HashSet<&str> = filled(old).map(str::trim).collect();
    // Without an ellipsis, the words are a placeholder only where text has gone.
    let has_lost_lines = !keeps_each_line(old, new);
    let has_shrunk = has_lost_lines && filled(new).count() <= filled(old).count();
    let stands_for_text = |line: &str| {
        let Some(start) = REMARK.captures(line) else { return false };
        let remark = &line[start.get_match().end()..];
        let has_ellipsis = start.name("ellipsis").is_some() || starts_with_ellipsis(remark);
        if !remark.contains(char::is_alphanumeric) {
            let is_alone = line[..start.get_match().start()].trim().is_empty();
            return has_ellipsis && is_alone && has_shrunk && !WANTS_ELLIPSIS.is_match(instruction);
        }
        if has_ellipsis {
            return LEFT_OUT.is_match(remark) || LEFT_OUT_AFTER_ELLIPSIS.is_match(remark);
        }
        has_shrunk && LEFT_OUT.is_match(remark) || has_lost_lines && PLAINLY_LEFT_OUT.is_match(remark)
    };
    filled(new).find(|line| !old_lines.contains(line.trim()) && stands_for_text(line))
}

/// A spread, as in `[...rest]`, is none.
fn starts_with_ellipsis(remark: &str) -> bool {
    let Some(after) = remark.strip_prefix("...").or(remark.strip_prefix('…')) else { return false };
    let after_word = after.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_');
    let has_second_word =
        after_word.strip_prefix(' ').is_some_and(|next| next.starts_with(char::is_alphabetic));
    after_word.len() == after.len() || has_second_word
}

/// Whether lines were only added, or added to.
fn keeps_each_line(old: &str, new: &str) -> bool {
    let mut new_lines = filled(new);
    filled(old).all(|line| new_lines.any(|own| own.trim().starts_with(line.trim())))
}
