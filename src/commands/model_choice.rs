//! From a name or a list to a model that is ready for use.

use super::keys::paste_key;
use super::model_list::Listed;
use crate::agent::native::connect::{connect, ensure_pulled};
use crate::chat::Run;
use crate::config::{Config, writing};
use crate::local;
use crate::model::catalogue::all_known;
use crate::model::providers::LOCAL;
use crate::protocol::{Entry, Level, ModelChoice, refuse};
use crate::text::same_name;
use anyhow::Result;

/// More would not fit a stock picker; a query narrows them.
const MOST_ROWS: usize = 40;

/// What `/model NAME` means: `provider:model`, a provider, weights, or a model of this provider or else another.
pub fn named(run: &Run, name: &str) -> Result<ModelChoice> {
    let config = run.config();
    let provider = |typed: &str| config.provider_names().into_iter().find(|known| same_name(known, typed));
    let choice = |provider: &str, model: &str| {
        Ok(ModelChoice { provider: provider.to_owned(), model: model.to_owned() })
    };
    let (head, model) = name.split_once([':', ' ']).unwrap_or((name, ""));
    if let Some(provider) = provider(head) {
        return choice(provider, model.trim());
    }
    if local::is_weights(name) {
        return choice(LOCAL, name);
    }
    let offering: Vec<String> = all_known(&config.sources.state)
        .into_iter()
        .filter(|facts| facts.model == name)
        .map(|facts| facts.provider)
        .collect();
    match offering.first() {
        Some(other) if !offering.contains(&config.settings.provider) => choice(other, name),
        _ if config.is_set_up() => choice(&config.settings.provider, name),
        _ => refuse!("Say whose model that is, as in `/model openai:{name}`."),
    }
}

pub async fn pick(run: &Run, mut rows: Vec<Listed>) -> Option<ModelChoice> {
    let title = match rows.len() {
        total if total > MOST_ROWS => format!("Models ({MOST_ROWS} of {total}; /models QUERY finds others)"),
        _ => "Models".to_owned(),
    };
    rows.truncate(MOST_ROWS);
    let facts = run.pick(&title, rows.into_iter().map(|row| (row.label(), row.facts)).collect()).await?;
    Some(ModelChoice { provider: facts.provider, model: facts.model })
}

/// Gets the key, the weights or the pull that a model needs. `None` if the user gives no key.
pub async fn make_ready(run: &Run, mut choice: ModelChoice) -> Result<Option<ModelChoice>> {
    let is_download = || local::Weights::of(&choice.model, "".as_ref(), |path| path.into()).source.is_some();
    if choice.provider == LOCAL && !choice.model.is_empty() && !is_download() {
        choice.model = run.workspace().place(&choice.model).named.to_string_lossy().into_owned();
    }
    let mut config = run.config().switched(&choice.provider, &choice.model)?;
    let listed = config.server()?.known_models(&config.sources.state);
    // A list may be old or partial, so a name that it lacks is still tried.
    if !listed.is_empty()
        && !choice.model.is_empty()
        && listed.iter().all(|facts| facts.model != choice.model)
    {
        let hint = crate::text::suggestion(&choice.model, listed.iter().map(|facts| facts.model.as_str()));
        run.link()
            .remark(Level::Warning, format!("{} does not list `{}`.{hint}", choice.provider, choice.model));
    }
    if config.lacks_key(&config.server()?) {
        if paste_key(run, &config).await?.is_none() {
            return Ok(None);
        }
        config = run.config().switched(&choice.provider, &choice.model)?;
    }
    let endpoint = connect(run, &config, config.endpoint()?).await?;
    ensure_pulled(run, &endpoint).await?;
    Ok(Some(ModelChoice { model: endpoint.model, ..choice }))
}

pub fn make_usual(run: &Run, choice: &ModelChoice, address: Option<&str>) -> Result<()> {
    writing::make_usual(&run.workspace().folders.home, choice, address)?;
    // Only below a flag or variable that names another does this chat need a switch of its own.
    let mut sources = run.config().sources.clone();
    sources.switch = None;
    let usual = Config::load(&sources)?;
    let outranked =
        usual.settings.provider != choice.provider || usual.model().as_ref() != Some(&choice.model);
    run.log().append(Entry::Model { choice: outranked.then(|| choice.clone()) });
    let ModelChoice { provider, model } = choice;
    run.link().remark(
        Level::Info,
        format!("Your usual model is now {provider}:{model}, in ~/.misar/settings.json."),
    );
    Ok(())
}
