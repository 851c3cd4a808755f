//! The pieces of a transcript, each laid out by itself.

use super::keys::{Binding, Key};
use super::markdown::{Markdown, prose};
use super::{Line, Style};
use crate::protocol::{
    Denial, Detail, FileReview, Level, Message, Notice, Progress, Question, ReviewKind, Stage, Standing,
    Task, ToolResult, ToolState,
};
use crate::text::{clip, count, hunks};

const INDENT: &str = "    ";
/// The model gets more than this; a reader does not need it.
const MOST_OUTPUT_LINES: usize = 200;
const LONGEST_OUTPUT_LINE: usize = 500;
const MOST_ERROR_LINES: usize = 3;
const MOST_LISTED_FILES: usize = 30;

pub fn welcome() -> Vec<Line> {
    let hint = |key: &str, text: &str| {
        Line::plain("  ").with(&format!("{key:<4}"), Style::Key).with(text, Style::Muted)
    };
    vec![
        Line::styled("## Misar", Style::Agent),
        Line::default(),
        Line::plain("Ask about this project, or ask for a change."),
        Line::default(),
        hint("/", "commands"),
        hint("@", "attach a file"),
        hint("g?", "keys"),
    ]
}

pub fn message(message: &Message) -> Vec<Line> {
    let mut lines = vec![Line::styled("## You", Style::User), Line::default()];
    lines.extend(Markdown::lines(message.text.trim_end()));
    let labels: Vec<&str> = message
        .attachments
        .iter()
        .map(|attachment| attachment.label.as_str())
        .filter(|label| !label.is_empty())
        .collect();
    if !labels.is_empty() {
        lines.push(Line::styled(&format!("↳ {}", labels.join(" · ")), Style::Muted));
    }
    lines
}

pub fn notice(notice: &Notice) -> Vec<Line> {
    let (sign, style) = match notice.level {
        Level::Info => ("· ", Style::Muted),
        Level::Warning => ("! ", Style::Warning),
        Level::Error => ("✗ ", Style::Failed),
    };
    let (first, rest) = notice.text.split_once('\n').unwrap_or((&notice.text, ""));
    let mut first = Line::plain(sign).followed_by(prose(first));
    first.spans.insert(0, (0..first.text.len(), style));
    [first].into_iter().chain(Markdown::lines(rest)).collect()
}

fn call(sign: &str, style: Style, label: &str) -> Line {
    Line::styled(sign, style).and(" ").and(label)
}

fn quoted(text: &str, style: Style) -> Line {
    Line::plain(INDENT).with(&clip::start(text, LONGEST_OUTPUT_LINE), style)
}

pub fn running(label: &str, output: &str, waiting: bool) -> Vec<Line> {
    let head = if waiting { call("?", Style::Question, label) } else { call("…", Style::Running, label) };
    [head].into_iter().chain(output.lines().map(|line| quoted(line, Style::Muted))).collect()
}

pub fn drafting(tool: &str, bytes: usize) -> Line {
    let size = if bytes < 1000 { String::new() } else { format!(" · {:.1} kB", bytes as f64 / 1000.0) };
    call("…", Style::Running, &clip::headline(tool, 60)).with(&size, Style::Muted)
}

pub fn result(result: &ToolResult) -> Vec<Line> {
    // A closed fold does not wrap, so what the user must read stands outside one.
    if result.state == ToolState::Failed && !result.irreversible {
        let cause = result.output.trim_start_matches("Error: ").lines().take(MOST_ERROR_LINES);
        return [call("✗", Style::Failed, &result.label)]
            .into_iter()
            .chain(cause.map(|line| quoted(line, Style::Muted)))
            .collect();
    }
    let mut lines = outcome(result);
    lines.extend(result.caveats.iter().map(|caveat| quoted(&clip::headline(caveat, 300), Style::Warning)));
    lines
}

fn outcome(result: &ToolResult) -> Vec<Line> {
    let head = match result.state {
        ToolState::Done => call("✓", Style::Done, &result.label),
        ToolState::Failed => call("✗", Style::Failed, &result.label),
        ToolState::Declined => call("−", Style::Warning, &result.label),
    };
    let head = if result.summary.is_empty() {
        head
    } else {
        head.with(&format!(" · {}", clip::headline(&result.summary, 200)), Style::Muted)
    };
    match &result.detail {
        Some(Detail::Checklist(tasks)) => [head].into_iter().chain(tasks.iter().map(task)).collect(),
        Some(Detail::Diff(text)) => {
            folded(head, text, |line| Line::plain(INDENT).followed_by(diff_line(line)))
        }
        None if result.state == ToolState::Declined && result.denial != Some(Denial::Hook) => {
            vec![head]
        }
        None => folded(head, &result.output, |line| quoted(line, Style::Muted)),
    }
}

fn task(task: &Task) -> Line {
    let line = Line::plain("  - ");
    let step = clip::headline(&task.step, 300);
    match task.status {
        Progress::Done => line.with("[x] ", Style::Done).with(&step, Style::Muted),
        Progress::Active => line.with("[>] ", Style::Running).with(&step, Style::Bold),
        Progress::Pending => line.with("[ ] ", Style::Muted).and(&step),
    }
}

