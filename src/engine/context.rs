//! What goes to the model along with the user's words.

use crate::gate::{Gate, Touch};
use crate::model::conversation::bytes_for;
use crate::policy::{Place, Policy};
use crate::prompt::tagged;
use crate::protocol::Image;
use crate::protocol::{Attachment, Focus, Level, Location, Message, Prompt, Request, Seen, refuse};
use crate::text::{clip, count};
use crate::workspace::{on_disk, search};
use anyhow::{Context as _, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use std::path::Path;

const LARGEST_PROMPT: usize = 16 << 20;
const LARGEST_SELECTION: usize = 1 << 20;
/// Encoded, this is the 5 MB that the strictest provider takes.
const LARGEST_IMAGE: usize = 3_750_000;
const ACTIVE_FILE_BUDGET: usize = 24_000;
const MENTION_BUDGET: usize = 100_000;
const MOST_OPEN_FILES: usize = 20;
const MOST_LOCATIONS: usize = 100;
const MOST_FOLDER_FILES: usize = 300;
const TERMINAL_LINES: usize = 200;

/// The mentions that name no file, each with a line about it.
pub const SOURCES: [(&str, &str); 4] = [
    ("diagnostics", "every buffer's errors and warnings"),
    ("quickfix", "the quickfix list"),
    ("diff", "uncommitted changes"),
    ("terminal", "the end of the last terminal"),
];

struct Gatherer<'a> {
    gate: &'a Gate,
    policy: Policy,
    attachments: Vec<Attachment>,
}

/// `preface` comes from the command that the user ran, and goes right before their words.
pub async fn message(gate: &Gate, prompt: &Prompt, preface: Vec<Attachment>) -> Result<Message> {
    if prompt.text.len() + prompt.piped.len() > LARGEST_PROMPT {
        refuse!("The message is larger than {} MiB.", LARGEST_PROMPT >> 20);
    }
    let mut gatherer = Gatherer { gate, policy: gate.policy(), attachments: Vec::new() };
    for name in mentions(&prompt.text) {
        if let Err(error) = gatherer.mention(&name).await {
            gate.link.remark(Level::Warning, format!("@{name} is not attached: {error:#}"));
        }
    }
    if gate.config.settings.auto_context {
        gatherer.surroundings(&prompt.focus).await;
    }
    gatherer.selection(&prompt.focus)?;
    if !prompt.piped.is_empty() {
        gatherer.attach("piped input", "stdin", "", &prompt.piped, None);
    }
    let seen = gatherer
        .attachments
        .iter()
        .filter_map(|attachment| attachment.seen.as_ref().map(|seen| seen.path.as_path()));
    let selected = prompt.focus.selection.as_ref().and(prompt.focus.file.as_deref());
    let paths = seen.chain(selected).map(|path| gatherer.place(path).1).collect();
    gate.touched.lock().unwrap().push(Touch { paths, ..Touch::default() });
    gatherer.attachments.extend(preface);
    Ok(Message { text: gate.masked(&prompt.text), attachments: gatherer.attachments })
}

