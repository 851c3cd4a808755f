//! What the user names with `@`.

use super::{Gatherer, MOST_LOCATIONS, Piece};
use crate::chat::Run;
use crate::gate;
use crate::policy::{Place, Verdict, is_secret};
use crate::protocol::{EditorRequest, Image, Question, Seen};
use crate::text::{clip, fenced};
use crate::workspace::{on_disk, search};
use anyhow::{Context, Result, bail, ensure};
use base64::prelude::*;
use serde::de::DeserializeOwned;
use std::path::Path;

/// Encoded, this is the 5 MB that the strictest provider takes.
const LARGEST_IMAGE: usize = 3_750_000;
const MENTION_BUDGET: usize = 100_000;
const MOST_FOLDER_FILES: usize = 300;
const TERMINAL_LINES: usize = 200;
const NEEDS_EDITOR: &str = "it needs an editor";

/// The mentions that name no file, each with a line about it.
pub const SOURCES: [(&str, &str); 4] = [
    ("diagnostics", "every buffer's errors and warnings"),
    ("quickfix", "the quickfix list"),
    ("diff", "uncommitted changes"),
    ("terminal", "the end of the last terminal"),
];

/// The words that start with `@`, outside code blocks. A backslash keeps a space in a name.
pub fn of(text: &str) -> Vec<String> {
    let prose = text.split("```").step_by(2).collect::<Vec<_>>().join("\n").replace("\\ ", "\0");
    let named =
        prose.split_whitespace().filter_map(|word| word.trim_start_matches(['(', '"']).strip_prefix('@'));
    let mut names: Vec<String> = Vec::new();
    for word in named {
        let name = word.trim_end_matches([',', '.', ':', ';', '!', '?', ')', '"']).replace('\0', " ");
        if !name.is_empty() && !names.contains(&name) && names.len() < MOST_LOCATIONS {
            names.push(name);
        }
    }
    names
}

/// The file as a picture, if it is one of the kinds that models take.
fn image(path: &Path) -> Result<Option<Image>> {
    let Some(content) = on_disk(path)? else { return Ok(None) };
    let kind = infer::get(&content.bytes).map(|kind| kind.mime_type());
    let Some(media_type) = kind.filter(|kind| Image::MEDIA_TYPES.contains(kind)) else {
        return Ok(None);
    };
    ensure!(
        content.bytes.len() <= LARGEST_IMAGE,
        "a picture may be {} MB at most",
        LARGEST_IMAGE as f64 / 1e6
    );
    Ok(Some(Image { media_type: media_type.to_owned(), base64: BASE64_STANDARD.encode(content.bytes) }))
}

async fn ask_editor<T: DeserializeOwned>(run: &Run, request: EditorRequest) -> Result<T> {
    ensure!(run.capabilities().buffers, NEEDS_EDITOR);
    run.workspace().editor.as_ref().context(NEEDS_EDITOR)?.ask(request).await
}

