//! Noticing an answer that is really a call, but too doubtful a one to run.

use super::tags::{self, Sighting, Tag};
use crate::model::fence::{Block, Fence};
use serde_json::Value;

/// Enough for a call's opening and a tool's name.
const LONGEST_OPENING: usize = 200;

/// Whether `answer` is a code block with a call and no word about it, or has a call without markup on a
/// line of its own.
pub fn prints_a_call(answer: &str, tools: &[Value]) -> bool {
    let mut block: Option<Block> = None;
    let mut has_prose = false;
    let mut has_fenced_call = false;
    let mut rest = answer;
    for line in answer.split_inclusive('\n') {
        if let Some(open) = block {
            has_fenced_call |= starts_with_bare_call(rest, tools) || starts_with_call_tag(line);
            block = open.after(line);
        } else if let Some(opener) = Fence::of(line) {
            block = Some(Block::new(opener));
        } else if !line.trim().is_empty() {
            if starts_with_bare_call(rest, tools) || !has_prose && is_function_call(rest.trim_end(), tools) {
                return true;
            }
            has_prose = true;
        }
        rest = &rest[line.len()..];
    }
    has_fenced_call && !has_prose || is_misnamed_call(answer, tools)
}

/// Nothing but a JSON call of a tool that there is not, with an argument of one that there is.
fn is_misnamed_call(answer: &str, tools: &[Value]) -> bool {
    let Ok(Value::Object(fields)) = serde_json::from_str(answer) else { return false };
    let Some(Value::Object(arguments)) = fields.get("arguments").or(fields.get("parameters")) else {
        return false;
    };
    let is_known =
        |key: &String| tools.iter().any(|tool| tool["parameters"]["properties"].get(key).is_some());
    fields.len() == 2 && fields.contains_key("name") && arguments.keys().any(is_known)
}

fn starts_with_call_tag(line: &str) -> bool {
    matches!(tags::sight(line.trim_start(), true), Sighting::Tag(Tag::Call(_), _))
}

fn starts_with_bare_call(text: &str, tools: &[Value]) -> bool {
    if !text.starts_with(['{', '[']) {
        // Mistral's form, from a server that drops its special tokens.
        return after_name(text, tools)
            .is_some_and(|rest| rest.starts_with("[ARGS]") || rest.starts_with("{\""));
    }
    let opening: String = text[..text.floor_char_boundary(LONGEST_OPENING)].split_whitespace().collect();
    let opening = opening.replace('\'', "\"");
    let named = opening.trim_start_matches('[').strip_prefix("{\"name\":\"");
    let Some(rest) = named.and_then(|named| after_name(named, tools)) else { return false };
    ["\"}", "\",\"arguments\"", "\",\"parameters\""].iter().any(|next| rest.starts_with(next))
}

/// `read_file(path="a")`, alone or in a list.
fn is_function_call(text: &str, tools: &[Value]) -> bool {
    let call = text.trim_start_matches('[').trim_end_matches(']');
    call.ends_with(')') && after_name(call, tools).is_some_and(|rest| rest.starts_with('('))
}

/// What follows the name of a tool at the start of `text`.
fn after_name<'a>(text: &'a str, tools: &[Value]) -> Option<&'a str> {
    let end = text.find(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '_' | '-'))?;
    let (name, rest) = text.split_at(end);
    let may_be_call = rest.starts_with(['[', '{', '(', '"']);
    (may_be_call && tools.iter().any(|tool| tool["name"] == name)).then_some(rest)
}
