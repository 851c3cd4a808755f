//! The user's comments on hunks, and the message that they become.

use crate::afterwards::File;
use crate::text::{hunks, lines};
use crate::workspace::Workspace;
use std::ops::Range;
use std::path::PathBuf;

#[derive(Default)]
pub struct Comments {
    on_hunks: Vec<Comment>,
    /// Why everything was rejected.
    pub reason: Option<String>,
}

struct Comment {
    path: PathBuf,
    name: String,
    /// The hunk's two sides, by which it is found again.
    sides: [String; 2],
    /// The file's text then, and the hunk's rows in it. `None` for a comment on the whole file.
    place: Option<(String, Range<usize>)>,
    text: String,
}

impl Comments {
    pub fn add(&mut self, file: &File, hunk: usize, text: &str) {
        self.on_hunks.push(Comment {
            path: file.item.path.clone(),
            name: file.name.clone(),
            sides: sides(file, hunk),
            place: file.is_in_place().then(|| (file.after.clone(), file.hunks[hunk].new.clone())),
            text: text.to_owned(),
        });
    }

    /// Those on some of a file's hunks, each with its hunk.
    pub fn on(&self, file: &File, hunks: &Range<usize>) -> Vec<(usize, &str)> {
        let mut found = Vec::new();
        for comment in self.on_hunks.iter().filter(|comment| comment.path == file.item.path) {
            let hunk = hunks.clone().find(|hunk| sides(file, *hunk) == comment.sides);
            found.extend(hunk.map(|hunk| (hunk, comment.text.as_str())));
        }
        found
    }

    /// Empty if there are none.
    pub async fn into_message(self, workspace: &Workspace) -> String {
        let mut list = String::new();
        for comment in self.on_hunks {
            let lines = comment.lines_now(workspace).await;
            list += &format!("\n- {}{lines}: {}", comment.name, comment.text.replace('\n', "\n  "));
        }
        let reason = self.reason.map(|reason| format!("I rejected your changes: {reason}"));
        let list = (!list.is_empty()).then(|| format!("My comments on your changes:\n{list}"));
        reason.into_iter().chain(list).collect::<Vec<_>>().join("\n\n")
    }
}

impl Comment {
    /// ":12-14". Typing and rejections may have moved them.
    async fn lines_now(&self, workspace: &Workspace) -> String {
        let Some((then, rows)) = &self.place else { return String::new() };
        let Ok(Some(now)) = workspace.read(&self.path).await else { return String::new() };
        let rows = hunks::relocate(rows, &hunks::of(then, &now.text)).unwrap_or_else(|row| row..row);
        match rows.len() {
            0 | 1 => format!(":{}", rows.start + 1),
            _ => format!(":{}-{}", rows.start + 1, rows.end),
        }
    }
}

/// The removed and the added text of a hunk.
fn sides(file: &File, hunk: usize) -> [String; 2] {
    let Some(hunk) = file.hunks.get(hunk).filter(|_| file.is_in_place()) else { return Default::default() };
    [lines(&file.before)[hunk.old.clone()].concat(), lines(&file.after)[hunk.new.clone()].concat()]
}
