//! Unreviewed changes in the editor: their signs, and the walk through them.

mod comments;
mod drawing;
mod pressing;
pub mod signs;

use super::messages::Op;
use super::reviewer::ReviewInput;
use super::shim::Shim;
use crate::afterwards::Item;
use crate::chat::Chat;
use crate::protocol::{Answer, Event, Level, Tally};
use crate::view::keys::{self, Binding};
use crate::view::review::Canvas;
use anyhow::Result;
use comments::Comments;
use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;
use tokio::sync::mpsc;

/// Takes the orders that are about such walks. It runs in the reviewer's task, since both use the same windows.
pub struct Guide {
    shim: Shim,
    answers: mpsc::UnboundedSender<(u64, Answer)>,
    /// By question.
    walks: BTreeMap<u64, Walk>,
    on_screen: Option<u64>,
}

struct Walk {
    shim: Shim,
    chat: Arc<Chat>,
    question: u64,
    prefix: String,
    bindings: Vec<Binding>,
    /// What was left when it last looked.
    items: Vec<Item>,
    tallies: HashMap<PathBuf, Tally>,
    loaded: HashMap<PathBuf, Loaded>,
    shown: Option<Place>,
    /// How often the cursor has been sent to a hunk.
    moves: u64,
    comments: Comments,
    /// It has answered its question, so keys that were typed ahead mean nothing.
    is_over: bool,
}

#[derive(Clone, PartialEq)]
struct Place {
    item: Item,
    hunk: usize,
}

struct Loaded {
    canvas: Canvas,
    /// The text of the scratch buffer that stands in for the file.
    stand_in: Option<String>,
    /// The hunks that have their marks.
    drawn: std::ops::Range<usize>,
}

impl Guide {
    pub fn new(shim: Shim, answers: mpsc::UnboundedSender<(u64, Answer)>) -> Self {
        Self { shim, answers, walks: BTreeMap::new(), on_screen: None }
    }

    /// Gives back an order that is not for it.
    pub async fn take(&mut self, order: ReviewInput) -> Option<ReviewInput> {
        let open = self.on_screen.and_then(|question| self.walks.get_mut(&question));
        let (question, done) = match (order, open) {
            (ReviewInput::Walk { chat, question, prefix }, _) => {
                self.on_screen = Some(question);
                let walk = self.walks.entry(question);
                (
                    question,
                    walk.or_insert_with(|| Walk::new(&self.shim, chat, question, prefix)).begin().await,
                )
            }
            (ReviewInput::Press(press), Some(walk)) if press.question == walk.question && !walk.is_over => {
                (walk.question, walk.press(&press).await)
            }
            (ReviewInput::Refresh(buffer), Some(walk)) if !walk.is_over => {
                (walk.question, walk.refresh(buffer).await)
            }
            (ReviewInput::Close, Some(walk)) => {
                self.on_screen = None;
                (walk.question, walk.close().await)
            }
            (ReviewInput::Forget(question), _) => {
                if let Some(mut walk) = self.walks.remove(&question)
                    && let text = walk.take_message().await
                    && !text.is_empty()
                {
                    walk.chat.link().emit(Event::Unsent { text });
                }
                return Some(ReviewInput::Forget(question));
            }
            (other, _) => return Some(other),
        };
        if let Err(error) = done {
            let text = format!("Misar: {error:#}");
            let _ = self.shim.run([Op::Notify { text, level: Level::Warning, always: true }]).await;
        }
        if let Some(walk) = self.walks.get_mut(&question).filter(|walk| walk.is_over) {
            let comment = walk.take_message().await;
            if !comment.is_empty() && !walk.chat.link().is_asking() {
                walk.chat.link().emit(Event::Unsent { text: comment.clone() });
            }
            let _ = self.answers.send((question, Answer { comment, ..Answer::choose(0) }));
        }
        None
    }
}

impl Walk {
    fn new(shim: &Shim, chat: Arc<Chat>, question: u64, prefix: String) -> Self {
        Self {
            shim: shim.clone(),
            chat,
            question,
            bindings: keys::afterwards(&prefix),
            prefix,
            items: Vec::new(),
            tallies: HashMap::new(),
            loaded: HashMap::new(),
            shown: None,
            moves: 0,
            comments: Comments::default(),
            is_over: false,
        }
    }

    async fn begin(&mut self) -> Result<()> {
        let shown = self.shown.clone();
        self.go_on(shown).await
    }

    async fn close(&mut self) -> Result<()> {
        self.loaded.clear();
        self.moves = 0;
        self.shim.run([Op::ReviewClose]).await.map(drop)
    }

    async fn take_message(&mut self) -> String {
        std::mem::take(&mut self.comments).into_message(self.chat.workspace()).await
    }
}
