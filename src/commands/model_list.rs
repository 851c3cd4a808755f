//! The model store: what the user's providers and machine offer.

use crate::config::Config;
use crate::local;
use crate::model::catalogue::Facts;
use crate::model::http::is_loopback;
use crate::model::providers::LOCAL;
use crate::model::{Endpoint, Failure};
use crate::platform;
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

/// The servers that the user has a key or an address for, and the local ones that may be running.
pub fn candidates(config: &Config) -> Vec<Endpoint> {
    let server = |name: &str| {
        let switched = config.switched(name, "").ok()?;
        let server = switched
            .server()
            .ok()
            .filter(|server| server.provider != LOCAL && !switched.lacks_key(server))?;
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
    let state = &config.sources.state;
    let listed = |server: Endpoint| async move {
        let known = server.known_models(state);
        if !patient && !known.is_empty() && !is_loopback(&server.base_url) {
            let (server, state) = (server.clone(), state.clone());
            tokio::spawn(async move { fetch(&server, &state).await });
            return (known, None);
        }
        let in_use = config.is_set_up() && server.provider == config.settings.provider;
        let usual = || {
            Some(Facts {
                provider: server.provider.clone(),
                model: server.model.clone(),
                ..server.facts.clone()
            })
            .filter(|facts| !facts.model.is_empty())
        };
        match fetch(&server, state).await {
            Ok(models) => (models, None),
            Err(failure)
                if matches!(failure.status, Some(404 | 405))
                    && (in_use || !is_loopback(&server.base_url)) =>
            {
                (usual().into_iter().collect(), None)
            }
            Err(_) if is_loopback(&server.base_url) && !in_use => (Vec::new(), None),
            Err(failure) => (
                known,
                Some(format!("The models of {} could not be listed. {}", server.provider, failure.cause)),
            ),
        }
    };
    let mut list = ModelList::default();
    for (models, problem) in join_all(candidates(config).into_iter().map(listed)).await {
        list.rows.extend(
            models.into_iter().map(|facts| Listed { facts: config.priced(facts), note: String::new() }),
        );
        list.problems.extend(problem);
    }
    list.rows.extend(local_rows(config));
    let in_use = |row: &&mut Listed| row.facts.name() == config.facts.name();
    list.rows.iter_mut().filter(in_use).for_each(|row| row.note = "in use".to_owned());
    list.rows = crate::text::fuzzy::ranked(query, list.rows.into_iter().map(|row| (row.facts.name(), row)))
        .into_iter()
        .map(|(_, row)| row)
        .collect();
    list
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
    pub fn label(&self) -> String {
        let note = if self.note.is_empty() { String::new() } else { format!(" · {}", self.note) };
        crate::text::clip::headline(&format!("{} · {}{note}", self.facts.name(), self.facts.summary()), 200)
    }
}