impl Gatherer<'_> {
    pub(super) async fn mention(&mut self, name: &str, is_picked: bool) -> Result<()> {
        let run = self.run;
        match name {
            "diagnostics" => {
                ensure!(run.capabilities().buffers, NEEDS_EDITOR);
                let workspace = run.workspace();
                ensure!(workspace.has_lsp(), "Vim has no diagnostics; try @quickfix");
                let loaded = workspace.buffers(false).await?.into_keys().collect();
                self.locations(name, "diagnostic", &workspace.diagnostics(loaded).await?);
            }
            "quickfix" => {
                let items: Vec<_> = ask_editor(run, EditorRequest::Quickfix).await?;
                self.locations(name, "quickfix item", &items);
            }
            "diff" => {
                let diff = crate::tools::git::uncommitted_changes(&run.context()).await?;
                self.attach(Piece { label: "git diff", tag: name, body: &diff, ..Piece::default() });
            }
            "terminal" => {
                let text: Option<String> =
                    ask_editor(run, EditorRequest::Terminal { lines: TERMINAL_LINES }).await?;
                let text = text.context("no terminal is open")?;
                let body = clip::middle(text.trim(), MENTION_BUDGET);
                self.attach(Piece { label: name, tag: name, body: &body, ..Piece::default() });
            }
            _ => {
                let is_server = |name: &str| run.mcp().states().iter().any(|(known, _)| known == name);
                match name.split_once(':') {
                    Some((server, uri)) if is_server(server) => self.resource(server, uri, is_picked).await?,
                    _ => self.path(name, is_picked).await?,
                }
            }
        }
        Ok(())
    }

    /// Pasted commands are full of `@`, so a typed name asks wherever reading it would.
    pub(super) async fn obtain_leave(&mut self, place: &Place, is_picked: bool) -> Result<()> {
        let run = self.run;
        match self.policy.decide_on_mention(place) {
            Verdict::Deny(reason) => bail!(reason),
            Verdict::Allow if !is_picked => self.has_leave = is_secret(place) && self.policy.sweeps(place),
            Verdict::Ask { reason, rules, insists } if !is_picked => {
                let question = Question {
                    title: "Attach this to your message?".to_owned(),
                    body: fenced("", &clip::printable(&run.workspace().name(&place.real))),
                    reason: reason.clone(),
                    remedy: gate::remedy(&rules, insists, false),
                    ..Question::default()
                };
                ensure!(run.confirm(question).await, reason);
                self.has_leave = is_secret(place);
            }
            _ => self.has_leave = is_secret(place),
        }
        Ok(())
    }

    async fn resource(&mut self, server: &str, uri: &str, is_picked: bool) -> Result<()> {
        let run = self.run;
        if let Some(path) = uri.strip_prefix("file://") {
            self.obtain_leave(&run.workspace().place(path), is_picked).await?;
        }
        run.await_servers().await;
        let params = serde_json::json!({"uri": uri});
        let answer = run
            .mcp()
            .request(server, "resources/read", params, run.mcp_timeout(), &run.signals().stop)
            .await?;
        self.attachments.extend(super::from_server(run, &format!("{server}:{uri}"), "resource", &answer));
        Ok(())
    }

    async fn path(&mut self, typed: &str, is_picked: bool) -> Result<()> {
        let (place, name) = self.place(Path::new(typed));
        if let Some(rule) = self.policy.hides(&place) {
            bail!("denied by the rule {rule}");
        }
        if place.real.is_dir() {
            self.obtain_leave(&place, is_picked).await?;
            return self.folder(&place.real, &name).await;
        }
        if let Some(image) = image(&place.real)? {
            self.attach(Piece {
                label: &name,
                tag: "image",
                attributes: &format!("path={name:?}"),
                body: "It is attached.",
                seen: None,
            });
            self.attachments.last_mut().expect("one was just added").image = Some(image);
            return Ok(());
        }
        match self.run.workspace().read(&place.real).await? {
            Some(file) => {
                self.obtain_leave(&place, is_picked).await?;
                self.excerpt("file", "", &place.real, &file.text, 1, self.within_window(MENTION_BUDGET, 3))
            }
            None if self.symbol(typed, is_picked, self.within_window(MENTION_BUDGET, 3)).await? => {}
            // A bare word, such as @Override or a colleague's name, is no path.
            None if !typed.contains(['/', '.']) => {}
            None => bail!(self.run.workspace().missing(&place.real)),
        }
        Ok(())
    }

    /// A folder's file names, and its files while the budget lasts.
    async fn folder(&mut self, folder: &Path, name: &str) -> Result<()> {
        let mut walk = search::walker(folder);
        let found = walk
            .sort_by_file_name(Ord::cmp)
            .build()
            .flatten()
            .filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()));
        let paths =
            found.map(ignore::DirEntry::into_path).filter(|path| self.policy.sweeps(&Place::at(path)));
        let mut paths: Vec<_> = paths.take(MOST_FOLDER_FILES + 1).collect();
        let more = if paths.len() > MOST_FOLDER_FILES { "\n[and more]" } else { "" };
        paths.truncate(MOST_FOLDER_FILES);
        let names: Vec<String> = paths.iter().map(|path| self.run.workspace().name(path)).collect();
        self.attach(Piece {
            label: &format!("{name}/"),
            tag: "folder",
            attributes: &format!("path={name:?}"),
            body: &(names.join("\n") + more),
            seen: None,
        });
        let mut room = self.within_window(MENTION_BUDGET, 3);
        for (path, name) in paths.iter().zip(names) {
            if path.metadata().is_ok_and(|file| file.len() <= room as u64)
                && let Ok(Some(file)) = self.run.workspace().read(path).await
                && let Some(left) = room.checked_sub(file.text.len())
            {
                room = left;
                self.attach(Piece {
                    label: "",
                    tag: "file",
                    attributes: &format!("path={name:?}"),
                    body: &file.text,
                    seen: Some(Seen::whole(path, &file.text)),
                });
            }
        }
        Ok(())
    }
}
