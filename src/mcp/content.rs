//! What servers send, as text and pictures for a model.

use crate::protocol::Image;
use crate::text::clip;
use serde_json::Value;

const LARGEST_TEXT: usize = 100_000;
const LARGEST_IMAGE: usize = 5_000_000;

#[derive(Default)]
pub struct Content {
    pub text: String,
    pub images: Vec<Image>,
}

impl Content {
    /// From a tool's result, a prompt or a resource.
    pub fn of(result: &Value) -> Self {
        let list = |field: &str| result[field].as_array().into_iter().flatten();
        let blocks = list("content")
            .chain(list("contents"))
            .chain(list("messages").map(|message| &message["content"]));
        let (mut texts, mut images) = (Vec::new(), Vec::new());
        for block in blocks.map(|block| block.get("resource").unwrap_or(block)) {
            let field = |name: &str| block[name].as_str();
            let (kind, data) = (field("mimeType").unwrap_or("data"), field("data").or(field("blob")));
            match (field("text"), data) {
                (Some(text), _) => texts.push(text.to_owned()),
                (_, Some(data)) if Image::MEDIA_TYPES.contains(&kind) && data.len() <= LARGEST_IMAGE => {
                    images.push(Image { media_type: kind.to_owned(), base64: data.to_owned() });
                    texts.push("[A picture follows.]".to_owned());
                }
                (_, Some(_)) => texts.push(format!("[{kind}, which cannot be shown]")),
                _ => texts.push(format!("[Resource: {}]", field("uri").unwrap_or_default())),
            }
        }
        // Servers usually repeat a structured result as text.
        let repeats = |structured: &Value| {
            texts.iter().any(|text| {
                serde_json::from_str::<Value>(text).is_ok_and(|own| own == *structured)
                    || structured
                        .as_object()
                        .is_some_and(|fields| fields.len() == 1 && fields.values().all(|value| value == text))
            })
        };
        let structured = result
            .get("structuredContent")
            .filter(|structured| !structured.is_null() && !repeats(structured));
        texts.extend(structured.map(Value::to_string));
        if result["resultType"] == "input_required" {
            texts.push("[The server asked for input, which Misar cannot give.]".to_owned());
        }
        Self {
            text: if texts.is_empty() {
                "[No output.]".to_owned()
            } else {
                clip::middle(&texts.join("\n"), LARGEST_TEXT)
            },
            images,
        }
    }
}
