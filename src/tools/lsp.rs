//! What the editor's language servers know.

use super::search::listing;
use super::{Action, Context, Needs, Spec, Tool, files};
use crate::policy::{Access, Place};
use crate::protocol::{Change, ToolResult};
use crate::text::document::strays;
use crate::text::{clip, count};
use crate::workspace::lsp::{Answer, FileStep};
use anyhow::{Context as _, Result, ensure};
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
        let path = cx.workspace.place(&self.path).real;
        let row = self.line.saturating_sub(1);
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
        let answer = self.ask(cx, method, params).await?;
        let mut places = answer.locations();
        places.retain(|place| cx.policy.sweeps(&Place::at(&place.file)));
        let has_places = answer.result.is_object() || answer.result.is_array() && !answer.is_empty();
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
            for place in in_file {
                lines.push(format!("{}:{}:{}", cx.workspace.name(path), place.line, quoted(place.line)));
            }
        }
        Ok(listing(places.len(), "place", lines))
    }

    async fn hover(&self, cx: &Context<'_>) -> Result<Action> {
        // Servers hold this answer back until they have read the project, where a hover gets a placeholder.
        let definition = self.ask(cx, "definition", json!({})).await;
        // A hover quotes the definition, wherever that is.
        if !cx.policy.deny.is_empty() {
            let places = definition?.locations();
            ensure!(
                places.iter().all(|place| cx.policy.hides(&Place::at(&place.file)).is_none()),
                "it is defined in a file that a rule denies"
            );
        }
        let text = self.ask(cx, "hover", json!({})).await?.hover_text();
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
        let answer = cx.signals.stop.run_until_cancelled(asked).await.context("the user stopped it")??;
        self.changes.extend(changes_in(cx, &answer).await?);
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

struct Rewrite {
    before: String,
    after: String,
}

/// The edits come first, each under its file's old name, and then the moves.
async fn changes_in(cx: &Context<'_>, answer: &Answer) -> Result<Vec<Change>> {
    let mut rewrites: BTreeMap<PathBuf, Rewrite> = BTreeMap::new();
    let mut moves: Vec<(PathBuf, PathBuf)> = Vec::new();
    for step in answer.file_steps()? {
        match step {
            FileStep::Move { from, to } => moves.push((from, to)),
            FileStep::Edit { path, edits } => {
                let moved = moves.iter().find(|(_, to)| *to == path);
                let path = moved.map_or(path, |(from, _)| from.clone());
                let mut rewrite = match rewrites.remove(&path) {
                    Some(begun) => begun,
                    None => {
                        let text = cx.workspace.read_existing(&path).await?.text;
                        Rewrite { before: text.clone(), after: text }
                    }
                };
                rewrite.after = answer.encoding.apply(&rewrite.after, &edits)?;
                rewrites.insert(path, rewrite);
            }
        }
    }
    let mut changes = Vec::new();
    for (path, Rewrite { before, after }) in rewrites {
        changes.push(Change::Write { path, before: Some(before), after });
    }
    for (from, to) in moves {
        changes.extend(files::moves(cx, &strays::name_of(&from), &strays::name_of(&to))?);
    }
    Ok(changes)
}
