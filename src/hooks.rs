//! The project's scripts in `.misar/hooks`.

use crate::exec::{Environment, Program};
use crate::platform::files::is_executable;
use crate::text::{clip, digest};
use anyhow::{Result, bail, ensure};
use serde_json::{Value, json};
use std::path::{Path, PathBuf};
use std::time::Duration;
use tokio_util::sync::CancellationToken;

pub const FOLDER: &str = ".misar/hooks";
/// The kernel allows 128 KiB for one variable.
const LARGEST_VARIABLE: usize = 100_000;
const LARGEST_SCRIPT: u64 = 16 << 20;
const MOST_FILES: usize = 200;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Moment {
    SessionStart,
    BeforeTool,
    AfterTool,
}

/// A file in the hooks folder: a hook, or something that a hook may source.
#[derive(Debug, Clone, PartialEq)]
pub struct Script {
    /// From the project's root.
    pub name: String,
    pub bytes: Vec<u8>,
}

#[derive(Default)]
pub struct Hooks {
    /// The hooks folder as it was when trust was weighed.
    pub found: Vec<Script>,
    /// Only these run.
    pub trusted: Vec<Moment>,
    pub timeout: Duration,
}

/// The tool call that a hook is run for.
pub struct Call<'a> {
    pub tool: &'a str,
    pub arguments: &'a Value,
    pub result: Option<&'a str>,
}

impl Moment {
    const ALL: [Self; 3] = [Self::SessionStart, Self::BeforeTool, Self::AfterTool];

    pub fn file(self) -> &'static str {
        match self {
            Self::SessionStart => "session-start.sh",
            Self::BeforeTool => "pre-tool-use.sh",
            Self::AfterTool => "post-tool-use.sh",
        }
    }
}

impl Script {
    pub fn find(root: &Path) -> Vec<Self> {
        let mut walk = ignore::WalkBuilder::new(root.join(FOLDER));
        walk.standard_filters(false).max_depth(Some(3)).sort_by_file_name(Ord::cmp);
        let files = walk.build().flatten().take(MOST_FILES).filter(|file| is_code(file.path()));
        let mut scripts: Vec<Self> = files.filter_map(|file| Self::read(file.path(), root)).collect();
        if !scripts.iter().any(|script| script.moment().is_some()) {
            scripts.clear();
        }
        scripts
    }

    /// A file that is too large or unreadable counts as empty.
    fn read(path: &Path, root: &Path) -> Option<Self> {
        let name = path.strip_prefix(root).ok()?.to_string_lossy().into_owned();
        let is_readable = path.metadata().is_ok_and(|file| file.is_file() && file.len() <= LARGEST_SCRIPT);
        let bytes = if is_readable { std::fs::read(path).unwrap_or_default() } else { Vec::new() };
        Some(Self { name, bytes })
    }

    pub fn moment(&self) -> Option<Moment> {
        let named = |moment: &Moment| self.name.eq_ignore_ascii_case(&format!("{FOLDER}/{}", moment.file()));
        Moment::ALL.into_iter().find(named)
    }

    pub fn fingerprint(&self) -> String {
        digest([self.name.as_bytes(), &self.bytes].join(&0))
    }

    /// Why it cannot be started, if so.
    pub fn runnable(&self, root: &Path) -> Result<PathBuf> {
        let name = &self.name;
        let path = root.join(&self.name);
        ensure!(is_executable(&path), "{name} is not executable. Run: chmod +x {name}");
        ensure!(
            !self.bytes.starts_with("\u{feff}".as_bytes()),
            "{name} starts with a BOM, which shells cannot run. Save it with :set nobomb"
        );
        let first_line = self.bytes.split(|byte| *byte == b'\n').next().unwrap_or_default();
        ensure!(
            !first_line.ends_with(b"\r"),
            "{name} has CRLF line endings, which shells cannot run. Save it with :set fileformat=unix"
        );
        Ok(path)
    }
}

impl Hooks {
    pub fn has(&self, moment: Moment) -> bool {
        self.trusted.contains(&moment)
    }

