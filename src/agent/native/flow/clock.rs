//! A workflow's time limit.

use crate::chat::Run;
use std::time::{Duration, Instant};

/// The time worked, which stands still while a question is open.
#[derive(Clone, Copy)]
pub struct Clock {
    earlier: Duration,
    started: Instant,
    waited_before: Duration,
    limit: Option<Duration>,
}

impl Clock {
    pub(super) fn start(run: &Run, earlier: Duration, limit: Option<Duration>) -> Self {
        Self { earlier, started: Instant::now(), waited_before: run.link().waited(), limit }
    }

    pub(super) fn worked(&self, run: &Run) -> Duration {
        let waited = run.link().waited() - self.waited_before;
        self.earlier + self.started.elapsed().saturating_sub(waited)
    }

    pub fn is_up(&self, run: &Run) -> bool {
        self.limit.is_some_and(|limit| self.worked(run) >= limit)
    }

    /// Stops the run once the time is up. It never returns.
    pub async fn enforce<T>(self, run: &Run) -> T {
        if let Some(limit) = self.limit {
            while !self.is_up(run) {
                let left = limit.saturating_sub(self.worked(run));
                tokio::time::sleep(left.max(Duration::from_millis(200))).await;
            }
            run.signals().end_all();
        }
        std::future::pending().await
    }
}
