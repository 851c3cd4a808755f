//! The debugger's tools, offered in `/debug` only.

use super::{Action, Context, Needs, Spec, Tool};
use crate::debug::{DebugCommand, launch};
use crate::policy::{Access, CommandLine};
use anyhow::{Context as _, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

const USUAL_WAIT: u64 = 10;
const LONGEST_WAIT: u64 = 600;

const fn spec(name: &'static str, verb: &'static str) -> Spec {
    Spec::changes(name, verb).with(Needs::Debugger)
}

fn unasked(order: DebugCommand) -> Result<Action> {
    Ok(Action::Debug { order, shown: String::new() })
}

fn wait(seconds: Option<u64>) -> Duration {
    Duration::from_secs(seconds.unwrap_or(USUAL_WAIT).clamp(1, LONGEST_WAIT))
}

fn points(lines: impl IntoIterator<Item = u64>) -> Vec<Value> {
    lines.into_iter().map(|line| json!({"line": line})).collect()
}

/// Start a program under the debugger, and run it to a breakpoint, an uncaught error or its end.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Launch {
    /// A .py file, "-m MODULE", or a binary built with debug information.
    program: String,
    args: Vec<String>,
    /// A name in .vscode/launch.json.
    configuration: String,
    /// Each as path:line.
    breakpoints: Vec<String>,
    /// Seconds until a running program is paused; 10 unless given.
    wait: Option<u64>,
}

impl Launch {
    fn launch(&self, cx: &Context) -> Result<launch::Launch> {
        let root = &cx.workspace.folders.root;
        match self.configuration.as_str() {
            "" => launch::Launch::preset(&self.program, &self.args, root),
            name => launch::Launch::named(
                name,
                cx.launch_file.context("there is no trusted .vscode/launch.json. The user can /trust it")?,
                &self.program,
                root,
            ),
        }
    }
}

impl Tool for Launch {
    const SPEC: Spec = spec("debug_launch", "Debug");

    fn subject(&self) -> String {
        let mut words = vec![self.configuration.as_str(), &self.program];
        words.extend(self.args.iter().map(String::as_str));
        words.retain(|word| !word.is_empty());
        words.join(" ")
    }

    fn accesses(&self, cx: &Context) -> Result<Vec<Access>> {
        let words = self.launch(cx)?.words;
        Ok(vec![Access::Run {
            line: CommandLine::of_words(&words),
            operands: words.iter().filter_map(|word| cx.operand(word.as_ref())).collect(),
        }])
    }

    async fn action(&self, cx: &Context<'_>) -> Result<Action> {
        let launch = self.launch(cx)?;
        let mut breakpoints: BTreeMap<PathBuf, Vec<Value>> = BTreeMap::new();
        for place in &self.breakpoints {
            let (path, line) = place.rsplit_once(':').context("a breakpoint is path:line")?;
            let line = line.parse().ok().context("a breakpoint is path:line")?;
            let path = cx.workspace.place(path).real;
            anyhow::ensure!(path.is_file(), cx.workspace.missing(&path));
            breakpoints.entry(path).or_default().extend(points([line]));
        }
        let shown = CommandLine::of_words(&launch.words).source;
        Ok(Action::Debug {
            order: DebugCommand::Launch { launch, breakpoints, wait: wait(self.wait) },
            shown,
        })
    }
}

/// Replace a file's breakpoints.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Breakpoints {
    path: String,
    lines: Vec<u64>,
}

impl Tool for Breakpoints {
    const SPEC: Spec = spec("debug_breakpoints", "Break in");

    fn subject(&self) -> String {
        self.path.clone()
    }

    async fn action(&self, cx: &Context<'_>) -> Result<Action> {
        unasked(DebugCommand::Breakpoints(cx.workspace.place(&self.path).real, points(self.lines.clone())))
    }
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum How {
    Continue,
    Over,
    Into,
    Out,
}

/// Go on, or take one step. Gives the stack and variables where it stops.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Step {
    how: How,
    wait: Option<u64>,
}

impl Tool for Step {
    const SPEC: Spec = spec("debug_step", "Step");

    fn subject(&self) -> String {
        let word = match self.how {
            How::Continue => "on",
            How::Over => "over",
            How::Into => "into",
            How::Out => "out",
        };
        word.to_owned()
    }

    async fn action(&self, _: &Context<'_>) -> Result<Action> {
        let request = match self.how {
            How::Continue => "continue",
            How::Over => "next",
            How::Into => "stepIn",
            How::Out => "stepOut",
        };
        unasked(DebugCommand::Resume { request, wait: wait(self.wait) })
    }
}

/// The stack, and the variables of the frame with this number.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Inspect {
    frame: Option<usize>,
}

impl Tool for Inspect {
    const SPEC: Spec = spec("debug_inspect", "Inspect");

    async fn action(&self, _: &Context<'_>) -> Result<Action> {
        unasked(DebugCommand::Inspect { frame: self.frame })
    }
}

/// An expression's value and members. More than names, fields and indexes needs the user's approval.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Evaluate {
    expression: String,
    frame: Option<usize>,
}

impl Tool for Evaluate {
    const SPEC: Spec = spec("debug_evaluate", "Evaluate");

    fn subject(&self) -> String {
        self.expression.clone()
    }

    /// A call or an assignment can do all that a command can.
    fn accesses(&self, _: &Context) -> Result<Vec<Access>> {
        let only_reads =
            self.expression.replace("->", ".").chars().all(|c| c.is_alphanumeric() || "_.[]*'\"".contains(c));
        if only_reads {
            return Ok(Vec::new());
        }
        let line = CommandLine::of_words(&[Self::SPEC.name.to_owned(), self.expression.clone()]);
        Ok(vec![Access::Run { line, operands: Vec::new() }])
    }

    async fn action(&self, _: &Context<'_>) -> Result<Action> {
        Ok(Action::Debug {
            order: DebugCommand::Evaluate { expression: self.expression.clone(), frame: self.frame },
            shown: self.expression.clone(),
        })
    }
}

/// End the debugged program.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct End {}

impl Tool for End {
    const SPEC: Spec = spec("debug_end", "End the program");

    async fn action(&self, _: &Context<'_>) -> Result<Action> {
        unasked(DebugCommand::End)
    }
}
