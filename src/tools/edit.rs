use super::{Action, Context, Kind, Spec, Tool, files};
use crate::policy::{Access, Use};
use crate::protocol::Change;
use crate::text::document::{strays, to_lf, with_strays_of};
use crate::text::{count, patch, replace};
use anyhow::{Context as _, Result, bail, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// Changing a file shows something of what it holds, so that is a read too.
pub(super) fn writing(cx: &Context, path: &str) -> Vec<Access> {
    let place = cx.workspace.place(path);
    if place.real.exists() { editing(cx, path) } else { vec![Access::File(Use::Create, place)] }
}

fn editing(cx: &Context, path: &str) -> Vec<Access> {
    [Use::Read, Use::Edit].map(|usage| Access::File(usage, cx.workspace.place(path))).into()
}

/// Create a file, with its folders, or replace all of one that you have read. To change part of a file,
/// use replace_in_file.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WriteFile {
    path: String,
    content: String,
}

impl Tool for WriteFile {
    const SPEC: Spec = Spec::changes("write_file", "Write").of(Kind::Edit);

    fn subject(&self) -> String {
        self.path.clone()
    }

    fn accesses(&self, cx: &Context) -> Result<Vec<Access>> {
        Ok(writing(cx, &self.path))
    }

    async fn action(&self, cx: &Context<'_>) -> Result<Action> {
        ensure!(!self.path.ends_with('/'), "`path` names a folder; folders are made along with their files");
        let path = cx.workspace.place(&self.path).real;
        let before = cx.workspace.read(&path).await?.map(|file| file.text);
        let after = match &before {
            None => self.content.clone(),
            Some(text) if cx.has_seen(&path, text) => with_strays_of(text, &to_lf(&self.content)),
            Some(_) => bail!(
                "{} has text that you have not seen. Read all of it first, or use replace_in_file",
                self.path
            ),
        };
        Ok(Action::Change(vec![Change::Write { path, before, after }]))
    }
}

/// Replace exact text in a file. `old` must occur once, with the file's own indentation; include
/// neighbouring lines to make it unique.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReplaceInFile {
    path: String,
    old: String,
    new: String,
    /// Replace every occurrence.
    #[serde(default)]
    all: bool,
}

impl Tool for ReplaceInFile {
    const SPEC: Spec = Spec::changes("replace_in_file", "Edit").of(Kind::Edit);

    fn subject(&self) -> String {
        self.path.clone()
    }

    fn accesses(&self, cx: &Context) -> Result<Vec<Access>> {
        Ok(editing(cx, &self.path))
    }

    async fn action(&self, cx: &Context<'_>) -> Result<Action> {
        let path = cx.workspace.place(&self.path).real;
        let before = cx.workspace.read_existing(&path).await?.text;
        let after = replace::replace(&before, &to_lf(&self.old), &to_lf(&self.new), self.all)?;
        Ok(Action::Change(vec![Change::Write { path, before: Some(before), after }]))
    }
}

/// An inline edit. Rules and hooks see a `replace_in_file`, but its place is the selection, not a search.
#[derive(Serialize)]
pub struct RangeEdit {
    pub path: String,
    pub old: String,
    pub new: String,
    #[serde(skip)]
    pub change: Change,
}

impl Tool for RangeEdit {
    const SPEC: Spec = ReplaceInFile::SPEC;

    fn subject(&self) -> String {
        self.path.clone()
    }

    fn accesses(&self, cx: &Context) -> Result<Vec<Access>> {
        Ok(editing(cx, &self.path))
    }

    async fn action(&self, _: &Context<'_>) -> Result<Action> {
        Ok(Action::Change(vec![self.change.clone()]))
    }
}

/// Apply a unified diff to one or more files: all of it or none. Give each hunk a few exact context
/// lines; line counts are ignored. /dev/null as one side creates or deletes a file.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ApplyPatch {
    patch: String,
}

impl Tool for ApplyPatch {
    const SPEC: Spec = Spec::changes("apply_patch", "Patch").of(Kind::Edit);

    fn subject(&self) -> String {
        let files = patch::parse(&self.patch).unwrap_or_default();
        let names: BTreeSet<String> = files.into_iter().filter_map(|file| file.to.or(file.from)).collect();
        if names.len() > 1 { count(names.len(), "file") } else { names.into_iter().collect() }
    }

