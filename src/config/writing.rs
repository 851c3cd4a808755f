//! The settings files that Misar itself writes.

use super::{LOCAL_FILE, Sources, USER_FILE, trust};
use crate::platform::replace_privately;
use crate::protocol::{ModelChoice, Refusal};
use crate::text::document::Document;
use crate::text::{json_dialect, same_name};
use crate::workspace::{on_disk, paths, saved_text};
use anyhow::{Context, Result, ensure};
use jsonc_parser::cst::{CstObject, CstObjectProp, CstRootNode};
use std::collections::BTreeMap;
use std::path::Path;

const KEY_FILE: &str = ".misar/keys.json";
const SCHEMA: &str = include_str!("../../doc/settings.schema.json");

/// Makes `~/.misar/settings.json` on first launch, and keeps its schema current.
pub fn prepare_home(home: &Path) -> Result<()> {
    let settings = home.join(USER_FILE);
    let schema = home.join(".misar/settings.schema.json");
    if settings.symlink_metadata().is_err() {
        replace_privately(&settings, b"{\n  \"$schema\": \"./settings.schema.json\"\n}\n")?;
    }
    if std::fs::read(&schema).ok().as_deref() != Some(SCHEMA.as_bytes()) {
        replace_privately(&schema, SCHEMA.as_bytes())?;
    }
    Ok(())
}

/// The keys that were pasted during set-up, by provider.
pub(super) fn stored_keys(home: &Path) -> Result<BTreeMap<String, String>> {
    let damaged = || Refusal(format!("~/{KEY_FILE} is not a JSON object of keys. Mend or delete it."));
    let Some(text) = saved_text(&home.join(KEY_FILE)).map_err(|_| damaged())? else {
        return Ok(BTreeMap::new());
    };
    Ok(serde_json::from_str(&text).map_err(|_| damaged())?)
}

/// Keys have a file of their own, since settings tend to end up in a dotfiles repository.
pub fn store_key(home: &Path, provider: &str, key: &str) -> Result<()> {
    let mut keys = stored_keys(home)?;
    keys.insert(provider.to_owned(), key.to_owned());
    replace_privately(&paths::resolved(&home.join(KEY_FILE)), &serde_json::to_vec_pretty(&keys)?)
}

/// Changes `~/.misar/settings.json`, which may be a link into the user's dotfiles, and keeps its comments.
fn set_for_user(home: &Path, change: impl FnOnce(&CstObject)) -> Result<()> {
    let path = paths::resolved(&home.join(USER_FILE));
    rewrite(Path::new("/"), &path.to_string_lossy(), |text| {
        let root = CstRootNode::parse(text, &json_dialect())?;
        change(&root.object_value_or_set());
        Ok(root.to_string())
    })
}

/// Makes this the user's usual model. The address and key of the provider that it replaces move under
/// `providers`, where they stay that provider's.
pub fn make_usual(home: &Path, choice: &ModelChoice, address: Option<&str>) -> Result<()> {
    set_for_user(home, |settings| {
        let take = |object: &CstObject, key: &str| {
            let named = |property: &CstObjectProp| {
                property.name().and_then(|name| name.decoded_value().ok()).is_some_and(|name| {
                    same_name(name.trim_start_matches("misarCode.").trim_start_matches("misar."), key)
                })
            };
            let property = object.properties().into_iter().find(named)?;
            let value = property.value().and_then(|value| value.as_string_lit()?.decoded_value().ok());
            property.remove();
            value
        };
        let put = |provider: &str, key: &str, value: &str| {
            let entry = settings.object_value_or_set("providers").object_value_or_set(provider);
            take(&entry, key);
            entry.append(key, value.into());
        };
        let earlier = take(settings, "provider").unwrap_or_else(|| "misar".to_owned());
        for key in ["apiBaseUrl", "apiKey", "apiKeyCommand", "model"] {
            if let Some(value) = take(settings, key) {
                put(&earlier, key, &value);
            }
        }
        if let Some(address) = address {
            put(&choice.provider, "apiBaseUrl", address);
        }
        settings.append("provider", choice.provider.as_str().into());
        settings.append("model", choice.model.as_str().into());
    })
}

/// Adds allow rules to the project's local settings, keeping the file's comments and keeping it out of git.
pub fn allow_always(sources: &Sources, rules: &[String]) -> Result<()> {
    rewrite(&sources.folders.root, ".misar/.gitignore", |text| {
        Ok(match text {
            "" => "/.gitignore\n/settings.local.json\n".to_owned(),
            _ if text.lines().any(|line| line.trim_start_matches('/') == "settings.local.json") => {
                text.to_owned()
            }
            _ => format!("{}\n/settings.local.json\n", text.trim_end()),
        })
    })?;
    rewrite(&sources.folders.root, LOCAL_FILE, |text| {
        let root = CstRootNode::parse(text, &json_dialect())?;
        let settings = root.object_value_or_set();
        let names =
            settings.properties().into_iter().filter_map(|property| property.name()?.decoded_value().ok());
        let group = names.into_iter().find(|name| same_name(name, "permissions"));
        let list = settings
            .object_value_or_set(group.as_deref().unwrap_or("permissions"))
            .array_value_or_set("allow");
        let present: Vec<_> =
            list.elements().iter().filter_map(|rule| rule.as_string_lit()?.decoded_value().ok()).collect();
        for rule in rules.iter().filter(|rule| !present.contains(rule)) {
            list.append(rule.as_str().into());
        }
        Ok(root.to_string())
    })?;
    trust::vouch_for(sources, rules)
}

fn rewrite(root: &Path, name: &str, change: impl FnOnce(&str) -> Result<String>) -> Result<()> {
    let path = root.join(name);
    let write = || {
        ensure!(paths::resolved(&path) == path, "it is behind a link");
        let document =
            on_disk(&path)?.map(|content| Document::decode(&content.bytes)).transpose()?.unwrap_or_default();
        let text = change(&document.text())?;
        if text == document.text() { Ok(()) } else { replace_privately(&path, &document.encode(&text)?) }
    };
    write().with_context(|| format!("cannot write {name}"))
}
