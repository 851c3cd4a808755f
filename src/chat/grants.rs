//! What the user has allowed for one chat. It is not stored.

use crate::policy::Rule;
use std::collections::HashSet;

#[derive(Default)]
pub struct Grants {
    pub rules: Vec<Rule>,
    /// Whole calls, for those that no rule can describe.
    pub calls: HashSet<String>,
    /// The user has answered a question with "accept all edits".
    pub accepts_edits: bool,
    /// The command that the user has agreed to for the workflow under way.
    pub test_command: Option<String>,
}
