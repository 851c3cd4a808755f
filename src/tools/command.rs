use super::{Action, Context, Spec, Tool};
use crate::exec::Program;
use crate::policy::{Access, CommandLine, Use};
use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::path::Path;
use std::time::Duration;

const USUAL_SECONDS: u64 = 300;
const MOST_SECONDS: u64 = 3600;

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
    const SPEC: Spec = Spec::changes("run_command", "Run");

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
        let words = line.parts.iter().flat_map(|part| part.words.iter().skip(1));
        // `HEAD:.env` and `--file=.env` name a file as well as `.env` does.
        let names = words.flat_map(|word| {
            [word.as_str()].into_iter().chain(word.rsplit_once([':', '=']).map(|parts| parts.1))
        });
        let moves = line.parts.iter().filter_map(|part| part.words.get(1).filter(|_| part.words[0] == "cd"));
        let folders: Vec<&Path> = [Path::new("")].into_iter().chain(moves.take(8).map(Path::new)).collect();
        let operands = names
            .flat_map(|name| folders.iter().filter_map(move |folder| cx.operand(&folder.join(name))))
            .collect();
        let redirected = line.redirects.iter().filter(|(name, _)| !name.is_empty());
        let mut accesses: Vec<Access> = redirected
            .map(|(name, written)| {
                Access::File(if *written { Use::Edit } else { Use::Read }, cx.workspace.place(name))
            })
            .collect();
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
