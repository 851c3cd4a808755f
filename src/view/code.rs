//! Colouring code in the host, a line at a time, so that the editor never parses the transcript.

use super::{Line, Style};
use std::sync::LazyLock;
use syntect::easy::ScopeRangeIterator;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};

/// Longer lines are data, and slow to parse.
const LONGEST_LINE: usize = 1000;

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_newlines);

/// TextMate scopes; the first that fits counts, and `None` leaves the text plain.
static SCOPES: LazyLock<Vec<(Scope, Option<Style>)>> = LazyLock::new(|| {
    let table = [
        ("comment", Some(Style::Comment)),
        ("string", Some(Style::String)),
        ("constant.numeric", Some(Style::Number)),
        ("constant.character.escape", Some(Style::Special)),
        ("constant", Some(Style::Constant)),
        ("keyword.operator.word", Some(Style::Keyword)),
        ("keyword.operator", None),
        ("keyword", Some(Style::Keyword)),
        ("storage", Some(Style::Keyword)),
        ("entity.name.function", Some(Style::Function)),
        ("variable.function", Some(Style::Function)),
        ("support.function", Some(Style::Function)),
        ("support.macro", Some(Style::Function)),
        ("entity.name.tag", Some(Style::Keyword)),
        ("entity", Some(Style::Type)),
        ("support.type", Some(Style::Type)),
        ("support.class", Some(Style::Type)),
        ("variable.language", Some(Style::Special)),
        ("markup.inserted", Some(Style::Plus)),
        ("markup.deleted", Some(Style::Minus)),
        ("markup.heading", Some(Style::Heading)),
    ];
    table.into_iter().map(|(scope, style)| (Scope::new(scope).expect("a valid scope"), style)).collect()
});

#[derive(Clone)]
pub struct Highlighter(Option<(ParseState, ScopeStack)>);

impl Highlighter {
    /// `language` is a name or a file ending. An unknown one stays plain.
    pub fn new(language: &str) -> Self {
        let token = match language {
            "" => return Self(None),
            "shell" | "console" => "sh",
            "jsonc" => "json",
            "jsx" => "js",
            "csharp" => "cs",
            other => other,
        };
        Self(SYNTAXES.find_syntax_by_token(token).map(|syntax| (ParseState::new(syntax), ScopeStack::new())))
    }

    pub fn line(&mut self, text: &str) -> Line {
        let mut line = Line::plain(text);
        let Some((parser, stack)) = self.0.as_mut().filter(|_| text.len() <= LONGEST_LINE) else {
            return line;
        };
        let ended = format!("{text}\n");
        let operations = parser.parse_line(&ended, &SYNTAXES).unwrap_or_default();
        for (range, operation) in ScopeRangeIterator::new(&operations, &ended) {
            let _ = stack.apply(operation);
            let range = range.start..range.end.min(text.len());
            let known = |scope: &Scope| SCOPES.iter().find(|(prefix, _)| prefix.is_prefix_of(*scope));
            let style = stack.as_slice().iter().rev().find_map(known).and_then(|(_, style)| *style);
            match (style.filter(|_| !range.is_empty()), line.spans.last_mut()) {
                (Some(style), Some((last, same))) if *same == style && last.end == range.start => {
                    last.end = range.end
                }
                (Some(style), _) => line.spans.push((range, style)),
                (None, _) => {}
            }
        }
        line
    }
}
