//! The task that keeps signs on the current chat's unreviewed lines. With none, nothing is watched.

use crate::afterwards::{self, File, Item};
use crate::chat::Chat;
use crate::frontend::editor::messages::Op;
use crate::frontend::editor::shim::Shim;
use crate::protocol::{Content, FileKind};
use crate::text::document::strays;
use crate::view::afterwards::signs;
use anyhow::Result;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::Duration;
use tokio::sync::mpsc;

/// How often it looks whether the user has committed.
const LOOK_AT_HEAD: Duration = Duration::from_secs(1);
/// Lets a burst of edits pass first.
const PAUSE: Duration = Duration::from_millis(40);
const MOST_SIGNS: usize = 2000;

pub enum Cue {
    /// Another chat is current, or its unreviewed changes are others.
    Chat(Weak<Chat>),
    /// A buffer was shown, changed or saved.
    Changed(u64),
}

struct Signer {
    shim: Shim,
    chat: Weak<Chat>,
    is_watching: bool,
    /// The buffers that have signs.
    signed: HashSet<u64>,
    /// The files that were only moved, whose lines are not the agent's.
    moved: HashSet<PathBuf>,
    head: Option<String>,
}

pub fn start(shim: Shim) -> mpsc::UnboundedSender<Cue> {
    let (cues, mut waiting) = mpsc::unbounded_channel();
    let mut signer = Signer {
        shim,
        chat: Weak::new(),
        is_watching: false,
        signed: HashSet::new(),
        moved: HashSet::new(),
        head: None,
    };
    tokio::spawn(async move {
        loop {
            let first = tokio::select! {
                cue = waiting.recv() => cue,
                () = tokio::time::sleep(LOOK_AT_HEAD), if signer.is_watching => {
                    signer.follow_head().await;
                    continue;
                }
            };
            let Some(first) = first else { break };
            tokio::time::sleep(PAUSE).await;
            let rest = std::iter::from_fn(|| waiting.try_recv().ok());
            if let Err(error) = signer.take([first].into_iter().chain(rest).collect()).await {
                tracing::warn!("signs: {error:#}");
            }
        }
    });
    cues
}

impl Signer {
    async fn take(&mut self, cues: Vec<Cue>) -> Result<()> {
        let mut changed = HashSet::new();
        let mut is_all = false;
        for cue in cues {
            match cue {
                Cue::Chat(chat) => {
                    self.chat = chat;
                    self.head = None;
                    is_all = true;
                }
                Cue::Changed(buffer) => _ = changed.insert(buffer),
            }
        }
        let chat = self.chat.upgrade().filter(|chat| !chat.log().state().unreviewed.files.is_empty());
        if std::mem::replace(&mut self.is_watching, chat.is_some()) != chat.is_some() {
            self.shim.run([Op::Signing { enabled: chat.is_some() }]).await?;
        }
        let mut wanted = HashMap::new();
        if let Some(chat) = &chat {
            if is_all {
                let moves = afterwards::items(chat).into_iter().filter(|item| item.moved_from.is_some());
                self.moved = moves.map(|item| item.path).collect();
            }
            for (path, buffer) in chat.workspace().buffers(false).await? {
                if (is_all || changed.contains(&buffer.id)) && !self.moved.contains(&path) {
                    wanted.extend(signs_in(chat, &path, buffer.id).await.map(|op| (buffer.id, op)));
                }
                if changed.contains(&buffer.id) && !buffer.unsaved && !chat.is_running() {
                    afterwards::settle_undone(chat, &[path]);
                }
            }
        }
        let is_spent = |buffer: &u64| (is_all || changed.contains(buffer)) && !wanted.contains_key(buffer);
        let mut ops: Vec<Op> =
            self.signed.extract_if(is_spent).map(|buffer| Op::Signs { buffer, signs: Vec::new() }).collect();
        self.signed.extend(wanted.keys());
        ops.extend(wanted.into_values());
        if !ops.is_empty() {
            self.shim.draw(ops).await;
        }
        Ok(())
    }

    /// A run looks for itself when it ends.
    async fn follow_head(&mut self) {
        let Some(chat) = self.chat.upgrade().filter(|chat| !chat.is_running()) else { return };
        let head = afterwards::head(&chat);
        if head != self.head {
            self.head = head;
            afterwards::settle_committed(&chat).await;
        }
    }
}

/// It goes by the buffer alone, so that it cannot get in the way of a write.
async fn signs_in(chat: &Arc<Chat>, path: &Path, buffer: u64) -> Option<Op> {
    if !chat.log().state().unreviewed.files.contains_key(path) {
        return None;
    }
    let text = chat.workspace().snapshot(buffer).await.ok()?.text();
    let content = Content::new(strays::encode(&text).into_owned(), FileKind::File { mode: None });
    let file = File::holding(chat, &Item::at(path), Ok(Some(content)))?;
    let mut signs = signs(&file.hunks, text.lines().count());
    signs.truncate(MOST_SIGNS);
    Some(Op::Signs { buffer, signs })
}
