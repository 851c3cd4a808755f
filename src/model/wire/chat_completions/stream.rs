use crate::model::draft::Draft;
use crate::model::failure::Failure;
use crate::model::flaw::Ending;
use crate::model::wire::capped;
use crate::protocol::{ToolCall, Usage};
use crate::text::lenient::{self, List, shapes};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

shapes! {
    struct Chunk {
        choices: List<Choice>,
        usage: Option<Counts>,
    }

    struct Choice {
        delta: Delta,
        finish_reason: String,
        /// OpenRouter gives some faults as a plain stop, with the provider's own reason here.
        native_finish_reason: String,
    }

    struct Delta {
        content: Option<Content>,
        refusal: String,
        reasoning_content: String,
        reasoning: String,
        thinking_content: String,
        thinking: String,
        reasoning_details: Vec<Value>,
        tool_calls: List<CallDelta>,
    }

    struct Part {
        text: String,
        thinking: List<Part>,
    }

    /// Servers omit or repeat `index` and `id`, so each is only a hint at which call is meant.
    struct CallDelta {
        id: String,
        index: Option<u64>,
        function: Function,
        #[serde(flatten)]
        extra: Map<String, Value>,
    }

    struct Function {
        name: String,
        arguments: Option<Arguments>,
    }

    struct Counts {
        prompt_tokens: u64,
        completion_tokens: u64,
        prompt_cache_hit_tokens: u64,
        prompt_tokens_details: CacheCounts,
        cost: Option<f64>,
    }

    struct CacheCounts {
        cached_tokens: u64,
        cache_write_tokens: u64,
    }
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Content {
    Text(String),
    /// From Mistral's reasoning models.
    Parts(List<Part>),
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Arguments {
    Fragment(String),
    /// Against the standard.
    Object(Map<String, Value>),
}

pub fn read(event: &Value, draft: &mut Draft) -> Result<(), Failure> {
    let chunk: Chunk = lenient::read(event);
    if let Some(counts) = chunk.usage {
        draft.reply.usage = counts.usage();
        draft.reply.cost = counts.cost;
    }
    let Some(choice) = chunk.choices.into_first() else { return Ok(()) };
    read_delta(choice.delta, draft);
    if !choice.finish_reason.is_empty() {
        draft.finish(Ending::of(&choice.finish_reason));
        draft.finish(Ending::of(&choice.native_finish_reason));
    }
    Ok(())
}

impl Counts {
    fn usage(&self) -> Usage {
        let cache = &self.prompt_tokens_details;
        Usage {
            input: capped(self.prompt_tokens),
            output: capped(self.completion_tokens),
            cached: capped(cache.cached_tokens.max(self.prompt_cache_hit_tokens)),
            cache_written: capped(cache.cache_write_tokens),
        }
    }
}

fn read_delta(delta: Delta, draft: &mut Draft) {
    let thoughts = [delta.reasoning_content, delta.reasoning, delta.thinking_content, delta.thinking];
    if let Some(thought) = thoughts.iter().find(|thought| !thought.is_empty()) {
        draft.reasoning(thought);
    }
    for detail in delta.reasoning_details {
        keep_detail(&mut draft.reply.native, detail);
    }
    match delta.content {
        None => draft.text(&delta.refusal),
        Some(Content::Text(text)) => draft.text(&(text + &delta.refusal)),
        Some(Content::Parts(parts)) => {
            draft.text(&delta.refusal);
            for part in parts {
                for thought in part.thinking {
                    draft.reasoning(&thought.text);
                }
                draft.text(&part.text);
            }
        }
    }
    for call in delta.tool_calls {
        extend_call(call, draft);
    }
}

/// OpenRouter streams each reasoning block in pieces, and wants it back whole.
fn keep_detail(kept: &mut Vec<Value>, piece: Value) {
    let Some(block) = kept.last_mut().filter(|block| continues(block, &piece)) else {
        kept.push(piece);
        return;
    };
    let Value::Object(block) = block else { return };
    let Value::Object(piece) = piece else { return };
    for (field, value) in piece {
        if value.is_null() {
            continue;
        }
        let grows = matches!(field.as_str(), "text" | "summary" | "signature");
        match block.entry(field).or_insert(Value::Null) {
            Value::String(so_far) if grows => so_far.push_str(value.as_str().unwrap_or_default()),
            slot => *slot = value,
        }
    }
}

fn continues(block: &Value, piece: &Value) -> bool {
    block["type"] == piece["type"]
        && block["index"] == piece["index"]
        && piece["type"] != "reasoning.encrypted"
}

fn extend_call(mut delta: CallDelta, draft: &mut Draft) {
    let fragment = match delta.function.arguments.take() {
        None => String::new(),
        Some(Arguments::Fragment(text)) => text,
        Some(Arguments::Object(fields)) => Value::Object(fields).to_string(),
    };
    let at = match delta.latest_match(draft) {
        Some(at) if !delta.follows(&draft.reply.calls[at], &fragment) => at,
        _ => draft.open_call(delta.index, &delta.id, &delta.function.name),
    };
    let call = &mut draft.reply.calls[at];
    if call.name.is_empty() {
        call.name = delta.function.name;
    }
    delta.extra.retain(|field, value| field != "type" && !value.is_null());
    call.extra.extend(delta.extra);
    draft.extend_call(at, &fragment);
}

impl CallDelta {
    /// The place of the last call that its `id` and `index` may mean.
    fn latest_match(&self, draft: &Draft) -> Option<usize> {
        let goes_by_index = self.function.name.is_empty() && self.index.is_some();
        draft.reply.calls.iter().zip(&draft.indexes).rposition(|(call, index)| {
            let id_fits = self.id.is_empty() || call.id == self.id || goes_by_index;
            let index_fits = self.index.is_none() || *index == self.index;
            id_fits && index_fits
        })
    }

    /// Whether it opens the call after this one: by another name, or by a name once this one is complete.
    fn follows(&self, call: &ToolCall, fragment: &str) -> bool {
        if self.function.name.is_empty() || call.name.is_empty() {
            return false;
        }
        if self.function.name != call.name {
            return true;
        }
        let only_repeats = !self.id.is_empty() && fragment.is_empty();
        !only_repeats && serde_json::from_str::<&RawValue>(&call.arguments).is_ok()
    }
}
