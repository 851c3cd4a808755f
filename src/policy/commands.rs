//! Which parts of a command line the allow rules cover.

use super::shell::Part;
use super::{AccessRequest, CommandLine, Doubt, Place, Policy, Rule, launchers};
use crate::protocol::Mode;

/// After one of these, the same words may run elsewhere or mean something else.
const SHELL_CHANGERS: [&str; 14] = [
    "cd", "pushd", "popd", "source", ".", "eval", "command", "builtin", "alias", "hash", "set", "shopt",
    "trap", "umask",
];

impl Policy {
    pub(super) fn judge_command(
        &self,
        request: &AccessRequest,
        line: &CommandLine,
        operands: &[Place],
    ) -> Vec<Doubt> {
        let mut doubts = Vec::new();
        let covers_all = |rule: &Rule| rule.allows_call(request) || rule.spells_out(&line.source);
        if line.caution.is_none() && self.allow.iter().any(covers_all) {
            return doubts;
        }
        let unasked = self.mode == Mode::Default && self.by_default.commands;
        // With everything allowed, only a deny or ask rule gives cause to distrust what cannot be read.
        let wary = !unasked || !self.deny.is_empty() || !self.ask.is_empty();
        if let Some(caution) = line.caution.filter(|_| wary) {
            doubts.push(Doubt { reason: format!("the command {caution}"), grave: true, rule: None });
        }
        let pipelines: Vec<&[Part]> =
            line.pipelines().filter(|pipeline| !self.goes_nowhere(pipeline)).collect();
        let mut parts = pipelines.iter().copied().flatten();
        let stays_put = !parts.any(|part| SHELL_CHANGERS.contains(&part.program()));
        let rule = match pipelines[..] {
            [only] => Rule::for_command(&canonical(only)),
            _ => Rule::for_command(&line.source),
        };
        for pipeline in &pipelines {
            let text = canonical(pipeline);
            let is_as_granted = stays_put || pipelines.len() == 1;
            if is_as_granted && self.allow.iter().any(|rule| rule.spells_out(&text)) {
                continue;
            }
            for part in pipeline.iter().filter(|part| !self.is_spelled_out(part)) {
                if !unasked && !self.allow.iter().any(|rule| rule.allows_command(part)) {
                    doubts.push(self.routine("commands", rule.clone()));
                } else if let Some(word) = launchers::risky_word(&part.words).filter(|_| wary) {
                    let reason = format!("`{word}` can run programs or write files");
                    doubts.push(Doubt { reason, grave: true, rule: rule.clone() });
                } else if let Some(reason) = operands.iter().find_map(|place| self.guarded_operand(place)) {
                    doubts.push(Doubt { reason, grave: true, rule: rule.clone() });
                }
            }
        }
        if line.parts.is_empty() && !unasked {
            doubts.push(self.routine("commands", None));
        }
        doubts
    }

    /// Models like to begin by going to where they already are.
    fn goes_nowhere(&self, pipeline: &[Part]) -> bool {
        let [Part { words, .. }] = pipeline else { return false };
        let root = &self.folders.root;
        matches!(&words[..], [cd, to] if cd == "cd" && root.join(to) == *root)
    }

    /// Whether the user has written a rule for exactly this part.
    fn is_spelled_out(&self, part: &Part) -> bool {
        // What such a part does is decided by what it is fed.
        if part.is_piped_into && launchers::wraps(&part.words) {
            return false;
        }
        let mut written = self.allow.iter().filter(|rule| !rule.is_grant());
        written.any(|rule| rule.spells_out(&part.canonical()) || rule.spells_out(&part.source))
    }
}

fn canonical(pipeline: &[Part]) -> String {
    pipeline.iter().map(Part::canonical).collect::<Vec<_>>().join(" | ")
}
