//! Which provider each key, address and model belongs to, so that a switch carries none of them along.

use super::keys;
use super::layer::{Item, Level};
use crate::text::same_name;

const DEFAULT: &str = "misar";

pub(super) fn is_key(item: &Item) -> bool {
    item.is("apiKey") || item.is("apiKeyCommand")
}

fn connects(item: &Item) -> bool {
    is_key(item) || item.is("apiBaseUrl")
}

/// Whether it makes sense for one provider only.
fn is_bound(item: &Item) -> bool {
    connects(item) || item.is("model")
}

/// Drops the keys, addresses and models that belong to a provider other than the chosen one.
pub(super) fn for_chosen_provider(mut items: Vec<Item>, warnings: &mut Vec<String>) -> Vec<Item> {
    imply_mira(&mut items);
    drop_other_providers(&mut items, warnings);
    withhold_own_keys(&mut items, warnings);
    // Of a key and a key command, the stronger level wins.
    if let Some(strongest) = items.iter().rfind(|item| is_key(item)).map(|item| item.level) {
        items.retain(|item| !is_key(item) || item.level == strongest);
    }
    items
}

/// Settings under Mira's names alone mean Mira's provider.
fn imply_mira(items: &mut Vec<Item>) {
    let means_misar =
        |item: &Item| (item.is("provider") && item.level < Level::Chat) || (!item.mira && connects(item));
    if items.iter().any(means_misar) {
        return;
    }
    if let Some(hint) = items.iter().rfind(|item| item.mira && is_bound(item)) {
        let key = keys::find("provider").expect("a setting");
        let implied = Item { key, value: "mira".into(), ..hint.clone() };
        items.insert(0, implied);
    }
}

fn drop_other_providers(items: &mut Vec<Item>, warnings: &mut Vec<String>) {
    let all = items.clone();
    let owners = Owners::among(&all);
    let chosen = owners.chosen();
    let is_foreign = |item: &mut Item| is_bound(item) && !same_name(owners.of(item), chosen);
    let dropped: Vec<Item> = items.extract_if(.., is_foreign).collect();
    let is_bare_key = |item: &&Item| is_key(item) && !item.mira && owners.beside(item).is_none();
    if owners.switch.is_none()
        && !items.iter().any(is_key)
        && let Some(key) = dropped.iter().rfind(is_bare_key)
    {
        warnings.push(format!(
            "{}: this key belongs to the provider {}, so it is not sent to {chosen}.",
            key.origin(),
            owners.of(key)
        ));
    }
}

/// A committed file may choose the address, but not send a key from the user's own files there.
fn withhold_own_keys(items: &mut Vec<Item>, warnings: &mut Vec<String>) {
    let origin = |item: &Item| Some(reqwest::Url::parse(item.value.as_str()?).ok()?.origin());
    let Some(address) = items.iter().rfind(|item| item.is("apiBaseUrl")) else { return };
    let own_address = items.iter().rfind(|item| item.is("apiBaseUrl") && item.level < Level::Project);
    if !address.is_from_project() || own_address.and_then(origin) == origin(address) {
        return;
    }
    let is_own_key = |item: &Item| is_key(item) && item.level < Level::Project;
    if items.iter().rfind(|item| is_key(item)).is_some_and(is_own_key) {
        warnings.push(format!(
            "{} sets apiBaseUrl, so your stored key is not sent. Give that server's key in MISAR_API_KEY or {}.",
            address.origin(),
            super::LOCAL_FILE
        ));
    }
    items.retain(|item| !is_own_key(item));
}

struct Owners<'a> {
    all: &'a [Item],
    /// The items that name a provider, weakest first, without a switch in the chat.
    providers: Vec<&'a Item>,
    switch: Option<&'a Item>,
}

impl<'a> Owners<'a> {
    fn among(all: &'a [Item]) -> Self {
        let naming = all.iter().filter(|item| item.is("provider"));
        let (switches, providers): (Vec<_>, Vec<_>) = naming.partition(|item| item.level == Level::Chat);
        Self { all, providers, switch: switches.last().copied() }
    }

    fn configured(&self) -> &'a str {
        self.providers.last().copied().map_or(DEFAULT, name)
    }

    fn chosen(&self) -> &'a str {
        self.switch.map_or(self.configured(), name)
    }

    /// The provider that is named in the same place as the item.
    fn beside(&self, item: &Item) -> Option<&'a Item> {
        self.providers
            .iter()
            .copied()
            .rfind(|provider| provider.level == item.level && provider.mira == item.mira)
    }

    fn of(&self, item: &Item) -> &'a str {
        if item.level == Level::Chat {
            return self.chosen();
        }
        if let Some(beside) = self.beside(item) {
            return name(beside);
        }
        if item.mira {
            return "mira";
        }
        let is_variable = item.level == Level::Environment;
        let with_address = self.all.iter().any(|other| other.is("apiBaseUrl") && other.level == item.level);
        if item.is("model") || (is_variable && with_address) {
            return self.configured();
        }
        if let Some(below) = self.providers.iter().rfind(|provider| provider.level <= item.level) {
            return name(below);
        }
        // A bare key in a file is for the default provider, unless the user's own set-up names another.
        let Some(first) = self.providers.first() else { return DEFAULT };
        let is_own_set_up = !first.is_from_project() && first.level != Level::Flags;
        if with_address || is_variable || is_own_set_up { name(first) } else { DEFAULT }
    }
}

fn name(provider: &Item) -> &str {
    provider.value.as_str().unwrap_or(DEFAULT)
}
