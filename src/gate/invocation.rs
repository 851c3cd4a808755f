//! One call on its way through the gate.

use super::Siblings;
use crate::chat::{Run, Touch};
use crate::policy::{Access, AccessRequest, Use};
use crate::tools::{Call, Context};
use anyhow::Result;

/// How a caller narrows or eases the chat's mode for one call.
#[derive(Clone, Copy, PartialEq)]
pub enum CallMode {
    Usual,
    ReadOnly,
    /// An edit is shown first, whatever the mode and the allow rules say.
    Reviewed,
    /// An ordinary edit is made at once.
    Unreviewed,
    /// Edits are collected for one review, and nothing else may change.
    Staging,
    /// Only tests may change.
    TestsOnly,
    /// The caller speaks for the user, so what would ask is allowed.
    Approved,
}

pub struct Invocation<'a> {
    pub run: &'a Run,
    pub cx: &'a Context<'a>,
    pub id: &'a str,
    pub label: &'a str,
    pub call: &'a dyn Call,
    pub request: AccessRequest,
    pub mode: CallMode,
    pub siblings: &'a Siblings,
}

impl<'a> Invocation<'a> {
    pub fn new(
        run: &'a Run,
        cx: &'a Context<'a>,
        id: &'a str,
        label: &'a str,
        call: &'a dyn Call,
        mode: CallMode,
        siblings: &'a Siblings,
    ) -> Result<Self> {
        let request =
            AccessRequest { tool: call.name(), argument: call.subject(), accesses: call.accesses(cx)? };
        Ok(Self { run, cx, id, label, call, request, mode, siblings })
    }

    pub fn only_reads(&self) -> bool {
        self.call.spec().read_only
    }

    pub fn is_the_models(&self) -> bool {
        !self.id.is_empty()
    }

    /// The same words may meet another concern next time.
    pub fn has_concern(&self) -> bool {
        self.request.accesses.iter().any(|access| matches!(access, Access::Concern(_)))
    }

    /// What a grant of just this call is kept under.
    pub fn identity(&self) -> String {
        format!("{} {}", self.request.tool, self.call.arguments())
    }

    /// The same call, as far as it reads.
    pub fn reading_part(&self) -> Self {
        let mut request = self.request.clone();
        request.accesses.retain(|access| matches!(access, Access::File(Use::Read, _)));
        let mode = if self.mode == CallMode::Reviewed { CallMode::Usual } else { self.mode };
        Self { request, mode, ..*self }
    }

    /// What skills are matched against.
    pub fn touch(&self) -> Touch {
        if self.run.config().skills.is_empty() {
            return Touch::default();
        }
        let mut places = Vec::new();
        let mut commands = Vec::new();
        for access in &self.request.accesses {
            match access {
                Access::File(_, place) => places.push(place),
                Access::Run { line, operands } => {
                    commands.extend(line.readings());
                    places.extend(operands);
                }
                Access::External { operands } => places.extend(operands),
                Access::Concern(_) => {}
            }
        }
        let spellings = places.into_iter().flat_map(|place| [&place.named, &place.real]);
        Touch { paths: spellings.map(|path| self.run.workspace().name(path)).collect(), commands }
    }
}
