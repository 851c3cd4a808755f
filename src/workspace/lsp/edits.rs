//! The edits that language servers answer with.

use super::Answer;
use super::results::{Position, Range, file_of};
use crate::text::document::to_lf;
use crate::text::lenient::{self, shapes};
use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::{Map, Value};
use std::path::PathBuf;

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

shapes! {
    /// Its lists stay raw at first, so that an item which cannot be read is an error, not left out.
    #[serde(rename_all = "camelCase")]
    struct WorkspaceEdit {
        document_changes: Option<Vec<Value>>,
        changes: Map<String, Value>,
    }

    #[serde(rename_all = "camelCase")]
    struct DocumentChange {
        kind: Option<String>,
        old_uri: String,
        new_uri: String,
        text_document: Document,
        edits: Vec<Value>,
    }

    struct Document {
        uri: String,
    }

    #[serde(rename_all = "camelCase")]
    pub struct TextEdit {
        range: Range,
        new_text: Option<String>,
    }
}

pub enum FileStep {
    Edit { path: PathBuf, edits: Vec<TextEdit> },
    Move { from: PathBuf, to: PathBuf },
}

/// An edit in bytes.
struct Splice {
    start: usize,
    end: usize,
    text: String,
}

impl Answer {
    /// What a rename is to do, in order.
    pub fn file_steps(&self) -> Result<Vec<FileStep>> {
        let edit: WorkspaceEdit = lenient::read(&self.result);
        let mut steps = Vec::new();
        if let Some(changes) = edit.document_changes {
            for change in &changes {
                steps.push(FileStep::of(lenient::read(change))?);
            }
        } else {
            for (uri, edits) in &edit.changes {
                steps.push(FileStep::edit(uri, &lenient::read::<Vec<Value>>(edits))?);
            }
        }
        Ok(steps)
    }
}

impl FileStep {
    fn of(change: DocumentChange) -> Result<Self> {
        match change.kind.as_deref() {
            None => Self::edit(&change.text_document.uri, &change.edits),
            Some("rename") => Ok(Self::Move { from: file(&change.old_uri)?, to: file(&change.new_uri)? }),
            Some(kind) => bail!("the language server wants to {kind} a file, which a rename here cannot do"),
        }
    }

    fn edit(uri: &str, edits: &[Value]) -> Result<Self> {
        Ok(Self::Edit { path: file(uri)?, edits: edits.iter().map(lenient::read).collect() })
    }
}

fn file(uri: &str) -> Result<PathBuf> {
    file_of(uri).context("the language server named something that is no file")
}

impl Encoding {
    fn width(self, c: char) -> usize {
        match self {
            Self::Bytes => c.len_utf8(),
            Self::Units => c.len_utf16(),
            Self::Characters => 1,
        }
    }

    pub(super) fn column_after(self, before: &str) -> usize {
        before.chars().map(|c| self.width(c)).sum()
    }

    /// The bytes before a column in the first line of `text`. A column beyond the line means its end.
    fn offset_of(self, column: usize, text: &str) -> usize {
        let mut passed = 0;
        for (at, c) in text.char_indices() {
            passed += self.width(c);
            if c == '\n' || passed > column {
                return at;
            }
        }
        text.len()
    }

    /// `text` with the edits made.
    pub fn apply(self, text: &str, edits: &[TextEdit]) -> Result<String> {
        let mut line_starts = vec![0];
        line_starts.extend(text.match_indices('\n').map(|(at, _)| at + 1));
        let offset = |position: &Position| {
            let start = line_starts.get(position.line?).copied().unwrap_or(text.len());
            Some(start + self.offset_of(position.character?, &text[start..]))
        };
        let splice = |edit: &TextEdit| {
            let text = to_lf(edit.new_text.as_ref()?);
            Some(Splice { start: offset(&edit.range.start)?, end: offset(&edit.range.end)?, text })
        };
        let splices: Option<Vec<Splice>> = edits.iter().map(splice).collect();
        let mut splices = splices.context("the language server's edit cannot be read")?;
        splices.sort_by_key(|splice| splice.start);

        let mut edited = String::new();
        let mut kept_from = 0;
        for splice in splices {
            ensure!(
                kept_from <= splice.start && splice.start <= splice.end,
                "the language server's edits overlap"
            );
            edited.push_str(&text[kept_from..splice.start]);
            edited.push_str(&splice.text);
            kept_from = splice.end;
        }
        Ok(edited + &text[kept_from..])
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn columns_count_in_the_servers_encoding() {
        for (encoding, column) in [(Encoding::Bytes, 7), (Encoding::Units, 4), (Encoding::Characters, 3)] {
            let range =
                json!({"start": {"line": 1, "character": column}, "end": {"line": 1, "character": 99}});
            let edit = lenient::read(&json!({"range": range, "newText": "new"}));

            let edited = encoding.apply("a\né🙂 old\nb", &[edit]).unwrap();

            assert_eq!(edited, "a\né🙂 new\nb");
        }
    }
}