pub fn diff_line(text: &str) -> Line {
    let text = clip::start(text, LONGEST_OUTPUT_LINE);
    match text.chars().next() {
        _ if text.starts_with("--- ") || text.starts_with("+++ ") => Line::styled(&text, Style::Path),
        Some('+') => Line::styled(&text, Style::Plus),
        Some('-') => Line::styled(&text, Style::Minus),
        Some(' ') => Line::plain(text),
        _ => Line::styled(&text, Style::Muted),
    }
}

/// A workflow's phases, with the current one marked.
pub fn phases(stage: &Stage) -> Vec<Line> {
    if matches!(stage.standing, Standing::Paused | Standing::Left) || stage.phases.len() == 1 {
        return Vec::new();
    }
    let mut line = Line::styled(&format!("/{}", stage.workflow), Style::Key);
    for (at, name) in stage.phases.iter().enumerate() {
        line = if at < stage.at || stage.standing == Standing::Done {
            line.with(" ✓", Style::Done).with(name, Style::Muted)
        } else if at > stage.at {
            line.with(&format!(" ·{name}"), Style::Muted)
        } else if stage.round > 0 {
            line.with(" ▸", Style::Running).with(&format!("{name} ({})", stage.round + 1), Style::Bold)
        } else {
            line.with(" ▸", Style::Running).with(name, Style::Bold)
        };
    }
    vec![line]
}

pub fn reasoning(text: &str) -> Vec<Line> {
    let head = Line::styled(
        &format!("∴ Thought · {}", count(text.split_whitespace().count(), "word")),
        Style::Muted,
    );
    let body: Vec<Line> =
        text.trim().lines().map(|line| Line::plain(INDENT).with(line, Style::Muted)).collect();
    [Line { folds: body.len(), ..head }].into_iter().chain(body).collect()
}

pub fn thinking(so_far: &str) -> Vec<Line> {
    let last = so_far.trim_end().rsplit('\n').next().unwrap_or_default();
    let tail = &last[last.ceil_char_boundary(last.len().saturating_sub(160))..];
    vec![Line::styled("∴ Thinking", Style::Muted), quoted(tail, Style::Muted)]
}

fn folded(head: Line, body: &str, line: impl Fn(&str) -> Line) -> Vec<Line> {
    let all: Vec<&str> = body.lines().collect();
    let hidden = all.len().saturating_sub(MOST_OUTPUT_LINES);
    let (start, end) = all.split_at(if hidden > 0 { MOST_OUTPUT_LINES / 2 } else { all.len() });
    let mut body: Vec<Line> = start.iter().map(|text| line(text)).collect();
    if hidden > 0 {
        body.push(quoted(&format!("[… {} …]", count(hidden, "line")), Style::Muted));
    }
    body.extend(end[hidden..].iter().map(|text| line(text)));
    [Line { folds: body.len(), ..head }].into_iter().chain(body).collect()
}

pub fn file(file: &FileReview) -> Line {
    let (added, removed) = hunks::size(&file.hunks);
    let kind = match file.kind {
        ReviewKind::Edit => "",
        ReviewKind::Create => " new",
        ReviewKind::Remove => " deleted",
        ReviewKind::Move => " moved",
    };
    let tally = |sign: char, lines: usize| if lines == 0 { String::new() } else { format!(" {sign}{lines}") };
    Line::styled(&file.name, Style::Path)
        .with(kind, Style::Muted)
        .with(&tally('+', added), Style::Plus)
        .with(&tally('-', removed), Style::Minus)
}

pub fn question(question: &Question, bindings: &[Binding]) -> Vec<Line> {
    let mut lines = vec![Line::styled(&clip::headline(&question.title, 400), Style::Question)];
    lines.extend(Markdown::lines(&question.body));
    for each in question.files.iter().take(MOST_LISTED_FILES) {
        lines.push(Line::plain("  ").followed_by(file(each)));
    }
    if let Some(more @ 1..) = question.files.len().checked_sub(MOST_LISTED_FILES) {
        lines.push(Line::styled(&format!("  and {more} more"), Style::Muted));
    }
    if !question.reason.is_empty() {
        lines.push(Line::styled(&format!("Why: {}.", clip::headline(&question.reason, 400)), Style::Muted));
    }
    lines.push(Line::default());
    // Short answers share a row, so that the question still fits a small window.
    let paired = |a: &Binding, b: &Binding| {
        a.label.len() < 12
            && matches!((a.key, b.key), (Key::Choose(0), Key::No) | (Key::Visit, Key::SideBySide))
    };
    for row in bindings.chunk_by(paired) {
        let mut line = Line::default();
        for binding in row {
            line.answers.push((line.text.len(), binding.key));
            line = line.and("  ").followed_by(binding.hint());
        }
        lines.push(line);
    }
    // The cursor follows the last line, where a stray Enter must not answer.
    lines.push(Line::default());
    lines
}

pub fn queued(message: &str) -> Line {
    Line::styled("Queued: ", Style::Running).with(&clip::headline(message, 200), Style::Muted)
}
