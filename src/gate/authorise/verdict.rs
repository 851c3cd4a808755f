//! What the policy says about a call, given its mode and the chat's grants.

use super::Halt;
use crate::gate::{CallMode, Invocation};
use crate::policy::{Access, Verdict};
use crate::protocol::Mode;
use anyhow::anyhow;
use std::collections::HashSet;
use std::path::Path;

pub fn of(invocation: &Invocation) -> Verdict {
    let runs = invocation.request.accesses.iter().any(|access| !matches!(access, Access::File(..)));
    let mut policy = invocation.run.policy();
    match invocation.mode {
        CallMode::ReadOnly if !invocation.only_reads() => {
            return Verdict::Deny("nothing may change at this point".to_owned());
        }
        CallMode::Staging | CallMode::TestsOnly if runs => {
            return Verdict::Deny("this phase only reads and edits".to_owned());
        }
        CallMode::Unreviewed => policy.by_default.writes = true,
        CallMode::Reviewed if !policy.mode.is_read_only() => {
            policy.mode = Mode::Default;
            policy.by_default.writes = false;
            policy.allow.clear();
        }
        _ => {}
    }
    let is_granted = || {
        let may_be = !policy.strict && !invocation.has_concern();
        may_be && invocation.run.chat().grants().calls.contains(&invocation.identity())
    };
    match policy.decide(&invocation.request) {
        Verdict::Ask { .. } if invocation.mode == CallMode::Approved || is_granted() => Verdict::Allow,
        verdict => verdict,
    }
}

/// While a question was open, links may have moved and the mode may have changed.
pub(super) fn recheck(invocation: &Invocation) -> Result<(), Halt> {
    let now = invocation.call.accesses(&invocation.run.context())?;
    if !files_of(&now).is_superset(&files_of(&invocation.request.accesses)) {
        return Err(anyhow!("a path changed while the user was being asked. Try again").into());
    }
    match of(invocation) {
        Verdict::Deny(reason) => Err(Halt::denied(&reason)),
        Verdict::Allow | Verdict::Ask { .. } => Ok(()),
    }
}

fn files_of(accesses: &[Access]) -> HashSet<&Path> {
    accesses.iter().filter_map(file_of).collect()
}

pub fn file_of(access: &Access) -> Option<&Path> {
    match access {
        Access::File(_, place) => Some(&place.real),
        _ => None,
    }
}
