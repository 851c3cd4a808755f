//! Model keys: fetched by command, and kept from children.

use super::{Config, SERVE_TOKEN, variables};
use crate::exec::{Environment, Program};
use crate::model::providers::key_variables;
use crate::text::secrets::{is_ordinary, is_secret_variable};
use anyhow::{Result, ensure};
use std::time::Duration;
use tokio_util::sync::CancellationToken;

/// Time to unlock a password manager.
const KEY_COMMAND_TIMEOUT: Duration = Duration::from_secs(120);

impl Config {
    pub(super) fn key_command(&self) -> Option<String> {
        self.settings.api_key_command.clone().or(self.custom().api_key_command)
    }

    /// What the key command printed, if it has run.
    pub fn fetched_key(&self) -> Option<String> {
        let command = self.key_command()?;
        let fetched = self.sources.fetched_keys.lock().unwrap();
        fetched.iter().find(|(known, _)| *known == command).map(|(_, key)| key.clone())
    }

    /// The key that `apiKeyCommand` prints, if one is set. Each command runs once.
    pub async fn fetch_key(&self, stop: &CancellationToken) -> Result<Option<String>> {
        self.trust.ensure_settled()?;
        let Some(command) = self.key_command() else { return Ok(None) };
        if let Some(key) = self.fetched_key() {
            return Ok(Some(key));
        }
        let program = Program {
            stdout_only: true,
            spares_daemons: true,
            ..Program::new([&self.shell(), "-c", &command], KEY_COMMAND_TIMEOUT)
        };
        let environment = Environment { directory: self.sources.folders.root.clone(), ..Default::default() };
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
    pub fn keys(&self) -> Vec<String> {
        let providers = self.settings.providers.values();
        let mut keys = self.written_keys.clone();
        keys.extend(key_variables().flat_map(std::env::var));
        keys.extend(providers.clone().flat_map(|provider| &provider.api_key_env).flat_map(std::env::var));
        keys.extend(providers.filter_map(|provider| provider.api_key.clone()));
        keys.extend(self.stored_keys.values().cloned());
        keys.extend(self.sources.fetched_keys.lock().unwrap().iter().map(|(_, key)| key.clone()));
        keys
    }

    /// The model keys, and the values of the secret-looking variables and headers that anything here is given.
    pub fn secret_values(&self) -> Vec<String> {
        let mut named: Vec<(String, String)> = variables().collect();
        named.extend(self.settings.env.clone());
        for provider in self.settings.providers.values() {
            named.extend(provider.headers.clone());
        }
        for server in &self.servers {
            if let Ok(server) = server.filled_in(&self.sources.folders.root) {
                named.extend(server.env);
            }
        }
        let mut values = self.keys();
        values.extend(
            named.into_iter().filter(|(name, value)| is_secret_variable(name, value)).map(|(_, value)| value),
        );
        values
    }

    /// What commands and hooks run in: no model key, and no way into the editor.
    pub fn environment(&self) -> Environment {
        let secrets = self.keys();
        let added = self.settings.env.clone();
        let holds_key = |(_, value): &(String, String)| secrets.contains(value) && !is_ordinary(value);
        let by_value = variables().chain(added.clone()).filter(holds_key).map(|(name, _)| name);
        let by_name = key_variables()
            .chain(["NVIM", "NVIM_LISTEN_ADDRESS", "VIM_SERVERNAME", SERVE_TOKEN])
            .map(String::from);
        Environment {
            directory: self.sources.folders.root.clone(),
            withheld: by_name.chain(by_value).collect(),
            added,
        }
    }
}
