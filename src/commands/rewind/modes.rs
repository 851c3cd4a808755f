//! Which mode a file gets back. One that the user has set meanwhile stays.

use crate::protocol::{Content, FileKind, Step};

pub fn with_mode_due(original: Content, history: &[Step], now: Option<&Content>) -> Content {
    let removal = history.iter().position(|step| step.before.is_some() && !keeps_its_kind(step));
    let removed =
        removal.and_then(|at| history[at].before.as_ref()).filter(|gone| gone.kind.is_like(original.kind));
    let creation = history.iter().rposition(|step| step.after.is_some() && !keeps_its_kind(step));
    let now = now.filter(|now| now.kind.is_like(original.kind));
    let Some((removed, removal)) = removed.zip(removal) else {
        let kind = now.map_or(original.kind, |now| before_chmods(now.kind, history));
        return Content { kind, ..original };
    };
    if let Some(now) = now
        && let Some(creation) = creation
        && let Some(given) = history[creation].after.as_ref().and_then(|made| made.kind.mode())
        && before_chmods(now.kind, &history[creation + 1..]).mode() != Some(given)
    {
        // The user has set the mode of its successor.
        return Content::new(original.bytes, now.kind);
    }
    let kind = before_chmods(removed.kind, &history[..removal]);
    Content { kind, attributes: removed.attributes.clone(), ..original }
}

/// Whether it leaves a file a file, a link a link, or a folder a folder.
fn keeps_its_kind(step: &Step) -> bool {
    step.before
        .as_ref()
        .zip(step.after.as_ref())
        .is_some_and(|(before, after)| before.kind.is_like(after.kind))
}

/// `kind` without what these steps did to it.
fn before_chmods(mut kind: FileKind, steps: &[Step]) -> FileKind {
    for step in steps.iter().rev().filter(|step| keeps_its_kind(step)) {
        if let Some((before, after)) = step.before.as_ref().zip(step.after.as_ref())
            && after.kind == kind
        {
            kind = before.kind;
        }
    }
    kind
}
