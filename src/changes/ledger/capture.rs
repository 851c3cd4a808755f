//! Copying the files that git does not hold, as far as the budgets go.

use super::picture::{Folder, Known, Node, Source};
use crate::log::{Durability, Versions};
use crate::platform::NANOSECONDS;
use crate::text::document::strays;
use crate::workspace::{LARGEST_FILE, on_disk};
use anyhow::{Result, ensure};
use rayon::prelude::*;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::SystemTime;
use tokio_util::sync::CancellationToken;

const BUDGET: u64 = 2 << 30;
const IGNORED_BUDGET: u64 = 256 << 20;
/// How far apart two changes must be to be sure of different stamps, with fine times and with whole seconds.
const FINE_TICK: i64 = 20_000_000;
const COARSE_TICK: i64 = 2 * NANOSECONDS;

/// How far a copy has come, and the way to stop it.
#[derive(Default)]
pub struct Effort {
    pub stop: CancellationToken,
    pub done: AtomicUsize,
    pub total: AtomicUsize,
}

/// The bytes that may still be copied.
struct Room {
    ordinary: u64,
    ignored: u64,
}

impl Room {
    /// Gives whether the file fits.
    fn take(&mut self, known: &Known) -> bool {
        let room = if known.is_ignored { &mut self.ignored } else { &mut self.ordinary };
        let fits = known.stamp.size <= LARGEST_FILE.min(*room);
        if fits {
            *room -= known.stamp.size;
        }
        fits
    }
}

/// Settles the pending files of `fresh`. Those that fail, or are not reached, stay pending.
pub fn capture(
    fresh: &mut BTreeMap<PathBuf, Folder>,
    others: &[&Folder],
    versions: &Versions,
    effort: &Effort,
) -> Result<()> {
    if !fresh.values().flat_map(Folder::files).any(|(_, known)| known.source == Source::Pending) {
        return Ok(());
    }
    let mut room = Room { ordinary: BUDGET, ignored: IGNORED_BUDGET };
    for (_, known) in fresh.values().chain(others.iter().copied()).flat_map(Folder::files) {
        if matches!(known.source, Source::Copy(_)) {
            room.take(known);
        }
    }
    let mut pending = Vec::new();
    for (path, folder) in fresh {
        for (name, node) in &mut folder.members {
            if let Node::File(known @ Known { source: Source::Pending, .. }) = node {
                pending.push((path.join(strays::path_of(name)), known));
            }
        }
    }
    // The small ones first, so that few are left out.
    pending.sort_by_key(|(_, known)| known.stamp.size);
    for (_, known) in &mut pending {
        if !room.take(known) {
            known.source = Source::Nowhere;
        }
    }
    pending.retain(|(_, known)| known.source == Source::Pending);
    effort.total.store(pending.len(), Ordering::Relaxed);
    pending.into_par_iter().try_for_each(|(path, known)| {
        ensure!(!effort.stop.is_cancelled(), "the user stopped the run before it began");
        known.is_fresh = is_fresh(known);
        known.source = match on_disk(&path) {
            Ok(Some(content)) => Source::Copy(versions.put(&content.bytes, Durability::Written)?.into()),
            Ok(None) | Err(_) => Source::Nowhere,
        };
        effort.done.fetch_add(1, Ordering::Relaxed);
        Ok(())
    })
}

fn is_fresh(known: &Known) -> bool {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as i64;
    let tick = if known.stamp.changed % NANOSECONDS == 0 { COARSE_TICK } else { FINE_TICK };
    now.saturating_sub(known.stamp.changed) < tick
}
