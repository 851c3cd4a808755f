//! Which changes still wait for the user's review.

use crate::protocol::{Cause, Pending, Reviewing, Settled, Span, Step, Version};
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

#[derive(Default)]
pub struct Unreviewed {
    pub files: BTreeMap<PathBuf, Pending>,
    /// Those that came and went with the files. They are not reviewed by themselves.
    pub folders: BTreeMap<PathBuf, Span>,
    /// Grows whenever any of this changes.
    pub revision: u64,
    /// The files changed since HEAD was last noted.
    undated: BTreeSet<PathBuf>,
    rejections: Vec<Vec<Step>>,
    /// What the last rewind took away, which taking it back returns.
    rewound: BTreeMap<PathBuf, Pending>,
}

impl Unreviewed {
    pub fn has_undated(&self) -> bool {
        !self.undated.is_empty()
    }

    /// The files, by where HEAD was before their changes. Those for which that is not known yet are left out.
    pub fn by_commit(&self) -> BTreeMap<Option<String>, Vec<PathBuf>> {
        let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (path, pending) in self.files.iter().filter(|(path, _)| !self.undated.contains(*path)) {
            groups.entry(pending.since.clone()).or_default().push(path.clone());
        }
        groups
    }

    /// How many can be taken back.
    pub fn rejections(&self) -> usize {
        self.rejections.iter().filter(|steps| !steps.is_empty()).count()
    }

    pub fn last_rejection(&self) -> Option<&[Step]> {
        self.rejections.iter().rfind(|steps| !steps.is_empty()).map(Vec::as_slice)
    }

    pub(super) fn take_steps(&mut self, steps: &[Step]) {
        for step in steps {
            if step.provenance.unreviewed {
                self.add(step);
            } else {
                self.follow(step);
            }
        }
    }

    pub(super) fn take(&mut self, reviewing: &Reviewing) {
        self.revision += 1;
        match reviewing {
            Reviewing::Since { commit } => {
                for path in std::mem::take(&mut self.undated) {
                    self.files.entry(path).and_modify(|pending| pending.since.clone_from(commit));
                }
            }
            Reviewing::Settled { files } => {
                for Settled(path) in files {
                    self.settle(path);
                }
            }
            Reviewing::Narrowed { path, left } => {
                if let Some(pending) = self.files.get_mut(path) {
                    pending.latest.clone_from(&left.after);
                    pending.spans = vec![(**left).clone()];
                }
            }
            Reviewing::Rejecting => self.rejections.push(Vec::new()),
            Reviewing::Unrejected => {
                self.rejections.retain(|steps| !steps.is_empty());
                self.rejections.pop();
            }
        }
    }

    pub(super) fn begin_rewind(&mut self) {
        self.rewound.clear();
    }

    pub(super) fn take_rewind_back(&mut self) {
        self.revision += 1;
        for (path, taken) in std::mem::take(&mut self.rewound) {
            match self.files.get_mut(&path) {
                Some(pending) => pending.spans.extend(taken.spans),
                None => {
                    self.files.insert(path, taken);
                }
            }
        }
    }

    fn add(&mut self, step: &Step) {
        self.revision += 1;
        self.rewound.remove(&step.path);
        let span = Span { before: step.before.clone(), after: step.after.clone() };
        if step.is_of_file() {
            let pending = self.files.entry(step.path.clone()).or_default();
            pending.latest.clone_from(&step.after);
            pending.is_uncertain |= step.provenance.cause == Cause::Uncertain;
            pending.spans.push(span);
            self.undated.insert(step.path.clone());
            if is_round_trip(&pending.spans) {
                self.settle(&step.path);
            }
        } else if span.before.is_some() || span.after.is_some() {
            self.folders.entry(step.path.clone()).or_insert(span).after.clone_from(&step.after);
        }
    }

    /// A step that the user has seen counts as their own, except that a rewind takes spans away.
    fn follow(&mut self, step: &Step) {
        if step.provenance.cause == Cause::Rejection
            && let Some(rejection) = self.rejections.last_mut()
        {
            rejection.push(step.clone());
        }
        if let Some(taken) = self.rewound.get_mut(&step.path) {
            taken.latest.clone_from(&step.after);
        }
        let Some(pending) = self.files.get_mut(&step.path) else { return };
        self.revision += 1;
        pending.latest.clone_from(&step.after);
        if step.provenance.cause == Cause::Rewind
            && let Some(at) = pending.spans.iter().position(|span| is_same(&span.before, &step.after))
        {
            let spans = pending.spans.split_off(at);
            self.rewound.insert(step.path.clone(), Pending { spans, ..pending.clone() });
            if at == 0 {
                self.settle(&step.path);
            }
        }
    }

    fn settle(&mut self, path: &PathBuf) {
        self.files.remove(path);
        self.undated.remove(path);
        if self.files.is_empty() {
            self.folders.clear();
        }
    }
}

/// Whether they end where they began, with nothing of the user's between them.
fn is_round_trip(spans: &[Span]) -> bool {
    is_same(&spans[0].before, &spans[spans.len() - 1].after)
        && spans.array_windows().all(|[earlier, later]| is_same(&earlier.after, &later.before))
}

fn is_same(a: &Option<Version>, b: &Option<Version>) -> bool {
    match (a, b) {
        (Some(a), Some(b)) => a.digest == b.digest && a.kind == b.kind,
        _ => a.is_none() && b.is_none(),
    }
}
