//! What is left of the unreviewed changes to one file.

use super::Item;
use super::generated::is_generated;
use crate::chat::Chat;
use crate::protocol::{Content, FileKind, Pending, Tally, Version};
use crate::text::authorship::without_change;
use crate::text::document::Document;
use crate::text::hunks::{self, Hunk};
use anyhow::Result;

#[derive(Debug, Clone, PartialEq)]
pub enum Shape {
    Edited,
    New,
    Deleted,
    Moved,
    /// A binary file or a link has changed.
    Replaced,
    /// Only its permissions have.
    Mode,
    /// It can be accepted, but neither shown nor rejected, for this reason.
    Unreadable(String),
}

pub struct File {
    pub item: Item,
    pub name: String,
    pub shape: Shape,
    /// The file without the agent's changes, but with all of the user's.
    pub(super) base: Option<Content>,
    pub(super) now: Option<Content>,
    /// The texts of those two.
    pub before: String,
    pub after: String,
    pub hunks: Vec<Hunk>,
    pub is_generated: bool,
    pub is_uncertain: bool,
    /// The user has changed it since Misar last did.
    pub(super) is_edited: bool,
}

impl File {
    /// With unsaved text. `None` if nothing is left.
    pub async fn examine(chat: &Chat, item: &Item) -> Option<Self> {
        let now = chat.writer().present(&item.path).await.map(|present| present.content);
        Self::holding(chat, item, now)
    }

    /// The same for a file that is known to hold this.
    pub fn holding(chat: &Chat, item: &Item, now: Result<Option<Content>>) -> Option<Self> {
        let (pending, is_uncertain) = {
            let files = &chat.log().state().unreviewed.files;
            let is_uncertain = item.paths().filter_map(|path| files.get(path)).any(|file| file.is_uncertain);
            (files.get(&item.path)?.clone(), is_uncertain)
        };
        let names: Vec<String> = item.paths().map(|path| chat.workspace().name(path)).collect();
        let mut file = Self {
            item: item.clone(),
            name: names.join(" → "),
            shape: Shape::Edited,
            base: None,
            now: None,
            before: String::new(),
            after: String::new(),
            hunks: Vec::new(),
            is_generated: false,
            is_uncertain,
            is_edited: false,
        };
        let shape = now.and_then(|now| file.compare(chat, &pending, now));
        file.shape = shape.unwrap_or_else(|error| Some(Shape::Unreadable(format!("{error:#}"))))?;
        Some(file)
    }

    fn compare(&mut self, chat: &Chat, pending: &Pending, now: Option<Content>) -> Result<Option<Shape>> {
        self.now = now.filter(is_file);
        self.after = text(&self.now).unwrap_or_default();
        if let Some(source) = &self.item.moved_from {
            let stands = self.now.is_some() && source.symlink_metadata().is_err();
            return Ok(stands.then_some(Shape::Moved));
        }
        self.base = base_of(chat, pending, &self.now)?;
        self.is_edited = !Content::alike(kept(chat, &pending.latest)?.as_ref(), self.now.as_ref());
        self.before = text(&self.base).unwrap_or_default();
        if self.is_text() {
            self.hunks = hunks::of(&self.before, &self.after);
            self.is_generated = is_generated(&self.item.path, &self.before);
        }
        Ok(match (&self.base, &self.now) {
            (None, None) => None,
            (None, _) => Some(Shape::New),
            (_, None) => Some(Shape::Deleted),
            _ if !self.hunks.is_empty() => Some(Shape::Edited),
            (base, now) if !Content::alike(base.as_ref(), now.as_ref()) => Some(Shape::Replaced),
            _ => self.modes().map(|_| Shape::Mode),
        })
    }

    pub fn is_text(&self) -> bool {
        self.base.iter().chain(&self.now).all(|content| content.text().is_some())
    }

    /// Whether its hunks are shown in its own buffer.
    pub fn is_in_place(&self) -> bool {
        matches!(self.shape, Shape::Edited | Shape::New) && !self.hunks.is_empty() && !self.is_generated
    }

    /// How many separate decisions it takes.
    pub fn parts(&self) -> usize {
        if self.is_in_place() { self.hunks.len() } else { 1 }
    }

    /// Before and after, if they differ.
    fn modes(&self) -> Option<(u32, u32)> {
        let mode = |content: &Option<Content>| Some(content.as_ref()?.kind.mode()? & 0o7777);
        mode(&self.base).zip(mode(&self.now)).filter(|(before, after)| before != after)
    }

