//! The settings as a flat table of dotted keys, read off their schema.

use super::Settings;
use crate::text::same_name;
use anyhow::{Result, bail, ensure};
use serde_json::Value;
use std::sync::LazyLock;

pub struct Key {
    /// `maxTurns`, `permissions.deny`.
    pub name: String,
    pub schema: Value,
}

pub static KEYS: LazyLock<Vec<Key>> = LazyLock::new(|| {
    fn flatten(prefix: &str, schema: &Value, keys: &mut Vec<Key>) {
        for (name, schema) in schema["properties"].as_object().into_iter().flatten() {
            match schema.get("properties") {
                Some(_) => flatten(&format!("{prefix}{name}."), schema, keys),
                None => keys.push(Key { name: format!("{prefix}{name}"), schema: schema.clone() }),
            }
        }
    }
    let mut keys = Vec::new();
    flatten("", &crate::schema::of::<Settings>(), &mut keys);
    keys
});

pub fn find(typed: &str) -> Option<&'static Key> {
    KEYS.iter().find(|key| same_name(&key.name, typed))
}

/// The key that `typed` is probably a slip for, also one in the wrong group.
pub fn nearest(typed: &str) -> Option<&'static Key> {
    // By spelling alone, `alwaysDenied` is nearest to its opposite.
    if ["deny", "denied", "disallow"].iter().any(|word| typed.to_lowercase().contains(word)) {
        return find("permissions.deny");
    }
    let last = |name: &'_ str| name.rsplit('.').next().unwrap_or_default().to_owned();
    let names: Vec<String> = KEYS.iter().map(|key| last(&key.name)).collect();
    let near = crate::text::nearest(&last(typed), names.iter().map(String::as_str))?;
    KEYS.iter().find(|key| last(&key.name) == near)
}

impl Key {
    pub fn kind(&self) -> &str {
        self.schema["type"].as_str().unwrap_or_default()
    }

    pub fn choices(&self) -> Vec<&str> {
        self.schema["enum"].as_array().into_iter().flatten().filter_map(Value::as_str).collect()
    }

    /// The value in its one spelling. For a list or a map, `value` is one member.
    pub fn checked(&self, value: Value) -> Result<Value> {
        let choices = self.choices();
        let minimum = self.schema["minimum"].as_f64().unwrap_or(0.0);
        if !choices.is_empty() {
            let choice =
                choices.iter().find(|choice| value.as_str().is_some_and(|typed| same_name(choice, typed)));
            let Some(choice) = choice else { bail!("must be one of {}, not {value}", choices.join(", ")) };
            return Ok((*choice).into());
        }
        match (self.kind(), self.name.as_str()) {
            ("boolean", _) | (_, "completionFiletypes") => {
                ensure!(value.is_boolean(), "must be true or false, not {value}")
            }
            ("number", _) => {
                ensure!(value.as_f64() >= Some(minimum), "must be a number from {minimum} up, not {value}")
            }
            ("integer", _) => {
                let whole = value
                    .as_f64()
                    .filter(|n| n.fract() == 0.0 && (minimum..=f64::from(u32::MAX)).contains(n));
                let Some(whole) = whole else {
                    bail!("must be a whole number from {minimum} to {}, not {value}", u32::MAX)
                };
                return Ok((whole as u64).into());
            }
            (_, "providers") => {
                serde_path_to_error::deserialize::<_, super::settings::Provider>(&value)?;
            }
            (_, "prices") => {
                serde_path_to_error::deserialize::<_, crate::model::catalogue::Price>(&value)?;
            }
            (_, "env") if value.is_number() || value.is_boolean() => return Ok(value.to_string().into()),
            ("string", name) if name != "systemPrompt" && value.is_string() => {
                return Ok(value.as_str().unwrap_or_default().trim().into());
            }
            _ => ensure!(value.is_string(), "must be a string in quotes"),
        }
        Ok(value)
    }
}
