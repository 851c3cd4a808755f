//! A skill's file: YAML front matter between `---` lines, then Markdown.

use super::{Skill, SkillPermissions};
use crate::text::globs::Globs;
use crate::text::{nearest, same_name};
use serde_json::{Map, Value, json};
use std::path::Path;

const LARGEST: usize = 256 << 10;
const FIELDS: [&str; 7] =
    ["name", "description", "trigger", "permission_mode", "priority", "path_patterns", "bash_patterns"];
/// After every skill that names one.
const USUAL_PRIORITY: f64 = f64::MAX;

/// A line of the file, from 1, and what is wrong there.
type Problem = (usize, String);

pub(super) fn parse(text: &str, path: &Path, reserved: &dyn Fn(&str) -> bool) -> Result<Skill, Problem> {
    if text.len() > LARGEST {
        return Err((1, "it is larger than 256 KiB".to_owned()));
    }
    let lines: Vec<&str> = text.lines().collect();
    let opening =
        lines.iter().position(|line| !line.trim().is_empty()).filter(|at| lines[*at].trim() == "---");
    let opening = opening.ok_or((1, "it must start with front matter between two `---` lines".to_owned()))?;
    let closing = (opening + 1..lines.len()).find(|at| lines[*at].trim_end() == "---");
    let closing = closing.ok_or((opening + 1, "its front matter has no closing `---`".to_owned()))?;
    // Blank lines in front make the parser's line numbers the file's.
    let yaml = "\n".repeat(opening + 1) + &lines[opening + 1..closing].join("\n");
    let fields: Map<String, Value> = serde_saphyr::from_str(&yaml).map_err(|error| {
        let cause = error.to_string();
        (
            error.location().map_or(opening + 1, |place| place.line() as usize),
            cause.lines().next().unwrap_or_default().trim_start_matches("error: ").to_owned()
                + if cause.contains("mapping values") { ". Put a value that has `: ` in quotes" } else { "" },
        )
    })?;
    let wrong = |name: &str, cause: String| {
        let sets_it = |line: &&str| line.split_once(':').is_some_and(|(key, _)| same_name(key.trim(), name));
        (lines[..closing].iter().position(sets_it).unwrap_or(opening) + 1, cause)
    };
    // `SKILL.md` is shared with other agents, which have fields of their own and need no trigger.
    let is_shared = path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("md"));
    for name in fields.keys().filter(|name| !FIELDS.iter().any(|field| same_name(field, name))) {
        if let Some(near) =
            nearest(name, FIELDS).filter(|near| !is_shared || strsim::levenshtein(near, name) <= 2)
        {
            return Err(wrong(name, format!("there is no field `{name}`; did you mean `{near}`")));
        }
    }

    let field = |name: &str| {
        fields.iter().find(|(key, value)| same_name(key, name) && !value.is_null()).map(|(_, value)| value)
    };
    let word = |name: &str| match field(name) {
        Some(Value::String(text)) if !text.trim().is_empty() => Ok(text.trim().to_owned()),
        Some(Value::Number(number)) => Ok(number.to_string()),
        _ => Err(wrong(name, format!("it needs a `{name}`, as text"))),
    };
    let patterns = |name: &str| {
        let listed = match field(name) {
            None => Ok(Vec::new()),
            Some(Value::String(one)) => Ok(vec![one.clone()]),
            Some(list) => serde_json::from_value(list.clone())
                .map_err(|_| "must be a list of patterns in quotes".to_owned()),
        };
        listed
            .and_then(|listed| check_patterns(&listed, name == "path_patterns"))
            .map_err(|cause| wrong(name, format!("`{name}` {cause}")))
    };
    let name = word("name")?;
    let trigger =
        if is_shared && field("trigger").is_none() { name.replace(' ', "-") } else { word("trigger")? };
    let permissions = match field("permission_mode")
        .map(|_| word("permission_mode"))
        .transpose()?
        .map(|mode| mode.to_lowercase())
        .as_deref()
    {
        None | Some("default") => SkillPermissions::Usual,
        Some("strict") => SkillPermissions::Strict,
        Some("unrestricted") => SkillPermissions::Unrestricted,
        Some(_) => {
            return Err(wrong(
                "permission_mode",
                "`permission_mode` must be default, strict or unrestricted".to_owned(),
            ));
        }
    };
    let priority = field("priority")
        .map_or(Some(USUAL_PRIORITY), |value| value.as_f64().or_else(|| value.as_str()?.trim().parse().ok()));
    let body = lines[closing + 1..].join("\n").trim().to_owned();
    if body.is_empty() {
        return Err((closing + 1, "it has no instructions after its front matter".to_owned()));
    }
    Ok(Skill {
        description: word("description")?,
        trigger: check_trigger(&trigger, reserved).map_err(|cause| wrong("trigger", cause))?,
        priority: priority.ok_or_else(|| wrong("priority", "`priority` must be a number".to_owned()))?,
        paths: patterns("path_patterns")?,
        commands: patterns("bash_patterns")?,
        file: path.to_owned(),
        from_project: false,
        name,
        permissions,
        body,
    })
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

/// A new skill, as the wizard collects it.
pub struct Draft {
    pub name: String,
    pub description: String,
    pub trigger: String,
    pub body: String,
    pub paths: Vec<String>,
    pub commands: Vec<String>,
}

impl Draft {
    /// JSON is YAML too, and needs no thought about quoting.
    pub fn file_text(&self) -> String {
        let mut text = format!(
            "---\nname: {}\ndescription: {}\ntrigger: /{}\n",
            json!(self.name),
            json!(self.description),
            self.trigger
        );
        for (field, patterns) in [("path_patterns", &self.paths), ("bash_patterns", &self.commands)]
            .into_iter()
            .filter(|(_, patterns)| !patterns.is_empty())
        {
            text += &format!("{field}: {}\n", json!(patterns));
        }
        format!("{text}---\n\n{}\n", self.body)
    }
}
