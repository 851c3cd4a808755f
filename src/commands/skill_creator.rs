//! `/skill-creator`: a few questions, then a skill file.

use crate::commands;
use crate::gate::{CallMode, Gate};
use crate::protocol::{Entry, Level, Question, QuestionKind, ToolState, refuse};
use crate::skills::{Draft, check_patterns, check_trigger};
use anyhow::Result;
use serde_json::json;

/// Asks until the answer passes `check`. An empty answer is checked like any other.
async fn ask<T>(gate: &Gate, title: &str, check: impl Fn(&str) -> Result<T, Option<String>>) -> Result<T> {
    let mut title = title.to_owned();
    let question = title.clone();
    loop {
        let asked = Question {
            kind: QuestionKind::Text,
            title,
            remedy: "a terminal, or write the file yourself".to_owned(),
            ..Question::default()
        };
        let answer = gate.ask(asked).await;
        match check(answer.comment.trim()) {
            _ if gate.signals.stop.is_cancelled() || answer.unattended => refuse!("No skill was made."),
            Ok(value) => return Ok(value),
            Err(Some(cause)) => title = format!("No: {cause}. {question}"),
            Err(None) => refuse!("No skill was made."),
        }
    }
}

pub async fn create(gate: &Gate) -> Result<()> {
    let file = |name: &str| format!(".misar/skills/{name}.skill");
    let needed = |text: &str| if text.is_empty() { Err(None) } else { Ok(text.to_owned()) };
    let name = ask(gate, "The skill's name", |text| {
        let name = check_trigger(&needed(text)?.replace(' ', "-"), &|_| false)
            .map_err(|cause| cause.replace("trigger", "name"))?;
        if gate.workspace.place(file(&name)).real.exists() {
            Err(Some(format!("{} exists", file(&name))))
        } else {
            Ok(name)
        }
    })
    .await?;
    let description = ask(gate, "A line about it, for the / menu", needed).await?;
    let trigger = ask(gate, &format!("Its trigger (Enter for /{name})"), |text| {
        let trigger = check_trigger(if text.is_empty() { &name } else { text }, &commands::is_reserved)?;
        if gate.config.skills.iter().any(|skill| skill.trigger == trigger) {
            Err(Some(format!("another skill has /{trigger}")))
        } else {
            Ok(trigger)
        }
    })
    .await?;
    let body = ask(gate, "What should the agent do", needed).await?;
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
        ask(gate, "Files that bring it in, as in db/**, *.sql (Enter for none)", patterns(true)).await?;
    let commands =
        ask(gate, "Commands that bring it in, as in git push* (Enter for none)", patterns(false)).await?;

    let arguments = json!({"path": file(&name), "content": Draft { name, description, trigger: trigger.clone(), body, paths, commands }.file_text()});
    let result =
        gate.pass("", crate::tools::parse("write_file", &arguments.to_string())?, CallMode::Usual).await;
    let made = result.state == ToolState::Done;
    gate.chat.append(Entry::ToolResult(result));
    made.then(|| gate.link.remark(Level::Info, format!("/{trigger} is ready.")));
    Ok(())
}
