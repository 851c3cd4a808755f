//! The editor's errors and warnings. Finding none counts only where a server has answered.

use super::{Action, Context, Needs, Spec, Tool};
use crate::policy::Access;
use crate::protocol::{Location, ToolResult};
use crate::text::{clip, count};
use crate::workspace::lsp::{Check, Findings};
use anyhow::{Context as _, Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

const MOST_SHOWN: usize = 200;
const LONGEST_LIST: usize = 1000;

/// The editor's errors and warnings, in a file or a folder's open files.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Diagnostics {
    #[serde(default = "super::search::here")]
    path: String,
}

/// The files to ask about, with their buffers loaded and as the disk is.
async fn prepare(cx: &Context<'_>, path: &Path) -> Result<Vec<PathBuf>> {
    let mut buffers = cx.workspace.buffers(false).await?;
    buffers.retain(|file, _| file.starts_with(path));
    cx.workspace.reload(&buffers).await?;
    if path.is_dir() {
        let is_visible = |file: &PathBuf| cx.policy.sweeps(&cx.workspace.place(file));
        return Ok(buffers.into_keys().filter(is_visible).collect());
    }
    let is_open = buffers.contains_key(path);
    ensure!(is_open || path.exists(), cx.workspace.missing(path));
    if cx.workspace.is_served(path).await? && !is_open {
        // The answer is of no use, but comes only once the server has read the project.
        let _ = cx.workspace.ask_lsp("textDocument/definition", path, 0, "", json!({})).await;
    }
    Ok(vec![path.to_owned()])
}

/// What the servers say now, and what the editor has besides: from linters, and about files that are not open.
async fn findings(cx: &Context<'_>, path: &Path) -> Result<Findings> {
    let files = prepare(cx, path).await?;
    cx.workspace.await_fresh_diagnostics().await;
    let mut findings = cx.workspace.check(files).await?;
    let real = |item: &Location| cx.workspace.place(&item.file).real;
    let covered: BTreeSet<PathBuf> = findings.found.iter().map(real).collect();
    for item in cx.workspace.diagnostics(Vec::new()).await? {
        let file = real(&item);
        if file.starts_with(path) && !covered.contains(&file) {
            findings.found.push(item);
        }
    }
    Ok(findings)
}

/// A line for each server that has not reported on some of the files.
fn silences(cx: &Context, checks: &[Check]) -> Vec<String> {
    let mut files: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for check in checks.iter().filter(|check| !check.is_answered) {
        files.entry(&check.server).or_default().push(cx.workspace.name(&check.file));
    }
    let line = |(server, names): (&str, Vec<String>)| {
        let names = names.join(", ");
        format!(
            "[The server {server} has not answered about {}. Some say nothing of a clean file; build or lint to be sure]",
            clip::start(&names, LONGEST_LIST)
        )
    };
    files.into_iter().map(line).collect()
}

impl Tool for Diagnostics {
    const SPEC: Spec = Spec::reads("diagnostics", "Diagnostics in").with(Needs::Lsp);

    fn subject(&self) -> String {
        self.path.clone()
    }

    fn accesses(&self, cx: &Context) -> Result<Vec<Access>> {
        Ok(cx.reading(&self.path))
    }

    async fn action(&self, cx: &Context<'_>) -> Result<Action> {
        let path = cx.workspace.place(&self.path).real;
        let asked = cx.signals.stop.run_until_cancelled(findings(cx, &path));
        let Findings { checks, found } = asked.await.context("the user stopped it")??;
        if checks.is_empty() && found.is_empty() {
            let what = if path.is_dir() { "an open file in " } else { "" };
            anyhow::bail!("no language server checks {what}{}. Build or lint it", self.path);
        }

        let mut lines: Vec<String> = found.iter().filter_map(|item| cx.remark(item)).collect();
        let total = lines.len();
        if total > MOST_SHOWN {
            lines.truncate(MOST_SHOWN);
            lines.push(format!("[{} more; name a file]", total - MOST_SHOWN));
        }
        if total == 0 && !found.is_empty() {
            lines.push(format!("[{} left out: secret or denied]", count(found.len(), "diagnostic")));
        }
        let silences = silences(cx, &checks);
        let is_unknown = total == 0 && !silences.is_empty();
        let summary = if is_unknown { "no answer".to_owned() } else { count(total, "diagnostic") };
        lines.extend(silences);
        if lines.is_empty() && path.is_dir() {
            let checked: BTreeSet<&PathBuf> = checks.iter().map(|check| &check.file).collect();
            lines.push(format!(
                "Nothing found in {}. No others were checked.",
                count(checked.len(), "open file")
            ));
        } else if lines.is_empty() {
            lines.push("Nothing found.".to_owned());
        }
        Ok(Action::Done(ToolResult::done(summary, lines.join("\n"))))
    }
}
