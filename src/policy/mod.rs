//! Decides what a tool call may do: (mode, rules, accesses) -> allow, ask or deny, with the reason.
//! It looks at no file; paths arrive resolved.

mod launchers;
mod protected;
mod rule;
mod shell;
#[cfg(test)]
mod tests;

pub use rule::Rule;
pub use shell::CommandLine;

use crate::protocol::{Mode, Named};
use protected::Protection;
use std::path::{Path, PathBuf};

const LONGEST_OFFERED_RULE: usize = 2000;

/// A path as it was named, made absolute, and where that really leads.
#[derive(Debug, Clone, PartialEq)]
pub struct Place {
    pub named: PathBuf,
    pub real: PathBuf,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Use {
    Read,
    Edit,
    Create,
    Delete,
}

#[derive(Debug, Clone)]
pub enum Access {
    File(Use, Place),
    /// `operands` are the paths that its words seem to name.
    Run {
        line: CommandLine,
        operands: Vec<Place>,
    },
    /// A call of an MCP server, which may do anything.
    External {
        operands: Vec<Place>,
    },
    /// Something about the call that no rule can vouch for, worded as the reason for asking.
    Concern(String),
}

#[derive(Debug, Clone)]
pub struct Request {
    pub tool: String,
    /// The argument that `tool:pattern` rules match, for tools that take no path.
    pub argument: String,
    pub accesses: Vec<Access>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Verdict {
    Allow,
    Ask {
        reason: String,
        /// The narrowest allow rules that would settle it; empty if none can.
        rules: Vec<String>,
    },
    Deny(String),
}

#[derive(Debug, Clone, Default)]
pub struct Folders {
    pub root: PathBuf,
    pub home: PathBuf,
}

/// Which kinds of access the `default` mode lets through.
#[derive(Debug, Clone, Copy, Default)]
pub struct Unasked {
    pub reads: bool,
    pub writes: bool,
    pub commands: bool,
}

#[derive(Debug, Clone, Default)]
pub struct Policy {
    pub folders: Folders,
    pub mode: Mode,
    pub allow: Vec<Rule>,
    pub deny: Vec<Rule>,
    pub by_default: Unasked,
    /// Every change asks, whatever the mode and the allow rules say.
    pub strict: bool,
}

impl Place {
    pub fn at(path: &Path) -> Self {
        Self { named: path.to_owned(), real: path.to_owned() }
    }

    fn spellings(&self) -> impl Iterator<Item = &Path> {
        [self.real.as_path()].into_iter().chain((self.named != self.real).then_some(self.named.as_path()))
    }
}

/// Whether it is likely to hold secrets, whatever the rules allow.
pub fn is_secret(place: &Place) -> bool {
    place.spellings().any(protected::is_secret)
}

impl Folders {
    /// A path as users and models write it: from the root, from `~`, or whole.
    pub fn display(&self, path: &Path) -> String {
        match (path.strip_prefix(&self.root), path.strip_prefix(&self.home)) {
            (Ok(inside), _) if inside.as_os_str().is_empty() => ".".to_owned(),
            (Ok(inside), _) => inside.display().to_string(),
            (_, Ok(below)) => format!("~/{}", below.display()),
            _ => path.display().to_string(),
        }
    }

    /// A root of `~` or `/` holds too much to be treated as a project.
    pub fn is_project(&self) -> bool {
        self.root != self.home && self.root.parent().is_some()
    }
}

impl Policy {
    pub fn decide(&self, request: &Request) -> Verdict {
        if let Some(rule) = self.deny.iter().find(|rule| rule.denies(request)) {
            return Verdict::Deny(format!("denied by the rule {rule}"));
        }
        let changes = request.accesses.iter().any(|access| !matches!(access, Access::File(Use::Read, _)));
        if self.mode.is_read_only() && changes {
            return Verdict::Deny(format!("{} mode is read-only", self.mode.name()));
        }
        if self.strict && changes {
            return Verdict::Ask {
                reason: "a strict skill asks before every change".to_owned(),
                rules: Vec::new(),
            };
        }
        if self.mode == Mode::BypassPermissions {
            return Verdict::Allow;
        }
        let mut doubts: Vec<Doubt> = Vec::new();
        for access in &request.accesses {
            match access {
                Access::File(usage, place) => doubts.extend(self.judge_file(request, *usage, place)),
                Access::External { operands } => doubts.extend(self.judge_external(request, operands)),
                Access::Run { line, operands } => doubts.extend(self.judge_command(request, line, operands)),
                Access::Concern(reason) => {
                    doubts.push(Doubt { reason: reason.clone(), grave: true, rule: None })
                }
            }
        }
        let Some(gravest) = doubts.iter().find(|doubt| doubt.grave).or(doubts.last()) else {
            return Verdict::Allow;
        };
        let mut rules: Vec<String> =
            doubts.iter().map(|doubt| doubt.rule.clone()).collect::<Option<_>>().unwrap_or_default();
        rules.dedup();
        if rules.iter().any(|rule| rule.len() > LONGEST_OFFERED_RULE) {
            rules.clear();
        }
        Verdict::Ask { reason: gravest.reason.clone(), rules }
    }

