use crate::model::draft::Draft;
use crate::model::failure::Failure;
use crate::model::flaw::Ending;
use crate::model::wire::capped;
use crate::protocol::Usage;
use crate::text::lenient::{self, List, shapes};
use serde_json::Value;

shapes! {
    struct Line {
        message: Message,
        done: bool,
        done_reason: String,
        prompt_eval_count: u64,
        eval_count: u64,
    }

    struct Message {
        thinking: String,
        content: String,
        tool_calls: List<Call>,
    }

    struct Call {
        id: String,
        function: Function,
    }

    struct Function {
        name: String,
        arguments: Option<Value>,
    }
}

pub fn read(event: &Value, draft: &mut Draft) -> Result<(), Failure> {
    let line: Line = lenient::read(event);
    draft.reasoning(&line.message.thinking);
    draft.text(&line.message.content);
    for Call { id, function } in line.message.tool_calls {
        let arguments = function.arguments.as_ref().map(Value::to_string).unwrap_or_default();
        let at = draft.open_call(None, &id, &function.name);
        draft.extend_call(at, &arguments);
    }
    if !line.done {
        return Ok(());
    }
    draft.reply.usage =
        Usage { input: capped(line.prompt_eval_count), output: capped(line.eval_count), ..Usage::default() };
    draft.finish(Ending::of(&line.done_reason));
    draft.close()
}
