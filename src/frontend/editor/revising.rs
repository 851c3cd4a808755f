//! A proposed file on its way to the user's scratch copy, and back.

use super::messages::Op;
use super::shim;
use crate::protocol::{Answer, FileReview, Level, Question, ReviewKind, Revision};
use crate::text::document::{to_lf, with_endings_of};
use crate::text::hunks;

/// Opens the copy at one of the file's parts. `decided` is by file and part.
pub fn open(question: &Question, decided: &[Vec<Option<bool>>], index: usize, part: usize) -> Op {
    let file = &question.files[index];
    if !file.is_editable() {
        let text = "A move or a deletion has no text to edit.".to_owned();
        return Op::Notify { text, level: Level::Info, always: true };
    }
    let text = proposed(file, &decided[index]);
    let line = file.hunks.get(part).map_or(0, |hunk| hunk.new.start);
    let row = hunks::relocate(&(line..line), &hunks::of(&file.after, &text))
        .map_or_else(|row| row, |rows| rows.start);
    let lines = text.lines().map(String::from).collect();
    Op::EditProposal { question: question.id, index, path: file.path.clone(), lines, row }
}

/// `written` is the copy's lines, joined by line breaks.
pub fn answer(
    question: &Question,
    decided: &[Vec<Option<bool>>],
    file: usize,
    written: &str,
) -> Option<Answer> {
    let text = as_edited(&proposed(question.files.get(file)?, decided.get(file)?), written);
    Some(Answer::revised(Revision::File { file, text, decided: decided.to_vec() }))
}

/// The file without its rejected hunks.
fn proposed(file: &FileReview, decisions: &[Option<bool>]) -> String {
    if file.kind != ReviewKind::Edit {
        return file.after.clone();
    }
    let kept = file.hunks.iter().zip(decisions).filter(|(_, decision)| **decision != Some(false));
    hunks::apply(&file.before, &file.after, kept.map(|(hunk, _)| hunk))
}

/// A scratch buffer has neither line endings nor stray bytes, so the lines that were left alone keep theirs.
fn as_edited(proposed: &str, written: &str) -> String {
    let real = to_lf(proposed);
    let shown = shim::outgoing(real.as_str().into());
    let ends_line = !written.is_empty() && (real.is_empty() || real.ends_with('\n'));
    let written = if ends_line { format!("{written}\n") } else { written.to_owned() };
    let changes = hunks::of(shown.as_str().unwrap_or_default(), &written);
    with_endings_of(proposed, &hunks::apply(&real, &written, &changes))
}

#[cfg(test)]
mod tests {
    use super::as_edited;

    #[test]
    fn what_a_scratch_buffer_cannot_hold_is_kept() {
        assert_eq!(as_edited("a\r\nb\r\n", "a\nB\nc"), "a\r\nB\r\nc\r\n");
        assert_eq!(as_edited("a\nb", "A\nb"), "A\nb");
        assert_eq!(as_edited("\u{10fee9}\nb\n", "\u{10fffd}\nB"), "\u{10fee9}\nB\n");
        assert_eq!(as_edited("a\n", ""), "");
    }
}
