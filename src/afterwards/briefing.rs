//! What the model is told of a review. It names files and lines only, so nothing secret goes with it.

use super::{File, Item, MOST_EXAMINED, Shape};
use crate::chat::Chat;
use crate::prompt::tagged;
use crate::protocol::Entry;
use crate::workspace::entry_on_disk;
use std::path::PathBuf;

const TOPIC: &str = "user_review";
const MOST_NAMED: usize = 40;

fn tell(chat: &Chat, news: &str, places: &[String]) {
    if places.is_empty() {
        return;
    }
    let mut list = places[..places.len().min(MOST_NAMED)].join(", ");
    if let Some(more @ 1..) = places.len().checked_sub(MOST_NAMED) {
        list.push_str(&format!(" and {more} more"));
    }
    let text = tagged(TOPIC, "", &format!("{news}: {list}. Read these again before editing them."));
    if chat.log().state().briefing(TOPIC) != Some(&text) {
        chat.log().append(Entry::Briefing { topic: TOPIC.to_owned(), text });
    }
}

pub(super) fn tell_of_rejection(chat: &Chat, places: &[String]) {
    tell(
        chat,
        "The user rejected your changes here, which are undone. Do not make them again unasked",
        places,
    );
}

pub(super) fn tell_of_return(chat: &Chat, places: &[String]) {
    tell(chat, "The user took back a rejection, so your changes are there again", places);
}

pub(super) fn tell_of_edits<'a>(chat: &Chat, files: impl IntoIterator<Item = &'a File>) {
    let edited = files.into_iter().filter(|file| file.is_edited && file.shape != Shape::Moved);
    tell_of_edits_to(chat, &edited.map(|file| file.name.clone()).collect::<Vec<_>>());
}

pub(super) fn tell_of_edits_to(chat: &Chat, names: &[String]) {
    tell(chat, "The user has edited these files since you changed them. Keep their edits", names);
}

/// For the files that are still unreviewed.
pub async fn tell_of_edits_so_far(chat: &Chat) {
    if chat.log().state().unreviewed.files.is_empty() {
        return;
    }
    let unsaved = chat.workspace().buffers(true).await.unwrap_or_default();
    let mut names = Vec::new();
    for path in likeliest(chat).await {
        let latest = chat.log().state().unreviewed.files.get(&path).map(|pending| pending.latest.clone());
        let is_edited = match (latest, entry_on_disk(&path)) {
            _ if unsaved.contains_key(&path) => {
                File::examine(chat, &Item::at(&path)).await.is_none_or(|file| file.is_edited)
            }
            (Some(Some(latest)), Ok(Some(now))) => !latest.is_of(&now),
            (Some(latest), Ok(now)) => latest.is_some() != now.is_some(),
            _ => false,
        };
        if is_edited {
            names.push(chat.workspace().name(&path));
        }
    }
    tell_of_edits_to(chat, &names);
}

/// The unreviewed files that the user may have touched: all of a few, or else the loaded ones.
pub(super) async fn likeliest(chat: &Chat) -> Vec<PathBuf> {
    if chat.log().state().unreviewed.files.len() <= MOST_EXAMINED {
        return chat.log().state().unreviewed.files.keys().cloned().collect();
    }
    let loaded = chat.workspace().buffers(false).await.unwrap_or_default();
    let state = chat.log().state();
    loaded.into_keys().filter(|path| state.unreviewed.files.contains_key(path)).collect()
}
