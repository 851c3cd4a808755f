//! The settings in force, each with its origin and with secrets masked.

use super::Config;
use super::keys::{KEYS, Key};
use super::layer::Item;
use crate::model::providers::key_variables;
use serde_json::{Map, Value, json};

const STARS: &str = "********";
const SECRET_WORDS: [&str; 6] = ["AUTHORIZATION", "KEY", "TOKEN", "SECRET", "PASSWORD", "CREDENTIAL"];

/// `{"model": {"value": …, "origin": …}, …}`.
pub fn effective(config: &Config) -> Map<String, Value> {
    let mut settings = config.settings.clone();
    settings.model = config.model();
    let tree = serde_json::to_value(settings).expect("settings are plain data");
    let mut rows = Map::new();
    for key in KEYS.iter() {
        let mut value = key.name.split('.').fold(&tree, |tree, name| &tree[name]).clone();
        let origin = origin(config, key, &value);
        let is_secret =
            |name: &str| !["keymaps", "keyPrefix", "maxTokens"].contains(&name) && looks_secret(name);
        mask(&key.name, &mut value, &is_secret);
        rows.insert(key.name.clone(), json!({"value": value, "origin": origin}));
    }
    rows
}

fn origin(config: &Config, key: &Key, value: &Value) -> String {
    let is_accepting_mode = key.name == "permissionMode" && value == "acceptEdits";
    let implies_mode = |item: &Item| is_accepting_mode && item.is("autoAcceptChanges") && item.value == true;
    let items = config.items.iter().filter(|item| item.is(&key.name) || implies_mode(item));
    let mut origins: Vec<String> = items.map(Item::origin).collect();
    if !matches!(key.kind(), "array" | "object") {
        origins.drain(..origins.len().saturating_sub(1));
    }
    origins.dedup();
    if origins.is_empty() { "default".to_owned() } else { origins.join(", ") }
}

fn looks_secret(name: &str) -> bool {
    !name.ends_with("Command")
        && !name.ends_with("Env")
        && SECRET_WORDS.iter().any(|word| name.to_uppercase().contains(word))
}

/// An item's value with model keys alone masked: whoever is asked to trust it must see all else.
pub(super) fn without_keys(item: &Item) -> Value {
    let mut value = item.value.clone();
    let is_key = |name: &str| {
        crate::text::same_name(name, "apiKey")
            || name.eq_ignore_ascii_case("authorization")
            || key_variables().any(|own| own == name)
    };
    mask(item.member.as_ref().unwrap_or(&item.key.name), &mut value, &is_key);
    value
}

fn mask(name: &str, value: &mut Value, is_secret: &dyn Fn(&str) -> bool) {
    match value {
        Value::Object(fields) => {
            for (name, value) in fields {
                mask(name, value, is_secret);
            }
        }
        Value::String(text) if is_secret(name) => *text = STARS.to_owned(),
        Value::String(text) => {
            if let Some(password) =
                reqwest::Url::parse(text).ok().and_then(|url| url.password().map(String::from))
            {
                *text = text.replacen(&format!(":{password}@"), &format!(":{STARS}@"), 1);
            }
        }
        _ => {}
    }
}
