//! A skill's file: YAML front matter between `---` lines, then Markdown.

use super::{Skill, SkillPermissions};
use crate::text::globs::Globs;
use crate::text::{nearest, same_name};
use serde_json::{Map, Value};
use std::path::Path;

const LARGEST: usize = 256 << 10;
const FIELDS: [&str; 7] =
    ["name", "description", "trigger", "permission_mode", "priority", "path_patterns", "bash_patterns"];
/// After every skill that names one.
const USUAL_PRIORITY: f64 = f64::MAX;

pub struct Problem {
    /// From 1.
    pub line: usize,
    pub cause: String,
}

impl Problem {
    /// `row` is from 0.
    pub fn at(row: usize, cause: impl Into<String>) -> Self {
        Self { line: row + 1, cause: cause.into() }
    }
}

struct FrontMatter<'a> {
    /// The file's lines before the closing `---`.
    lines: &'a [&'a str],
    /// The row of the opening `---`.
    opening: usize,
    fields: Map<String, Value>,
}

pub(super) fn parse(text: &str, path: &Path, reserved: &dyn Fn(&str) -> bool) -> Result<Skill, Problem> {
    if text.len() > LARGEST {
        return Err(Problem::at(0, "it is larger than 256 KiB"));
    }
    let lines: Vec<&str> = text.lines().collect();
    let front = FrontMatter::of(&lines)?;
    // `SKILL.md` is shared with other agents, which have fields of their own and need no trigger.
    let is_shared = path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("md"));
    for name in front.unknown_fields() {
        if let Some(near) = nearest(name, FIELDS)
            && (!is_shared || strsim::levenshtein(near, name) <= 2)
        {
            return Err(front.wrong(name, format!("there is no field `{name}`; did you mean `{near}`")));
        }
    }
    let name = front.text("name")?;
    let trigger = if is_shared && front.field("trigger").is_none() {
        name.replace(' ', "-")
    } else {
        front.text("trigger")?
    };
    let permissions = front.permissions()?;
    let closing = front.lines.len();
    let body = lines[closing + 1..].join("\n").trim().to_owned();
    if body.is_empty() {
        return Err(Problem::at(closing, "it has no instructions after its front matter"));
    }
    Ok(Skill {
        description: front.text("description")?,
        trigger: check_trigger(&trigger, reserved).map_err(|cause| front.wrong("trigger", cause))?,
        priority: front.priority()?,
        paths: front.patterns("path_patterns")?,
        commands: front.patterns("bash_patterns")?,
        file: path.to_owned(),
        from_project: false,
        name,
        permissions,
        body,
    })
}

impl<'a> FrontMatter<'a> {
    fn of(lines: &'a [&'a str]) -> Result<Self, Problem> {
        let first = lines.iter().position(|line| !line.trim().is_empty());
        let Some(opening) = first.filter(|row| lines[*row].trim() == "---") else {
            return Err(Problem::at(0, "it must start with front matter between two `---` lines"));
        };
        let Some(closing) = (opening + 1..lines.len()).find(|row| lines[*row].trim_end() == "---") else {
            return Err(Problem::at(opening, "its front matter has no closing `---`"));
        };
        // Blank lines in front make the parser's line numbers the file's.
        let yaml = "\n".repeat(opening + 1) + &lines[opening + 1..closing].join("\n");
        let fields = serde_saphyr::from_str(&yaml).map_err(|error| Problem {
            line: error.location().map_or(opening + 1, |place| place.line() as usize),
            cause: yaml_cause(&error.to_string()),
        })?;
        Ok(Self { lines: &lines[..closing], opening, fields })
    }

    /// A problem at the line that sets this field.
    fn wrong(&self, name: &str, cause: impl Into<String>) -> Problem {
        let sets_it = |line: &&str| line.split_once(':').is_some_and(|(key, _)| same_name(key.trim(), name));
        Problem::at(self.lines.iter().position(sets_it).unwrap_or(self.opening), cause)
    }

    fn unknown_fields(&self) -> impl Iterator<Item = &String> {
        self.fields.keys().filter(|name| !FIELDS.iter().any(|field| same_name(field, name)))
    }

    fn field(&self, name: &str) -> Option<&Value> {
        let (_, value) = self.fields.iter().find(|(key, value)| same_name(key, name) && !value.is_null())?;
        Some(value)
    }

    fn text(&self, name: &str) -> Result<String, Problem> {
        match self.field(name) {
            Some(Value::String(text)) if !text.trim().is_empty() => Ok(text.trim().to_owned()),
            Some(Value::Number(number)) => Ok(number.to_string()),
            _ => Err(self.wrong(name, format!("it needs a `{name}`, as text"))),
        }
    }

    fn patterns(&self, name: &str) -> Result<Globs, Problem> {
        let wrong = |cause: &str| self.wrong(name, format!("`{name}` {cause}"));
        let listed = match self.field(name) {
            None => Vec::new(),
            Some(Value::String(one)) => vec![one.clone()],
            Some(list) => serde_json::from_value(list.clone())
                .map_err(|_| wrong("must be a list of patterns in quotes"))?,
        };
        check_patterns(&listed, name == "path_patterns").map_err(|cause| wrong(&cause))
    }

    fn permissions(&self) -> Result<SkillPermissions, Problem> {
        const NAME: &str = "permission_mode";
        if self.field(NAME).is_none() {
            return Ok(SkillPermissions::Usual);
        }
        match self.text(NAME)?.to_lowercase().as_str() {
            "default" => Ok(SkillPermissions::Usual),
            "strict" => Ok(SkillPermissions::Strict),
            "unrestricted" => Ok(SkillPermissions::Unrestricted),
            _ => Err(self.wrong(NAME, "`permission_mode` must be default, strict or unrestricted")),
        }
    }

    fn priority(&self) -> Result<f64, Problem> {
        let number = match self.field("priority") {
            None => Some(USUAL_PRIORITY),
            Some(Value::String(text)) => text.trim().parse().ok(),
            Some(other) => other.as_f64(),
        };
        number.ok_or_else(|| self.wrong("priority", "`priority` must be a number"))
    }
}

/// The gist of the YAML parser's message.
fn yaml_cause(message: &str) -> String {
    let headline = message.lines().next().unwrap_or_default().trim_start_matches("error: ");
    let advice =
        if message.contains("mapping values") { ". Put a value that has `: ` in quotes" } else { "" };
    format!("{headline}{advice}")
}

/// The trigger in lower case, without its slash.
pub fn check_trigger(typed: &str, reserved: &dyn Fn(&str) -> bool) -> Result<String, String> {
    let trigger = typed.trim().trim_start_matches('/').to_lowercase();
    if trigger.is_empty() || !trigger.chars().all(|c| c.is_alphanumeric() || matches!(c, '-' | '_')) {
        return Err("a trigger may have only letters, digits, `-` and `_`".to_owned());
    }
    if reserved(&trigger) { Err(format!("/{trigger} is a built-in command")) } else { Ok(trigger) }
}

/// A path pattern with no `/` matches at any depth.
pub fn check_patterns(patterns: &[String], for_paths: bool) -> Result<Globs, String> {
    let glob = |pattern: &String| {
        let pattern = pattern.split_whitespace().collect::<Vec<_>>().join(" ");
        let pattern = if for_paths && !pattern.contains('/') { format!("**/{pattern}") } else { pattern };
        if for_paths { pattern.trim_start_matches("./").to_owned() } else { pattern }
    };
    Globs::new(patterns.iter().map(glob), for_paths, false)
        .map_err(|cause| format!("has a bad pattern: {cause}"))
}
