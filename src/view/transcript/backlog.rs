//! The earlier part of a reopened chat, which is laid out and drawn after its end.

use super::{Frame, Kind, Transcript};
use crate::protocol::Entry;
use crate::view::Line;
use std::sync::Arc;

const ENTRIES_AT_ONCE: usize = 60;
const LINES_AT_FIRST: usize = 200;

#[derive(Default)]
pub struct Backlog {
    /// Not laid out yet.
    pub entries: Vec<Arc<Entry>>,
    /// Laid out, the lowest first.
    pub lines: Vec<Line>,
    /// How many of those the frontend has.
    pub drawn: usize,
}

impl Backlog {
    /// The last few entries, from a place where the layout does not depend on what is before.
    pub fn take_last(&mut self) -> Vec<Arc<Entry>> {
        let starts_afresh = |pair: &[Arc<Entry>]| {
            matches!(
                (&*pair[0], &*pair[1]),
                (_, Entry::User(_)) | (Entry::ToolResult(_) | Entry::Assistant(_), Entry::Assistant(_))
            )
        };
        let earlier = &self.entries[..self.entries.len().saturating_sub(ENTRIES_AT_ONCE)];
        let start = earlier.windows(2).rposition(starts_afresh).map_or(0, |at| at + 1);
        self.entries.split_off(start)
    }
}

impl Transcript {
    /// The next lines of a reopened chat's earlier part.
    pub fn earlier_frame(&mut self, limit: usize) -> Option<Frame> {
        while self.backlog.lines.len() < self.backlog.drawn + limit && !self.backlog.entries.is_empty() {
            let mut part = Self { profile: self.profile.clone(), ..Self::default() };
            for entry in self.backlog.take_last() {
                part.enter(&entry);
            }
            part.settle(Kind::Other, Vec::new());
            self.backlog.lines.extend(part.settled.into_iter().rev());
        }
        let Backlog { lines, drawn, .. } = &mut self.backlog;
        let mut end = lines.len().min(*drawn + limit);
        // A fold's first line comes with the rest of it.
        let outside_fold = |(_, line): &(usize, &Line)| line.folds > 0 || !line.text.starts_with(' ');
        if let Some((distance, line)) = lines[end..].iter().enumerate().find(outside_fold)
            && line.folds > distance
        {
            end += distance + 1;
        }
        let lines: Vec<Line> = lines[*drawn..end].iter().rev().cloned().collect();
        *drawn = end;
        (!lines.is_empty()).then_some(Frame { from: 0, lines, above: true })
    }

    /// So that the end of a long chat is on screen at once. Nothing may be drawn yet.
    pub(super) fn put_past_in_backlog(&mut self) {
        let streaming_from = self.reply.as_ref().map_or(usize::MAX, |reply| reply.from);
        let wanted = self.settled.len().saturating_sub(LINES_AT_FIRST).min(streaming_from.saturating_sub(1));
        let mut cut = 0;
        while let Some(line) = self.settled.get(cut).filter(|line| cut + line.folds < wanted) {
            cut += 1 + line.folds;
        }
        self.backlog.lines.splice(..0, self.settled.drain(..cut).rev());
        if let Some(reply) = &mut self.reply {
            reply.from -= cut;
        }
    }

    pub fn has_backlog(&self) -> bool {
        !self.backlog.entries.is_empty() || self.backlog.drawn < self.backlog.lines.len()
    }
}
