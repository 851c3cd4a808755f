//! Choosing a model: the first set-up, `/models` and `/model`.

use super::model_list::{self, Listed};
use super::{Call, Completion, Ended, Row};
use crate::agent::native::connect::{connect, ensure_pulled};
use crate::chat::Run;
use crate::config::{Config, writing};
use crate::local;
use crate::model::Endpoint;
use crate::model::catalogue::all_known;
use crate::model::http::{self, is_loopback};
use crate::model::providers::{LOCAL, PRESETS};
use crate::protocol::{Choice, Entry, Level, ModelChoice, Question, QuestionKind, Remedy, refuse};
use crate::text::{count, same_name};
use anyhow::Result;
use futures_util::future::join_all;

/// More would not fit a stock picker; a query narrows them.
const MOST_ROWS: usize = 40;
/// Each way has a digit for its key, and three are always offered.
const MOST_FOUND: usize = 6;

enum Way {
    Provider(String),
    PastedKey,
    Address,
    Local,
}

pub const ROWS: &[Row] = &[
    Row::new("models", "[query]", "browse and switch models", |call| Box::pin(models(call))),
    Row::new("model", "name", "switch this chat's model", |call| Box::pin(model(call)))
        .completed(Completion::Models),
    Row::new("setup", "[name]", "choose your usual model", |call| Box::pin(setup(call)))
        .completed(Completion::Models),
];

async fn models(call: Call) -> Result<Ended> {
    browse(&call.run_with_provider().await?, &call.argument).await?;
    call.reconfigured().await
}

async fn model(call: Call) -> Result<Ended> {
    if call.argument.is_empty() {
        return models(call).await;
    }
    let run = call.run_with_provider().await?;
    switch(&run, named(&run, &call.argument)?).await?;
    call.reconfigured().await
}

async fn setup(call: Call) -> Result<Ended> {
    set_up(&call.run_with_provider().await?, &call.argument).await?;
    call.reconfigured().await
}

/// `/models`: gives whether the chat's model changed.
async fn browse(run: &Run, query: &str) -> Result<bool> {
    let list = run
        .showing("Listing models", async { Ok(model_list::search(run.config(), query, false).await) })
        .await?;
    list.problems.iter().for_each(|problem| run.link().remark(Level::Warning, problem));
    if list.rows.is_empty() {
        refuse!("No model matches `{query}`. `/model PROVIDER:NAME` takes one that is not listed.");
    }
    match pick(run, list.rows).await {
        Some(choice) => switch(run, choice).await,
        None => Ok(false),
    }
}

async fn switch(run: &Run, choice: ModelChoice) -> Result<bool> {
    let Some(choice) = make_ready(run, choice).await? else { return Ok(false) };
    match run.config().is_set_up() {
        true => run.log().append(Entry::Model { choice: Some(choice) }),
        false => make_usual(run, &choice, None)?,
    }
    Ok(true)
}

