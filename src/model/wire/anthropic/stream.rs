use crate::model::draft::Draft;
use crate::model::failure::Failure;
use crate::model::flaw::Ending;
use crate::model::wire::capped;
use crate::protocol::Usage;
use crate::text::lenient::{self, shapes};
use serde_json::Value;

shapes! {
    #[serde(tag = "type", rename_all = "snake_case")]
    enum Event {
        MessageStart { message: Message },
        ContentBlockStart { index: Option<u64>, content_block: Value },
        ContentBlockDelta { index: Option<u64>, delta: BlockDelta },
        MessageDelta { delta: MessageDelta, usage: Counts },
        MessageStop,
    }

    struct Message {
        usage: Counts,
    }

    struct MessageDelta {
        stop_reason: String,
    }

    struct Block {
        r#type: String,
        id: String,
        name: String,
        text: String,
    }

    struct BlockDelta {
        text: Option<String>,
        thinking: Option<String>,
        signature: Option<String>,
        partial_json: String,
    }

    /// Each event may lack any of them.
    struct Counts {
        /// Without both cache counts.
        input_tokens: Option<u64>,
        output_tokens: Option<u64>,
        cache_read_input_tokens: Option<u64>,
        cache_creation_input_tokens: Option<u64>,
    }
}

pub fn read(event: &Value, draft: &mut Draft) -> Result<(), Failure> {
    match lenient::read(event) {
        Event::MessageStart { message } => message.usage.update(&mut draft.reply.usage),
        Event::ContentBlockStart { index, content_block } => start_block(index, content_block, draft),
        Event::ContentBlockDelta { index, delta } => extend_block(index, delta, draft),
        Event::MessageDelta { delta, usage } => {
            usage.update(&mut draft.reply.usage);
            if !delta.stop_reason.is_empty() {
                draft.finish(Ending::of(&delta.stop_reason));
            }
        }
        Event::MessageStop => draft.close()?,
        Event::Unknown => {}
    }
    Ok(())
}

fn start_block(index: Option<u64>, native: Value, draft: &mut Draft) {
    let block: Block = lenient::read(&native);
    if block.r#type == "tool_use" {
        draft.open_call(index, &block.id, &block.name);
    }
    draft.text(&block.text);
    draft.reply.native.push(native);
}

fn extend_block(index: Option<u64>, delta: BlockDelta, draft: &mut Draft) {
    draft.text(delta.text.as_deref().unwrap_or_default());
    draft.reasoning(delta.thinking.as_deref().unwrap_or_default());
    if let Some(at) = draft.call_at(index) {
        draft.extend_call(at, &delta.partial_json);
    }
    let last = draft.reply.native.len().saturating_sub(1);
    let at = index.map_or(last, |index| last.min(index as usize));
    let Some(Value::Object(block)) = draft.reply.native.get_mut(at) else { return };
    for (field, piece) in [("text", delta.text), ("thinking", delta.thinking), ("signature", delta.signature)]
    {
        let Some(piece) = piece else { continue };
        if let Some(Value::String(so_far)) = block.get_mut(field) {
            so_far.push_str(&piece);
        } else {
            block.insert(field.to_owned(), piece.into());
        }
    }
}

impl Counts {
    fn update(self, usage: &mut Usage) {
        let fresh_so_far = usage.input - usage.cached - usage.cache_written;
        let fresh = self.input_tokens.map_or(fresh_so_far, capped);
        usage.cached = self.cache_read_input_tokens.map_or(usage.cached, capped);
        usage.cache_written = self.cache_creation_input_tokens.map_or(usage.cache_written, capped);
        usage.input = fresh + usage.cached + usage.cache_written;
        usage.output = self.output_tokens.map_or(usage.output, capped);
    }
}
