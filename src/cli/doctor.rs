//! Diagnosis. It runs nothing of the project's, and sends nothing to the model.

use crate::config::{Config, Sources, instructions};
use crate::local::server;
use crate::model::providers::LOCAL;
use crate::protocol::{Level, Named, Notice, Outcome};
use anyhow::{Context, Result};
use std::time::Duration;

const PATIENCE: Duration = Duration::from_secs(3);

pub async fn report(sources: &Sources, json: bool) -> Result<Outcome> {
    let findings = examine(sources).await;
    let line = |finding: &Notice| {
        let word = match finding.level {
            Level::Info => "ok",
            Level::Warning => "warning",
            Level::Error => "error",
        };
        format!("{word:<8}{}", finding.text.replace('\n', "\n        "))
    };
    super::say(&if json {
        serde_json::to_string(&findings)?
    } else {
        findings.iter().map(line).collect::<Vec<_>>().join("\n")
    })?;
    Ok(if findings.iter().any(|finding| finding.level == Level::Error) {
        Outcome::Failed
    } else {
        Outcome::Finished
    })
}

async fn examine(sources: &Sources) -> Vec<Notice> {
    let mut findings = Vec::new();
    let mut check = |failure: Level, found: Result<String>| {
        findings.push(found.map_or_else(
            |error| Notice { level: failure, text: format!("{error:#}") },
            |text| Notice { level: Level::Info, text },
        ));
    };
    check(
        Level::Error,
        Ok(format!("misar {} in {}", env!("CARGO_PKG_VERSION"), sources.folders.root.display())),
    );
    let state = sources.state.display();
    let writable =
        crate::platform::private_folder(&sources.state).and_then(|()| tempfile::tempfile_in(&sources.state));
    check(
        Level::Error,
        writable
            .map(|_| format!("Chats, trust and the log are in {state}"))
            .with_context(|| format!("Cannot write in {state}")),
    );
    let found = |program: &str| {
        which::which(program)
            .map(|path| path.display().to_string())
            .with_context(|| format!("`{program}` was not found"))
    };
    check(Level::Warning, found("git").map(|path| format!("git: {path}")));
    let config = match Config::load(sources) {
        Ok(config) => config,
        Err(error) => {
            check(Level::Error, Err(error));
            return findings;
        }
    };
    check(
        Level::Error,
        found(&config.shell()).map(|path| format!("Shell: {path}")).context("The setting `shell`"),
    );
    if sources.editor.is_empty() {
        check(
            Level::Warning,
            super::launch::find(config.settings.editor.as_deref())
                .map(|argv| format!("Editor: {}", argv.join(" "))),
        );
    }
    check(
        Level::Error,
        Ok(format!("The settings can be read; the mode is {}", config.settings.permission_mode.name())),
    );
    config.warnings.iter().for_each(|warning| check(Level::Warning, Err(anyhow::anyhow!("{warning}"))));
    for file in instructions::load(&config, &config.policy(config.settings.permission_mode, &[])) {
        check(
            Level::Warning,
            file.map(|file| format!("Instructions: {}", file.name)).map_err(anyhow::Error::msg),
        );
    }
    config.skills.iter().for_each(|skill| check(Level::Warning, Ok(format!("Skill: /{}", skill.trigger))));
    for server in &config.servers {
        let ready = server.filled_in(&sources.folders.root).and_then(|server| found(&server.command));
        check(
            Level::Warning,
            ready
                .map(|path| format!("MCP server {}: {path}", server.name))
                .with_context(|| format!("MCP server {}", server.name)),
        );
    }
    match config.endpoint() {
        Ok(endpoint) => {
            let key = if endpoint.key.is_some() || config.settings.api_key_command.is_some() {
                "with a key"
            } else {
                "without a key"
            };
            check(Level::Error, Ok(format!("Model: {} from {}, {key}", endpoint.model, endpoint.provider)));
            match endpoint.provider.as_str() {
                LOCAL => check(
                    Level::Warning,
                    server::program(&sources.state)
                        .map(|path| path.display().to_string())
                        .context("`llama-server` was not found"),
                ),
                _ => check(Level::Warning, reach(&endpoint.base_url).await),
            }
        }
        Err(error) => check(Level::Error, Err(error)),
    }
    findings
}

async fn reach(url: &reqwest::Url) -> Result<String> {
    let address =
        format!("{}:{}", url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or_default());
    let connected = async {
        anyhow::Ok(tokio::time::timeout(PATIENCE, tokio::net::TcpStream::connect(&address)).await??)
    };
    connected.await.with_context(|| {
        format!("Cannot connect to {address} directly; start the server, or check `apiBaseUrl`")
    })?;
    Ok(format!("{address} accepts connections"))
}
