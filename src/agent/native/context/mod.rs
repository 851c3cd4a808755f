//! What goes to the model along with the user's words.

mod code;
mod mentions;

pub use mentions::SOURCES;

use crate::chat::{Run, Touch};
use crate::mcp::content::Content;
use crate::model::conversation::bytes_for;
use crate::policy::{Place, Policy, is_secret};
use crate::prompt::tagged;
use crate::protocol::{Attachment, Focus, Level, Location, Message, Prompt, Seen, refuse};
use crate::text::secrets::has_key_block;
use crate::text::{clip, count};
use crate::volunteering::Volunteering;
use anyhow::Result;
use serde_json::Value;
use std::ops::Range;
use std::path::{Path, PathBuf};

const LARGEST_PROMPT: usize = 16 << 20;
const LARGEST_SELECTION: usize = 1 << 20;
const ACTIVE_FILE_BUDGET: usize = 24_000;
const MOST_OPEN_FILES: usize = 20;
const MOST_LOCATIONS: usize = 100;

struct Gatherer<'a> {
    run: &'a Run,
    policy: Policy,
    attachments: Vec<Attachment>,
    /// The files that went, also those that the model had seen before.
    touched: Vec<PathBuf>,
    /// What is being attached is a likely secret that the user has let go.
    has_leave: bool,
}

/// What goes to the model in one tag, and the line for it in the chat.
#[derive(Default)]
struct Piece<'a> {
    /// Empty for one that the chat does not list.
    label: &'a str,
    tag: &'a str,
    attributes: &'a str,
    body: &'a str,
    seen: Option<Seen>,
}

/// `preface` comes from the command that the user ran, and goes right before their words.
pub async fn message(run: &Run, prompt: &Prompt, preface: Vec<Attachment>) -> Result<Message> {
    if prompt.text.len() + prompt.piped.len() > LARGEST_PROMPT {
        refuse!("The message is larger than {} MiB.", LARGEST_PROMPT >> 20);
    }
    let mut gatherer = Gatherer {
        run,
        policy: run.policy(),
        attachments: Vec::new(),
        touched: Vec::new(),
        has_leave: false,
    };
    let picked = mentions::of(&prompt.picked.join(" "));
    for name in mentions::of(&prompt.text) {
        let mention = run.watching_for_secrets(gatherer.mention(&name, picked.contains(&name)));
        if let Err(error) = Box::pin(mention).await {
            run.link().remark(Level::Warning, format!("@{name} is not attached: {error:#}"));
        }
        gatherer.has_leave = false;
    }
    if run.config().settings.auto_context {
        gatherer.surroundings(&prompt.focus).await;
    }
    gatherer.selection(&prompt.focus)?;
    if !prompt.piped.is_empty() {
        gatherer.attach(Piece {
            label: "piped input",
            tag: "stdin",
            body: &prompt.piped,
            ..Piece::default()
        });
    }
    run.note_touch(gatherer.touch(&prompt.focus));
    gatherer.attachments.extend(preface);
    Ok(Message { text: prompt.text.clone(), attachments: gatherer.attachments })
}

/// An MCP server's prompt or resource.
pub fn from_server(run: &Run, label: &str, tag: &str, answer: &Value) -> Vec<Attachment> {
    let Content { text, images } = Content::of(answer);
    let text = Attachment {
        label: clip::headline(label, 200),
        text: run.masked(&tagged(tag, "", &text)),
        ..Attachment::default()
    };
    let mut attachments = vec![text];
    for image in images {
        attachments.push(Attachment { image: Some(image), ..Attachment::default() });
    }
    attachments
}

