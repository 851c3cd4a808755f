//! The markup with which models set off their thinking and their calls.

use super::calls::Form;

pub const THINKING_ENDS: [&str; 2] = ["</think>", "</thinking>"];
const HARMONY_MESSAGE: &str = "<|message|>";
const LONGEST_HARMONY_HEADER: usize = 200;
/// Enough of what follows a tag to tell a mention from the real thing.
const LOOK_AHEAD: usize = 2;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Tag {
    /// Thinking begins, and lasts until this.
    Thought(&'static str),
    /// The same, but only at the start of a reply: elsewhere it is as likely to be someone's XML.
    FirstThought(&'static str),
    ThoughtEnd,
    Call(Form),
    /// The model goes on to make up its call's result.
    Result,
    /// The header of a message in the harmony format, which says what kind it is.
    Header,
    /// A token of that format that leaves nothing to do.
    Filler,
}

const TAGS: &[(&str, Tag)] = &[
    ("<think>", Tag::Thought("</think>")),
    ("<thinking>", Tag::Thought("</thinking>")),
    ("<seed:think>", Tag::Thought("</seed:think>")),
    ("<mm:think>", Tag::Thought("</mm:think>")),
    ("[THINK]", Tag::Thought("[/THINK]")),
    ("◁think▷", Tag::Thought("◁/think▷")),
    ("<|begin_of_thought|>", Tag::Thought("<|end_of_thought|>")),
    ("<|start_thinking|>", Tag::Thought("<|end_thinking|>")),
    ("<thought>", Tag::FirstThought("</thought>")),
    ("<reasoning>", Tag::FirstThought("</reasoning>")),
    ("</think>", Tag::ThoughtEnd),
    ("</thinking>", Tag::ThoughtEnd),
    ("</seed:think>", Tag::ThoughtEnd),
    ("</mm:think>", Tag::ThoughtEnd),
    ("[/THINK]", Tag::ThoughtEnd),
    ("◁/think▷", Tag::ThoughtEnd),
    ("<tool_call>", Tag::Call(Form::Hermes)),
    ("<function=", Tag::Call(Form::Function)),
    ("[TOOL_CALLS]", Tag::Call(Form::Mistral)),
    ("<|python_tag|>", Tag::Call(Form::Llama)),
    ("<tool_calls>", Tag::Call(Form::Unknown)),
    ("<function_call>", Tag::Call(Form::Unknown)),
    ("<function_calls>", Tag::Call(Form::Unknown)),
    ("<invoke name=", Tag::Call(Form::Unknown)),
    ("<minimax:tool_call>", Tag::Call(Form::Unknown)),
    ("<seed:tool_call>", Tag::Call(Form::Unknown)),
    ("<|tool_call", Tag::Call(Form::Unknown)),
    ("<｜tool▁call", Tag::Call(Form::Unknown)),
    ("<｜DSML｜", Tag::Call(Form::Unknown)),
    ("[TOOL_REQUEST]", Tag::Call(Form::Unknown)),
    ("<tool_response>", Tag::Result),
    ("[TOOL_RESULTS]", Tag::Result),
    ("<|start|>", Tag::Header),
    ("<|channel|>", Tag::Header),
    ("<|end|>", Tag::Filler),
    ("<|return|>", Tag::Filler),
];

pub enum Sighting {
    Nothing,
    /// More text must arrive before it can be told.
    TooSoon,
    Tag(Tag, usize),
}

pub fn may_start_with(first: char) -> bool {
    matches!(first, '<' | '[' | '◁')
}

/// The tag at the start of `text`, with its length.
pub fn sight(text: &str, is_whole: bool) -> Sighting {
    match first_of(TAGS, text, is_whole) {
        Sighting::Tag(Tag::Header, _) => header(text, is_whole),
        other => other,
    }
}

/// Within a thought, nothing counts but its end.
pub fn sight_end(end: &str, text: &str, is_whole: bool) -> Sighting {
    first_of(&[(end, Tag::ThoughtEnd)], text, is_whole)
}

fn first_of(tags: &[(&str, Tag)], text: &str, is_whole: bool) -> Sighting {
    for (spelling, tag) in tags {
        let shared = spelling.len().min(text.len());
        let expected = &spelling.as_bytes()[..shared];
        let found = &text.as_bytes()[..shared];
        // In lower case, a word in square brackets is a link.
        let agrees =
            if spelling.starts_with('[') { found == expected } else { found.eq_ignore_ascii_case(expected) };
        if agrees && !is_whole && text.len() < spelling.len() + LOOK_AHEAD {
            return Sighting::TooSoon;
        }
        if agrees && shared == spelling.len() {
            return Sighting::Tag(*tag, shared);
        }
    }
    Sighting::Nothing
}

fn header(text: &str, is_whole: bool) -> Sighting {
    let window = &text[..text.floor_char_boundary(LONGEST_HARMONY_HEADER)];
    let length = window.find(HARMONY_MESSAGE).map(|at| at + HARMONY_MESSAGE.len());
    let may_grow = length.map_or(window.len() == text.len(), |length| text.len() < length + LOOK_AHEAD);
    if may_grow && !is_whole {
        return Sighting::TooSoon;
    }
    let header = &window[..length.unwrap_or(window.len())];
    match length {
        Some(length) if header.contains("to=") => Sighting::Tag(Tag::Call(Form::Harmony), length),
        Some(length) if header.contains("analysis") => Sighting::Tag(Tag::Thought("<|end|>"), length),
        Some(length) => Sighting::Tag(Tag::Header, length),
        None if header.contains("to=functions.") => Sighting::Tag(Tag::Call(Form::Unknown), header.len()),
        None => Sighting::Nothing,
    }
}

/// Whether a tag between these stands in a sentence as one of its words.
pub fn is_word(before: &str, after: &str) -> bool {
    let sentence_goes_on = match after.strip_prefix(' ') {
        Some(next) => next.starts_with(char::is_lowercase),
        None => {
            after.starts_with(['.', ',', ';', ':', '?', '!', ')', '-', '/', '…']) || after.starts_with("</")
        }
    };
    let starts_line = before.trim_end_matches(' ').chars().next_back().is_none_or(|last| last == '\n');
    before.ends_with([' ', '(']) && !starts_line && sentence_goes_on
}

pub fn is_in_quotes(tag: Tag, before: &str, after: &str) -> bool {
    if ["<code>", "<pre>"].iter().any(|html| before.trim_end().ends_with(html)) {
        return true;
    }
    let Some(inner) = before.strip_suffix(['"', '\'', '“', '‘']) else { return false };
    let opens = inner.is_empty() || inner.ends_with([' ', '\n', '(', '[', '=', '>']);
    let closes = after.starts_with(['"', '\'', '”', '’', '\\']);
    opens && (closes || tag != Tag::ThoughtEnd)
}
