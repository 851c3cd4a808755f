//! What a provider says about its models, and the copy of that on disk.

use super::failure::Failure;
use super::{Endpoint, Wire};
use crate::protocol::Usage;
use crate::text::lenient::{self, List, shapes};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

/// Words in the names of models that cannot chat.
const NOT_FOR_CHAT: [&str; 9] =
    ["embed", "whisper", "tts", "dall-e", "moderation", "transcribe", "realtime", "imagen", "-image"];

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Facts {
    pub provider: String,
    pub model: String,
    /// In tokens.
    pub context: Option<u64>,
    pub max_output: Option<u64>,
    pub price: Option<Price>,
}

/// US dollars for a million tokens.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Price {
    pub input: f64,
    pub output: f64,
    pub cached: Option<f64>,
    pub cache_write: Option<f64>,
}

shapes! {
    struct Listing {
        data: Option<List<Listed>>,
        models: List<Listed>,
    }

    /// Each provider has a name of its own for the size of the context.
    struct Row {
        id: Option<String>,
        name: Option<String>,
        context_length: Option<u64>,
        max_input_tokens: Option<u64>,
        context_window: Option<u64>,
        max_context_length: Option<u64>,
        max_model_len: Option<u64>,
        meta: Meta,
        max_tokens: Option<u64>,
        pricing: Pricing,
    }

    struct Meta {
        n_ctx: Option<u64>,
    }

    /// US dollars for one token.
    struct Pricing {
        prompt: String,
        completion: String,
        input_cache_read: String,
        input_cache_write: String,
    }
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Listed {
    Name(String),
    Row(Box<Row>),
}

impl Row {
    fn context(&self) -> Option<u64> {
        self.context_length
            .or(self.max_input_tokens)
            .or(self.context_window)
            .or(self.max_context_length)
            .or(self.max_model_len)
            .or(self.meta.n_ctx)
    }
}

impl Pricing {
    fn price(&self) -> Option<Price> {
        let per_million = |text: &str| {
            let rate: f64 = text.parse().ok()?;
            (rate >= 0.0).then_some(rate * 1e6)
        };
        Some(Price {
            input: per_million(&self.prompt)?,
            output: per_million(&self.completion)?,
            cached: per_million(&self.input_cache_read),
            cache_write: per_million(&self.input_cache_write),
        })
    }
}

impl Price {
    pub fn of(&self, usage: Usage) -> f64 {
        let fresh = usage.input.saturating_sub(usage.cached + usage.cache_written);
        let cost = |tokens: u64, rate: f64| tokens as f64 * rate / 1e6;
        cost(fresh, self.input)
            + cost(usage.output, self.output)
            + cost(usage.cached, self.cached.unwrap_or(self.input))
            + cost(usage.cache_written, self.cache_write.unwrap_or(self.input))
    }
}

impl Endpoint {
    pub fn catalogue_file(&self, state: &Path) -> PathBuf {
        state.join(format!("models/{}.json", crate::text::digest(self.server())))
    }

    /// The list as it was last fetched.
    pub fn known_models(&self, state: &Path) -> Vec<Facts> {
        read(&self.catalogue_file(state))
    }

    /// Fails if the key is wrong.
    pub async fn fetch_models(&self) -> Result<Vec<Facts>, Failure> {
        let route = if self.wire == Wire::Ollama { "tags" } else { "models" };
        let mut url = self.wire.url(&self.base_url, route);
        if self.wire == Wire::Anthropic {
            url.set_query(Some("limit=1000"));
        }
        if self.provider == "openrouter" {
            // Its list is public, and so says nothing about the key.
            let about_key = self.wire.url(&self.base_url, "key");
            self.get(about_key).await.map_err(|failure| failure.without_key(self))?;
        }
        let mut list = self.get(url.clone()).await;
        if self.provider == "mira" && list.as_ref().is_err_and(|failure| failure.status == Some(404)) {
            url.set_path("/api/v1/models");
            list = self.get(url).await;
        }
        let list = list.map_err(|failure| failure.without_key(self))?;
        let listing: Listing = lenient::read(&list);
        let rows = listing.data.unwrap_or(listing.models);
        let mut models: Vec<Facts> = rows.into_iter().filter_map(|row| self.facts_in(row)).collect();
        models.retain(|facts| !NOT_FOR_CHAT.iter().any(|word| facts.model.contains(word)));
        Ok(models)
    }

    fn facts_in(&self, listed: Listed) -> Option<Facts> {
        let row = match listed {
            Listed::Name(name) => Row { id: Some(name), ..Row::default() },
            Listed::Row(row) => *row,
        };
        let model = row.id.as_ref().or(row.name.as_ref())?;
        Some(Facts {
            provider: self.provider.clone(),
            model: model.trim_start_matches("models/").to_owned(),
            context: row.context().filter(|tokens| *tokens > 0),
            max_output: row.max_tokens.filter(|tokens| *tokens > 0),
            price: row.pricing.price(),
        })
    }
}

fn read(file: &Path) -> Vec<Facts> {
    let Ok(bytes) = std::fs::read(file) else { return Vec::new() };
    serde_json::from_slice(&bytes).unwrap_or_default()
}

/// Every model of every list that has been fetched.
pub fn all_known(state: &Path) -> Vec<Facts> {
    let Ok(files) = state.join("models").read_dir() else { return Vec::new() };
    files.flatten().flat_map(|file| read(&file.path())).collect()
}

impl Facts {
    /// As `/model` takes it.
    pub fn name(&self) -> String {
        format!("{}:{}", self.provider, self.model)
    }

    pub fn summary(&self) -> String {
        let context =
            self.context.map_or("context unknown".to_owned(), |tokens| format!("{}k context", tokens / 1000));
        match self.price {
            Some(price) if price.input + price.output == 0.0 => format!("{context} · free"),
            Some(price) => format!("{context} · ${:.2} in, ${:.2} out", price.input, price.output),
            None => format!("{context} · price unknown"),
        }
    }
}