impl Gatherer<'_> {
    fn touch(&self, focus: &Focus) -> Touch {
        let seen = self.attachments.iter().filter_map(|attachment| attachment.seen.as_ref());
        let selected = focus.selection.as_ref().and(focus.file.as_ref());
        let files = seen.map(|seen| &seen.path).chain(selected).chain(&self.touched);
        let workspace = self.run.workspace();
        let paths = files.map(|file| workspace.name(&workspace.place(file).real)).collect();
        Touch { paths, ..Touch::default() }
    }

    fn attach(&mut self, piece: Piece) {
        let Piece { label, tag, attributes, body, seen } = piece;
        let body = if self.has_leave { self.run.masked_lightly(body) } else { self.run.masked(body) };
        let text = tagged(tag, attributes, &body);
        self.attachments.push(Attachment { label: clip::headline(label, 200), text, seen, image: None });
    }

    /// A budget in bytes, or less where that is over one `part`th of the model's window.
    fn within_window(&self, budget: usize, part: u64) -> usize {
        self.run.config().facts.context.map_or(budget, |window| budget.min(bytes_for(window / part)))
    }

    fn place(&self, path: &Path) -> (Place, String) {
        let place = self.run.workspace().place(path);
        let name = self.run.workspace().name(&place.real);
        (place, name)
    }

    fn selection(&mut self, focus: &Focus) -> Result<()> {
        let Some(selection) = &focus.selection else { return Ok(()) };
        let (place, name) = focus.file.as_deref().map(|file| self.place(file)).unzip();
        let name = name.unwrap_or_else(|| "unnamed buffer".to_owned());
        if let Some(rule) = place.as_ref().and_then(|place| self.policy.hides(place)) {
            refuse!("The selection is in {name}, which the rule {rule} keeps from the model.");
        }
        let text = selection.text();
        let first = selection.line;
        let last = selection.last_line();
        if text.len() > LARGEST_SELECTION {
            refuse!("The selection is larger than 1 MiB. Select less, or name the file.");
        }
        let lines = if first == last { first.to_string() } else { format!("{first}-{last}") };
        let attributes = format!("file={name:?} lines=\"{lines}\" language={:?}", focus.filetype);
        self.has_leave = place.as_ref().is_some_and(is_secret);
        self.attach(Piece {
            label: &format!("{name}:{lines}"),
            tag: "selection",
            attributes: &attributes,
            body: &text,
            seen: None,
        });
        self.has_leave = false;
        Ok(())
    }

    /// The active file, its related code and diagnostics, and the open files' names, as far as they may be volunteered.
    async fn surroundings(&mut self, focus: &Focus) {
        if focus.file.is_none() && focus.open_files.is_empty() {
            return;
        }
        let policy = self.policy.clone();
        let mut volunteering = Volunteering::new(&policy);
        let others = focus.open_files.iter().filter(|path| Some(*path) != focus.file.as_ref());
        let nameable = others.map(|path| self.place(path)).filter(|(place, _)| volunteering.names(place));
        let open: Vec<String> = nameable.take(MOST_OPEN_FILES).map(|(_, name)| name).collect();
        let active = focus.file.as_deref().filter(|_| !focus.encrypted).map(|file| self.place(file));
        if let Some((place, name)) = active.filter(|(place, _)| volunteering.sends(place)) {
            self.active_file(focus, &place.real, &name, volunteering).await;
        }
        if !open.is_empty() {
            self.attach(Piece {
                label: &count(open.len(), "open file"),
                tag: "open_files",
                body: &open.join("\n"),
                ..Piece::default()
            });
        }
    }

    async fn active_file(&mut self, focus: &Focus, path: &Path, name: &str, volunteering: Volunteering<'_>) {
        let line = focus.selection.as_ref().map_or(focus.line, |selection| selection.line);
        let is_mentioned = self.attachments.iter().any(|attachment| attachment.label == name);
        // The active buffer may well be a picture or a folder.
        if !is_mentioned && let Ok(Some(file)) = self.run.workspace().read(path).await {
            if has_key_block(&file.text) {
                return;
            }
            let attributes = format!("cursor_line=\"{line}\"");
            if self.run.log().state().has_seen(path, &file.text) {
                self.attach(Piece {
                    label: name,
                    tag: "active_file",
                    attributes: &format!("path={name:?} {attributes}"),
                    body: "As you last saw it.",
                    seen: None,
                });
                self.touched.push(path.to_owned());
            } else {
                let budget = self.within_window(ACTIVE_FILE_BUDGET, 8);
                self.excerpt("active_file", &attributes, path, &file.text, line, budget);
            }
            self.related(path, &file.text, volunteering).await;
        }
        if !focus.diagnostics.is_empty() {
            self.locations("diagnostics", "diagnostic", &focus.diagnostics);
        }
    }

    /// The whole text if it fits the budget, else the lines around `line`.
    fn excerpt(&mut self, tag: &str, attributes: &str, path: &Path, text: &str, line: usize, budget: usize) {
        let lines = crate::text::lines(text);
        let name = self.run.workspace().name(path);
        let shown = rows_around(&lines, line.saturating_sub(1), budget);
        let is_whole = shown.len() == lines.len();
        let span = format!("{}-{}", shown.start + 1, shown.end);
        let part = if is_whole { String::new() } else { format!("lines=\"{span} of {}\" ", lines.len()) };
        let attributes = format!("path={name:?} {part}{attributes}");
        let label = if is_whole { name } else { format!("{name}:{span}") };
        let body = lines[shown.clone()].concat();
        self.attach(Piece {
            label: &label,
            tag,
            attributes: attributes.trim_end(),
            body: &body,
            seen: Some(Seen::new(path, text, shown)),
        });
    }

    fn locations(&mut self, tag: &str, noun: &str, items: &[Location]) {
        let cx = self.run.context();
        let lines: Vec<String> =
            items.iter().filter_map(|item| cx.remark(item)).take(MOST_LOCATIONS).collect();
        let body = if lines.is_empty() { "None.".to_owned() } else { lines.join("\n") };
        self.attach(Piece { label: &count(lines.len(), noun), tag, body: &body, ..Piece::default() });
    }
}

/// Grows from `centre`, by turns downward and upward, while the lines fit in `room` bytes.
fn rows_around(lines: &[&str], centre: usize, mut room: usize) -> Range<usize> {
    let centre = centre.min(lines.len());
    let mut rows = centre..centre;
    loop {
        let so_far = rows.len();
        if let Some(below) = lines.get(rows.end)
            && below.len() <= room
        {
            room -= below.len();
            rows.end += 1;
        }
        if let Some(above) = lines[..rows.start].last()
            && above.len() <= room
        {
            room -= above.len();
            rows.start -= 1;
        }
        if rows.len() == so_far {
            return rows;
        }
    }
}
