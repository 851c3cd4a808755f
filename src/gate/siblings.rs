//! What the calls of one reply share: a rejection with a reason stops the rest of them.

use crate::protocol::{Answer, Denial, ToolResult};
use std::sync::atomic::{AtomicBool, Ordering};
use tokio::sync::{Mutex, MutexGuard};

#[derive(Default)]
pub struct Siblings {
    is_sent_back: AtomicBool,
    turn: Mutex<()>,
}

impl Siblings {
    /// Reads run side by side, and each must know the answer before it to tell whether to ask at all.
    pub async fn turn_to_ask(&self) -> MutexGuard<'_, ()> {
        self.turn.lock().await
    }

    pub fn note_rejection(&self, answer: &Answer) {
        self.is_sent_back.fetch_or(!answer.comment.is_empty(), Ordering::SeqCst);
    }

    /// The result of a call that comes after such a rejection.
    pub fn cancellation(&self) -> Option<ToolResult> {
        let output = "Not run: the user rejected an earlier call of this reply, and said why.";
        let is_sent_back = self.is_sent_back.load(Ordering::SeqCst);
        is_sent_back.then(|| ToolResult::declined(Denial::Interrupted, "not run", output))
    }
}
