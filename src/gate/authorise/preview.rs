//! A change as the user is shown it.

use crate::protocol::{Change, FileReview, ReviewKind};
use crate::text::{clip, hunks};
use crate::workspace::{Workspace, is_folder, members, on_disk};
use std::path::Path;

const MOST_LISTED: usize = 200;

pub fn preview(workspace: &Workspace, change: &Change) -> FileReview {
    let path = change.path().to_owned();
    let mut name = workspace.name(&path);
    let is_folder = is_folder(&path);
    if is_folder {
        name.push('/');
    }
    let stored = || on_disk(&path).ok().flatten().and_then(|content| content.text()).unwrap_or_default();
    let (kind, before, after) = match change {
        Change::Write { before: Some(before), after, .. } => {
            (ReviewKind::Edit, before.clone(), after.clone())
        }
        Change::Write { after, .. } => (ReviewKind::Create, String::new(), after.clone()),
        Change::Restore { .. } => unreachable!("the user asks for a restore, so it is never reviewed"),
        Change::Remove { .. } => (ReviewKind::Remove, stored(), String::new()),
        Change::Move { to, .. } => {
            name = format!("{name} → {}", workspace.name(to));
            let text = if is_folder { listing(workspace, &path) } else { stored() };
            (ReviewKind::Move, text.clone(), text)
        }
    };
    FileReview {
        hunks: hunks::of(&before, &after),
        path,
        name: clip::headline(&name, 400),
        kind,
        before,
        after,
    }
}

fn listing(workspace: &Workspace, folder: &Path) -> String {
    let mut below = members(folder).skip(1).flatten();
    let listed = below.by_ref().take(MOST_LISTED);
    let mut text: String = listed.map(|member| workspace.name(&member) + "\n").collect();
    if below.next().is_some() {
        text.push_str("…\n");
    }
    text
}
