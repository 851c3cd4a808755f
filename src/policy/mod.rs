//! Decides what a tool call may do: (mode, rules, accesses) -> allow, ask or deny, with the reason.
//! It looks at no file; paths arrive resolved.

mod commands;
mod launchers;
mod protected;
mod rule;
mod secret_names;
mod shell;
#[cfg(test)]
mod tests;

pub use rule::Rule;
pub use secret_names::is_secret as has_secret_name;
pub use shell::CommandLine;

use crate::protocol::{Mode, Named};
use crate::text::document::strays::name_of;
use protected::Protection;
use std::path::{Path, PathBuf};
use std::sync::Arc;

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
pub struct AccessRequest {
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
        /// No mode and no allow rule would have spared the question.
        insists: bool,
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

/// Knows the projects other than the one that a policy is for.
pub trait OtherProjects: std::fmt::Debug + Send + Sync {
    /// Those of each such project that `folder` lies in.
    fn deny_rules(&self, folder: &Path) -> Arc<[Rule]>;
}

#[derive(Debug, Clone, Default)]
pub struct Policy {
    pub folders: Folders,
    pub mode: Mode,
    pub allow: Vec<Rule>,
    pub ask: Vec<Rule>,
    pub deny: Vec<Rule>,
    pub other_projects: Option<Arc<dyn OtherProjects>>,
    /// Git's hooks, and other protected files that go by another name.
    pub run_unasked: Vec<PathBuf>,
    pub by_default: Unasked,
    /// Every change asks, whatever the mode and the allow rules say.
    pub strict: bool,
}

impl Place {
    pub fn at(path: &Path) -> Self {
        Self { named: path.to_owned(), real: path.to_owned() }
    }

    fn spellings(&self) -> impl Iterator<Item = &Path> {
        let other = (self.named != self.real).then_some(self.named.as_path());
        std::iter::once(self.real.as_path()).chain(other)
    }
}

/// Whether it is likely to hold secrets, whatever the rules allow.
pub fn is_secret(place: &Place) -> bool {
    place.spellings().any(secret_names::is_secret)
}

/// Whether another program runs or obeys it unasked, going by its name.
pub fn is_start_up_file(path: &Path, folders: &Folders) -> bool {
    Protection::StartUp.covers(path, folders)
}

impl Folders {
    /// A path as users and models write it: from the root, from `~`, or whole.
    pub fn display(&self, path: &Path) -> String {
        match (path.strip_prefix(&self.root), path.strip_prefix(&self.home)) {
            (Ok(inside), _) if inside.as_os_str().is_empty() => ".".to_owned(),
            (Ok(inside), _) => name_of(inside).into_owned(),
            (_, Ok(below)) => format!("~/{}", name_of(below)),
            _ => name_of(path).into_owned(),
        }
    }

