//! What a provider says about its models, and the copy of that on disk.

use super::failure::Failure;
use super::{Endpoint, Wire};
use crate::protocol::Usage;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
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

impl Price {
    pub fn of(&self, usage: Usage) -> f64 {
        let fresh = usage.input.saturating_sub(usage.cached + usage.cache_written);
        let rates = [
            self.input,
            self.output,
            self.cached.unwrap_or(self.input),
            self.cache_write.unwrap_or(self.input),
        ];
        [fresh, usage.output, usage.cached, usage.cache_written]
            .iter()
            .zip(rates)
            .map(|(tokens, rate)| *tokens as f64 * rate / 1e6)
            .sum()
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
        let mut url =
            self.wire.url(&self.base_url, if self.wire == Wire::Ollama { "tags" } else { "models" });
        if self.wire == Wire::Anthropic {
            url.set_query(Some("limit=1000"));
        }
        if self.provider == "openrouter" {
            // Its list is public, and so says nothing about the key.
            self.get(self.wire.url(&self.base_url, "key"))
                .await
                .map_err(|failure| failure.without_key(self))?;
        }
        let mut list = self.get(url.clone()).await;
        if self.provider == "mira" && list.as_ref().is_err_and(|failure| failure.status == Some(404)) {
            url.set_path("/api/v1/models");
            list = self.get(url).await;
        }
        let list = list.map_err(|failure| failure.without_key(self))?;
        let rows = list["data"].as_array().or(list["models"].as_array()).into_iter().flatten();
        let mut models: Vec<Facts> = rows.filter_map(|row| self.facts_in(row)).collect();
        models.retain(|facts| !NOT_FOR_CHAT.iter().any(|word| facts.model.contains(word)));
        Ok(models)
    }

    fn facts_in(&self, row: &Value) -> Option<Facts> {
        let model = ["/id", "/name", ""].iter().find_map(|at| row.pointer(at)?.as_str())?;
        let first = |places: &[&str]| {
            places.iter().find_map(|at| row.pointer(at)?.as_u64()).filter(|tokens| *tokens > 0)
        };
        let rate = |name: &str| {
            Some(row["pricing"][name].as_str()?.parse::<f64>().ok().filter(|rate| *rate >= 0.0)? * 1e6)
        };
        let price = rate("prompt").zip(rate("completion"));
        Some(Facts {
            provider: self.provider.clone(),
            model: model.trim_start_matches("models/").to_owned(),
            context: first(&[
                "/context_length",
                "/max_input_tokens",
                "/context_window",
                "/max_context_length",
                "/max_model_len",
                "/meta/n_ctx",
            ]),
            max_output: first(&["/max_tokens"]),
            price: price.map(|(input, output)| Price {
                input,
                output,
                cached: rate("input_cache_read"),
                cache_write: rate("input_cache_write"),
            }),
        })
    }
}

fn read(file: &Path) -> Vec<Facts> {
    std::fs::read(file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
}

/// Every model of every list that has been fetched.
pub fn all_known(state: &Path) -> Vec<Facts> {
    state
        .join("models")
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .flat_map(|file| read(&file.path()))
        .collect()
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
