//! Choosing the usual model: the first set-up, and `/setup`.

use super::keys::{checked_key, enter, paste_key};
use super::model_choice::{make_ready, make_usual, named, pick};
use super::model_list::{self, Listed};
use super::{Call, Completion, Ended, Row};
use crate::agent::native::connect::connect;
use crate::chat::Run;
use crate::model::Endpoint;
use crate::model::http::{self, is_loopback};
use crate::model::providers::PRESETS;
use crate::protocol::{Choice, ModelChoice, Question, QuestionKind, Remedy};
use crate::text::count;
use anyhow::Result;
use futures_util::future::join_all;

/// Each way has a digit for its key, and three are always offered.
const MOST_FOUND: usize = 6;

pub const ROWS: &[Row] =
    &[Row::new("setup", "[name]", "choose your usual model", |call| Box::pin(setup(call)))
        .completed(Completion::Models)];

#[derive(PartialEq)]
pub enum SetUp {
    Done,
    Cancelled,
}

enum Way {
    Provider(String),
    PastedKey,
    Address,
    Local,
}

enum Chosen {
    /// Of a provider that is built in or in the settings.
    Known(ModelChoice),
    /// Of a new server, which has just answered.
    At { choice: ModelChoice, address: String },
}

async fn setup(call: Call) -> Result<Ended> {
    let run = &call.run_with_provider().await?;
    if call.argument.is_empty() {
        guide(run).await?;
    } else {
        adopt(run, Chosen::Known(named(run, &call.argument)?)).await?;
    }
    call.reconfigured().await
}

/// Leads the user to a model, and makes it the usual one.
pub async fn guide(run: &Run) -> Result<SetUp> {
    let Some(chosen) = choose(run).await? else { return Ok(SetUp::Cancelled) };
    adopt(run, chosen).await
}

async fn adopt(run: &Run, chosen: Chosen) -> Result<SetUp> {
    match chosen {
        Chosen::Known(choice) => {
            let Some(choice) = make_ready(run, choice).await? else { return Ok(SetUp::Cancelled) };
            make_usual(run, &choice, None)?;
        }
        Chosen::At { choice, address } => make_usual(run, &choice, Some(&address))?,
    }
    Ok(SetUp::Done)
}

async fn choose(run: &Run) -> Result<Option<Chosen>> {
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
            return Ok(pick(run, model_list::local_rows(run.config())).await.map(Chosen::Known));
        }
        Way::PastedKey => {
            let keyed = PRESETS.iter().filter(|preset| preset.needs_key);
            let names = keyed.map(|preset| (preset.name.to_owned(), preset.name)).collect();
            let Some(name) = run.pick("Whose key?", names).await else { return Ok(None) };
            if paste_key(run, &run.config().switched(name, "")?).await?.is_none() {
                return Ok(None);
            }
            name.to_owned()
        }
    };
    let config = run.config().switched(&provider, "")?;
    let server = connect(run, &config, config.server()?).await?;
    Ok(model_of(run, &server).await?.map(Chosen::Known))
}

/// The keys in the environment, and the local servers that answer. Only loopback is asked.
async fn found(run: &Run) -> Vec<(String, Way)> {
    let describe = |server: Endpoint| async move {
        let provider = &server.provider;
        let place = server.base_url.origin().ascii_serialization();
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
    let candidates = model_list::candidates(run.config());
    let described = join_all(candidates.into_iter().map(describe)).await;
    described.into_iter().flatten().collect()
}

async fn by_address(run: &Run) -> Result<Option<Chosen>> {
    let mut title = "Its address, such as http://127.0.0.1:8080/v1";
    let (address, base_url) = loop {
        let Some(address) = enter(run, QuestionKind::Text, title).await else { return Ok(None) };
        match http::address(&address) {
            Some(base_url) => break (address, base_url),
            None => title = "Its address, starting with http:// or https://",
        }
    };
    // Each address is a provider of its own, so that no key given for another server goes to it.
    let host = base_url.host_str().unwrap_or_default();
    let port = base_url.port_or_known_default().unwrap_or_default();
    let provider = format!("{host}-{port}").replace(':', "-");
    let mut server = Endpoint::open(&provider, base_url);
    let listed = model_list::fetch(&server, &run.config().sources.state).await;
    if listed.is_err_and(|failure| matches!(failure.status, Some(401 | 403))) {
        let Some(checked) = checked_key(run, server).await? else { return Ok(None) };
        server = checked;
    }
    Ok(model_of(run, &server).await?.map(|choice| Chosen::At { choice, address }))
}

/// One of the server's models, with its usual one first.
async fn model_of(run: &Run, server: &Endpoint) -> Result<Option<ModelChoice>> {
    let mut models = match model_list::fetch(server, &run.config().sources.state).await {
        Err(failure) if model_list::has_no_list(&failure) => Vec::new(),
        listed => listed?,
    };
    models.sort_by_key(|facts| facts.model != server.model);
    let model = match &models[..] {
        [] if server.model.is_empty() => enter(run, QuestionKind::Text, "The model's name").await,
        [] => Some(server.model.clone()),
        [only] => Some(only.model.clone()),
        _ => {
            let rows = models.into_iter().map(|facts| Listed::priced(run.config(), facts)).collect();
            return Ok(pick(run, rows).await);
        }
    };
    Ok(model.map(|model| ModelChoice { provider: server.provider.clone(), model }))
}
