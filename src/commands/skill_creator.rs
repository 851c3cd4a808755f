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

/// Asks until the answer passes `check`. An empty answer is checked like any other.
async fn ask<T>(run: &Run, title: &str, check: impl Fn(&str) -> Result<T, Option<String>>) -> Result<T> {
    let mut title = title.to_owned();
    let question = title.clone();
    loop {
        let asked =
            Question { kind: QuestionKind::Text, title, remedy: Remedy::WrittenSkill, ..Question::default() };
        let answer = run.ask(asked).await;
        match check(answer.comment.trim()) {
            _ if run.is_stopped() || answer.unattended => refuse!("No skill was made."),
            Ok(value) => return Ok(value),
            Err(Some(cause)) => title = format!("No: {cause}. {question}"),
            Err(None) => refuse!("No skill was made."),
        }
    }
}

async fn create(call: Call) -> Result<Ended> {
    let run = &call.run().await?;
    let file = |name: &str| format!(".misar/skills/{name}.skill");
    let needed = |text: &str| if text.is_empty() { Err(None) } else { Ok(text.to_owned()) };
    let name = ask(run, "The skill's name", |text| {
        let name = check_trigger(&needed(text)?.replace(' ', "-"), &|_| false)
            .map_err(|cause| cause.replace("trigger", "name"))?;
        if run.workspace().place(file(&name)).real.exists() {
            Err(Some(format!("{} exists", file(&name))))
        } else {
            Ok(name)
        }
    })
    .await?;
    let description = ask(run, "A line about it, for the / menu", needed).await?;
    let trigger = ask(run, &format!("Its trigger (Enter for /{name})"), |text| {
        let trigger = check_trigger(if text.is_empty() { &name } else { text }, &|trigger| {
            run.config().sources.is_reserved(trigger)
        })?;
        if run.config().skills.iter().any(|skill| skill.trigger == trigger) {
            Err(Some(format!("another skill has /{trigger}")))
        } else {
            Ok(trigger)
        }
    })
    .await?;
    let body = ask(run, "What should the agent do", needed).await?;
    let patterns = |for_paths: bool| {
        move |text: &str| {
            let listed: Vec<String> = text
                .split(", ")
                .map(str::trim)
                .filter(|pattern| !pattern.is_empty())
                .map(String::from)
                .collect();
            check_patterns(&listed, for_paths).map(|_| listed).map_err(|cause| Some(format!("that {cause}")))
        }
    };
    let paths =
        ask(run, "Files that bring it in, as in db/**, *.sql (Enter for none)", patterns(true)).await?;
    let commands =
        ask(run, "Commands that bring it in, as in git push* (Enter for none)", patterns(false)).await?;

    let arguments = json!({"path": file(&name), "content": Draft { name, description, trigger: trigger.clone(), body, paths, commands }.file_text()});
    let writing = crate::tools::parse("write_file", &arguments.to_string())?;
    if gate::call(run, Origin::Chat, writing, CallMode::Usual).await.state == ToolState::Done {
        run.link().remark(Level::Info, format!("/{trigger} is ready."));
    }
    Ok(Ended::DONE)
}
