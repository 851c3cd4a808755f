//! Which server the settings mean, and which key may go there.

use super::layer::{Item, Level};
use super::{Config, keys};
use crate::model::providers::{KEY_VARIABLES, PRESETS, Preset};
use crate::model::{Endpoint, is_loopback};
use crate::process::Program;
use crate::protocol::{Refusal, refuse};
use crate::text::{same_name, suggestion};
use anyhow::{Result, ensure};
use std::time::Duration;
use tokio_util::sync::CancellationToken;

const REMOTE_PATIENCE: Duration = Duration::from_secs(600);
/// Time to unlock a password manager.
const KEY_COMMAND_TIMEOUT: Duration = Duration::from_secs(120);

const SET_UP: &str = "No model is set up yet. Name one in ~/.misar/settings.json, for example:\n\n\
    ```json\n{\n  \"provider\": \"openai-compatible\",\n  \"apiBaseUrl\": \"http://127.0.0.1:8080/v1\",\n  \"model\": \"NAME\"\n}\n```\n\n\
    Add `apiKey`, or set MISAR_API_KEY, if the server needs a key.";

fn is_key(item: &Item) -> bool {
    item.is("apiKey") || item.is("apiKeyCommand")
}

/// Drops the keys, addresses and models that belong to a provider other than the chosen one.
pub(super) fn for_chosen_provider(mut items: Vec<Item>, warnings: &mut Vec<String>) -> Vec<Item> {
    let connects = |item: &Item| is_key(item) || item.is("apiBaseUrl");
    let misar_is_meant = items.iter().any(|item| item.is("provider") || !item.mira && connects(item));
    if let Some(hint) = items
        .iter()
        .rfind(|item| item.mira && (connects(item) || item.is("model")))
        .filter(|_| !misar_is_meant)
    {
        let implied =
            Item { key: keys::find("provider").expect("a setting"), value: "mira".into(), ..hint.clone() };
        items.push(implied);
    }
    let all = items.clone();
    let providers: Vec<&Item> = all.iter().filter(|item| item.is("provider")).collect();
    let name = |provider: Option<&&Item>| {
        provider.and_then(|item| item.value.as_str()).unwrap_or("misar").to_owned()
    };
    let chosen = name(providers.last());
    let owner = |item: &Item| {
        let beside =
            providers.iter().rfind(|provider| (provider.level, provider.mira) == (item.level, item.mira));
        let below = providers.iter().rfind(|provider| provider.level <= item.level);
        let with_address = all.iter().any(|other| other.is("apiBaseUrl") && other.level == item.level);
        match providers.first() {
            _ if beside.is_some() => name(beside),
            _ if item.mira => "mira".to_owned(),
            _ if item.level == Level::Environment && with_address => chosen.clone(),
            _ if below.is_some() => name(below),
            // A bare key in a file is for the default provider, unless the user's own set-up names another.
            Some(first)
                if with_address
                    || item.level == Level::Environment
                    || !(first.is_from_project() || first.level == Level::Flags) =>
            {
                name(Some(first))
            }
            _ => name(None),
        }
    };
    let named_beside = |item: &Item| {
        providers.iter().any(|provider| (provider.level, provider.mira) == (item.level, item.mira))
    };
    let bound = |item: &Item| connects(item) || item.is("model") && (item.mira || named_beside(item));
    let dropped: Vec<Item> =
        items.extract_if(.., |item| bound(item) && !same_name(&owner(item), &chosen)).collect();
    if let Some(key) = dropped
        .iter()
        .rfind(|item| is_key(item) && !item.mira && !named_beside(item))
        .filter(|_| !items.iter().any(is_key))
    {
        warnings.push(format!(
            "{}: this key belongs to the provider {}, so it is not sent to {chosen}.",
            key.origin(),
            owner(key)
        ));
    }

    // A committed file may choose the address, but not send a key from the user's own files there.
    let origin = |item: &Item| Some(reqwest::Url::parse(item.value.as_str()?).ok()?.origin());
    if let Some(address) =
        items.iter().rfind(|item| item.is("apiBaseUrl")).filter(|item| item.is_from_project()).cloned()
    {
        let own =
            items.iter().rfind(|item| item.is("apiBaseUrl") && item.level < Level::Project).and_then(origin);
        let strays = |item: &Item| is_key(item) && item.level < Level::Project && own != origin(&address);
        if items.iter().rfind(|item| is_key(item)).is_some_and(strays) {
            warnings.push(format!(
                "{} sets apiBaseUrl, so your stored key is not sent. Give that server's key in MISAR_API_KEY or {}.",
                address.origin(),
                super::LOCAL_FILE
            ));
        }
        items.retain(|item| !strays(item));
    }
    // Of a key and a key command, the stronger level wins.
    if let Some(strongest) = items.iter().rfind(|item| is_key(item)).map(|item| item.level) {
        items.retain(|item| !is_key(item) || item.level == strongest);
    }
    items
}

