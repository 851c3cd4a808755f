//! Asking for the text between a prefix and a suffix.

use super::conversation::Conversation;
use super::draft::Draft;
use super::{Endpoint, Failure, ModelRequest, Streamed, Wire};
use crate::protocol::Link;
use crate::text::lenient::{self, List, shapes};
use reqwest::{Method, Url};
use serde_json::json;

const MOST_TOKENS: u64 = 160;
/// A chat model may think first.
const MOST_CHAT_TOKENS: u64 = 1024;
const CURSOR: &str = "<cursor/>";

pub struct Gap {
    pub prefix: String,
    pub suffix: String,
    pub language: String,
    pub file: String,
}

/// The ways in which servers fill a gap.
#[derive(Clone, Copy, PartialEq)]
pub enum Infill {
    Misar,
    LlamaCpp,
    /// `prompt` and `suffix`, at this path from the server's root.
    Suffix(&'static str),
    Chat,
}

shapes! {
    /// Each way of filling has the text in a place of its own.
    struct Answer {
        completion: Option<String>,
        content: Option<String>,
        choices: List<Choice>,
    }

    struct Choice {
        text: Option<String>,
        message: Message,
    }

    struct Message {
        content: Option<String>,
    }
}

impl Answer {
    fn text(self) -> Option<String> {
        let choice = self.choices.into_first().unwrap_or_default();
        self.completion.or(self.content).or(choice.text).or(choice.message.content)
    }
}

impl Endpoint {
    pub async fn fill(&self, way: Infill, gap: &Gap) -> Result<String, Failure> {
        let Gap { prefix, suffix, language, file } = gap;
        let (route, body) = match way {
            Infill::Chat => return self.fill_by_chat(gap).await,
            Infill::Misar => {
                let body =
                    json!({"prefix": prefix, "suffix": suffix, "language": language, "file_path": file});
                ("complete", body)
            }
            Infill::LlamaCpp => {
                let body = json!({
                    "model": self.model,
                    "input_prefix": prefix,
                    "input_suffix": suffix,
                    "n_predict": MOST_TOKENS,
                    "t_max_predict_ms": 1500,
                    "temperature": 0,
                });
                ("infill", body)
            }
            Infill::Suffix(route) => {
                let body = json!({
                    "model": self.model,
                    "prompt": prefix,
                    "suffix": suffix,
                    "max_tokens": MOST_TOKENS,
                    "temperature": 0,
                });
                (route, body)
            }
        };
        let response = self.send(Method::POST, self.below_root(route), Some(body.to_string().into())).await?;
        let answer: Answer = lenient::read(&self.document(response).await?);
        let text = answer.text().ok_or_else(|| Failure::broken("The server's answer has no completion."))?;
        Ok(without_thinking(&text, gap))
    }

    /// The address of a route that lies outside the wire's own API.
    fn below_root(&self, route: &str) -> Url {
        let api = if self.wire == Wire::Ollama { "/api" } else { "/v1" };
        let mut url = self.wire.url(&self.base_url, "");
        let root = url.path().trim_end_matches('/').trim_end_matches(api);
        let path = format!("{root}/{route}");
        url.set_path(&path);
        url
    }

    async fn fill_by_chat(&self, gap: &Gap) -> Result<String, Failure> {
        let mut conversation =
            Conversation { system: include_str!("../prompt/tasks/infill.md").to_owned(), turns: Vec::new() };
        conversation.say(format!("{}\n\n{}{CURSOR}{}", gap.file, gap.prefix, gap.suffix).into());
        let endpoint = Self { max_tokens: Some(MOST_CHAT_TOKENS), ..self.clone() };
        let request = ModelRequest { conversation: &conversation, tools: &[], live: false };
        let unheard = Link::unheard();
        let Streamed::Whole(reply) = endpoint.stream(&request, &unheard, &Default::default()).await? else {
            return Ok(String::new());
        };
        let inserted = reply.text.split_once("<insert>").and_then(|(_, rest)| rest.rsplit_once("</insert>"));
        Ok(inserted.map_or("", |(text, _)| text).to_owned())
    }
}

/// A reasoning model may think even here. In a file that has such tags itself, they are code.
fn without_thinking(completion: &str, gap: &Gap) -> String {
    let has_tags = |text: &str| text.contains("think>") || text.contains("thinking>");
    if !has_tags(completion) || has_tags(&gap.prefix) || has_tags(&gap.suffix) {
        return completion.to_owned();
    }
    let mut draft = Draft::new(None, &[]);
    draft.text(completion);
    std::mem::take(&mut draft.into_streamed().reply_mut().text)
}