    /// For a program that Misar starts at the user's word.
    pub fn decide_on_command(&self, words: &[String]) -> Verdict {
        let line = CommandLine::of_words(words);
        self.decide(&Request {
            tool: "run_command".to_owned(),
            argument: line.source.clone(),
            accesses: vec![Access::Run { line, operands: Vec::new() }],
        })
    }

    /// The deny rule, if any, that keeps this file from the model.
    pub fn hides(&self, place: &Place) -> Option<&Rule> {
        self.deny.iter().find(|rule| rule.denies_file(Use::Read, place))
    }

    /// Whether a sweep over many files (grep, a diff, an attached folder) may take in this one.
    pub fn sweeps(&self, place: &Place) -> bool {
        let secret = is_secret(place);
        let named = |rule: &Rule| {
            rule.allows_file("", Use::Read, place) && rule.names(Protection::Secret, &self.folders)
        };
        self.hides(place).is_none() && (!secret || self.allow.iter().any(named))
    }

    /// Whether this file may go to the model though nobody asked for it.
    pub fn volunteers(&self, place: &Place) -> bool {
        let accesses = vec![Access::File(Use::Read, place.clone())];
        let request = Request { tool: "read_file".to_owned(), argument: String::new(), accesses };
        self.sweeps(place) && self.decide(&request) == Verdict::Allow
    }

    fn judge_file(&self, request: &Request, usage: Use, place: &Place) -> Option<Doubt> {
        let name = self.folders.display(&place.real);
        let rule = Some(Rule::for_file(usage, &name));
        let allowing: Vec<&Rule> = self
            .allow
            .iter()
            .filter(|rule| rule.allows_file(&request.tool, usage, place) || rule.allows_call(request))
            .collect();
        let lifted = |guard: &Protection| allowing.iter().any(|rule| rule.names(*guard, &self.folders));
        if let Some(guard) = protected::of(usage, place, &self.folders).find(|guard| !lifted(guard)) {
            return Some(Doubt { reason: format!("{name} {guard}"), grave: true, rule });
        }
        let (unasked, kind) = match usage {
            Use::Read => (self.mode != Mode::Default || self.by_default.reads, "reads"),
            Use::Edit | Use::Create => (self.mode == Mode::AcceptEdits || self.by_default.writes, "edits"),
            Use::Delete => (false, "deletions"),
        };
        (allowing.is_empty() && !unasked).then(|| self.routine(kind, rule))
    }

    fn judge_command(&self, request: &Request, line: &CommandLine, operands: &[Place]) -> Vec<Doubt> {
        let mut doubts = Vec::new();
        if self.allow.iter().any(|rule| rule.allows_call(request) || rule.spells_out(&line.source))
            && line.caution.is_none()
        {
            return doubts;
        }
        let unasked = self.mode == Mode::Default && self.by_default.commands;
        // With everything allowed, only a deny rule gives cause to distrust what cannot be read.
        let wary = !unasked || !self.deny.is_empty();
        if let Some(caution) = line.caution.filter(|_| wary) {
            doubts.push(Doubt { reason: format!("the command {caution}"), grave: true, rule: None });
        }
        for part in &line.parts {
            let text = part.canonical();
            // Models like to begin by going to where they already are.
            if matches!(&part.words[..], [cd, to] if cd == "cd" && self.folders.root.join(to) == self.folders.root)
            {
                continue;
            }
            if self.allow.iter().any(|rule| rule.spells_out(&text) || rule.spells_out(&part.source)) {
                continue;
            }
            let rule = Some(Rule::for_command(&text));
            if !unasked && !self.allow.iter().any(|rule| rule.allows_command(part)) {
                doubts.push(self.routine("commands", rule));
            } else if let Some(word) = launchers::risky_word(&part.words).filter(|_| wary) {
                doubts.push(Doubt {
                    reason: format!("`{word}` can run programs or write files"),
                    grave: true,
                    rule,
                });
            } else if let Some(reason) = operands.iter().find_map(|place| self.guarded_operand(place)) {
                doubts.push(Doubt { reason, grave: true, rule });
            }
        }
        if line.parts.is_empty() && !unasked {
            doubts.push(self.routine("commands", None));
        }
        doubts
    }

    fn judge_external(&self, request: &Request, operands: &[Place]) -> Option<Doubt> {
        match operands.iter().find_map(|place| self.guarded_operand(place)) {
            Some(reason) => Some(Doubt { reason, grave: true, rule: None }),
            None if self.allow.iter().any(|rule| rule.allows_call(request)) => None,
            None => Some(self.routine("MCP tools", Some(request.tool.clone()))),
        }
    }

    /// A wildcard rule vouches for a program, not for what it is pointed at.
    fn guarded_operand(&self, place: &Place) -> Option<String> {
        let start_up = place.spellings().any(|path| Protection::StartUp.covers(path, &self.folders));
        let guard =
            if !self.sweeps(place) { Protection::Secret } else { start_up.then_some(Protection::StartUp)? };
        Some(format!("{} {guard}", self.folders.display(&place.real)))
    }

    fn routine(&self, kind: &str, rule: Option<String>) -> Doubt {
        Doubt { reason: format!("{} mode asks before {kind}", self.mode.name()), grave: false, rule }
    }
}

/// One cause for asking.
struct Doubt {
    reason: String,
    /// More than the mode's routine, so it is the one to tell.
    grave: bool,
    rule: Option<String>,
}