    pub fn tally(&self) -> Tally {
        let is_link = self.base.iter().chain(&self.now).any(|content| content.kind == FileKind::Link);
        let mut notes = Vec::new();
        notes.extend(match &self.shape {
            Shape::New => Some("new".to_owned()),
            Shape::Deleted => Some("deleted".to_owned()),
            Shape::Moved => Some("moved".to_owned()),
            Shape::Unreadable(_) => Some("unreadable".to_owned()),
            Shape::Edited | Shape::Replaced | Shape::Mode => None,
        });
        notes.extend(self.modes().map(|(before, after)| format!("mode {before:o} → {after:o}")));
        notes.extend((!self.is_text()).then(|| if is_link { "link" } else { "binary" }.to_owned()));
        notes.extend(self.is_generated.then(|| "generated".to_owned()));
        notes.extend(self.is_uncertain.then(|| "maybe not the agent's".to_owned()));
        let (added, removed) = hunks::size(&self.hunks);
        Tally { name: self.name.clone(), note: notes.join(", "), added, removed }
    }

    /// What stands for the file where it is not shown in place.
    pub fn stand_in(&self) -> String {
        let describe = |content: &Option<Content>| match content {
            None => "nothing".to_owned(),
            Some(link) if link.kind == FileKind::Link => {
                format!("a link to {:?}", String::from_utf8_lossy(&link.bytes))
            }
            Some(content) => crate::text::count(content.bytes.len(), "byte"),
        };
        match &self.shape {
            Shape::Unreadable(why) => format!("It cannot be compared: {why}."),
            Shape::Moved => "It was moved as it was.".to_owned(),
            Shape::Mode => "Only its permissions have changed.".to_owned(),
            _ if self.is_generated => {
                format!("A generated file: {} folded.", crate::text::count(self.hunks.len(), "hunk"))
            }
            Shape::Deleted if !self.before.is_empty() => self.before.clone(),
            _ => format!("It was {}, and is {}.", describe(&self.base), describe(&self.now)),
        }
    }
}

fn is_file(content: &Content) -> bool {
    !content.kind.is_folder()
}

fn text(content: &Option<Content>) -> Option<String> {
    content.as_ref()?.text()
}

fn kept(chat: &Chat, version: &Option<Version>) -> Result<Option<Content>> {
    Ok(version.as_ref().map(|version| chat.log().kept(version)).transpose()?.filter(is_file))
}

/// The content from before the first span, with all that the user has done between the spans and since.
fn base_of(chat: &Chat, pending: &Pending, now: &Option<Content>) -> Result<Option<Content>> {
    let Some((first, later)) = pending.spans.split_first() else { return Ok(now.clone()) };
    let mut base = kept(chat, &first.before)?;
    let mut made = &first.after;
    for span in later {
        if span.before != *made {
            base = carried_over(base, &kept(chat, made)?, &kept(chat, &span.before)?)?;
        }
        made = &span.after;
    }
    carried_over(base, &kept(chat, made)?, now)
}

/// `base` with the user's change from `made` to `now`.
fn carried_over(
    mut base: Option<Content>,
    made: &Option<Content>,
    now: &Option<Content>,
) -> Result<Option<Content>> {
    if let (Some(base), Some(made), Some(now)) = (&mut base, made, now)
        && made.kind != now.kind
        && base.kind.is_like(now.kind)
    {
        base.kind = now.kind;
    }
    if Content::alike(made.as_ref(), now.as_ref()) {
        return Ok(base);
    }
    let before = if base.is_some() { text(&base) } else { Some(String::new()) };
    let (Some(before), Some(made), Some(current), Some(model)) =
        (before, text(made), text(now), base.as_ref().or(now.as_ref()))
    else {
        // Without lines to go by, all of it is the user's now.
        return Ok(now.clone());
    };
    let without = without_change(&before, &made, &current);
    if base.is_none() && without.is_empty() {
        return Ok(None);
    }
    with_text(model, &without).map(Some)
}

/// The same file, in its encoding and with its line endings, once it has this text.
pub(super) fn with_text(content: &Content, text: &str) -> Result<Content> {
    Ok(Content::new(Document::decode(&content.bytes)?.encode(text)?, content.kind))
}
