use crate::protocol::{Choice, FileReview, Question, QuestionKind, ReviewKind};
use crate::text::hunks;
use crate::view::review::{Canvas, Decorations, Ghost, Sheet};
use crate::view::{Style, keys};

const BEFORE: &str = "first\nlet size = old;\nlast\n";
const AFTER: &str = "first\nlet size = new;\nlast\n";
const CANVAS: Canvas = Canvas { buffer: 1, width: 60, height: 10, tabstop: 4, scrolls: true };

/// An edit of `BEFORE` in one hunk.
struct Case<'a> {
    after: &'a str,
    current: &'a str,
    decision: Option<bool>,
    canvas: Canvas,
}

const USUAL: Case = Case { after: AFTER, current: BEFORE, decision: None, canvas: CANVAS };

fn decorate(case: Case) -> Decorations {
    let file = FileReview {
        path: "notes".into(),
        name: "notes".into(),
        kind: ReviewKind::Edit,
        before: BEFORE.into(),
        after: case.after.into(),
        hunks: hunks::of(BEFORE, case.after),
    };
    let question = Question {
        kind: QuestionKind::Review,
        choices: vec![Choice::new('y', "accept")],
        ..Question::default()
    };
    let sheet = Sheet {
        file: &file,
        current: case.current,
        decisions: &[case.decision],
        earlier_parts: 0,
        all_parts: 1,
        bindings: &keys::whole(&question, ","),
        canvas: case.canvas,
    };
    sheet.decorations(0..1)
}

fn texts(ghost: &Ghost) -> Vec<String> {
    let rows = ghost.lines.iter().map(|runs| runs.iter().map(|(text, _)| text.as_str()).collect::<String>());
    rows.map(|row| row.trim_end().to_owned()).collect()
}

#[test]
fn an_edit_marks_the_old_line_and_shows_the_new_below_it() {
    let Decorations { bands, spans, ghosts } = decorate(USUAL);

    assert_eq!(bands, [(1, 2, Style::Removed, "-")]);
    assert_eq!(spans, [(1, 11, 14, Style::RemovedWord)]);
    assert_eq!(texts(&ghosts[0]), ["1/1  ,y accept  ,n reject  ,r say why  ,d diff"]);
    assert!(ghosts[0].above);
    assert_eq!(texts(&ghosts[1]), ["let size = new;"]);
    assert!(!ghosts[1].above);
}

#[test]
fn marks_follow_the_lines_that_the_user_has_added() {
    let decorations = decorate(Case { current: &format!("typed\n{BEFORE}"), ..USUAL });

    assert_eq!(decorations.bands, [(2, 3, Style::Removed, "-")]);
    assert_eq!(decorations.ghosts[0].row, 2);
}

#[test]
fn the_header_says_how_a_hunk_stands() {
    for (case, header, is_marked) in [
        (Case { decision: Some(true), ..USUAL }, "1/1 ✓ accepted", true),
        (Case { decision: Some(false), ..USUAL }, "1/1 ✗ rejected", false),
        (Case { current: "first\nmine\nlast\n", ..USUAL }, "1/1 conflict: you edited this  ,n reject", false),
    ] {
        let decorations = decorate(case);

        assert!(texts(&decorations.ghosts[0])[0].starts_with(header), "{header}");
        assert_eq!(!decorations.bands.is_empty(), is_marked, "{header}");
    }
}

#[test]
fn lines_with_little_in_common_have_no_marked_words() {
    let decorations = decorate(Case { after: "first\nsomething else\nlast\n", ..USUAL });

    assert_eq!(decorations.spans, []);
}

#[test]
fn a_long_line_wraps_by_cells() {
    let canvas = Canvas { width: 10, ..CANVAS };

    let decorations = decorate(Case { after: "first\n\ta日本語b\nlast\n", canvas, ..USUAL });

    assert_eq!(texts(&decorations.ghosts[1]), ["    a日本", "語b"]);
}

#[test]
fn rows_that_no_scrolling_reaches_are_counted() {
    let after = format!("first\n{}last\n", "new\n".repeat(20));
    for (scrolls, rows, last) in [(true, 20, "new"), (false, 5, "… 16 more rows: ,d shows all")] {
        let decorations = decorate(Case { after: &after, canvas: Canvas { scrolls, ..CANVAS }, ..USUAL });

        let shown = texts(&decorations.ghosts[1]);
        assert_eq!(shown.len(), rows);
        assert_eq!(shown[rows - 1], last);
    }
}
