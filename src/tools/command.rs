use super::{Action, Context, Kind, Spec, Tool};
use crate::exec::Program;
use crate::policy::{Access, CommandLine, Place};
use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::path::Path;
use std::time::Duration;

const USUAL_SECONDS: u64 = 300;
const MOST_SECONDS: u64 = 3600;
const MOST_FOLDERS: usize = 8;

/// Run a shell command in the project's root, to build, test or check. It has no stdin, sees only saved
/// files, and its background processes end with it. Read, search and edit with the other tools.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RunCommand {
    command: String,
    /// Seconds; 300 unless given.
    #[serde(skip_serializing_if = "Option::is_none")]
    timeout: Option<u64>,
}

impl Tool for RunCommand {
    const SPEC: Spec = Spec::changes("run_command", "Run").of(Kind::Command);

    fn subject(&self) -> String {
        self.command.clone()
    }

    fn accesses(&self, cx: &Context) -> Result<Vec<Access>> {
        ensure!(!self.command.trim().is_empty(), "`command` is empty");
        ensure!(
            self.command.len() <= CommandLine::LONGEST,
            "the command is over {} bytes. Write a script",
            CommandLine::LONGEST
        );
        let line = CommandLine::parse(&self.command);
        let operands = operands(cx, &line);
        let mut accesses = Vec::new();
        for redirect in line.redirects.iter().filter(|redirect| !redirect.file.is_empty()) {
            accesses.push(Access::File(redirect.usage, cx.workspace.place(&redirect.file)));
        }
        accesses.push(Access::Run { line, operands });
        Ok(accesses)
    }

    async fn action(&self, cx: &Context<'_>) -> Result<Action> {
        ensure!(
            which::which(cx.shell).is_ok(),
            "the setting `shell` names {}, which was not found",
            cx.shell
        );
        let timeout = Duration::from_secs(self.timeout.unwrap_or(USUAL_SECONDS).clamp(1, MOST_SECONDS));
        Ok(Action::Run {
            programs: vec![Program::new([cx.shell, "-c", &self.command], timeout)],
            shown: self.command.clone(),
        })
    }
}

/// The files that the line's words may name, from the project's root or from a folder that it goes to.
fn operands(cx: &Context, line: &CommandLine) -> Vec<Place> {
    let moves = line.parts.iter().filter(|part| part.program() == "cd").filter_map(|part| part.words.get(1));
    let mut folders = vec![Path::new("")];
    folders.extend(moves.take(MOST_FOLDERS).map(Path::new));
    let mut names = Vec::new();
    for word in line.parts.iter().flat_map(|part| part.words.iter().skip(1)) {
        names.push(word.as_str());
        // `HEAD:.env` and `--file=.env` name a file as well as `.env` does.
        if let Some((_, name)) = word.rsplit_once([':', '=']) {
            names.push(name);
        }
    }
    let mut operands = Vec::new();
    for name in names {
        operands.extend(folders.iter().filter_map(|folder| cx.operand(&folder.join(name))));
    }
    operands
}
