//! `/skill-creator`: a few questions, then a skill file.

use super::{Call, Ended, Row};
use crate::chat::Run;
use crate::gate::{self, CallMode, Origin};
use crate::protocol::{Level, Question, QuestionKind, Remedy, ToolState, refuse};
use crate::skills::{Draft, check_patterns, check_trigger};
use anyhow::Result;
use serde_json::json;

pub const ROWS: &[Row] =
    &[Row::new("skill-creator", "", "make a slash command of your own", |call| Box::pin(create(call)))];

/// Why an answer is not taken.
enum Unfit {
    /// It is empty where one is needed, which is how the user gives up.
    Missing,
    Because(String),
}

/// Asks until the answer passes `check`. An empty answer is checked like any other.
async fn ask<T>(run: &Run, question: &str, check: impl Fn(&str) -> Result<T, Unfit>) -> Result<T> {
    let mut title = question.to_owned();
    loop {
        let asked =
            Question { kind: QuestionKind::Text, title, remedy: Remedy::WrittenSkill, ..Question::default() };
        let answer = run.ask(asked).await;
        if run.is_stopped() || answer.unattended {
            break;
        }
        match check(answer.comment.trim()) {
            Ok(value) => return Ok(value),
            Err(Unfit::Because(cause)) => title = format!("No: {cause}. {question}"),
            Err(Unfit::Missing) => break,
        }
    }
    refuse!("No skill was made.")
}

fn file(name: &str) -> String {
    format!(".misar/skills/{name}.skill")
}

fn needed(text: &str) -> Result<String, Unfit> {
    if text.is_empty() { Err(Unfit::Missing) } else { Ok(text.to_owned()) }
}

fn free_name(run: &Run, text: &str) -> Result<String, Unfit> {
    let name = needed(text)?.replace(' ', "-");
    let name =
        check_trigger(&name, &|_| false).map_err(|cause| Unfit::Because(cause.replace("trigger", "name")))?;
    if run.workspace().place(file(&name)).real.exists() {
        return Err(Unfit::Because(format!("{} exists", file(&name))));
    }
    Ok(name)
}

fn free_trigger(run: &Run, text: &str) -> Result<String, Unfit> {
    let is_reserved = |trigger: &str| run.config().sources.is_reserved(trigger);
    let trigger = check_trigger(text, &is_reserved).map_err(Unfit::Because)?;
    if run.config().skills.iter().any(|skill| skill.trigger == trigger) {
        return Err(Unfit::Because(format!("another skill has /{trigger}")));
    }
    Ok(trigger)
}

fn patterns(text: &str, for_paths: bool) -> Result<Vec<String>, Unfit> {
    let typed = text.split(", ").map(str::trim).filter(|pattern| !pattern.is_empty());
    let listed: Vec<String> = typed.map(String::from).collect();
    check_patterns(&listed, for_paths).map_err(|cause| Unfit::Because(format!("that {cause}")))?;
    Ok(listed)
}

async fn create(call: Call) -> Result<Ended> {
    let run = &call.run().await?;
    let name = ask(run, "The skill's name", |text| free_name(run, text)).await?;
    let description = ask(run, "A line about it, for the / menu", needed).await?;
    let or_name = |text: &str| free_trigger(run, if text.is_empty() { &name } else { text });
    let trigger = ask(run, &format!("Its trigger (Enter for /{name})"), or_name).await?;
    let body = ask(run, "What should the agent do", needed).await?;
    let question = "Files that bring it in, as in db/**, *.sql (Enter for none)";
    let paths = ask(run, question, |text| patterns(text, true)).await?;
    let question = "Commands that bring it in, as in git push* (Enter for none)";
    let commands = ask(run, question, |text| patterns(text, false)).await?;

    let path = file(&name);
    let draft = Draft { name, description, trigger: trigger.clone(), body, paths, commands };
    let arguments = json!({"path": path, "content": draft.file_text()});
    let writing = crate::tools::parse("write_file", &arguments.to_string())?;
    if gate::call(run, Origin::Chat, writing, CallMode::Usual).await.state == ToolState::Done {
        run.link().remark(Level::Info, format!("/{trigger} is ready."));
    }
    Ok(Ended::DONE)
}
