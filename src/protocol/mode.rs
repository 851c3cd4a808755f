//! The two switches that hold for a chat: permission mode and persona.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// An enum whose values users pick by name.
pub trait Named: Copy + PartialEq + 'static {
    /// Each value with its name and a line about it.
    const ALL: &'static [(Self, &'static str, &'static str)];

    fn name(self) -> &'static str {
        let (_, name, _) =
            Self::ALL.iter().find(|(value, ..)| *value == self).expect("every value has a row");
        name
    }

    fn named(typed: &str) -> Result<Self, String> {
        if let Some((value, ..)) = Self::ALL.iter().find(|(_, name, _)| crate::text::same_name(name, typed)) {
            return Ok(*value);
        }
        let names: Vec<&str> = Self::ALL.iter().map(|(_, name, _)| *name).collect();
        Err(format!("`{typed}` is not one of {}.", names.join(", ")))
    }
}

/// Ordered from the fewest rights to the most.
#[derive(Debug, Clone, Copy, Default, PartialEq, PartialOrd, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Mode {
    Explore,
    Plan,
    #[default]
    Default,
    AcceptEdits,
    BypassPermissions,
}

impl Mode {
    pub fn is_read_only(self) -> bool {
        self < Self::Default
    }
}

impl Named for Mode {
    const ALL: &'static [(Self, &'static str, &'static str)] = &[
        (Self::Default, "default", "review edits, ask before commands"),
        (Self::AcceptEdits, "acceptEdits", "apply edits, ask before commands"),
        (Self::Plan, "plan", "read only, and end with a plan to approve"),
        (Self::Explore, "explore", "read only"),
        (Self::BypassPermissions, "bypassPermissions", "never ask; deny rules still hold"),
    ];
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Persona {
    #[default]
    Default,
    SeniorDev,
    CodeReviewer,
    Tutor,
    Architect,
    Quick,
}

impl Named for Persona {
    const ALL: &'static [(Self, &'static str, &'static str)] = &[
        (Self::Default, "default", "everyday coding"),
        (Self::SeniorDev, "senior_dev", "production code, with the trade-offs"),
        (Self::CodeReviewer, "code_reviewer", "hunts for faults and ranks them"),
        (Self::Tutor, "tutor", "teaches, a step at a time"),
        (Self::Architect, "architect", "boundaries, data flow and growth"),
        (Self::Quick, "quick", "code and no talk"),
    ];
}
