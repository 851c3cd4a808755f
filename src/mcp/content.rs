//! What servers send, as text and pictures for a model.

use crate::protocol::Image;
use crate::text::clip;
use crate::text::lenient::{self, List, shapes};
use serde_json::Value;

const LARGEST_TEXT: usize = 100_000;
const LARGEST_IMAGE: usize = 5_000_000;

#[derive(Default)]
pub struct Content {
    pub text: String,
    pub images: Vec<Image>,
}

shapes! {
    /// A tool's result, a resource or a prompt: each has one of the lists.
    #[serde(rename_all = "camelCase")]
    struct Answer {
        content: List<Block>,
        contents: List<Block>,
        messages: List<Message>,
        structured_content: Option<Value>,
        result_type: String,
    }

    struct Message {
        content: Block,
    }

    #[serde(rename_all = "camelCase")]
    struct Block {
        text: Option<String>,
        data: Option<String>,
        blob: Option<String>,
        mime_type: Option<String>,
        uri: String,
        resource: Option<Box<Block>>,
    }
}

impl Content {
    /// From a tool's result, a prompt or a resource.
    pub fn of(result: &Value) -> Self {
        let answer: Answer = lenient::read(result);
        let prompted = answer.messages.into_iter().map(|message| message.content);
        let mut texts = Vec::new();
        let mut images = Vec::new();
        for block in answer.content.into_iter().chain(answer.contents).chain(prompted) {
            let block = match block.resource {
                Some(embedded) => *embedded,
                None => block,
            };
            let kind = block.mime_type.as_deref().unwrap_or("data");
            match (block.text, block.data.or(block.blob)) {
                (Some(text), _) => texts.push(text),
                (None, Some(base64))
                    if Image::MEDIA_TYPES.contains(&kind) && base64.len() <= LARGEST_IMAGE =>
                {
                    images.push(Image { media_type: kind.to_owned(), base64 });
                    texts.push("[A picture follows.]".to_owned());
                }
                (None, Some(_)) => texts.push(format!("[{kind}, which cannot be shown]")),
                (None, None) => texts.push(format!("[Resource: {}]", block.uri)),
            }
        }
        if let Some(structured) = answer.structured_content
            && !texts.iter().any(|text| repeats(text, &structured))
        {
            texts.push(structured.to_string());
        }
        if answer.result_type == "input_required" {
            texts.push("[The server asked for input, which Misar cannot give.]".to_owned());
        }
        if texts.is_empty() {
            texts.push("[No output.]".to_owned());
        }
        Self { text: clip::middle(&texts.join("\n"), LARGEST_TEXT), images }
    }
}

/// Servers usually repeat a structured result as text: as JSON, or as its only field.
fn repeats(text: &str, structured: &Value) -> bool {
    if let Value::Object(fields) = structured
        && fields.len() == 1
        && fields.values().all(|value| value == text)
    {
        return true;
    }
    serde_json::from_str::<Value>(text).is_ok_and(|own| own == *structured)
}
