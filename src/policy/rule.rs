//! Allow and deny rules, in both spellings: `tool:pattern` and `Kind(pattern)`.

use super::protected::Protection;
use super::shell::Part;
use super::{Access, AccessRequest, Folders, Place, Use};
use crate::text::globs::Globs;
use crate::text::{same_name, suggestion};
use anyhow::{Context, Result, bail, ensure};
use std::path::{Path, PathBuf};

const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];
const CHANGES: &[Use] = &[Use::Edit, Use::Create, Use::Delete];

/// A name that speaks of files.
struct FileRule {
    name: &'static str,
    /// To any tool.
    allows: &'static [Use],
    /// To all tools.
    denies: &'static [Use],
}

const FILE_RULES: &[FileRule] = &[
    FileRule { name: "Read", allows: &[Use::Read], denies: &[Use::Read] },
    FileRule { name: "read_file", allows: &[Use::Read], denies: &[Use::Read] },
    FileRule { name: "Edit", allows: &[Use::Edit], denies: CHANGES },
    FileRule { name: "Write", allows: &[Use::Edit, Use::Create], denies: CHANGES },
    FileRule { name: "write_file", allows: &[], denies: CHANGES },
    FileRule { name: "replace_in_file", allows: &[], denies: CHANGES },
    FileRule { name: "apply_patch", allows: &[], denies: CHANGES },
    FileRule { name: "move", allows: &[], denies: CHANGES },
    FileRule { name: "remove", allows: &[Use::Delete], denies: &[Use::Delete] },
    FileRule { name: "list_dir", allows: &[], denies: &[Use::Read] },
];
const COMMAND_RULES: [&str; 2] = ["Bash", "run_command"];

#[derive(Debug, Clone)]
pub struct Rule {
    text: String,
    /// Where it was set, for messages.
    origin: String,
    name: &'static str,
    target: Target,
    /// Misar wrote it for a yes, so it covers a pipeline as the user saw it, and no part of another.
    is_grant: bool,
}

#[derive(Debug, Clone)]
enum Target {
    Files {
        allows: &'static [Use],
        denies: &'static [Use],
        paths: Option<Paths>,
    },
    /// `literal` is the command, if the pattern has no wildcard. `wide` is for denying: it has no quotes.
    Commands {
        patterns: Globs,
        wide: Globs,
        literal: Option<String>,
    },
    /// Calls of one tool, by their first argument.
    Calls(Globs),
    /// Calls of MCP tools, by name and first argument.
    External {
        names: Globs,
        arguments: Globs,
    },
}

#[derive(Debug, Clone)]
struct Paths {
    /// What it allows: just what it says.
    narrow: Globs,
    /// What it denies: all that it might mean, in any letter case.
    wide: Globs,
    /// The pattern without its wildcards, which shows what kind of place it names.
    sample: PathBuf,
}

