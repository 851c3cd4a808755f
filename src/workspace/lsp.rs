//! Asking the editor's language servers, and reading their answers.

use super::{Workspace, paths};
use crate::protocol::{EditorRequest, Location};
use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

const REQUEST_MILLISECONDS: u64 = 15_000;
const DIAGNOSTICS_MILLISECONDS: u64 = 2_000;

/// What a server counts columns in.
#[derive(Clone, Copy, Default, Deserialize)]
pub enum Encoding {
    #[serde(rename = "utf-8")]
    Bytes,
    #[default]
    #[serde(rename = "utf-16")]
    Units,
    #[serde(rename = "utf-32")]
    Characters,
}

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

impl Encoding {
    fn width(self, c: char) -> usize {
        match self {
            Self::Bytes => c.len_utf8(),
            Self::Units => c.len_utf16(),
            Self::Characters => 1,
        }
    }

    /// `text` with a list of the protocol's edits made.
    pub fn apply(self, text: &str, edits: &[Value]) -> Result<String> {
        let starts: Vec<usize> =
            [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        let offset = |position: &Value| {
            let start = starts.get(position["line"].as_u64()? as usize).copied().unwrap_or(text.len());
            let mut left = position["character"].as_u64()? as usize;
            let passed = text[start..].chars().take_while(|c| {
                *c != '\n' && left.checked_sub(self.width(*c)).map(|rest| left = rest).is_some()
            });
            Some(start + passed.map(char::len_utf8).sum::<usize>())
        };
        let span = |edit: &Value| {
            Some((
                offset(&edit["range"]["start"])?,
                offset(&edit["range"]["end"])?,
                crate::text::document::to_lf(edit["newText"].as_str()?),
            ))
        };
        let mut spans: Vec<_> = edits
            .iter()
            .map(span)
            .collect::<Option<_>>()
            .context("the language server's edit cannot be read")?;
        spans.sort_by_key(|span| span.0);
        let (mut edited, mut kept_from) = (String::new(), 0);
        for (start, end, new) in spans {
            ensure!(kept_from <= start && start <= end, "the language server's edits overlap");
            edited.extend([&text[kept_from..start], &new]);
            kept_from = end;
        }
        Ok(edited + &text[kept_from..])
    }
}

pub fn file_of(uri: &Value) -> Option<PathBuf> {
    Some(paths::resolved(&reqwest::Url::parse(uri.as_str()?).ok()?.to_file_path().ok()?))
}

/// From any of the forms that a place can have. A symbol's name becomes the text.
pub fn locations(result: &Value) -> Vec<Location> {
    let location = |item: &Value| {
        let place = item.get("location").unwrap_or(item);
        let range = place.get("targetSelectionRange").unwrap_or(&place["range"]);
        let (line, text) = (
            range["start"]["line"].as_u64().unwrap_or(0) as usize + 1,
            item["name"].as_str().unwrap_or_default().to_owned(),
        );
        Some(Location { file: file_of(place.get("targetUri").unwrap_or(&place["uri"]))?, line, text })
    };
    result
        .as_array()
        .map_or(std::slice::from_ref(result), Vec::as_slice)
        .iter()
        .filter_map(location)
        .collect()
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
        let column = |encoding: Encoding| json!({"line": row, "character": before.chars().map(|c| encoding.width(c)).sum::<usize>()});
        let positions = json!({"utf-8": column(Encoding::Bytes), "utf-16": column(Encoding::Units), "utf-32": column(Encoding::Characters)});
        let request = EditorRequest::Lsp {
            method: method.to_owned(),
            path: Some(path.to_owned()),
            positions,
            params,
            wait: REQUEST_MILLISECONDS,
        };
        let answers: Vec<Answer> = editor.ask(request).await?;
        let is_empty =
            |answer: &Answer| answer.result.as_array().map_or(answer.result.is_null(), Vec::is_empty);
        match answers.into_iter().min_by_key(|answer| (is_empty(answer), answer.error.is_none())) {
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
        let (method, params) = ("workspace/symbol".to_owned(), json!({"query": query}));
        let answers: Vec<Answer> = editor
            .ask(EditorRequest::Lsp { method, path: None, positions: Value::Null, params, wait })
            .await?;
        Ok(answers.iter().flat_map(|answer| locations(&answer.result)).collect())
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_count_in_the_servers_encoding() {
        for (encoding, column) in [(Encoding::Bytes, 7), (Encoding::Units, 4), (Encoding::Characters, 3)] {
            let range =
                json!({"start": {"line": 1, "character": column}, "end": {"line": 1, "character": 99}});
            assert_eq!(
                encoding.apply("a\né🙂 old\nb", &[json!({"range": range, "newText": "new"})]).unwrap(),
                "a\né🙂 new\nb"
            );
        }
    }
}
