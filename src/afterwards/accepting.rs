//! Accepting, which changes nothing but the log.

use super::briefing::{tell_of_edits, tell_of_edits_so_far};
use super::file::with_text;
use super::{File, settle};
use crate::chat::Chat;
use crate::protocol::{Content, Entry, Reviewing, Span};
use crate::text::hunks;
use anyhow::Result;
use std::path::PathBuf;

pub fn accept_hunk(chat: &Chat, file: &File, hunk: usize) -> Result<()> {
    let (Some(base), Some(now), 2..) = (&file.base, &file.now, file.parts()) else {
        accept_file(chat, file);
        return Ok(());
    };
    tell_of_edits(chat, [file]);
    let base = with_text(base, &hunks::apply(&file.before, &file.after, [&file.hunks[hunk]]))?;
    let keep = |content: &Content| chat.log().keep(content).map(Some);
    let left = Box::new(Span { before: keep(&base)?, after: keep(now)? });
    chat.log().append(Entry::Reviewing(Reviewing::Narrowed { path: file.item.path.clone(), left }));
    Ok(())
}

pub fn accept_file(chat: &Chat, file: &File) {
    tell_of_edits(chat, [file]);
    settle(chat, file.item.paths().cloned());
}

pub async fn accept_all(chat: &Chat) {
    tell_of_edits_so_far(chat).await;
    let paths: Vec<PathBuf> = chat.log().state().unreviewed.files.keys().cloned().collect();
    settle(chat, paths);
}
