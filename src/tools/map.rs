use super::{Action, Context, Spec, Tool};
use crate::policy::{Access, Place};
use crate::protocol::ToolResult;
use crate::symbols::{Symbol, map};
use crate::text::{clip, count};
use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::Path;

const USUAL_TOKENS: usize = 2000;
const MOST_TOKENS: usize = 12_000;
const LONGEST_SIGNATURE: usize = 140;
/// So that one large file does not fill the map.
const MOST_PER_FILE: usize = 12;

/// Outline the project, a folder or a file: its most used definitions, with line numbers. Start here in unknown code.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RepoMap {
    #[serde(default = "super::search::here")]
    path: String,
    /// Words to favour in names and paths.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    focus: String,
    /// 2000 unless given.
    #[serde(skip_serializing_if = "Option::is_none")]
    tokens: Option<usize>,
}

/// One file's part of the map.
struct Section {
    source: String,
    /// By row.
    signatures: BTreeMap<usize, String>,
}

impl Tool for RepoMap {
    const SPEC: Spec = Spec::reads("repo_map", "Map");

    fn subject(&self) -> String {
        self.path.clone()
    }

    fn accesses(&self, cx: &Context) -> Result<Vec<Access>> {
        Ok(cx.reading(&self.path))
    }

    async fn action(&self, cx: &Context<'_>) -> Result<Action> {
        let folder = cx.workspace.place(&self.path).real;
        let focus = self.focus.to_lowercase();
        ensure!(folder.exists(), cx.workspace.missing(&folder));
        let outlines = cx.symbols.outlines(cx.workspace).await?;
        let unsaved = cx.workspace.buffers(true).await?;
        let tokens = self.tokens.unwrap_or(USUAL_TOKENS).min(MOST_TOKENS);
        let focus: Vec<&str> = focus.split([' ', ',']).filter(|word| !word.is_empty()).take(8).collect();
        let ranked = tokio::task::block_in_place(|| {
            map::ranked(&outlines, &cx.workspace.folders.root, &folder, &focus, tokens)
        });
        let is_small =
            outlines.iter().filter(|outline| outline.path.starts_with(&folder)).count() <= MOST_PER_FILE;

        let mut room = crate::model::conversation::bytes_for(tokens as u64);
        let mut files: BTreeMap<&Path, Section> = BTreeMap::new();
        for (outline, symbol) in
            ranked.iter().filter(|(outline, _)| cx.policy.sweeps(&Place::at(&outline.path)))
        {
            let mut cost = 0;
            if !files.contains_key(&*outline.path) {
                let Ok(Some(file)) = cx.workspace.read_among(&unsaved, &outline.path).await else { continue };
                files.insert(&outline.path, Section { source: file.text, signatures: BTreeMap::new() });
                cost = cx.workspace.name(&outline.path).len() + 1;
            }
            let Section { source, signatures } = files.get_mut(&*outline.path).expect("it was just added");
            if is_small || signatures.len() < MOST_PER_FILE {
                let line = signature(source, symbol);
                let Some(left) = room.checked_sub(cost + line.len()) else { break };
                room = left;
                signatures.insert(symbol.rows().start, line);
            }
        }
        files.retain(|_, section| !section.signatures.is_empty());
        let mut output = String::new();
        for (path, section) in &files {
            output += &format!("{}\n", cx.workspace.name(path));
            output.extend(section.signatures.values().map(String::as_str));
        }
        if files.is_empty() {
            output += "No definitions were found. Use list_dir and grep.";
        }
        Ok(Action::Done(ToolResult::done(count(files.len(), "file"), output)))
    }
}

fn signature(text: &str, symbol: &Symbol) -> String {
    let own = symbol.own_name();
    let rows = symbol.rows();
    let mut opening = text.lines().enumerate().skip(rows.start).take(rows.len().min(5));
    let (row, line) = opening.find(|(_, line)| line.contains(own)).unwrap_or((rows.start, own));
    let owner = symbol.name.strip_suffix(own).unwrap_or_default().trim_end_matches(['.', ':']);
    let remark = if line.contains(owner) { String::new() } else { format!(" (in {owner})") };
    let shown = clip::start(line.trim().trim_end_matches([' ', '{']), LONGEST_SIGNATURE);
    format!("  {}: {shown}{remark}\n", row + 1)
}