impl Rule {
    /// `tools` are the names that exist; `resolve` follows the links in a path.
    pub fn parse(
        text: &str,
        origin: &str,
        tools: &[&'static str],
        folders: &Folders,
        resolve: &dyn Fn(&Path) -> PathBuf,
    ) -> Result<Self> {
        let text = text.trim();
        let (typed, pattern) = name_and_pattern(text)?;
        ensure!(pattern != Some(""), "its pattern is empty");
        let rule = |name, target| Self {
            text: text.to_owned(),
            origin: origin.to_owned(),
            name,
            target,
            is_grant: false,
        };
        if typed.to_lowercase().starts_with("mcp__") {
            return Ok(rule("mcp", external(typed, pattern.unwrap_or("*"))?));
        }
        let known =
            || FILE_RULES.iter().map(|row| row.name).chain(COMMAND_RULES).chain(tools.iter().copied());
        let Some(name) = known().find(|name| same_name(name, typed)) else {
            bail!("there is no tool `{typed}`.{}", suggestion(typed, known()));
        };
        let target =
            if let Some(&FileRule { allows, denies, .. }) = FILE_RULES.iter().find(|row| row.name == name) {
                let paths = pattern.map(|pattern| Paths::new(pattern, folders, resolve)).transpose()?;
                Target::Files { allows, denies, paths }
            } else if COMMAND_RULES.contains(&name) {
                commands(pattern.unwrap_or("*"))?
            } else {
                Target::Calls(globs([pattern.unwrap_or("*").to_owned()], false, false)?)
            };
        Ok(rule(name, target))
    }

    pub fn into_grant(self) -> Self {
        Self { is_grant: true, ..self }
    }

    pub(super) fn is_grant(&self) -> bool {
        self.is_grant
    }

    /// The rule that allows just this use of just this file.
    pub(super) fn for_file(usage: Use, name: &str) -> String {
        let name = escape(name);
        match usage {
            Use::Read => format!("Read({name})"),
            Use::Edit => format!("Edit({name})"),
            Use::Create => format!("Write({name})"),
            Use::Delete => format!("remove:{name}"),
        }
    }

    /// The rule that allows just this command. In a rule a line break counts as a blank, so one with any has none.
    pub(super) fn for_command(command: &str) -> Option<String> {
        let is_kept = !command.contains('\n') && tidied(command) == command;
        is_kept.then(|| format!("run_command:{}", escape(command)))
    }

    pub(super) fn allows_call(&self, request: &AccessRequest) -> bool {
        match &self.target {
            Target::Calls(arguments) => self.name == request.tool && arguments.is_match(&request.argument),
            Target::External { names, arguments } => {
                names.is_match(&request.tool) && arguments.is_match(&request.argument)
            }
            _ => false,
        }
    }

    pub(super) fn allows_file(&self, tool: &str, usage: Use, place: &Place) -> bool {
        let Target::Files { allows, paths, .. } = &self.target else { return false };
        (self.name == tool || allows.contains(&usage))
            && paths.as_ref().is_none_or(|paths| paths.narrow.is_match(&place.real))
    }

    pub(super) fn allows_command(&self, part: &Part) -> bool {
        let Target::Commands { patterns, .. } = &self.target else { return false };
        !self.is_grant && (patterns.is_match(part.canonical()) || patterns.is_match(&part.source))
    }

    /// Whether it names exactly this command, with no wildcard.
    pub(super) fn spells_out(&self, command: &str) -> bool {
        matches!(&self.target, Target::Commands { literal: Some(literal), .. } if literal == command)
    }

    /// Whether its own pattern lies in such a place, so that its author meant one.
    pub(super) fn names(&self, guard: Protection, folders: &Folders) -> bool {
        matches!(&self.target, Target::Files { paths: Some(paths), .. } if guard.covers(&paths.sample, folders))
    }

    /// Whether its own pattern lies at or below this path.
    pub(super) fn lies_in(&self, place: &Path) -> bool {
        matches!(&self.target, Target::Files { paths: Some(paths), .. } if paths.sample.starts_with(place))
    }

    pub fn denies_file(&self, usage: Use, place: &Place) -> bool {
        let Target::Files { denies, paths, .. } = &self.target else { return false };
        let hit = |paths: &Paths| place.spellings().any(|path| paths.wide.is_match(path));
        // With no path, a tool's name denies that tool, and a kind's name the kind.
        let whole_kind = matches!(self.name, "Read" | "read_file" | "Edit" | "Write" | "remove");
        denies.contains(&usage) && paths.as_ref().map_or(whole_kind, hit)
    }

    pub(super) fn denies(&self, request: &AccessRequest) -> bool {
        let denies_access = |access: &Access| match (access, &self.target) {
            (Access::File(usage, place), _) => self.denies_file(*usage, place),
            (Access::Run { line, .. }, Target::Commands { wide, .. }) => {
                line.readings().iter().any(|reading| wide.is_match(reading))
            }
            // Denying `git_push` outright means the command too.
            (Access::Run { line, .. }, Target::Calls(_))
                if self.name.starts_with("git_") && !self.text.contains([':', '(']) =>
            {
                let command = self.name.replace('_', " ") + " ";
                line.readings().iter().any(|reading| format!("{reading} ").starts_with(&command))
            }
            (
                Access::Run { operands, .. } | Access::External { operands },
                Target::Files { paths: Some(_), .. },
            ) => operands.iter().any(|place| self.denies_file(Use::Read, place)),
            _ => false,
        };
        let whole_tool =
            matches!(self.target, Target::Files { paths: None, .. }) && self.name == request.tool;
        whole_tool || self.allows_call(request) || request.accesses.iter().any(denies_access)
    }
}

impl std::fmt::Display for Rule {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "`{}` ({})", self.text, self.origin)
    }
}

