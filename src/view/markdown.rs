//! Markdown, coloured a line at a time. The text stays as written, and a finished line never changes.

use super::code::Highlighter;
use super::{Line, Style};
use pulldown_cmark::{Event, Options, Parser, Tag};

const LONGEST_STYLED: usize = 10_000;

#[derive(Clone, Default)]
pub struct Markdown {
    /// The open code block: the run of characters that began it, and its colouring so far.
    fence: Option<(String, Highlighter)>,
}

impl Markdown {
    pub fn lines(text: &str) -> Vec<Line> {
        let mut markdown = Self::default();
        text.lines().map(|line| markdown.line(line)).collect()
    }

    pub fn line(&mut self, text: &str) -> Line {
        let trimmed = text.trim();
        let marker = trimmed.chars().next().filter(|c| matches!(c, '`' | '~'));
        let (run, info) = trimmed.split_at(trimmed.find(|c| Some(c) != marker).unwrap_or(trimmed.len()));
        match &mut self.fence {
            Some((opener, _)) if run.starts_with(opener.as_str()) && info.is_empty() => self.fence = None,
            Some((_, highlighter)) => return Line { band: Some(Style::CodeBlock), ..highlighter.line(text) },
            None if run.len() >= 3 && !info.contains('`') => {
                let language = info.trim().split([' ', ',', ':', '{']).next().unwrap_or_default();
                self.fence = Some((run.to_owned(), Highlighter::new(&language.to_lowercase())));
            }
            None => return prose(text),
        }
        Line::styled(text, Style::Muted)
    }

    /// A line that is still arriving.
    pub fn preview(&self, text: &str) -> Line {
        let opens_fence = self.fence.is_none()
            && text.trim_start().starts_with(['`', '~'])
            && text.matches(['`', '~']).count() >= 3;
        // Its language may be half a word, and loading the wrong one takes time.
        if opens_fence { Line::styled(text, Style::Muted) } else { self.clone().line(text) }
    }
}

pub fn prose(text: &str) -> Line {
    let mut line = Line::plain(text);
    // Alone, a nested list item would read as indented code.
    let body = text.trim_start();
    if body.len() > LONGEST_STYLED {
        return line;
    }
    let indent = text.len() - body.len();
    let mut mark = |start: usize, end: usize, style| line.spans.push((start + indent..end + indent, style));
    for (event, span) in Parser::new_ext(body, Options::ENABLE_STRIKETHROUGH).into_offset_iter() {
        let source = &body[span.clone()];
        let (style, edge) = match event {
            Event::Start(Tag::Heading { .. }) => (Style::Heading, 0),
            Event::Start(Tag::BlockQuote(_)) | Event::Rule => (Style::Muted, 0),
            Event::Start(Tag::Link { .. }) => (Style::Link, 0),
            Event::Start(Tag::Strong) => (Style::Bold, 2),
            Event::Start(Tag::Emphasis) => (Style::Italic, 1),
            Event::Start(Tag::Strikethrough) if source.starts_with("~~") => (Style::Strike, 2),
            Event::Code(_) => (Style::Code, source.len() - source.trim_start_matches('`').len()),
            Event::Start(Tag::Item) => {
                mark(span.start, span.start + source.find(' ').unwrap_or(source.len()), Style::Bullet);
                continue;
            }
            _ => continue,
        };
        mark(span.start + edge, span.end - edge, style);
        if edge > 0 {
            mark(span.start, span.start + edge, Style::Markup);
            mark(span.end - edge, span.end, Style::Markup);
        }
    }
    line
}
