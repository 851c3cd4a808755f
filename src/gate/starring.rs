//! Keeping the stars that stand for secrets out of the project.

use super::Invocation;
use crate::chat::Run;
use crate::policy::{Access, Use, is_secret};
use crate::protocol::{Change, Mode};
use crate::text::secrets::{self, MASK};
use anyhow::{Context, Result, ensure};

/// Whether the user, not just a mode, lets this call read a likely secret.
pub fn reads_secret_with_leave(invocation: &Invocation) -> bool {
    let [Access::File(Use::Read, place)] = &invocation.request.accesses[..] else { return false };
    if !invocation.only_reads() || !is_secret(place) {
        return false;
    }
    let policy = invocation.run.policy();
    policy.mode != Mode::BypassPermissions || policy.sweeps(place)
}

/// Gives each starred line that an edit keeps its real value back.
pub fn unstar(run: &Run, changes: &mut [Change]) -> Result<()> {
    for change in changes {
        if let Change::Write { path, before, after } = change
            && after.contains(MASK)
        {
            let restored = secrets::restored(before.as_deref().unwrap_or_default(), after, &run.secrets());
            *after = restored.with_context(|| format!("cannot change {}", run.workspace().name(path)))?;
        }
    }
    Ok(())
}

/// A program would take the stars for the value, and might store them.
pub fn ensure_starless(invocation: &Invocation) -> Result<()> {
    ensure!(
        !has_stars(invocation),
        "`{MASK}` stands for a secret that you were not shown, and cannot be passed on"
    );
    Ok(())
}

/// An edit that looked for the stars in a file cannot have found them.
pub fn explain_miss(invocation: &Invocation, error: anyhow::Error) -> anyhow::Error {
    if !has_stars(invocation) {
        return error;
    }
    error.context(format!("`{MASK}` stands for a secret, and is not in the file. Edit around it"))
}

fn has_stars(invocation: &Invocation) -> bool {
    invocation.call.arguments().to_string().contains(MASK)
}