/// What `/model NAME` means: `provider:model`, a provider, weights, or a model of this provider or else another.
fn named(run: &Run, name: &str) -> Result<ModelChoice> {
    let config = &run.config();
    let provider = |typed: &str| config.provider_names().into_iter().find(|known| same_name(known, typed));
    let choice = |provider: &str, model: &str| {
        Ok(ModelChoice { provider: provider.to_owned(), model: model.to_owned() })
    };
    if let Some((provider, model)) = name
        .split_once([':', ' '])
        .or(Some((name, "")))
        .and_then(|(head, model)| Some((provider(head)?, model)))
    {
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

/// The set-up; with `name`, it only makes that model the usual one. Gives whether a model was chosen.
pub async fn set_up(run: &Run, name: &str) -> Result<bool> {
    let (choice, address) = match name {
        "" => match choose(run).await? {
            Some(chosen) => chosen,
            None => return Ok(false),
        },
        name => (named(run, name)?, None),
    };
    let ready = if address.is_some() { Some(choice) } else { make_ready(run, choice).await? };
    ready.map(|choice| make_usual(run, &choice, address.as_deref())).transpose().map(|made| made.is_some())
}

async fn choose(run: &Run) -> Result<Option<(ModelChoice, Option<String>)>> {
    let mut ways = found(run).await;
    ways.truncate(MOST_FOUND);
    ways.extend([
        ("paste an API key".to_owned(), Way::PastedKey),
        ("give a server's address".to_owned(), Way::Address),
        ("run a model on this machine, with no account".to_owned(), Way::Local),
    ]);
    let question = Question {
        kind: QuestionKind::Offer,
        title: "Where should your model come from?".to_owned(),
        body: "No code leaves this machine until you choose.".to_owned(),
        remedy: Remedy::UsualModel,
        ..Question::default()
    };
    let options =
        ways.into_iter().zip('1'..).map(|((label, way), key)| (Choice::new(key, label), way)).collect();
    let Some(way) = run.choose(question, options).await.chosen() else { return Ok(None) };
    let provider = match way {
        Way::Provider(provider) => provider,
        Way::Address => return by_address(run).await,
        Way::Local => {
            return Ok(pick(run, model_list::local_rows(run.config())).await.map(|choice| (choice, None)));
        }
        Way::PastedKey => {
            let keyed = PRESETS.iter().filter(|preset| preset.needs_key);
            let names = keyed.map(|preset| (preset.name.to_owned(), preset.name)).collect();
            let Some(name) = run.pick("Whose key?", names).await else { return Ok(None) };
            if !paste_key(run, &run.config().switched(name, "")?).await? {
                return Ok(None);
            }
            name.to_owned()
        }
    };
    let config = run.config().switched(&provider, "")?;
    let server = connect(run, &config, config.server()?).await?;
    Ok(model_of(run, &server).await?.map(|choice| (choice, None)))
}

/// The keys in the environment, and the local servers that answer. Only loopback is asked.
async fn found(run: &Run) -> Vec<(String, Way)> {
    let describe = |server: Endpoint| async move {
        let (provider, place) = (&server.provider, server.base_url.origin().ascii_serialization());
        let variable =
            PRESETS.iter().find(|preset| preset.name == provider).and_then(|preset| preset.key_variable);
        let label = match variable.filter(|name| std::env::var_os(name).is_some()) {
            Some(variable) if provider != "llamacpp" => format!("{provider}, with the key in `{variable}`"),
            _ if is_loopback(&server.base_url) => {
                let models = model_list::fetch(&server, &run.config().sources.state).await.ok()?;
                format!("{provider}, running at {place} with {}", count(models.len(), "model"))
            }
            _ => format!("{provider}, as set up before"),
        };
        Some((label, Way::Provider(server.provider)))
    };
    join_all(model_list::candidates(run.config()).into_iter().map(describe))
        .await
        .into_iter()
        .flatten()
        .collect()
}

async fn by_address(run: &Run) -> Result<Option<(ModelChoice, Option<String>)>> {
    let mut title = "Its address, such as http://127.0.0.1:8080/v1";
    let (address, base_url) = loop {
        let Some(address) = enter(run, QuestionKind::Text, title).await else { return Ok(None) };
        match http::address(&address) {
            Some(base_url) => break (address, base_url),
            None => title = "Its address, starting with http:// or https://",
        }
    };
    // Each address is a provider of its own, so that no key given for another server goes to it.
    let provider = format!(
        "{}-{}",
        base_url.host_str().unwrap_or_default(),
        base_url.port_or_known_default().unwrap_or_default()
    )
    .replace(':', "-");
    let mut server = Endpoint::open(&provider, base_url);
    if model_list::fetch(&server, &run.config().sources.state)
        .await
        .is_err_and(|failure| matches!(failure.status, Some(401 | 403)))
    {
        let Some(checked) = checked_key(run, server).await? else { return Ok(None) };
        server = checked;
    }
    Ok(model_of(run, &server).await?.map(|choice| (choice, Some(address))))
}

/// Gives whether a key was stored.
async fn paste_key(run: &Run, config: &Config) -> Result<bool> {
    let server = config.server()?;
    let variable = config
        .preset()
        .and_then(|preset| preset.key_variable)
        .filter(|name| std::env::var_os(name).is_some());
    variable.inspect(|name| {
        run.link().remark(Level::Warning, format!("{name} is set, and counts before a pasted key."))
    });
    Ok(checked_key(run, server).await?.is_some())
}

/// Asks for a key, tries it on the list of models, and stores it unless that refuses it.
async fn checked_key(run: &Run, mut server: Endpoint) -> Result<Option<Endpoint>> {
    let Some(key) = enter(run, QuestionKind::Secret, &format!("Your key for {}", server.provider)).await
    else {
        return Ok(None);
    };
    server.key = Some(key.clone());
    match run
        .showing("Checking the key", async {
            Ok(model_list::fetch(&server, &run.config().sources.state).await)
        })
        .await?
    {
        Err(failure) if matches!(failure.status, Some(404 | 405)) => run
            .link()
            .remark(Level::Info, "This provider lists no models, so the first message will test the key."),
        Err(failure) => refuse!("{} The key was not stored; /setup starts again.", failure.cause),
        Ok(_) => {}
    }
    writing::store_key(&run.workspace().folders.home, &server.provider, &key)?;
    Ok(Some(server))
}

/// One of the server's models, with its usual one first.
async fn model_of(run: &Run, server: &Endpoint) -> Result<Option<ModelChoice>> {
    let mut models = match model_list::fetch(server, &run.config().sources.state).await {
        Err(failure) if matches!(failure.status, Some(404 | 405)) => Vec::new(),
        listed => listed?,
    };
    models.sort_by_key(|facts| facts.model != server.model);
    let model = match &models[..] {
        [] if server.model.is_empty() => enter(run, QuestionKind::Text, "The model's name").await,
        [] => Some(server.model.clone()),
        [only] => Some(only.model.clone()),
        _ => {
            return Ok(pick(
                run,
                models
                    .into_iter()
                    .map(|facts| Listed { facts: run.config().priced(facts), note: String::new() })
                    .collect(),
            )
            .await);
        }
    };
    Ok(model.map(|model| ModelChoice { provider: server.provider.clone(), model }))
}

async fn pick(run: &Run, mut rows: Vec<Listed>) -> Option<ModelChoice> {
    let title = match rows.len() {
        total if total > MOST_ROWS => format!("Models ({MOST_ROWS} of {total}; /models QUERY finds others)"),
        _ => "Models".to_owned(),
    };
    rows.truncate(MOST_ROWS);
    let facts = run.pick(&title, rows.into_iter().map(|row| (row.label(), row.facts)).collect()).await?;
    Some(ModelChoice { provider: facts.provider, model: facts.model })
}

async fn enter(run: &Run, kind: QuestionKind, title: &str) -> Option<String> {
    let question =
        Question { kind, title: title.to_owned(), remedy: Remedy::Settings, ..Question::default() };
    Some(run.ask(question).await.comment.trim().to_owned()).filter(|text| !text.is_empty())
}

/// Gets the key, the weights or the pull that a model needs. `None` if the user gives no key.
async fn make_ready(run: &Run, mut choice: ModelChoice) -> Result<Option<ModelChoice>> {
    if choice.provider == LOCAL
        && local::Weights::of(&choice.model, "".as_ref(), |path| path.into()).source.is_none()
        && !choice.model.is_empty()
    {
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
        if !paste_key(run, &config).await? {
            return Ok(None);
        }
        config = run.config().switched(&choice.provider, &choice.model)?;
    }
    let endpoint = connect(run, &config, config.endpoint()?).await?;
    ensure_pulled(run, &endpoint).await?;
    Ok(Some(ModelChoice { model: endpoint.model, ..choice }))
}

fn make_usual(run: &Run, choice: &ModelChoice, address: Option<&str>) -> Result<()> {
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