    /// A root of `~` or `/` holds too much to be treated as a project.
    pub fn is_project(&self) -> bool {
        self.root != self.home && self.root.parent().is_some()
    }
}

impl Policy {
    pub fn decide(&self, request: &AccessRequest) -> Verdict {
        let own = self.deny.iter().find(|rule| rule.denies(request)).cloned();
        let foreign = || request.accesses.iter().find_map(|access| self.denied_elsewhere(access));
        if let Some(rule) = own.or_else(foreign) {
            return Verdict::Deny(format!("denied by the rule {rule}"));
        }
        let changes = request.accesses.iter().any(|access| !matches!(access, Access::File(Use::Read, _)));
        if self.mode.is_read_only() && changes {
            return Verdict::Deny(format!("{} mode is read-only", self.mode.name()));
        }
        if self.strict && changes {
            let reason = "a strict skill asks before every change".to_owned();
            return Verdict::Ask { reason, rules: Vec::new(), insists: true };
        }
        if let Some(rule) = self.ask.iter().find(|rule| rule.denies(request)) {
            return Verdict::Ask {
                reason: format!("the rule {rule} asks"),
                rules: Vec::new(),
                insists: true,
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
        Verdict::Ask { reason: gravest.reason.clone(), rules, insists: false }
    }

    /// For a program that Misar starts at the user's word.
    pub fn decide_on_command(&self, words: &[String]) -> Verdict {
        let line = CommandLine::of_words(words);
        self.decide(&AccessRequest {
            tool: "run_command".to_owned(),
            argument: line.source.clone(),
            accesses: vec![Access::Run { line, operands: Vec::new() }],
        })
    }

    /// The deny rule, if any, that keeps this file from the model.
    pub fn hides(&self, place: &Place) -> Option<Rule> {
        let own = self.deny.iter().find(|rule| rule.denies_file(Use::Read, place)).cloned();
        own.or_else(|| self.rule_of_its_project(Use::Read, place))
    }

    fn denied_elsewhere(&self, access: &Access) -> Option<Rule> {
        match access {
            Access::File(usage, place) => self.rule_of_its_project(*usage, place),
            Access::Run { operands, .. } | Access::External { operands } => {
                operands.iter().find_map(|place| self.rule_of_its_project(Use::Read, place))
            }
            Access::Concern(_) => None,
        }
    }

    /// The deny rule of another project, if the file lies in one that has one for it.
    fn rule_of_its_project(&self, usage: Use, place: &Place) -> Option<Rule> {
        let others = self.other_projects.as_ref()?;
        place.spellings().filter_map(Path::parent).find_map(|folder| {
            others.deny_rules(folder).iter().find(|rule| rule.denies_file(usage, place)).cloned()
        })
    }

    /// Whether a sweep over many files (grep, a diff, an attached folder) may take in this one.
    pub fn sweeps(&self, place: &Place) -> bool {
        let secret = is_secret(place);
        let named = |rule: &Rule| {
            rule.allows_file("", Use::Read, place) && rule.names(Protection::Secret, &self.folders)
        };
        let asks = self.ask.iter().any(|rule| rule.denies_file(Use::Read, place));
        self.hides(place).is_none() && !asks && (!secret || self.allow.iter().any(named))
    }

    /// Whether the rules let this file go to the model though nobody asked for it. No allow rule widens that.
    pub fn volunteers(&self, place: &Place) -> bool {
        let is_guarded = protected::of(Use::Read, place, &self.folders).next().is_some();
        let reads_unasked = self.mode != Mode::Default
            || self.by_default.reads
            || self.allow.iter().any(|rule| rule.allows_file("read_file", Use::Read, place));
        !is_guarded && reads_unasked && self.sweeps(place)
    }

    /// What becomes of a file that the user's message names. Only a protected place or a rule gives pause.
    pub fn decide_on_mention(&self, place: &Place) -> Verdict {
        let accesses = vec![Access::File(Use::Read, place.clone())];
        let request = AccessRequest { tool: "read_file".to_owned(), argument: String::new(), accesses };
        let by_default = Unasked { reads: true, ..self.by_default };
        Self { by_default, ..self.clone() }.decide(&request)
    }

    fn judge_file(&self, request: &AccessRequest, usage: Use, place: &Place) -> Option<Doubt> {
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
        let runs_later =
            self.run_unasked.iter().find(|hook| usage != Use::Read && place.real.starts_with(hook));
        if runs_later.is_some_and(|hook| !allowing.iter().any(|rule| rule.lies_in(hook))) {
            return Some(Doubt { reason: format!("{name} {}", Protection::StartUp), grave: true, rule });
        }
        let (unasked, kind) = match usage {
            Use::Read => (self.mode != Mode::Default || self.by_default.reads, "reads"),
            Use::Edit | Use::Create => (self.mode == Mode::AcceptEdits || self.by_default.writes, "edits"),
            Use::Delete => (false, "deletions"),
        };
        if unasked || !allowing.is_empty() {
            return None;
        }
        Some(self.routine(kind, rule))
    }

    fn judge_external(&self, request: &AccessRequest, operands: &[Place]) -> Option<Doubt> {
        match operands.iter().find_map(|place| self.guarded_operand(place)) {
            Some(reason) => Some(Doubt { reason, grave: true, rule: None }),
            None if self.allow.iter().any(|rule| rule.allows_call(request)) => None,
            None => Some(self.routine("MCP tools", Some(request.tool.clone()))),
        }
    }

    /// A wildcard rule vouches for a program, not for what it is pointed at.
    fn guarded_operand(&self, place: &Place) -> Option<String> {
        let start_up = place.spellings().any(|path| Protection::StartUp.covers(path, &self.folders));
        let guard = if !self.sweeps(place) {
            Protection::Secret
        } else if start_up {
            Protection::StartUp
        } else {
            return None;
        };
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