/// The words that start with `@`, outside code blocks. A backslash keeps a space in a name.
fn mentions(text: &str) -> Vec<String> {
    let prose = text.split("```").step_by(2).collect::<Vec<_>>().join("\n").replace("\\ ", "\0");
    let named =
        prose.split_whitespace().filter_map(|word| word.trim_start_matches(['(', '"']).strip_prefix('@'));
    let mut names: Vec<String> = Vec::new();
    for name in
        named.map(|name| name.trim_end_matches([',', '.', ':', ';', '!', '?', ')', '"']).replace('\0', " "))
    {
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
    anyhow::ensure!(
        content.bytes.len() <= LARGEST_IMAGE,
        "a picture may be {} MB at most",
        LARGEST_IMAGE as f64 / 1e6
    );
    Ok(Some(Image { media_type: media_type.to_owned(), base64: BASE64_STANDARD.encode(content.bytes) }))
}

impl Gatherer<'_> {
    fn attach(&mut self, label: &str, tag: &str, attributes: &str, body: &str, seen: Option<Seen>) {
        let text = self.gate.masked(&tagged(tag, attributes, body));
        self.attachments.push(Attachment { label: clip::headline(label, 200), text, seen, image: None });
    }

    /// A budget in bytes, or less where that is over one `part`th of the model's window.
    fn within_window(&self, budget: usize, part: u64) -> usize {
        self.gate.config.facts.context.map_or(budget, |window| budget.min(bytes_for(window / part)))
    }

    fn place(&self, path: &Path) -> (Place, String) {
        let place = self.gate.workspace.place(path);
        let name = self.gate.workspace.name(&place.real);
        (place, name)
    }

    fn selection(&mut self, focus: &Focus) -> Result<()> {
        let Some(selection) = &focus.selection else { return Ok(()) };
        let (place, name) = focus.file.as_deref().map(|file| self.place(file)).unzip();
        let name = name.unwrap_or_else(|| "unnamed buffer".to_owned());
        if let Some(rule) = place.and_then(|place| self.policy.hides(&place)) {
            refuse!("The selection is in {name}, which the rule {rule} keeps from the model.");
        }
        let (text, first, last) = (selection.text(), selection.line, selection.last_line());
        if text.len() > LARGEST_SELECTION {
            refuse!("The selection is larger than 1 MiB. Select less, or name the file.");
        }
        let lines = if first == last { first.to_string() } else { format!("{first}-{last}") };
        let attributes = format!("file={name:?} lines=\"{lines}\" language={:?}", focus.filetype);
        self.attach(&format!("{name}:{lines}"), "selection", &attributes, &text, None);
        Ok(())
    }

    /// The active file, its diagnostics and the names of the open files, as far as they may be volunteered.
    async fn surroundings(&mut self, focus: &Focus) {
        let offered = |path: &Path| Some(self.place(path)).filter(|(place, _)| self.policy.volunteers(place));
        let others = focus.open_files.iter().filter(|path| Some(*path) != focus.file.as_ref());
        let open: Vec<String> =
            others.filter_map(|path| offered(path)).take(MOST_OPEN_FILES).map(|(_, name)| name).collect();
        if let Some((place, name)) = focus.file.as_deref().and_then(offered) {
            let line = focus.selection.as_ref().map_or(focus.line, |selection| selection.line);
            let mentioned = self.attachments.iter().any(|attachment| attachment.label == name);
            // The active buffer may well be a picture or a folder.
            if let (false, Ok(Some(file))) = (mentioned, self.gate.workspace.read(&place.real).await) {
                let attributes = format!("cursor_line=\"{line}\"");
                if self.gate.chat.state().has_seen(&place.real, &file.text) {
                    self.attach(
                        &name,
                        "active_file",
                        &format!("path={name:?} {attributes}"),
                        "As you last saw it.",
                        None,
                    );
                } else {
                    self.excerpt(
                        "active_file",
                        &attributes,
                        &place.real,
                        &file.text,
                        line,
                        self.within_window(ACTIVE_FILE_BUDGET, 8),
                    );
                }
            }
            if !focus.diagnostics.is_empty() {
                self.locations("diagnostics", "diagnostic", &focus.diagnostics);
            }
        }
        if !open.is_empty() {
            self.attach(&count(open.len(), "open file"), "open_files", "", &open.join("\n"), None);
        }
    }

    /// The whole text if it fits the budget, else the lines around `line`.
    fn excerpt(&mut self, tag: &str, attributes: &str, path: &Path, text: &str, line: usize, budget: usize) {
        let (lines, name) = (crate::text::lines(text), self.gate.workspace.name(path));
        let centre = line.saturating_sub(1).min(lines.len());
        let (mut shown, mut room) = (centre..centre, budget);
        let mut take = |at: usize| {
            lines.get(at).and_then(|line| room.checked_sub(line.len())).map(|left| room = left).is_some()
        };
        loop {
            let (below, above) = (take(shown.end), shown.start > 0 && take(shown.start - 1));
            shown = shown.start - usize::from(above)..shown.end + usize::from(below);
            if !below && !above {
                break;
            }
        }
        let span = format!("{}-{}", shown.start + 1, shown.end);
        let (label, part) = match shown.len() == lines.len() {
            true => (name.clone(), String::new()),
            false => (format!("{name}:{span}"), format!("lines=\"{span} of {}\" ", lines.len())),
        };
        let attributes = format!("path={name:?} {part}{attributes}");
        self.attach(
            &label,
            tag,
            attributes.trim_end(),
            &lines[shown.clone()].concat(),
            Some(Seen::new(path, text, shown)),
        );
    }

    fn locations(&mut self, tag: &str, noun: &str, items: &[Location]) {
        let line = |item: &Location| {
            let text = clip::start(&item.text, 500);
            if item.file.as_os_str().is_empty() {
                return Some(text.into_owned());
            }
            let (place, name) = self.place(&item.file);
            self.policy.sweeps(&place).then(|| format!("{name}:{}: {text}", item.line))
        };
        let lines: Vec<String> = items.iter().filter_map(line).take(MOST_LOCATIONS).collect();
        let body = if lines.is_empty() { "None.".to_owned() } else { lines.join("\n") };
        self.attach(&count(lines.len(), noun), tag, "", &body, None);
    }

    async fn mention(&mut self, name: &str) -> Result<()> {
        let editor = || self.gate.workspace.editor.clone().context("it needs an editor");
        match name {
            "diagnostics" => {
                self.locations(name, "diagnostic", &editor()?.ask::<Vec<_>>(Request::Diagnostics).await?)
            }
            "quickfix" => {
                self.locations(name, "quickfix item", &editor()?.ask::<Vec<_>>(Request::Quickfix).await?)
            }
            "diff" => self.attach(
                "git diff",
                name,
                "",
                &crate::tools::git::uncommitted_changes(&self.gate.context()).await?,
                None,
            ),
            "terminal" => {
                let text: Option<String> = editor()?.ask(Request::Terminal { lines: TERMINAL_LINES }).await?;
                self.attach(
                    name,
                    name,
                    "",
                    &clip::middle(text.context("no terminal is open")?.trim(), MENTION_BUDGET),
                    None,
                );
            }
            _ => {
                let is_server = |(server, _): &(&str, &str)| {
                    self.gate.hub.states().iter().any(|(known, _)| known == server)
                };
                return match name.split_once(':').filter(is_server) {
                    Some((server, uri)) => self.resource(server, uri).await,
                    None => self.path(name).await,
                };
            }
        }
        Ok(())
    }

    async fn resource(&mut self, server: &str, uri: &str) -> Result<()> {
        let gate = self.gate;
        if let Some(rule) =
            uri.strip_prefix("file://").and_then(|path| self.policy.hides(&gate.workspace.place(path)))
        {
            anyhow::bail!("denied by the rule {rule}");
        }
        gate.await_servers().await;
        let answer = gate
            .hub
            .request(
                server,
                "resources/read",
                serde_json::json!({"uri": uri}),
                gate.mcp_timeout(),
                &gate.signals.stop,
            )
            .await?;
        self.attachments.extend(super::servers::attachments(
            gate,
            &format!("{server}:{uri}"),
            "resource",
            &answer,
        ));
        Ok(())
    }

    async fn path(&mut self, typed: &str) -> Result<()> {
        let (place, name) = self.place(Path::new(typed));
        if let Some(rule) = self.policy.hides(&place) {
            anyhow::bail!("denied by the rule {rule}");
        }
        if place.real.is_dir() {
            return self.folder(&place.real, &name).await;
        }
        if let Some(image) = image(&place.real)? {
            self.attach(&name, "image", &format!("path={name:?}"), "It is attached.", None);
            self.attachments.last_mut().expect("one was just added").image = Some(image);
            return Ok(());
        }
        match self.gate.workspace.read(&place.real).await? {
            Some(file) => {
                self.excerpt("file", "", &place.real, &file.text, 1, self.within_window(MENTION_BUDGET, 3))
            }
            // A bare word, such as @Override or a colleague's name, is no path.
            None if !typed.contains(['/', '.']) => {}
            None => anyhow::bail!(self.gate.workspace.missing(&place.real)),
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
        let more =
            if paths.drain(MOST_FOLDER_FILES.min(paths.len())..).count() > 0 { "\n[and more]" } else { "" };
        let names: Vec<String> = paths.iter().map(|path| self.gate.workspace.name(path)).collect();
        self.attach(
            &format!("{name}/"),
            "folder",
            &format!("path={name:?}"),
            &(names.join("\n") + more),
            None,
        );
        let mut room = self.within_window(MENTION_BUDGET, 3);
        for (path, name) in paths.iter().zip(names) {
            if path.metadata().is_ok_and(|file| file.len() <= room as u64)
                && let Ok(Some(file)) = self.gate.workspace.read(path).await
                && let Some(left) = room.checked_sub(file.text.len())
            {
                room = left;
                self.attach(
                    "",
                    "file",
                    &format!("path={name:?}"),
                    &file.text,
                    Some(Seen::whole(path, &file.text)),
                );
            }
        }
        Ok(())
    }
}
