//! The settings of a project that need no trust: its words, its looks, and whatever only restricts.

use crate::config::layer::Item;
use crate::config::settings::{Settings, Stance};
use crate::protocol::Mode;
use serde::Deserialize;

/// `own` is what the user's levels alone come to.
pub fn is_harmless(item: &Item, own: &Settings) -> bool {
    let number = item.value.as_f64().unwrap_or_default();
    // For these, 0 is no limit.
    let is_tighter = |limit: f64| number > 0.0 && (limit == 0.0 || number <= limit);
    match item.key.name.as_str() {
        "permissions.deny" | "permissions.ask" => true,
        "persona" | "theme" | "showDetailedProgress" | "codeLens" | "telemetry" => true,
        "systemPrompt" => own.system_prompt.is_none(),
        "permissionMode" => Mode::deserialize(&item.value).is_ok_and(|mode| is_no_looser(mode, own)),
        "autoAcceptChanges" => {
            let ends_accepting = own.permission_mode == Mode::AcceptEdits;
            item.value == false && (!ends_accepting || is_no_looser(Mode::Default, own))
        }
        "permissions.fileRead" | "permissions.fileWrite" | "permissions.commandExecution" => {
            item.value != "auto"
        }
        "autoContext" | "inlineCompletions" | "completionFiletypes" => item.value == false,
        "inlineEditMode" => item.value == "diff",
        // Any other number deletes chats.
        "sessionRetentionHours" => number == 0.0,
        "restoreSessionHours" => number <= own.restore_session_hours,
        "maxTurns" => is_tighter(own.max_turns.into()),
        "maxReadOnlyTurns" => is_tighter(own.max_read_only_turns.into()),
        "sweMinutes" => is_tighter(own.swe_minutes),
        "maxTokens" => own.max_tokens.is_some_and(|limit| is_tighter(limit as f64)),
        _ => false,
    }
}

/// The user's own stances can make `default` stricter than `explore` in one way, or looser than `acceptEdits`.
fn is_no_looser(mode: Mode, own: &Settings) -> bool {
    match (own.permission_mode, mode) {
        (from, to) if from == to => true,
        (Mode::Default, _) if own.permissions.file_read == Stance::Ask => false,
        (Mode::AcceptEdits, Mode::Default) => own.permissions.command_execution != Stance::Auto,
        (from, to) => to.is_read_only() || to < from,
    }
}
