//! Telling the agent's lines from those that the user has typed since.

use super::hunks::{self, Hunk};
use super::lines;

/// `current` without what is left in it of the change from `base` to `made`. Every line typed since is in it.
pub fn without_change(base: &str, made: &str, current: &str) -> String {
    let old = lines(base);
    let made = lines(made);
    let now = lines(current);
    let typed = hunks::between(&made, &now);
    let mut undoing = Vec::new();
    for hunk in hunks::between(&old, &made) {
        if hunk.new.is_empty() {
            let row = place_of_removal(hunk.new.start, &old[hunk.old.clone()], &typed, &now);
            undoing.extend(row.map(|row| Hunk { old: row..row, new: hunk.old }));
            continue;
        }
        // With none of its lines left, the user has rewritten it, and what it replaced stays away.
        let mut replaced = hunk.old;
        for rows in hunk.new.filter_map(|row| hunks::relocate(&(row..row + 1), &typed).ok()) {
            undoing.push(Hunk { old: rows, new: std::mem::take(&mut replaced) });
        }
    }
    hunks::apply(current, base, &undoing)
}

/// `None` if the user has put the lines back, or rewritten the place.
fn place_of_removal(row: usize, removed: &[&str], typed: &[Hunk], now: &[&str]) -> Option<usize> {
    let place = hunks::relocate(&(row..row), typed).ok()?.start;
    // A diff may put the same insertion at any of several rows.
    let is_back = |edit: &Hunk| {
        let added = &now[edit.new.clone()];
        let is_near = edit.old.start <= row + removed.len() && row <= edit.old.end + removed.len();
        is_near && added.len() >= removed.len() && removed.iter().all(|line| added.contains(line))
    };
    (!typed.iter().any(is_back)).then_some(place)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_was_typed_is_never_part_of_the_change() {
        for (base, made, current, expected) in [
            ("a b c", "a B c", "a B c", "a b c"),
            ("a b c", "a B c", "top a B mine c", "top a b mine c"),
            ("a b c", "a B c", "a mine c", "a mine c"),
            ("a b c", "a B c", "a b c", "a b c"),
            ("a b c", "a 1 2 3 c", "a 1 mine 3 c", "a b mine c"),
            ("a b c", "a c", "a c end", "a b c end"),
            ("a b c", "a c", "a b c", "a b c"),
            ("a b c", "a c", "mine", "mine"),
        ] {
            let text = |words: &str| words.replace(' ', "\n") + "\n";
            assert_eq!(without_change(&text(base), &text(made), &text(current)), text(expected), "{current}");
        }
    }

    #[test]
    fn no_typed_line_is_lost() {
        let mut random = fastrand::Rng::with_seed(1);
        let base: String = (0..12).map(|n| format!("{}\n", n % 5)).collect();
        for _ in 0..2000 {
            let mut vary = |text: &str, mark: &str| -> String {
                let line = |(row, line)| match random.u8(..9) {
                    0 => String::new(),
                    1 => format!("{mark}{row}\n"),
                    2 => format!("{line}\n{mark}{row}\n"),
                    _ => format!("{line}\n"),
                };
                text.lines().enumerate().map(line).collect()
            };
            let made = vary(&base, "agent");
            let current = vary(&made, "user");
            assert_eq!(without_change(&base, &made, &made), base);
            let result = without_change(&base, &made, &current);
            assert_eq!(result.matches("user").count(), current.matches("user").count());
        }
    }
}
