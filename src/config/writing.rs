//! The settings files that Misar itself writes.

use super::{LOCAL_FILE, Sources, USER_FILE, layer, trust};
use crate::session::private_folder;
use crate::text::document::Document;
use crate::text::same_name;
use crate::workspace::{on_disk, paths};
use anyhow::{Context, Result, ensure};
use jsonc_parser::cst::CstRootNode;
use std::io::Write;
use std::path::Path;

const SCHEMA: &str = include_str!("../../doc/settings.schema.json");

/// Makes `~/.misar/settings.json` on first launch, and keeps its schema current.
pub fn prepare_home(home: &Path) -> Result<()> {
    let (settings, schema) = (home.join(USER_FILE), home.join(".misar/settings.schema.json"));
    if settings.symlink_metadata().is_err() {
        replace_privately(&settings, b"{\n  \"$schema\": \"./settings.schema.json\"\n}\n")?;
    }
    if std::fs::read(&schema).ok().as_deref() != Some(SCHEMA.as_bytes()) {
        replace_privately(&schema, SCHEMA.as_bytes())?;
    }
    Ok(())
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
        let root = CstRootNode::parse(text, &layer::dialect())?;
        let settings = root.object_value_or_set();
        let names =
            settings.properties().into_iter().filter_map(|property| property.name()?.decoded_value().ok());
        let group = names.into_iter().find(|name| same_name(name, "permissions"));
        let list = settings
            .object_value_or_set(group.as_deref().unwrap_or("permissions"))
            .array_value_or_set("allow");
        let present: Vec<_> =
            list.elements().iter().filter_map(|rule| rule.as_string_lit()?.decoded_value().ok()).collect();
        rules
            .iter()
            .filter(|rule| !present.contains(rule))
            .for_each(|rule| drop(list.append(rule.as_str().into())));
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

/// Writes atomically, readable by the user alone.
pub(super) fn replace_privately(path: &Path, bytes: &[u8]) -> Result<()> {
    let folder = path.parent().context("the path has no folder")?;
    private_folder(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    file.persist(path)?;
    Ok(())
}
