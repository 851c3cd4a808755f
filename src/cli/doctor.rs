//! Diagnosis. It runs nothing of the project's, and sends nothing to the model.

use crate::config::{Config, Sources, instructions};
use crate::local::server;
use crate::model::providers::LOCAL;
use crate::platform::private_folder;
use crate::protocol::{Level, Named, Notice, Outcome};
use anyhow::{Context, Result};
use std::path::Path;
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
    let text = if json {
        serde_json::to_string(&findings)?
    } else {
        findings.iter().map(line).collect::<Vec<_>>().join("\n")
    };
    super::say(&text)?;
    let has_error = findings.iter().any(|finding| finding.level == Level::Error);
    Ok(if has_error { Outcome::Failed } else { Outcome::Finished })
}

#[derive(Default)]
struct Findings(Vec<Notice>);

impl Findings {
    fn add(&mut self, level: Level, text: String) {
        self.0.push(Notice { level, text });
    }

    /// `failure` is how bad an error is.
    fn check(&mut self, failure: Level, found: Result<String>) {
        match found {
            Ok(text) => self.add(Level::Info, text),
            Err(error) => self.add(failure, format!("{error:#}")),
        }
    }
}

async fn examine(sources: &Sources) -> Vec<Notice> {
    let mut findings = Findings::default();
    let root = sources.folders.root.display();
    findings.add(Level::Info, format!("misar {} in {root}", env!("CARGO_PKG_VERSION")));
    findings.check(Level::Error, state_folder(&sources.state));
    findings.check(Level::Warning, program("git").map(|path| format!("git: {path}")));
    match Config::load(sources) {
        Ok(config) => {
            examine_settings(&config, &mut findings);
            examine_model(&config, &mut findings).await;
        }
        Err(error) => findings.check(Level::Error, Err(error)),
    }
    findings.0
}

fn examine_settings(config: &Config, findings: &mut Findings) {
    let shell = program(&config.shell()).context("The setting `shell`");
    findings.check(Level::Error, shell.map(|path| format!("Shell: {path}")));
    if config.sources.editor.is_empty() {
        let editor = super::launch::find(config.settings.editor.as_deref());
        findings.check(Level::Warning, editor.map(|argv| format!("Editor: {}", argv.join(" "))));
    }
    let mode = config.settings.permission_mode;
    findings.add(Level::Info, format!("The settings can be read; the mode is {}", mode.name()));
    for warning in &config.warnings {
        findings.add(Level::Warning, warning.clone());
    }
    for file in instructions::load(config, &config.policy(mode, &[])) {
        match file {
            Ok(file) => findings.add(Level::Info, format!("Instructions: {}", file.name)),
            Err(why) => findings.add(Level::Warning, why),
        }
    }
    for skill in &config.skills {
        findings.add(Level::Info, format!("Skill: /{}", skill.trigger));
    }
    for server in &config.servers {
        let title = format!("MCP server {}", server.name);
        let path = server.filled_in(&config.sources.folders.root).and_then(|server| program(&server.command));
        findings.check(Level::Warning, path.map(|path| format!("{title}: {path}")).context(title));
    }
}

async fn examine_model(config: &Config, findings: &mut Findings) {
    let endpoint = match config.endpoint() {
        Ok(endpoint) => endpoint,
        Err(error) => return findings.check(Level::Error, Err(error)),
    };
    let has_key = endpoint.key.is_some() || config.settings.api_key_command.is_some();
    let key = if has_key { "with a key" } else { "without a key" };
    findings.add(Level::Info, format!("Model: {} from {}, {key}", endpoint.model, endpoint.provider));
    if endpoint.provider == LOCAL {
        let path = server::program(&config.sources.state).context("`llama-server` was not found");
        findings.check(Level::Warning, path.map(|path| path.display().to_string()));
    } else {
        findings.check(Level::Warning, reach(&endpoint.base_url).await);
    }
}

fn state_folder(path: &Path) -> Result<String> {
    let name = path.display();
    let probe = private_folder(path).and_then(|()| tempfile::tempfile_in(path));
    probe.with_context(|| format!("Cannot write in {name}"))?;
    Ok(format!("Chats, trust and the log are in {name}"))
}

fn program(name: &str) -> Result<String> {
    let path = which::which(name).with_context(|| format!("`{name}` was not found"))?;
    Ok(path.display().to_string())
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
