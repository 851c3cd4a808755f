//! What the editor's language servers know.

use super::search::listing;
use super::{Action, Context, Needs, Spec, Tool, files};
use crate::policy::{Access, Place};
use crate::protocol::{Change, ToolResult};
use crate::text::document::strays;
use crate::text::{clip, count};
use crate::workspace::lsp::{self, Answer};
use anyhow::{Context as _, Result, bail, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::path::PathBuf;

const MOST_PLACES: usize = 200;
const LONGEST_HOVER: usize = 8000;

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Spot {
    path: String,
    line: usize,
    /// A name on that line.
    symbol: String,
}

impl Spot {
    async fn ask(&self, cx: &Context<'_>, method: &str, params: Value) -> Result<Answer> {
        let (path, row) = (cx.workspace.place(&self.path).real, self.line.saturating_sub(1));
        let text = cx.workspace.read_existing(&path).await?.text;
        let line =
            text.lines().nth(row).with_context(|| format!("{} has no line {}", self.path, self.line))?;
        let in_name = |c: char| c.is_alphanumeric() || c == '_';
        let stands_alone = |at: &usize| {
            !line[..*at].ends_with(in_name) && !line[at + self.symbol.len()..].starts_with(in_name)
        };
        let at = line.match_indices(&self.symbol).map(|(at, _)| at).find(stands_alone);
        let at = at.with_context(|| {
            format!("`{}` is not on line {}, which is: {}", self.symbol, self.line, clip::start(line, 200))
        })?;
        let own = self.symbol.rfind(['.', ':']).map_or(0, |owner| owner + 1);
        cx.workspace.ask_lsp(&format!("textDocument/{method}"), &path, row, &line[..at + own], params).await
    }

    /// The places that the model may know of, with their lines where it may read those unasked.
    async fn places(&self, cx: &Context<'_>, method: &str, params: Value) -> Result<Action> {
        let answer = self.ask(cx, method, params).await?.result;
        let mut places = lsp::locations(&answer);
        places.retain(|place| cx.policy.sweeps(&Place::at(&place.file)));
        let has_places = answer.as_array().map_or(answer.is_object(), |places| !places.is_empty());
        ensure!(
            !has_places || !places.is_empty(),
            "the language server names only places that are secret, denied or in no file"
        );
        places.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
        places.dedup_by(|a, b| (&a.file, a.line) == (&b.file, b.line));
        let mut lines = Vec::new();
        for in_file in places[..places.len().min(MOST_PLACES)].chunk_by(|a, b| a.file == b.file) {
            let path = &in_file[0].file;
            let file =
                if cx.policy.volunteers(&Place::at(path)) { cx.workspace.read(path).await? } else { None };
            let text: Vec<&str> = file.iter().flat_map(|file| file.text.lines()).collect();
            let quoted = |line: usize| clip::start(text.get(line - 1).map_or("", |line| line.trim()), 200);
            lines.extend(
                in_file.iter().map(|place| {
                    format!("{}:{}:{}", cx.workspace.name(path), place.line, quoted(place.line))
                }),
            );
        }
        Ok(listing(places.len(), "place", lines))
    }

    async fn hover(&self, cx: &Context<'_>) -> Result<Action> {
        // Servers hold this answer back until they have read the project, where a hover gets a placeholder.
        let definition = self.ask(cx, "definition", json!({})).await;
        // A hover quotes the definition, wherever that is.
        if !cx.policy.deny.is_empty() {
            let places = lsp::locations(&definition?.result);
            ensure!(
                places.iter().all(|place| cx.policy.hides(&Place::at(&place.file)).is_none()),
                "it is defined in a file that a rule denies"
            );
        }
        let contents = self.ask(cx, "hover", json!({})).await?.result["contents"].take();
        let parts = contents.as_array().map_or(std::slice::from_ref(&contents), Vec::as_slice);
        let text = parts
            .iter()
            .filter_map(|part| part.get("value").unwrap_or(part).as_str())
            .collect::<Vec<_>>()
            .join("\n");
        let text = if text.is_empty() { "The language server knows nothing of it." } else { &text };
        Ok(Action::Done(ToolResult::done(
            count(text.lines().count(), "line"),
            clip::start(text, LONGEST_HOVER),
        )))
    }
}

macro_rules! lookup {
    ($(#[$about:meta])* $tool:ident, $name:literal, $verb:literal, |$spot:ident, $cx:ident| $act:expr) => {
        $(#[$about])*
        #[derive(Serialize, Deserialize, JsonSchema)]
        pub struct $tool(Spot);

        impl Tool for $tool {
            const SPEC: Spec = Spec::reads($name, $verb).with(Needs::Lsp);

            fn subject(&self) -> String {
                self.0.symbol.clone()
            }

            fn accesses(&self, cx: &Context) -> Result<Vec<Access>> {
                Ok(cx.reading(&self.0.path))
            }

            async fn action(&self, $cx: &Context<'_>) -> Result<Action> {
                let $spot = &self.0;
                $act.await
            }
        }
    };
}

lookup!(
    /// Ask the language server where a name is defined.
    Definition,
    "definition",
    "Definition of",
    |spot, cx| spot.places(cx, "definition", json!({}))
);
lookup!(
    /// Ask the language server where a name is used.
    References,
    "references",
    "References to",
    |spot, cx| spot.places(cx, "references", json!({"context": {"includeDeclaration": true}}))
);
lookup!(
    /// Ask the language server for a name's type and documentation.
    Hover,
    "hover",
    "About",
    |spot, cx| spot.hover(cx)
);

/// Rename a symbol everywhere, through the language server.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Rename {
    #[serde(flatten)]
    spot: Spot,
    new_name: String,
    /// Only the server knows which files the call touches, so it is asked before the gate decides.
    #[serde(skip)]
    changes: Vec<Change>,
}

impl Tool for Rename {
    const SPEC: Spec = Spec::changes("rename", "Rename").with(Needs::Lsp);

    fn subject(&self) -> String {
        format!("{} to {}", self.spot.symbol, self.new_name)
    }

    async fn fill_defaults(&mut self, cx: &Context<'_>) -> Result<()> {
        ensure!(
            cx.policy.volunteers(&cx.workspace.place(&self.spot.path)),
            "{} may not be read unasked",
            self.spot.path
        );
        ensure!(cx.chat.state().staged().is_empty(), "the language server cannot see staged edits");
        let asked = self.spot.ask(cx, "rename", json!({"newName": self.new_name}));
        let Answer { encoding, result, .. } =
            cx.signals.stop.run_until_cancelled(asked).await.context("the user stopped it")??;
        let listed = result["changes"]
            .as_object()
            .into_iter()
            .flatten()
            .map(|(uri, edits)| json!({"textDocument": {"uri": uri}, "edits": edits}));
        let steps: Vec<Value> =
            result["documentChanges"].as_array().cloned().unwrap_or_else(|| listed.collect());
        let file =
            |uri: &Value| lsp::file_of(uri).context("the language server named something that is no file");
        let (mut texts, mut moves) = (BTreeMap::new(), Vec::<(PathBuf, PathBuf)>::new());
        for step in steps {
            match step["kind"].as_str() {
                Some("rename") => moves.push((file(&step["oldUri"])?, file(&step["newUri"])?)),
                Some(kind) => {
                    bail!("the language server wants to {kind} a file, which a rename here cannot do")
                }
                None => {
                    let path = file(&step["textDocument"]["uri"])?;
                    let path =
                        moves.iter().find(|(_, to)| *to == path).map_or(path, |(from, _)| from.clone());
                    if !texts.contains_key(&path) {
                        let text = cx.workspace.read_existing(&path).await?.text;
                        texts.insert(path.clone(), (text.clone(), text));
                    }
                    let (_, after) = texts.get_mut(&path).expect("it was just added");
                    *after = encoding.apply(after, step["edits"].as_array().map_or(&[], Vec::as_slice))?;
                }
            }
        }
        self.changes.extend(texts.into_iter().map(|(path, (before, after))| Change::Write {
            path,
            before: Some(before),
            after,
        }));
        for (from, to) in moves {
            self.changes.extend(files::moves(cx, &strays::name_of(&from), &strays::name_of(&to))?);
        }
        ensure!(!self.changes.is_empty(), "the language server found nothing to rename there");
        Ok(())
    }

    fn accesses(&self, cx: &Context) -> Result<Vec<Access>> {
        super::edit::accesses_of(cx, &self.changes)
    }

    async fn action(&self, _: &Context<'_>) -> Result<Action> {
        Ok(Action::Change(self.changes.clone()))
    }
}
