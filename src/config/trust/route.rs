//! Where a set of settings sends code.

use crate::config::layer::{Item, Level};
use crate::config::ownership::{for_chosen_provider, is_key};
use crate::config::{Settings, merged};
use crate::text::digest;
use anyhow::Result;

#[derive(PartialEq)]
pub struct Route {
    chat: Server,
    completions: Option<(Server, String)>,
    /// The key in `MISAR_API_KEY` goes along. It may have been meant for another address.
    takes_given_key: bool,
}

#[derive(PartialEq, serde::Serialize)]
struct Server {
    provider: String,
    address: Option<String>,
}

/// Whether it is part of the choice of a server: what the user sets aside by choosing their own.
pub fn is_about_route(item: &Item) -> bool {
    let is_variable = item.is("env") && item.member.as_ref().is_some_and(|name| name.starts_with("MISAR_"));
    let is_setting =
        ["provider", "providers", "apiBaseUrl", "model", "completionModel"].iter().any(|key| item.is(key));
    is_variable || is_setting || is_key(item)
}

impl Route {
    /// A switch in the chat is left out: it does not settle whose key or address is whose.
    pub fn of<'a>(items: impl IntoIterator<Item = &'a Item>) -> Result<Self> {
        let items = items.into_iter().filter(|item| item.level < Level::Chat && is_about_route(item));
        let items = for_chosen_provider(items.cloned().collect(), &mut Vec::new());
        let settings = merged(&items)?;
        let completions = settings.completion_model.as_ref().map(|model| {
            let provider = model.split_once(':').map_or(settings.provider.as_str(), |(provider, _)| provider);
            (Server::named(provider, &settings), model.clone())
        });
        Ok(Self {
            chat: Server::named(&settings.provider, &settings),
            completions,
            takes_given_key: items.iter().any(|item| is_key(item) && item.level == Level::Environment),
        })
    }

    /// Of where the project's own items send code; `None` if they do not say.
    pub fn fingerprint<'a>(items: impl IntoIterator<Item = &'a Item>) -> Result<Option<String>> {
        let own: Vec<&Item> = items.into_iter().filter(|item| item.is_from_project()).collect();
        let route = Self::of(own.iter().copied())?;
        if route == Self::of([])? && !own.iter().any(|item| item.is("provider")) {
            return Ok(None);
        }
        Ok(Some(digest(serde_json::to_vec(&(route.chat, route.completions))?)))
    }
}

impl Server {
    fn named(provider: &str, settings: &Settings) -> Self {
        let general = settings.api_base_url.clone().filter(|_| provider == settings.provider);
        let own = settings.providers.get(provider).and_then(|provider| provider.api_base_url.clone());
        Self { provider: provider.to_lowercase(), address: general.or(own) }
    }
}