    pub fn in_force(&self) -> impl Iterator<Item = &Script> {
        self.found.iter().filter(|script| script.moment().is_some_and(|moment| self.has(moment)))
    }

    /// The hook's output; `None` if there is no such hook. Any failure is an error with its output.
    pub async fn run(
        &self,
        moment: Moment,
        call: Option<Call<'_>>,
        environment: &Environment,
        kill: &CancellationToken,
    ) -> Result<Option<String>> {
        let Some(script) = self.in_force().find(|script| script.moment() == Some(moment)) else {
            return Ok(None);
        };
        let root = &environment.directory;
        ensure!(
            Script::find(root) == self.found,
            "{FOLDER} has changed since it was trusted. Review it with /trust"
        );
        let mut program = Program::new([script.runnable(root)?.to_string_lossy()], self.timeout);
        let workspace = root.to_string_lossy();
        let mut input = json!({"workspace": workspace});
        program.env.push(("MISAR_WORKSPACE".into(), workspace.into()));
        if let Some(call) = call {
            program.argv.push(call.tool.to_owned());
            program.env.push(("MISAR_TOOL_NAME".into(), call.tool.to_owned()));
            program.env.push(("MISAR_TOOL_ARGS".into(), variable(call.arguments)?));
            input["tool_name"] = call.tool.into();
            input["tool_args"] = call.arguments.clone();
            if let Some(result) = call.result {
                program.env.push((
                    "MISAR_TOOL_RESULT".into(),
                    clip::middle(&result.replace('\0', ""), LARGEST_VARIABLE),
                ));
                input["tool_result"] = result.into();
            }
        }
        program.input = Some(input.to_string().into_bytes());
        let finished = program.run(environment, kill, |_| {}).await?;
        let output = clip::as_displayed(finished.output.text().trim());
        if !finished.ending.is_success() {
            let report = format!("{} ({}): {output}", moment.file(), finished.ending);
            bail!("{}", report.trim_end_matches([':', ' ']));
        }
        Ok(Some(output))
    }
}

/// A hook may keep a log beside itself, and that is no change to what runs.
fn is_code(path: &Path) -> bool {
    let ending = path.extension().unwrap_or_default().to_ascii_lowercase();
    is_executable(path)
        || ["sh", "bash", "zsh", "py", "js", "mjs", "ts", "rb", "pl", "lua"]
            .iter()
            .any(|code| ending == *code)
}

/// Warnings for files that were surely meant as hooks, and would never run.
pub fn misnamed(root: &Path) -> impl Iterator<Item = String> {
    let bare = |moment: Moment| format!("{FOLDER}/{}", moment.file().trim_end_matches(".sh"));
    let stray = Moment::ALL.map(bare).into_iter().filter(|name| root.join(name).exists());
    stray.map(|name| format!("{name} is no hook: its name must end in .sh."))
}

/// The arguments as compact JSON, without the file contents if they are too large for a variable.
fn variable(arguments: &Value) -> Result<String> {
    let whole = arguments.to_string();
    if whole.len() <= LARGEST_VARIABLE {
        return Ok(whole);
    }
    let mut arguments = arguments.clone();
    for field in ["content", "old", "new", "patch"] {
        if let Some(Value::String(text)) = arguments.get_mut(field) {
            let headers = if field == "patch" { patch_headers(text) } else { String::new() };
            *text = format!("{headers}[{} bytes elided; see stdin]", text.len());
        }
    }
    let elided = arguments.to_string();
    ensure!(
        elided.len() <= LARGEST_VARIABLE,
        "the arguments are too large to show to the hook ({} bytes)",
        elided.len()
    );
    Ok(elided)
}

fn patch_headers(patch: &str) -> String {
    const MARKS: [&str; 5] = ["--- ", "+++ ", "*** ", "diff ", "rename "];
    patch.split_inclusive('\n').filter(|line| MARKS.iter().any(|mark| line.starts_with(mark))).collect()
}
