//! Which server the settings mean, and the key that may go there.

use super::Config;
use super::ownership::is_key;
use crate::model::catalogue::{Facts, Price};
use crate::model::http::{self, is_loopback};
use crate::model::providers::{LOCAL, PRESETS, Preset};
use crate::model::{Endpoint, Quirk, Wire};
use crate::protocol::{Refusal, refuse};
use crate::text::{same_name, suggestion};
use anyhow::Result;
use std::time::Duration;

const REMOTE_PATIENCE: Duration = Duration::from_secs(600);

impl Config {
    pub fn preset(&self) -> Option<&'static Preset> {
        PRESETS.iter().find(|preset| same_name(preset.name, &self.settings.provider))
    }

    pub(super) fn custom(&self) -> super::settings::Provider {
        self.settings.providers.get(&self.settings.provider).cloned().unwrap_or_default()
    }

    pub fn provider_names(&self) -> Vec<&str> {
        let own = self
            .settings
            .providers
            .keys()
            .map(String::as_str)
            .filter(|name| PRESETS.iter().all(|preset| preset.name != *name));
        own.chain(PRESETS.iter().map(|preset| preset.name)).collect()
    }

    /// Whether the user has said where their code may go.
    pub fn is_set_up(&self) -> bool {
        self.items.iter().any(|item| item.is("provider") || item.is("apiBaseUrl") || is_key(item))
    }

    pub fn model(&self) -> Option<String> {
        let usual = self.preset().and_then(|preset| preset.model).filter(|_| self.is_set_up());
        self.settings.model.clone().or(self.custom().model).or(usual.map(String::from))
    }

    /// The settings' word counts first, then the provider's list, then its preset.
    pub(super) fn model_facts(&self) -> Facts {
        let Ok(server) = self.server() else { return Facts::default() };
        let model = self.model().unwrap_or_default();
        let listed = server
            .known_models(&self.sources.state)
            .into_iter()
            .find(|facts| facts.model == model)
            .unwrap_or_default();
        let usual = self
            .preset()
            .and_then(|preset| preset.context_window)
            .or((server.wire == Wire::Ollama).then_some(32_768));
        let context = self.settings.context_window.or(listed.context).or(usual);
        self.priced(Facts { context, model, provider: server.provider, ..listed })
    }

    pub fn priced(&self, facts: Facts) -> Facts {
        let on_own_machine = ["ollama", "llamacpp", LOCAL].contains(&facts.provider.as_str())
            && !facts.model.ends_with("cloud");
        let configured = self.settings.prices.get(&facts.model).copied();
        let price = configured.or(facts.price).or(on_own_machine.then(Price::default));
        Facts { price, ..facts }
    }

    /// The provider's server, with its key if that needs no command. The model may still be empty.
    pub fn server(&self) -> Result<Endpoint> {
        let settings = &self.settings;
        let custom = self.custom();
        let preset = self.preset();
        let provider = preset.map_or(settings.provider.as_str(), |preset| preset.name);
        self.trust.ensure_settled()?;
        if !self.is_set_up() {
            refuse!(
                "No model is set up yet. Run /setup in the editor, or `misar models` to see what there is."
            );
        }
        if preset.is_none() && !settings.providers.contains_key(provider) {
            let known = self.provider_names();
            refuse!(
                "There is no provider `{provider}`.{} There are: {}.",
                suggestion(provider, known.clone()),
                known.join(", ")
            );
        }
        let Some(address) =
            settings.api_base_url.clone().or(custom.api_base_url).or(preset.and_then(Preset::address))
        else {
            refuse!("The provider {provider} needs an address: set `apiBaseUrl` or MISAR_BASE_URL.");
        };
        let base_url = http::address(&address)
            .ok_or_else(|| Refusal(format!("apiBaseUrl `{address}` must start with http:// or https://.")))?;

        let patience = match settings.stream_timeout_seconds {
            Some(seconds) => (seconds > 0).then(|| Duration::from_secs(seconds)),
            None => (!is_loopback(&base_url) && !["llamacpp", "ollama"].contains(&provider))
                .then_some(REMOTE_PATIENCE),
        };
        let mut quirks = preset.map(|preset| preset.quirks.to_vec()).unwrap_or_default();
        if custom.tools_as_text {
            quirks.push(Quirk::ToolsAsText);
        }
        Ok(Endpoint {
            provider: provider.to_owned(),
            wire: custom.wire.or(preset.map(|preset| preset.wire)).unwrap_or_default(),
            headers: custom.headers,
            quirks,
            model: self.model().unwrap_or_default(),
            facts: self.facts.clone(),
            max_tokens: settings.max_tokens,
            base_url,
            key: self.key_for(provider),
            patience,
        })
    }

    /// The key that needs no command.
    fn key_for(&self, provider: &str) -> Option<String> {
        if self.settings.api_key.is_some() || self.settings.api_key_command.is_some() {
            return self.settings.api_key.clone();
        }
        let custom = self.custom();
        let preset = self.preset();
        // The keys that the user keeps for a provider go to no address that a project has picked.
        let moves_it = |item: &super::layer::Item| {
            item.is("apiBaseUrl") || item.member.as_deref() == Some(provider) && item.is("providers")
        };
        let picked_by_project =
            self.items.iter().rfind(|item| moves_it(item)).is_some_and(|item| item.is_from_project());
        let variable = |name: &str| {
            std::env::var(name).ok().map(|key| key.trim().to_owned()).filter(|key| !key.is_empty())
        };
        let kept = preset
            .and_then(|preset| variable(preset.key_variable?))
            .or(self.stored_keys.get(provider).cloned());
        let named = custom.api_key.or(custom.api_key_env.as_deref().and_then(variable));
        named.or(kept.filter(|_| !picked_by_project))
    }

    /// Whether a request would be refused for want of a key.
    pub fn lacks_key(&self, server: &Endpoint) -> bool {
        let at_home = |preset: &Preset| {
            preset
                .base_url
                .is_some_and(|url| url.starts_with(&server.base_url.origin().ascii_serialization()))
        };
        server.key.is_none()
            && self.key_command().is_none()
            && self.preset().is_some_and(|preset| preset.needs_key && at_home(preset))
    }

    /// The server, checked to have all that a request needs.
    pub fn endpoint(&self) -> Result<Endpoint> {
        let server = self.server()?;
        let provider = &server.provider;
        if server.model.is_empty() {
            refuse!(
                "The provider {provider} needs a model: pick one of /models, or set `model` or MISAR_MODEL."
            );
        }
        if self.lacks_key(&server) {
            let variable = self
                .preset()
                .and_then(|preset| preset.key_variable)
                .map_or(format!("{}_API_KEY", provider.to_uppercase()), String::from);
            refuse!(
                "The provider {provider} needs a key: paste one with /setup, or set {variable} or `apiKey`."
            );
        }
        Ok(server)
    }

    /// The settings of the model that completes code, if completions are to run.
    pub fn for_completions(&self) -> Result<Option<Self>> {
        if self.trust.doubt().is_some() || !self.settings.inline_completions {
            return Ok(None);
        }
        let is_cloud = self.model().is_some_and(|model| model.ends_with("cloud"));
        let unasked = self.preset().and_then(|preset| preset.completes_with).filter(|_| !is_cloud);
        let Some(name) = self.settings.completion_model.as_deref().or(unasked) else { return Ok(None) };
        let (provider, model) = match name.split_once(':') {
            Some((provider, model)) if self.provider_names().contains(&provider) => (provider, model),
            _ if self.is_set_up() => (self.settings.provider.as_str(), name),
            _ => return Ok(None),
        };
        if provider == LOCAL {
            refuse!(
                "The provider `local` serves only the chat. Run a llama-server of your own, and set `completionModel` to `llamacpp:NAME`."
            );
        }
        self.switched(provider, model).map(Some)
    }
}
