//! Moving and removing. Each member of a folder meets the rules. A folder moves by being renamed, and is
//! removed file by file, so that it can be put back.

use super::{Action, Context, Kind, Spec, Tool};
use crate::policy::{Access, Place, Use};
use crate::protocol::Change;
use crate::workspace::{is_folder, members};
use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

/// A copy is kept of each.
const MOST_REMOVED: usize = 1000;
const MOST_MOVED: usize = 20_000;

/// Move or rename a file or folder. `to` is the whole new path, and must not exist.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Move {
    path: String,
    to: String,
}

impl Tool for Move {
    const SPEC: Spec = Spec::changes("move", "Move").of(Kind::Edit);

    fn subject(&self) -> String {
        format!("{} → {}", self.path, self.to)
    }

    fn accesses(&self, cx: &Context) -> Result<Vec<Access>> {
        moving(cx, &self.path, &self.to)
    }

    async fn action(&self, cx: &Context<'_>) -> Result<Action> {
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
    const SPEC: Spec = Spec::changes("remove", "Remove").of(Kind::Edit);

    fn subject(&self) -> String {
        self.path.clone()
    }

    fn accesses(&self, cx: &Context) -> Result<Vec<Access>> {
        removing(cx, &self.path)
    }

    async fn action(&self, cx: &Context<'_>) -> Result<Action> {
        let buffers = cx.workspace.buffers(false).await?;
        let mut changes = removals(cx, &self.path)?;
        // The editor's swap files go with their buffers, and must not come back with a rewind.
        changes.retain(|change| buffers.values().all(|buffer| buffer.swap != change.path()));
        Ok(Action::Change(changes))
    }
}

/// The files, links and empty folders at or below `path`, each as its path from there.
fn leaves(path: &Path, most: usize) -> Result<Vec<PathBuf>> {
    let mut found: Vec<PathBuf> = Vec::new();
    for member in members(path) {
        let member = member?.strip_prefix(path)?.to_owned();
        if found.last().is_some_and(|folder| member.starts_with(folder)) {
            found.pop();
        }
        found.push(member);
        ensure!(
            found.len() <= most,
            "the folder has over {most} files, too many for this tool. Use run_command"
        );
    }
    Ok(found)
}

fn below(place: &Place, member: &Path) -> Place {
    let join = |base: &Path| base.iter().chain(member).collect();
    Place { named: join(&place.named), real: join(&place.real) }
}

/// A moved file could be read under its new name, so moving it is reading it.
pub(super) fn moving(cx: &Context, from: &str, to: &str) -> Result<Vec<Access>> {
    let from = cx.workspace.entry(from);
    let to = cx.workspace.entry(to);
    let uses = [(Use::Read, &from), (Use::Edit, &from), (Use::Create, &to)];
    let each = |member: PathBuf| uses.map(|(usage, place)| Access::File(usage, below(place, &member)));
    Ok(leaves(&from.real, MOST_MOVED)?.into_iter().flat_map(each).collect())
}

pub(super) fn moves(cx: &Context, from: &str, to: &str) -> Result<Vec<Change>> {
    let from = cx.workspace.entry(from);
    let to = cx.workspace.entry(to);
    ensure!(from.real.symlink_metadata().is_ok(), cx.workspace.missing(&from.real));
    ensure!(to.real.symlink_metadata().is_err(), "{} exists already", cx.workspace.name(&to.real));
    ensure!(!to.real.starts_with(&from.real), "a path cannot be moved into itself");
    ensure!(!cx.workspace.folders.root.starts_with(&from.real), "the project itself is not moved");
    Ok(vec![Change::Move { from: from.real, to: to.real }])
}

pub(super) fn removing(cx: &Context, path: &str) -> Result<Vec<Access>> {
    let place = cx.workspace.entry(path);
    ensure!(!cx.workspace.folders.root.starts_with(&place.real), "the project itself is not removed");
    // What the model may not read, it is in no position to throw away.
    let each =
        |member: PathBuf| [Use::Read, Use::Delete].map(|usage| Access::File(usage, below(&place, &member)));
    Ok(leaves(&place.real, MOST_REMOVED)?.into_iter().flat_map(each).collect())
}

pub(super) fn removals(cx: &Context, path: &str) -> Result<Vec<Change>> {
    let place = cx.workspace.entry(path);
    ensure!(place.real.symlink_metadata().is_ok(), cx.workspace.missing(&place.real));
    let mut paths: Vec<PathBuf> =
        leaves(&place.real, MOST_REMOVED)?.iter().map(|leaf| below(&place, leaf).real).collect();
    if is_folder(&place.real) {
        paths.retain(|path| !is_folder(path));
        paths.push(place.real);
    }
    Ok(paths.into_iter().map(|path| Change::Remove { path }).collect())
}
