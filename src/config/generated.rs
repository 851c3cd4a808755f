//! Checks that the files made from declarations are current. `MISAR_GENERATE=1` rewrites them.

use super::Settings;
use super::keys::{KEYS, Key};
use crate::generated::check;

fn description(key: &Key) -> &str {
    key.schema["description"].as_str().unwrap()
}

fn wrapped(text: &str) -> String {
    let mut lines = vec![String::new()];
    for word in text.split(' ') {
        if lines.last().unwrap().len() + word.len() >= 74 {
            lines.push(String::new());
        }
        lines.last_mut().unwrap().push_str(&format!(" {word}"));
    }
    lines.iter().map(|line| format!("   {line}\n")).collect()
}

#[test]
fn the_json_schema_is_current() {
    check("doc/settings.schema.json", |_| format!("{:#}\n", crate::schema::of::<Settings>()));
}

#[test]
fn the_lua_types_are_current() {
    let field = |key: &Key| {
        let kind = match (key.kind(), key.name.as_str()) {
            _ if !key.choices().is_empty() => {
                key.choices().iter().map(|choice| format!("\"{choice}\"")).collect::<Vec<_>>().join("|")
            }
            ("array", _) => "string[]".to_owned(),
            (_, "prices") => {
                "table<string, { input: number, output: number, cached?: number, cacheWrite?: number }>"
                    .to_owned()
            }
            (_, "completionFiletypes") => "table<string, boolean>".to_owned(),
            (_, "providers") => "table<string, misar.Provider>".to_owned(),
            ("object", _) => "table<string, string>".to_owned(),
            (kind, _) => kind.to_owned(),
        };
        format!("---@field {}? {kind} # {}\n", key.name.trim_start_matches("permissions."), description(key))
    };
    let fields = |grouped: bool| {
        KEYS.iter().filter(|key| key.name.contains('.') == grouped).map(field).collect::<String>()
    };
    let provider = crate::schema::of::<super::settings::Provider>();
    let provider_field = |(name, schema): (&String, &serde_json::Value)| {
        let kind = if schema["type"] == "object" {
            "table<string, string>"
        } else {
            schema["type"].as_str().unwrap()
        };
        format!("---@field {name}? {kind}\n")
    };
    let provider: String = provider["properties"].as_object().unwrap().iter().map(provider_field).collect();
    check("lua/misar/options.lua", |_| {
        format!(
            "---@meta\n-- Generated from src/config/settings.rs.\n\n---@class misar.Options\n{}---@field permissions? misar.Permissions\n\n\
             ---@class misar.Permissions\n{}\n---@class misar.Provider\n{provider}",
            fields(false),
            fields(true)
        )
    });
}

#[test]
fn the_help_is_current() {
    let entry = |key: &Key| {
        let default =
            key.schema.get("default").map_or("unset".to_owned(), |value| value.to_string().replace(".0", ""));
        let choices = if key.choices().is_empty() {
            String::new()
        } else {
            format!(" One of: {}.", key.choices().join(", "))
        };
        let head = format!("{} ({default})", key.name);
        let tag = format!("*misar.{}*", key.name);
        format!(
            "{head}  {tag:>width$}\n{}\n",
            wrapped(&format!("{}{choices}", description(key))),
            width = 76 - head.len()
        )
    };
    check("doc/misar.txt", |old| {
        let (before, rest) = old.split_once("*misar-setting-list*\n\n").unwrap();
        let after = &rest[rest.find("=====").unwrap()..];
        format!("{before}*misar-setting-list*\n\n{}{after}", KEYS.iter().map(entry).collect::<String>())
    });
}