impl Paths {
    fn new(pattern: &str, folders: &Folders, resolve: &dyn Fn(&Path) -> PathBuf) -> Result<Self> {
        let pattern = if pattern.ends_with('/') { format!("{pattern}**") } else { pattern.to_owned() };
        let (mut base, rest) = match pattern.strip_prefix("~/") {
            Some(rest) => (folders.home.clone(), rest),
            None if pattern.starts_with('/') => (PathBuf::from("/"), pattern.trim_start_matches('/')),
            None => (folders.root.clone(), pattern.as_str()),
        };
        let relative = !pattern.starts_with(['/', '~']);
        let mut parts = rest.split('/').filter(|part| !matches!(*part, "" | ".")).peekable();
        while let Some(part) = parts.peek()
            && let Some(name) = literal(part)
        {
            if *part == ".." {
                base.pop();
            } else {
                base.push(name);
            }
            parts.next();
        }
        let wild = parts.collect::<Vec<_>>().join("/");
        let below = |base: &Path, rest: &str| match (escape(&base.to_string_lossy()), rest) {
            (base, "") => base,
            (base, rest) => format!("{}/{rest}", base.trim_end_matches('/')),
        };
        // A link inside a project is the repository's doing, so it widens no allow rule.
        let real = resolve(&base);
        let allowed_base = if relative { &base } else { &real };
        let mut narrow = vec![below(allowed_base, &wild)];
        let mut wide = vec![below(&base, &wild), below(&real, &wild)];
        if pattern.starts_with('/') {
            wide.push(below(&folders.root, rest));
        } else if !pattern.trim_end_matches("/**").contains('/') {
            wide.push(format!("**/{pattern}"));
        }
        // `src/**` speaks of the folder too, and a denied folder of all in it.
        narrow.extend(narrow[0].strip_suffix("/**").map(String::from));
        let folder = |glob: &String| glob.trim_end_matches("/**").to_owned();
        let wide = wide.iter().map(folder).flat_map(|glob| [format!("{glob}/**"), glob]);
        let sample = allowed_base.join(wild.replace(WILDCARDS, "").trim_matches('/'));
        Ok(Self { narrow: globs(narrow, true, false)?, wide: globs(wide, true, true)?, sample })
    }
}

/// Takes `name`, `name:pattern` or `name(pattern)` apart.
fn name_and_pattern(text: &str) -> Result<(&str, Option<&str>)> {
    let Some(at) = text.find([':', '(']) else { return Ok((text, None)) };
    let mut pattern = &text[at + 1..];
    if text[at..].starts_with('(') {
        pattern = pattern.strip_suffix(')').context("its closing parenthesis is missing")?;
    }
    Ok((text[..at].trim(), Some(pattern.trim())))
}

fn external(typed: &str, pattern: &str) -> Result<Target> {
    let name = typed.replace(|c: char| !c.is_ascii_alphanumeric() && !"_-*".contains(c), "_");
    let mut names = vec![name.clone()];
    // A server's name alone stands for all of its tools.
    if name.matches("__").count() == 1 {
        names.push(format!("{name}__*"));
    }
    Ok(Target::External {
        names: globs(names, false, true)?,
        arguments: globs([pattern.to_owned()], false, false)?,
    })
}

/// With one blank between words, unless quotes may make blanks matter.
fn tidied(pattern: &str) -> String {
    if pattern.contains(['\'', '"']) { pattern.to_owned() } else { single_spaced(pattern) }
}

fn single_spaced(pattern: &str) -> String {
    pattern.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn commands(pattern: &str) -> Result<Target> {
    let spaced = single_spaced(pattern);
    let pattern = &tidied(pattern);
    let forms =
        |pattern: &str| match pattern.strip_suffix(":*").or(pattern.strip_suffix(" *")).map(str::trim_end) {
            Some(prefix) => vec![prefix.to_owned(), format!("{prefix} *")],
            None => vec![pattern.to_owned()],
        };
    let wide = globs([forms(pattern), forms(&spaced.replace(['\'', '"'], ""))].concat(), false, false)?;

    Ok(Target::Commands { patterns: globs(forms(pattern), false, false)?, wide, literal: literal(pattern) })
}

fn globs(patterns: impl IntoIterator<Item = String>, paths: bool, any_case: bool) -> Result<Globs> {
    Globs::new(patterns, paths, any_case).map_err(anyhow::Error::msg)
}

fn escape(literal: &str) -> String {
    let mut escaped = String::new();
    for c in literal.chars() {
        if "\\*?[]{}".contains(c) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

/// The one text that a pattern matches, if it has no wildcard.
fn literal(pattern: &str) -> Option<String> {
    let mut literal = String::new();
    let mut chars = pattern.chars();
    while let Some(c) = chars.next() {
        match c {
            '\\' => literal.extend(chars.next()),
            _ if WILDCARDS.contains(&c) => return None,
            _ => literal.push(c),
        }
    }
    Some(literal)
}
