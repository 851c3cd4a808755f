//! Asking the editor's language servers.

mod edits;
mod results;

pub use edits::{Encoding, FileStep};

use super::Workspace;
use crate::protocol::{EditorRequest, Location};
use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

const REQUEST_MILLISECONDS: u64 = 15_000;
const DIAGNOSTICS_MILLISECONDS: u64 = 2_000;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Answer {
    pub encoding: Encoding,
    pub result: Value,
    error: Option<String>,
}

/// What the servers have to say about some files.
#[derive(Deserialize)]
pub struct Findings {
    pub checks: Vec<Check>,
    pub found: Vec<Location>,
}

/// One server's part in that, for one file.
#[derive(Deserialize)]
pub struct Check {
    #[serde(with = "crate::text::document::strays::path")]
    pub file: PathBuf,
    pub server: String,
    /// It has reported on the file's present text.
    pub is_answered: bool,
}

impl Answer {
    pub fn is_empty(&self) -> bool {
        match &self.result {
            Value::Array(items) => items.is_empty(),
            other => other.is_null(),
        }
    }
}

impl Workspace {
    pub fn has_lsp(&self) -> bool {
        self.editor.as_ref().is_some_and(|editor| editor.has_lsp())
    }

    /// A request about the place right after `before`, the start of a file's `row`.
    pub async fn ask_lsp(
        &self,
        method: &str,
        path: &Path,
        row: usize,
        before: &str,
        params: Value,
    ) -> Result<Answer> {
        let editor = self.editor.as_ref().context("there is no editor")?;
        // Servers know the buffers, which must therefore be as the disk is.
        self.refresh(&self.buffers(false).await?).await?;
        let position = |encoding: Encoding| json!({"line": row, "character": encoding.column_after(before)});
        let positions = json!({
            "utf-8": position(Encoding::Bytes),
            "utf-16": position(Encoding::Units),
            "utf-32": position(Encoding::Characters),
        });
        let request = EditorRequest::Lsp {
            method: method.to_owned(),
            path: Some(path.to_owned()),
            positions,
            params,
            wait: REQUEST_MILLISECONDS,
        };
        let answers: Vec<Answer> = editor.ask(request).await?;
        // A result is better than an error, and an error says more than nothing.
        match answers.into_iter().min_by_key(|answer| (answer.is_empty(), answer.error.is_none())) {
            None => bail!("no language server offers this for {}. Use grep", self.name(path)),
            Some(Answer { error: Some(error), .. }) => bail!("the language server failed: {error}"),
            Some(answer) => Ok(answer),
        }
    }

    /// What the running servers find in `wait` milliseconds.
    pub async fn lsp_symbols(&self, query: &str, wait: u64) -> Result<Vec<Location>> {
        let Some(editor) = self.editor.as_ref().filter(|editor| editor.has_lsp()) else {
            return Ok(Vec::new());
        };
        let request = EditorRequest::Lsp {
            method: "workspace/symbol".to_owned(),
            path: None,
            positions: Value::Null,
            params: json!({"query": query}),
            wait,
        };
        let answers: Vec<Answer> = editor.ask(request).await?;
        Ok(answers.iter().flat_map(Answer::locations).collect())
    }

    /// Loads the file, and gives whether a language server looks after it.
    pub async fn is_served(&self, path: &Path) -> Result<bool> {
        let editor = self.editor.as_ref().context("there is no editor")?;
        editor.ask(EditorRequest::Open { path: path.to_owned(), wait: REQUEST_MILLISECONDS }).await
    }

    /// Gives servers their time to look at what was reloaded last.
    pub async fn await_fresh_diagnostics(&self) {
        let reloaded = *self.last_reload.lock().unwrap();
        if let Some(reloaded) = reloaded {
            tokio::time::sleep_until(reloaded + Duration::from_millis(DIAGNOSTICS_MILLISECONDS)).await;
        }
    }

    /// Asks about these files, and gives the servers as long as for any request.
    pub async fn check(&self, paths: Vec<PathBuf>) -> Result<Findings> {
        let editor = self.editor.as_ref().context("there is no editor")?;
        editor.ask(EditorRequest::AwaitDiagnostics { paths, wait: REQUEST_MILLISECONDS }).await
    }

    /// Gives servers a short time to look at these files, and names those that have not.
    pub async fn silent_servers(&self, paths: Vec<PathBuf>) -> Result<BTreeSet<String>> {
        let Some(editor) = self.editor.as_ref().filter(|editor| editor.has_lsp() && !paths.is_empty()) else {
            return Ok(BTreeSet::new());
        };
        let request = EditorRequest::AwaitDiagnostics { paths, wait: DIAGNOSTICS_MILLISECONDS };
        let checks = editor.ask::<Findings>(request).await?.checks;
        Ok(checks.into_iter().filter(|check| !check.is_answered).map(|check| check.server).collect())
    }

    /// All errors and warnings, after a short wait for servers to look at the files in `awaited`.
    pub async fn diagnostics(&self, awaited: Vec<PathBuf>) -> Result<Vec<Location>> {
        let Some(editor) = self.editor.as_ref().filter(|editor| editor.has_lsp()) else {
            return Ok(Vec::new());
        };
        self.silent_servers(awaited).await?;
        editor.ask(EditorRequest::Diagnostics).await
    }
}
