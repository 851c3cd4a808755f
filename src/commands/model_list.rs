//! The model store: what the user's providers and machine offer.

use crate::config::Config;
use crate::local;
use crate::model::catalogue::Facts;
use crate::model::http::is_loopback;
use crate::model::providers::LOCAL;
use crate::model::{Endpoint, Failure};
use crate::platform;
use crate::text::fuzzy;
use futures_util::future::join_all;
use std::path::Path;
use std::time::Duration;

/// A server on this machine answers at once or is not running.
const LOCAL_PATIENCE: Duration = Duration::from_millis(700);
const REMOTE_PATIENCE: Duration = Duration::from_secs(8);

pub struct Listed {
    pub facts: Facts,
    /// Such as the size of a download.
    pub note: String,
}

#[derive(Default)]
pub struct ModelList {
    pub rows: Vec<Listed>,
    /// Why a provider that the user has is missing.
    pub problems: Vec<String>,
}

/// What one server has.
#[derive(Default)]
struct Offer {
    models: Vec<Facts>,
    problem: Option<String>,
}

/// The servers that the user has a key or an address for, and the local ones that may be running.
pub fn candidates(config: &Config) -> Vec<Endpoint> {
    let server = |name: &str| {
        let switched = config.switched(name, "").ok()?;
        let server = switched.server().ok()?;
        if server.provider == LOCAL || switched.lacks_key(&server) {
            return None;
        }
        Some(Endpoint { key: switched.fetched_key().or(server.key.clone()), ..server })
    };
    let mut servers: Vec<Endpoint> = config.provider_names().into_iter().filter_map(server).collect();
    servers.sort_by_key(|server| server.provider != config.settings.provider);
    servers
}

/// Asks the server for its list, and keeps that for next time.
pub async fn fetch(server: &Endpoint, state: &Path) -> Result<Vec<Facts>, Failure> {
    let patience = if is_loopback(&server.base_url) { LOCAL_PATIENCE } else { REMOTE_PATIENCE };
    let models = Endpoint { patience: Some(patience), ..server.clone() }.fetch_models().await?;
    // Without the copy, the next listing only takes longer.
    let _ = platform::replace_privately(
        &server.catalogue_file(state),
        &serde_json::to_vec(&models).unwrap_or_default(),
    );
    Ok(models)
}

/// The models that match `query`, fuzzily. With `patient` unset, lists that are on disk are used as they
/// are, and refreshed for next time.
pub async fn search(config: &Config, query: &str, patient: bool) -> ModelList {
    let offers = candidates(config).into_iter().map(|server| offer_of(config, server, patient));
    let mut rows = Vec::new();
    let mut problems = Vec::new();
    for offer in join_all(offers).await {
        rows.extend(offer.models.into_iter().map(|facts| Listed::priced(config, facts)));
        problems.extend(offer.problem);
    }
    rows.extend(local_rows(config));
    for row in &mut rows {
        if row.facts.name() == config.facts.name() {
            row.note = "in use".to_owned();
        }
    }
    let ranked = fuzzy::ranked(query, rows.into_iter().map(|row| (row.facts.name(), row)));
    ModelList { rows: ranked.into_iter().map(|(_, row)| row).collect(), problems }
}

async fn offer_of(config: &Config, server: Endpoint, patient: bool) -> Offer {
    let state = config.sources.state.clone();
    let known = server.known_models(&state);
    let is_remote = !is_loopback(&server.base_url);
    if !patient && !known.is_empty() && is_remote {
        tokio::spawn(async move { fetch(&server, &state).await });
        return Offer { models: known, problem: None };
    }
    let in_use = config.is_set_up() && server.provider == config.settings.provider;
    match fetch(&server, &state).await {
        Ok(models) => Offer { models, problem: None },
        Err(_) if !is_remote && !in_use => Offer::default(),
        Err(failure) if has_no_list(&failure) && server.model.is_empty() => Offer::default(),
        Err(failure) if has_no_list(&failure) => {
            let usual = Facts { provider: server.provider, model: server.model, ..server.facts };
            Offer { models: vec![usual], problem: None }
        }
        Err(failure) => {
            let problem = format!("The models of {} could not be listed. {}", server.provider, failure.cause);
            Offer { models: known, problem: Some(problem) }
        }
    }
}

/// Whether the server is there, but does not list its models.
pub fn has_no_list(failure: &Failure) -> bool {
    matches!(failure.status, Some(404 | 405))
}

pub fn local_rows(config: &Config) -> Vec<Listed> {
    let context = config.switched(LOCAL, "").ok().and_then(|local| local.facts.context);
    let row = |offer: &local::Offer| {
        let present = local::Weights::of(offer.name, &config.sources.state, |path| path.into()).file.exists();
        Listed {
            facts: offer.facts(context),
            note: if present {
                "downloaded".to_owned()
            } else {
                format!("{} GB to download", offer.gigabytes)
            },
        }
    };
    local::offers().map(row).collect()
}

impl Listed {
    pub fn priced(config: &Config, facts: Facts) -> Self {
        Self { facts: config.priced(facts), note: String::new() }
    }

    pub fn label(&self) -> String {
        let note = if self.note.is_empty() { String::new() } else { format!(" · {}", self.note) };
        crate::text::clip::headline(&format!("{} · {}{note}", self.facts.name(), self.facts.summary()), 200)
    }
}
