//! Asking for a provider's key, checking it and storing it.

use super::model_list;
use crate::chat::Run;
use crate::config::{Config, writing};
use crate::model::Endpoint;
use crate::protocol::{Level, Question, QuestionKind, Remedy, refuse};
use anyhow::Result;

/// The provider's server with the new key. `None` if the user gives none.
pub async fn paste_key(run: &Run, config: &Config) -> Result<Option<Endpoint>> {
    let server = config.server()?;
    if let Some(name) = config.preset().and_then(|preset| preset.key_variable)
        && std::env::var_os(name).is_some()
    {
        run.link().remark(Level::Warning, format!("{name} is set, and counts before a pasted key."));
    }
    checked_key(run, server).await
}

/// Asks for a key, tries it on the list of models, and stores it unless that refuses it.
pub async fn checked_key(run: &Run, mut server: Endpoint) -> Result<Option<Endpoint>> {
    let Some(key) = enter(run, QuestionKind::Secret, &format!("Your key for {}", server.provider)).await
    else {
        return Ok(None);
    };
    server.key = Some(key.clone());
    let listing = async { Ok(model_list::fetch(&server, &run.config().sources.state).await) };
    match run.showing("Checking the key", listing).await? {
        Err(failure) if model_list::has_no_list(&failure) => run
            .link()
            .remark(Level::Info, "This provider lists no models, so the first message will test the key."),
        Err(failure) => refuse!("{} The key was not stored; /setup starts again.", failure.cause),
        Ok(_) => {}
    }
    writing::store_key(&run.workspace().folders.home, &server.provider, &key)?;
    Ok(Some(server))
}

pub async fn enter(run: &Run, kind: QuestionKind, title: &str) -> Option<String> {
    let question =
        Question { kind, title: title.to_owned(), remedy: Remedy::Settings, ..Question::default() };
    let answer = run.ask(question).await;
    let text = answer.comment.trim();
    (!text.is_empty()).then(|| text.to_owned())
}