impl Config {
    fn preset(&self) -> Option<&'static Preset> {
        PRESETS.iter().find(|preset| same_name(preset.name, &self.settings.provider))
    }

    fn custom(&self) -> super::settings::Provider {
        self.settings.providers.get(&self.settings.provider).cloned().unwrap_or_default()
    }

    fn is_set_up(&self) -> bool {
        self.items.iter().any(|item| item.is("provider") || item.is("apiBaseUrl") || is_key(item))
    }

    pub fn model(&self) -> Option<String> {
        let usual = self.preset().and_then(|preset| preset.model).filter(|_| self.is_set_up());
        self.settings.model.clone().or(self.custom().model).or(usual.map(String::from))
    }

    /// The endpoint, with its key if that needs no command.
    pub fn endpoint(&self) -> Result<Endpoint> {
        let (settings, custom, preset) = (&self.settings, self.custom(), self.preset());
        let provider = &settings.provider;
        if !self.is_set_up() {
            refuse!("{SET_UP}");
        }
        if preset.is_none() && !settings.providers.contains_key(provider) {
            let known: Vec<&str> = PRESETS
                .iter()
                .map(|preset| preset.name)
                .chain(settings.providers.keys().map(String::as_str))
                .collect();
            refuse!(
                "There is no provider `{provider}`.{} There are: {}.",
                suggestion(provider, known.clone()),
                known.join(", ")
            );
        }
        let own_address = settings.api_base_url.clone().or(custom.api_base_url);
        let Some(address) = own_address.as_deref().or(preset.and_then(|preset| preset.base_url)) else {
            refuse!("The provider {provider} needs an address: set `apiBaseUrl` or MISAR_BASE_URL.");
        };
        let base_url =
            reqwest::Url::parse(address).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let base_url = base_url
            .ok_or_else(|| Refusal(format!("apiBaseUrl `{address}` must start with http:// or https://.")))?;
        let model = self.model().ok_or_else(|| {
            Refusal(format!("The provider {provider} needs a model: set `model` or MISAR_MODEL."))
        })?;
        let chosen_by_project = self
            .items
            .iter()
            .any(|item| item.is_from_project() && (item.is("apiBaseUrl") || item.is("providers")));
        let usual_key =
            preset.and_then(|preset| std::env::var(preset.key_variable?).ok()).filter(|_| !chosen_by_project);
        let key = settings
            .api_key
            .clone()
            .or(custom.api_key.or(usual_key).filter(|_| settings.api_key_command.is_none()));
        if key.is_none()
            && self.key_command().is_none()
            && own_address.is_none()
            && preset.is_some_and(|preset| preset.needs_key)
        {
            refuse!(
                "The provider {provider} needs a key: set `apiKey` or {}_API_KEY.",
                provider.to_uppercase()
            );
        }
        let patience = match settings.stream_timeout_seconds {
            Some(seconds) => (seconds > 0).then(|| Duration::from_secs(seconds)),
            None => (!is_loopback(&base_url) && !same_name(provider, "llamacpp")).then_some(REMOTE_PATIENCE),
        };
        Ok(Endpoint {
            provider: provider.clone(),
            base_url,
            key,
            model,
            max_tokens: settings.max_tokens,
            patience,
        })
    }

    fn key_command(&self) -> Option<String> {
        self.settings.api_key_command.clone().or(self.custom().api_key_command)
    }

    /// The key that `apiKeyCommand` prints, if one is set. Each command runs once.
    pub async fn fetch_key(&self, stop: &CancellationToken) -> Result<Option<String>> {
        let Some(command) = self.key_command() else { return Ok(None) };
        if let Some((_, key)) =
            self.sources.fetched_keys.lock().unwrap().iter().find(|(known, _)| *known == command)
        {
            return Ok(Some(key.clone()));
        }
        let program = Program {
            stdout_only: true,
            ..Program::new([&self.shell(), "-c", &command], KEY_COMMAND_TIMEOUT)
        };
        let environment = crate::process::Environment {
            directory: self.sources.folders.root.clone(),
            ..Default::default()
        };
        let finished = program.run(&environment, stop, |_| {}).await?;
        ensure!(
            finished.ending.is_success(),
            "apiKeyCommand failed ({}). {}",
            finished.ending,
            finished.errors.trim()
        );
        let key = finished.output.text().trim().lines().next().unwrap_or_default().to_owned();
        ensure!(!key.is_empty(), "apiKeyCommand printed no key.");
        self.sources.fetched_keys.lock().unwrap().push((command, key.clone()));
        Ok(Some(key))
    }

    /// Every model key that Misar knows of, whichever provider it is for.
    pub fn secrets(&self) -> Vec<String> {
        let variables = KEY_VARIABLES.iter().filter_map(|name| std::env::var(name).ok());
        let custom = self.settings.providers.values().filter_map(|provider| provider.api_key.clone());
        let fetched =
            self.sources.fetched_keys.lock().unwrap().iter().map(|(_, key)| key.clone()).collect::<Vec<_>>();
        self.written_keys.iter().cloned().chain(variables).chain(custom).chain(fetched).collect()
    }
}
