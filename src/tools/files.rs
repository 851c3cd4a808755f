//! Moving and removing. A folder is taken file by file, so that each meets the rules and can be put back.

use super::{Action, Context, Spec, Tool};
use crate::policy::{Access, Place, Use};
use crate::protocol::Change;
use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

const MOST_FILES: usize = 1000;

/// Move or rename a file or folder. `to` is the whole new path, and must not exist.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Move {
    path: String,
    to: String,
}

impl Tool for Move {
    const SPEC: Spec = Spec::changes("move", "Move");

    fn subject(&self) -> String {
        format!("{} → {}", self.path, self.to)
    }

    fn accesses(&self, cx: &Context) -> Result<Vec<Access>> {
        moving(cx, &self.path, &self.to)
    }

    async fn act(&self, cx: &Context<'_>) -> Result<Action> {
        Ok(Action::Change(moves(cx, &self.path, &self.to)?))
    }
}

/// Delete a file, or a folder with all in it.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Remove {
    path: String,
}

impl Tool for Remove {
    const SPEC: Spec = Spec::changes("remove", "Remove");

    fn subject(&self) -> String {
        self.path.clone()
    }

    fn accesses(&self, cx: &Context) -> Result<Vec<Access>> {
        removing(cx, &self.path)
    }

    async fn act(&self, cx: &Context<'_>) -> Result<Action> {
        Ok(Action::Change(removals(cx, &self.path)?))
    }
}

/// The files at or below `path`, each as its path from there. Links are not followed.
fn members(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.symlink_metadata().is_ok_and(|entry| entry.is_dir()) {
        return Ok(vec![PathBuf::new()]);
    }
    let mut found = Vec::new();
    for entry in ignore::WalkBuilder::new(path).standard_filters(false).sort_by_file_name(Ord::cmp).build() {
        let entry = entry?;
        if entry.file_type().is_some_and(|kind| !kind.is_dir()) {
            found.push(entry.path().strip_prefix(path)?.to_owned());
        }
        ensure!(
            found.len() <= MOST_FILES,
            "the folder has over {MOST_FILES} files, too many to keep copies of. Use run_command"
        );
    }
    ensure!(!found.is_empty(), "the folder has no files. Use run_command");
    Ok(found)
}

fn below(place: &Place, member: &Path) -> Place {
    let join = |base: &Path| base.iter().chain(member).collect();
    Place { named: join(&place.named), real: join(&place.real) }
}

/// A moved file could be read under its new name, so moving it is reading it.
pub(super) fn moving(cx: &Context, from: &str, to: &str) -> Result<Vec<Access>> {
    let (from, to) = (cx.workspace.entry(from), cx.workspace.entry(to));
    let uses = [(Use::Read, &from), (Use::Edit, &from), (Use::Create, &to)];
    let each = |member: PathBuf| uses.map(|(usage, place)| Access::File(usage, below(place, &member)));
    Ok(members(&from.real)?.into_iter().flat_map(each).collect())
}

pub(super) fn moves(cx: &Context, from: &str, to: &str) -> Result<Vec<Change>> {
    let (from, to) = (cx.workspace.entry(from), cx.workspace.entry(to));
    ensure!(from.real.symlink_metadata().is_ok(), cx.workspace.missing(&from.real));
    ensure!(to.real.symlink_metadata().is_err(), "{} exists already", cx.workspace.name(&to.real));
    ensure!(!to.real.starts_with(&from.real), "a path cannot be moved into itself");
    let each =
        |member: PathBuf| Change::Move { from: below(&from, &member).real, to: below(&to, &member).real };
    Ok(members(&from.real)?.into_iter().map(each).collect())
}

pub(super) fn removing(cx: &Context, path: &str) -> Result<Vec<Access>> {
    let place = cx.workspace.entry(path);
    ensure!(!cx.workspace.folders.root.starts_with(&place.real), "the project itself is not removed");
    // What the model may not read, it is in no position to throw away.
    let each =
        |member: PathBuf| [Use::Read, Use::Delete].map(|usage| Access::File(usage, below(&place, &member)));
    Ok(members(&place.real)?.into_iter().flat_map(each).collect())
}

pub(super) fn removals(cx: &Context, path: &str) -> Result<Vec<Change>> {
    let place = cx.workspace.entry(path);
    ensure!(place.real.symlink_metadata().is_ok(), cx.workspace.missing(&place.real));
    Ok(members(&place.real)?
        .iter()
        .map(|member| Change::Remove { path: below(&place, member).real })
        .collect())
}