    fn accesses(&self, cx: &Context) -> Result<Vec<Access>> {
        let mut accesses = Vec::new();
        for file in patch::parse(&self.patch)? {
            match (&file.from, &file.to) {
                (Some(from), None) => accesses.extend(files::removing(cx, from)?),
                (Some(from), Some(to)) if from == to && file.only_adds() => accesses.extend(writing(cx, to)),
                (Some(from), Some(to)) => {
                    accesses.extend(editing(cx, from));
                    if from != to {
                        accesses.extend(files::moving(cx, from, to)?);
                    }
                }
                (None, to) => accesses.extend(writing(cx, to.as_ref().context("both sides are /dev/null")?)),
            }
        }
        Ok(accesses)
    }

    async fn action(&self, cx: &Context<'_>) -> Result<Action> {
        let mut changes: Vec<Change> = Vec::new();
        for file in patch::parse(&self.patch)? {
            let name = file.from.as_ref().or(file.to.as_ref()).context("both sides are /dev/null")?;
            let Some(to) = &file.to else {
                let is_folder = crate::workspace::is_folder(&cx.workspace.entry(name).real);
                ensure!(!is_folder, "{name} is a folder, and a patch deletes only files. Use remove");
                if file.edits_text() {
                    let text = cx.workspace.read_existing(&cx.workspace.place(name).real).await?.text;
                    file.apply(&text).with_context(|| format!("nothing was changed: {name}"))?;
                }
                changes.extend(files::removals(cx, name)?);
                continue;
            };
            let path = cx.workspace.place(name).real;
            let failed = || format!("nothing was changed: {name}");
            match changes.iter_mut().find(|change| change.path() == path) {
                // Models like to give a file's hunks under several headers.
                Some(Change::Write { after, .. }) if file.from.is_some() => {
                    *after = file.apply(after).with_context(failed)?
                }
                Some(_) => bail!("the patch has {name} twice. To replace a whole file, use write_file"),
                None if file.edits_text() || file.from.is_none() => {
                    let before = cx.workspace.read(&path).await?.map(|file| file.text);
                    ensure!(before.is_some() || file.only_adds(), cx.workspace.missing(&path));
                    ensure!(
                        before.is_none() || file.from.is_some(),
                        "{name} exists already, so it cannot be created"
                    );
                    let after = file.apply(before.as_deref().unwrap_or_default()).with_context(failed)?;
                    changes.push(Change::Write { path, before, after });
                }
                None => ensure!(name != to, "the patch has no hunk for {name}"),
            }
            if name != to {
                changes.extend(files::moves(cx, name, to)?);
            }
        }
        Ok(Action::Change(changes))
    }
}

/// Changes that were worked out earlier. Rules and hooks see an `apply_patch`.
#[derive(Serialize)]
pub struct ChangeSet {
    patch: String,
    #[serde(skip)]
    changes: Vec<Change>,
}

impl ChangeSet {
    pub fn of(changes: Vec<Change>, workspace: &crate::workspace::Workspace) -> Self {
        let section = |change: &Change| {
            let name = workspace.name(change.path());
            match change {
                Change::Write { before, after, .. } => format!(
                    "--- {name}\n+++ {name}\n{}",
                    crate::text::hunks::unified(before.as_deref().unwrap_or_default(), after)
                ),
                Change::Move { to, .. } => format!("--- {name}\n+++ {}\n", workspace.name(to)),
                _ => format!("--- {name}\n+++ /dev/null\n"),
            }
        };
        Self { patch: changes.iter().map(section).collect(), changes }
    }
}

impl Tool for ChangeSet {
    const SPEC: Spec = Spec::changes(ApplyPatch::SPEC.name, "Apply");

    fn subject(&self) -> String {
        count(self.changes.iter().map(Change::path).collect::<BTreeSet<_>>().len(), "file")
    }

    fn accesses(&self, cx: &Context) -> Result<Vec<Access>> {
        accesses_of(cx, &self.changes)
    }

    async fn action(&self, _: &Context<'_>) -> Result<Action> {
        Ok(Action::Change(self.changes.clone()))
    }
}

pub(super) fn accesses_of(cx: &Context, changes: &[Change]) -> Result<Vec<Access>> {
    let mut accesses = Vec::new();
    for change in changes {
        let path = strays::name_of(change.path());
        accesses.extend(match change {
            Change::Move { to, .. } => files::moving(cx, &path, &strays::name_of(to))?,
            Change::Remove { .. } => files::removing(cx, &path)?,
            _ => writing(cx, &path),
        });
    }
    Ok(accesses)
}
