//! Which provider each key, address and model belongs to, so that a switch carries none of them along.

use super::keys;
use super::layer::{Item, Level};
use crate::text::same_name;

pub(super) fn is_key(item: &Item) -> bool {
    item.is("apiKey") || item.is("apiKeyCommand")
}

/// Drops the keys, addresses and models that belong to a provider other than the chosen one.
pub(super) fn for_chosen_provider(mut items: Vec<Item>, warnings: &mut Vec<String>) -> Vec<Item> {
    let connects = |item: &Item| is_key(item) || item.is("apiBaseUrl");
    let misar_is_meant = items
        .iter()
        .any(|item| item.is("provider") && item.level < Level::Chat || !item.mira && connects(item));
    if let Some(hint) = items
        .iter()
        .rfind(|item| item.mira && (connects(item) || item.is("model")))
        .filter(|_| !misar_is_meant)
    {
        let implied =
            Item { key: keys::find("provider").expect("a setting"), value: "mira".into(), ..hint.clone() };
        items.insert(0, implied);
    }
    let all = items.clone();
    let (switch, providers): (Vec<&Item>, Vec<&Item>) =
        all.iter().filter(|item| item.is("provider")).partition(|item| item.level == Level::Chat);
    let name = |provider: Option<&&Item>| {
        provider.and_then(|item| item.value.as_str()).unwrap_or("misar").to_owned()
    };
    let (configured, chosen) = (name(providers.last()), name(switch.last().or(providers.last())));
    let owner = |item: &Item| {
        let beside =
            providers.iter().rfind(|provider| (provider.level, provider.mira) == (item.level, item.mira));
        let below = providers.iter().rfind(|provider| provider.level <= item.level);
        let with_address = all.iter().any(|other| other.is("apiBaseUrl") && other.level == item.level);
        match providers.first() {
            _ if item.level == Level::Chat => chosen.clone(),
            _ if item.is("model") && beside.is_none() && !item.mira => configured.clone(),
            _ if beside.is_some() => name(beside),
            _ if item.mira => "mira".to_owned(),
            _ if item.level == Level::Environment && with_address => configured.clone(),
            _ if below.is_some() => name(below),
            // A bare key in a file is for the default provider, unless the user's own set-up names another.
            Some(first)
                if with_address
                    || item.level == Level::Environment
                    || !(first.is_from_project() || first.level == Level::Flags) =>
            {
                name(Some(first))
            }
            _ => name(None),
        }
    };
    let named_beside = |item: &Item| {
        providers.iter().any(|provider| (provider.level, provider.mira) == (item.level, item.mira))
    };
    let bound = |item: &Item| connects(item) || item.is("model");
    let dropped: Vec<Item> =
        items.extract_if(.., |item| bound(item) && !same_name(&owner(item), &chosen)).collect();
    if let Some(key) = dropped
        .iter()
        .rfind(|item| is_key(item) && !item.mira && !named_beside(item) && switch.is_empty())
        .filter(|_| !items.iter().any(is_key))
    {
        warnings.push(format!(
            "{}: this key belongs to the provider {}, so it is not sent to {chosen}.",
            key.origin(),
            owner(key)
        ));
    }

    // A committed file may choose the address, but not send a key from the user's own files there.
    let origin = |item: &Item| Some(reqwest::Url::parse(item.value.as_str()?).ok()?.origin());
    if let Some(address) =
        items.iter().rfind(|item| item.is("apiBaseUrl")).filter(|item| item.is_from_project()).cloned()
    {
        let own =
            items.iter().rfind(|item| item.is("apiBaseUrl") && item.level < Level::Project).and_then(origin);
        let strays = |item: &Item| is_key(item) && item.level < Level::Project && own != origin(&address);
        if items.iter().rfind(|item| is_key(item)).is_some_and(strays) {
            warnings.push(format!(
                "{} sets apiBaseUrl, so your stored key is not sent. Give that server's key in MISAR_API_KEY or {}.",
                address.origin(),
                super::LOCAL_FILE
            ));
        }
        items.retain(|item| !strays(item));
    }
    // Of a key and a key command, the stronger level wins.
    if let Some(strongest) = items.iter().rfind(|item| is_key(item)).map(|item| item.level) {
        items.retain(|item| !is_key(item) || item.level == strongest);
    }
    items
}
