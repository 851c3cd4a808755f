//! A chat's steps in the pieces that a rewind takes back one by one. Within a piece, no path changes its meaning.

use crate::protocol::{Step, Way};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// Each path's steps, oldest first.
pub type Histories = BTreeMap<PathBuf, Vec<Step>>;

pub enum Stretch {
    Edits(Histories),
    Rename { from: PathBuf, to: PathBuf, departures: Histories },
}

/// Oldest first, without what has been taken back already.
pub fn of<'a>(steps: impl Iterator<Item = &'a Step>) -> Vec<Stretch> {
    let mut stretches: Vec<Stretch> = Vec::new();
    let mut is_carrying = false;
    for step in steps {
        match (&step.way, stretches.last_mut()) {
            (Way::Written, Some(Stretch::Edits(histories))) => add(histories, step),
            (Way::Written, _) => {
                stretches.push(Stretch::Edits([(step.path.clone(), vec![step.clone()])].into()))
            }
            (Way::Carried, Some(Stretch::Rename { departures, .. }))
                if is_carrying && step.after.is_none() =>
            {
                add(departures, step)
            }
            (Way::Carried, _) => {}
            (Way::Renamed(to), _) => {
                stretches.pop_if(|last| last.is_void());
                let taken_back = stretches.pop_if(|last| last.is_rename(to, &step.path));
                is_carrying = taken_back.is_none();
                if is_carrying {
                    let from = step.path.clone();
                    stretches.push(Stretch::Rename { from, to: to.clone(), departures: Histories::new() });
                }
            }
        }
    }
    for stretch in &mut stretches {
        if let Stretch::Edits(histories) = stretch {
            histories.retain(|_, history| !ends_as_it_began(history));
        }
    }
    stretches.retain(|stretch| !stretch.is_void());
    stretches
}

/// How many files they change. A folder that was moved counts as one.
pub fn files(stretches: &[Stretch]) -> usize {
    let mut paths = BTreeSet::new();
    for stretch in stretches {
        match stretch {
            Stretch::Rename { from, .. } => {
                paths.insert(from);
            }
            Stretch::Edits(histories) => {
                let of_files = histories.values().flatten().filter(|step| step.is_of_file());
                paths.extend(of_files.map(|step| &step.path));
            }
        }
    }
    paths.len()
}

impl Stretch {
    fn is_void(&self) -> bool {
        matches!(self, Self::Edits(histories) if histories.values().all(|history| ends_as_it_began(history)))
    }

    fn is_rename(&self, source: &Path, target: &Path) -> bool {
        matches!(self, Self::Rename { from, to, .. } if from == source && to == target)
    }
}

fn add(histories: &mut Histories, step: &Step) {
    histories.entry(step.path.clone()).or_default().push(step.clone());
}

fn ends_as_it_began(history: &[Step]) -> bool {
    // A mode that no step has changed is the user's.
    let changes_mode = |step: &Step| {
        step.after
            .as_ref()
            .is_none_or(|after| step.before.as_ref().is_some_and(|before| before.kind != after.kind))
    };
    let has_own_mode = history.iter().any(changes_mode);
    match (&history[0].before, &history[history.len() - 1].after) {
        (Some(first), Some(last)) if has_own_mode => first.digest == last.digest && first.kind == last.kind,
        (Some(first), Some(last)) => first.digest == last.digest && first.kind.is_like(last.kind),
        (first, last) => first.is_none() && last.is_none(),
    }
}
