use crate::model::draft::Draft;
use crate::model::failure::Failure;
use crate::model::flaw::Ending;
use crate::model::wire::capped;
use crate::protocol::Usage;
use crate::text::lenient::{self, shapes};
use serde_json::Value;

shapes! {
    /// Some servers leave out the `response.` in front of a type.
    #[serde(tag = "type")]
    enum Event {
        #[serde(rename = "response.output_text.delta", alias = "output_text.delta")]
        #[serde(alias = "response.refusal.delta", alias = "refusal.delta")]
        Text { delta: String },
        #[serde(rename = "response.reasoning_text.delta", alias = "reasoning_text.delta")]
        #[serde(alias = "response.reasoning_summary_text.delta", alias = "reasoning_summary_text.delta")]
        Reasoning { delta: String },
        #[serde(rename = "response.reasoning_summary_part.done", alias = "reasoning_summary_part.done")]
        SummaryPartDone,
        #[serde(rename = "response.output_item.added", alias = "output_item.added")]
        ItemAdded { output_index: Option<u64>, item: Item },
        #[serde(rename = "response.function_call_arguments.delta", alias = "function_call_arguments.delta")]
        Arguments { output_index: Option<u64>, delta: String },
        #[serde(rename = "response.output_item.done", alias = "output_item.done")]
        ItemDone { output_index: Option<u64>, item: Value },
        #[serde(rename = "response.completed", alias = "completed")]
        Completed { response: Response },
        #[serde(rename = "response.incomplete", alias = "incomplete")]
        Incomplete { response: Response },
        #[serde(rename = "response.cancelled", alias = "cancelled")]
        Cancelled { response: Response },
        #[serde(rename = "response.failed", alias = "failed", alias = "response.error", alias = "error")]
        Failed,
    }

    #[serde(tag = "type", rename_all = "snake_case")]
    enum Item {
        FunctionCall { call_id: String, name: String, arguments: String },
    }

    struct Response {
        status: String,
        incomplete_details: Details,
        usage: Counts,
    }

    struct Details {
        reason: String,
    }

    struct Counts {
        input_tokens: u64,
        output_tokens: u64,
        input_tokens_details: CacheCounts,
    }

    struct CacheCounts {
        cached_tokens: u64,
        cache_write_tokens: u64,
    }
}

pub fn read(event: &Value, draft: &mut Draft) -> Result<(), Failure> {
    match lenient::read(event) {
        Event::Text { delta } => draft.text(&delta),
        Event::Reasoning { delta } => draft.reasoning(&delta),
        Event::SummaryPartDone => draft.reasoning("\n\n"),
        Event::ItemAdded { output_index, item } => {
            if let Item::FunctionCall { call_id, name, .. } = item {
                draft.open_call(output_index, &call_id, &name);
            }
        }
        Event::Arguments { output_index, delta } => {
            if let Some(at) = draft.call_at(output_index) {
                draft.extend_call(at, &delta);
            }
        }
        Event::ItemDone { output_index, item } => keep_item(output_index, item, draft),
        Event::Completed { response } => end(response, Ending::Done, draft)?,
        Event::Incomplete { response } => end(response, Ending::CutOff, draft)?,
        Event::Cancelled { response } => end(response, Ending::Fault("cancelled".to_owned()), draft)?,
        Event::Failed => return Err(Failure::in_stream(event)),
        Event::Unknown => {}
    }
    Ok(())
}

fn keep_item(index: Option<u64>, native: Value, draft: &mut Draft) {
    if let Item::FunctionCall { call_id, name, arguments } = lenient::read(&native) {
        let by_index = index.and(draft.call_at(index));
        let by_id = draft.reply.calls.iter().position(|call| call.id == call_id);
        let at = match by_index.or(by_id) {
            Some(at) => at,
            None => draft.open_call(index, &call_id, &name),
        };
        draft.reply.calls[at].arguments = arguments;
    }
    draft.reply.native.push(native);
}

/// `ending` is what the event's type says; the response may know better.
fn end(response: Response, ending: Ending, draft: &mut Draft) -> Result<(), Failure> {
    let counts = response.usage;
    draft.reply.usage = Usage {
        input: capped(counts.input_tokens),
        output: capped(counts.output_tokens),
        cached: capped(counts.input_tokens_details.cached_tokens),
        cache_written: capped(counts.input_tokens_details.cache_write_tokens),
    };
    draft.finish(Ending::of(&response.incomplete_details.reason));
    draft.finish(Ending::of(&response.status));
    draft.finish(ending);
    draft.close()
}
