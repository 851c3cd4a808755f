//! Finding the changes that need no review any more, because they were committed or undone.

use super::briefing::{likeliest, tell_of_edits_to};
use super::{File, Item};
use crate::chat::{Chat, Purpose};
use crate::protocol::{Entry, Event, Pending, Reviewing, Settled, Signals};
use crate::tools::git;
use crate::workspace::entry_on_disk;
use anyhow::Result;
use std::path::PathBuf;
use std::sync::Arc;

pub fn settle(chat: &Chat, paths: impl IntoIterator<Item = PathBuf>) {
    let files: Vec<Settled> = paths.into_iter().map(Settled).collect();
    if !files.is_empty() {
        chat.log().append(Entry::Reviewing(Reviewing::Settled { files }));
    }
}

pub fn head(chat: &Chat) -> Option<String> {
    git::last_head(chat.project().root())
}

/// Ends a submission's work, which began with HEAD at `commit`.
pub async fn conclude(chat: &Arc<Chat>, commit: Option<String>) {
    if chat.purpose() != Purpose::Conversation {
        return;
    }
    let has_made_some = chat.log().state().unreviewed.has_undated();
    if has_made_some {
        chat.log().append(Entry::Reviewing(Reviewing::Since { commit }));
    }
    sweep(chat).await;
    let files = chat.log().state().unreviewed.files.len();
    if has_made_some && files > 0 {
        chat.link().emit(Event::Unreviewed { files });
    }
}

/// No tool call may be open, since the model is told what the user has undone.
pub async fn sweep(chat: &Arc<Chat>) {
    if chat.log().state().unreviewed.files.is_empty() {
        return;
    }
    settle_committed(chat).await;
    let mut paths = likeliest(chat).await;
    let unsaved = chat.workspace().buffers(true).await.unwrap_or_default();
    paths.retain(|path| !unsaved.contains_key(path));
    settle_undone(chat, &paths);
}

/// Settles those of these files whose changes are not on the disk any more.
pub fn settle_undone(chat: &Chat, paths: &[PathBuf]) {
    let mut undone = Vec::new();
    let mut by_hand = Vec::new();
    for path in paths {
        let Some(latest) = chat.log().state().unreviewed.files.get(path).map(|file| file.latest.clone())
        else {
            continue;
        };
        let Ok(now) = entry_on_disk(path) else { continue };
        let is_as_left = match (&latest, &now) {
            (Some(latest), Some(now)) => latest.is_of(now),
            _ => latest.is_none() && now.is_none(),
        };
        if File::holding(chat, &Item::at(path), Ok(now)).is_none() {
            undone.push(path.clone());
            by_hand.extend((!is_as_left).then(|| chat.workspace().name(path)));
        }
    }
    tell_of_edits_to(chat, &by_hand);
    settle(chat, undone);
}

/// After rejections: settles the files that have nothing left, even if that is so only in their buffers.
pub async fn settle_spent(chat: &Chat) {
    let was_written_since =
        |pending: &Pending| pending.spans.last().is_some_and(|span| span.after != pending.latest);
    let mut paths: Vec<PathBuf> = Vec::new();
    for (path, pending) in &chat.log().state().unreviewed.files {
        paths.extend(was_written_since(pending).then(|| path.clone()));
    }
    let mut spent = Vec::new();
    for path in paths {
        if File::examine(chat, &Item::at(&path)).await.is_none() {
            spent.push(path);
        }
    }
    settle(chat, spent);
}

pub async fn settle_committed(chat: &Arc<Chat>) {
    let Some(head) = head(chat) else { return };
    let mut by_commit = chat.log().state().unreviewed.by_commit();
    by_commit.remove(&Some(head));
    for (since, paths) in by_commit {
        if let Err(error) = settle_since(chat, since.as_deref(), &paths).await {
            tracing::warn!("cannot tell what was committed: {error:#}");
        }
    }
}

async fn settle_since(chat: &Arc<Chat>, since: Option<&str>, paths: &[PathBuf]) -> Result<()> {
    let run = chat.start_run(Signals::default()).await?;
    let revision = chat.log().state().unreviewed.revision;
    let mut committed = git::committed(&run.context(), since, paths).await?;
    // A buffer may hold changes that the commit lacks, and a run may have made more meanwhile.
    let unsaved = chat.workspace().buffers(true).await?;
    committed.retain(|path| !unsaved.contains_key(path));
    if chat.log().state().unreviewed.revision == revision {
        settle(chat, committed);
    }
    Ok(())
}
