//! What several calls want changed, added up file by file, and which call had a hand in which lines.

use crate::protocol::{Change, rebased};
use crate::text::hunks::{self, Hunk};
use std::ops::Range;
use std::path::{Path, PathBuf};

#[derive(Default)]
pub struct Proposal {
    pub(super) items: Vec<Item>,
}

/// All writes to one file, or a move, or a removal.
pub(super) struct Item {
    /// From the file as it is now, and where it is now.
    pub change: Change,
    pub shares: Vec<Share>,
    /// Where the proposed moves leave a file that is written.
    destination: PathBuf,
}

pub(super) struct Share {
    /// Its place among the calls.
    pub call: usize,
    /// Where the file is when this call has its turn.
    pub path: PathBuf,
    /// Lines of the file as it is now.
    touched: Vec<Range<usize>>,
}

impl Proposal {
    /// Whether these changes can be shown, and decided, beside the others.
    pub fn can_take(&self, changes: &[Change]) -> bool {
        changes.iter().all(|change| self.items.iter().all(|item| item.goes_with(change)))
    }

    /// Changes that build on the proposal, as changes to the files as they are.
    pub fn as_from_now(&self, changes: &[Change]) -> Vec<Change> {
        changes.iter().map(|change| self.net(change)).collect()
    }

    fn net(&self, change: &Change) -> Change {
        let Change::Write { path, before, after } = change else { return change.clone() };
        let after = after.clone();
        if let Some(Change::Write { path, before, .. }) = self.writing(path).map(|at| &self.items[at].change)
        {
            return Change::Write { path: path.clone(), before: before.clone(), after };
        }
        let origin = self.items.iter().find_map(|item| match &item.change {
            Change::Move { from, to } if before.is_some() => rebased(path, to, from),
            _ => None,
        });
        Change::Write { path: origin.unwrap_or_else(|| path.clone()), before: before.clone(), after }
    }

    fn writing(&self, path: &Path) -> Option<usize> {
        self.items
            .iter()
            .position(|item| matches!(item.change, Change::Write { .. }) && item.destination == path)
    }

    pub fn add(&mut self, call: usize, changes: Vec<Change>) {
        let written =
            |change: &Change| self.writing(change.path()).filter(|_| matches!(change, Change::Write { .. }));
        let places: Vec<Option<usize>> = changes.iter().map(written).collect();
        let nets = self.as_from_now(&changes);
        for ((change, net), place) in changes.into_iter().zip(nets).zip(places) {
            if let Change::Move { from, to } = &change {
                for item in &mut self.items {
                    if let Some(arrival) = rebased(&item.destination, from, to) {
                        item.destination = arrival;
                    }
                }
            }
            let path = change.path().to_owned();
            let share = Share { call, path: path.clone(), touched: touched(&change, &net) };
            match place {
                Some(at) => {
                    self.items[at].change = net;
                    self.items[at].shares.push(share);
                }
                None => self.items.push(Item { change: net, shares: vec![share], destination: path }),
            }
        }
    }
}

impl Item {
    fn goes_with(&self, later: &Change) -> bool {
        let meet = |a: &Path, b: &Path| a.starts_with(b) || b.starts_with(a);
        let avoids = |path: &Path| !meet(path, later.path()) && !meet(path, later.destination());
        match (&self.change, later) {
            (Change::Write { .. }, Change::Write { path, .. }) => {
                *path == self.destination || avoids(&self.destination)
            }
            // The rules have judged a move by the files that are there already.
            (Change::Write { before: Some(_), .. }, Change::Move { to, .. }) => !meet(&self.destination, to),
            (Change::Write { .. }, _) => avoids(&self.destination),
            (Change::Move { from, .. }, Change::Write { .. }) => avoids(from),
            (earlier, _) => avoids(earlier.path()) && avoids(earlier.destination()),
        }
    }

    /// The calls that made this hunk. For one that none of them touched, those that came nearest.
    pub fn authors(&self, hunk: Option<&Hunk>) -> Vec<usize> {
        let distance = |share: &Share| {
            let Hunk { old, .. } = hunk?;
            let gap =
                |lines: &Range<usize>| lines.start.max(old.start).saturating_sub(lines.end.min(old.end));
            share.touched.iter().map(gap).min()
        };
        let least = self.shares.iter().map(distance).min().flatten();
        self.shares.iter().filter(|share| distance(share) == least).map(|share| share.call).collect()
    }
}

/// The lines that `change` touches, as lines of the text that `net` starts from.
fn touched(change: &Change, net: &Change) -> Vec<Range<usize>> {
    let (Change::Write { before: Some(before), after, .. }, Change::Write { before: Some(base), .. }) =
        (change, net)
    else {
        return Vec::new();
    };
    let back = hunks::of(before, base);
    let in_base = |row: usize| match back.iter().rfind(|hunk| hunk.old.start <= row) {
        Some(hunk) if row <= hunk.old.end => hunk.new.clone(),
        Some(hunk) => row - hunk.old.end + hunk.new.end..row - hunk.old.end + hunk.new.end,
        None => row..row,
    };
    hunks::of(before, after)
        .iter()
        .map(|hunk| in_base(hunk.old.start).start..in_base(hunk.old.end).end)
        .collect()
}
