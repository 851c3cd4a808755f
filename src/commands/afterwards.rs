//! `/review`: deciding on the changes that were made without a review.

use super::{Call, Completion, Ended, Row};
use crate::afterwards;
use crate::protocol::{Choice, Event, Level, Prompt, Question, QuestionKind, refuse};
use crate::text::count;
use anyhow::Result;

pub const ROWS: &[Row] =
    &[Row::new("review", "[what]", "walk through the unreviewed changes", |call| Box::pin(review(call)))
        .completed(Completion::Words(|| {
            vec![
                ("accept", "accept them all"),
                ("reject", "reject them all"),
                ("undo", "take back the last rejection"),
            ]
        }))];

async fn review(call: Call) -> Result<Ended> {
    let run = call.run().await?;
    let chat = &call.chat;
    afterwards::sweep(chat).await;
    let left = || chat.log().state().unreviewed.files.len();
    let files = left();
    let text = match call.argument.to_lowercase().as_str() {
        "undo" => {
            afterwards::take_back_rejection(chat).await?;
            "The last rejection is taken back.".to_owned()
        }
        "" | "accept" | "reject" if files == 0 => "Nothing is unreviewed.".to_owned(),
        "" if run.capabilities().buffers => return walk(call).await,
        "" => format!(
            "{} unreviewed. `/diff` shows, `/review accept` or `/review reject` decides.",
            count(files, "file")
        ),
        "accept" => {
            afterwards::accept_all(chat).await;
            format!("Accepted the changes to {}.", count(files, "file"))
        }
        "reject" => {
            afterwards::reject_files(chat, &afterwards::items(chat)).await?;
            afterwards::settle_spent(chat).await;
            format!(
                "Rejected the changes to {}. `/review undo` brings them back.",
                count(files - left(), "file")
            )
        }
        _ => refuse!("/review takes `accept`, `reject`, `undo` or nothing."),
    };
    run.link().remark(Level::Info, text);
    Ok(Ended::DONE)
}

/// The frontend leads the user through it. Its answer has their comments.
async fn walk(call: Call) -> Result<Ended> {
    let question = Question {
        kind: QuestionKind::Afterwards,
        title: "Unreviewed changes".to_owned(),
        choices: vec![Choice::new('y', "accept all")],
        ..Question::default()
    };
    let rejections = || call.chat.log().state().unreviewed.rejections();
    let earlier_rejections = rejections();
    let answer = call.chat.link().ask(question, &call.signals).await;
    drop(call.chat.deciding().lock().await);
    afterwards::settle_spent(&call.chat).await;
    let mut text = match call.chat.log().state().unreviewed.files.len() {
        0 => "All changes are reviewed.".to_owned(),
        files => format!("Left {} unreviewed.", count(files, "file")),
    };
    if rejections() > earlier_rejections {
        text.push_str(" `/review undo` takes back the last rejection.");
    }
    call.chat.link().remark(Level::Info, text);
    if answer.comment.is_empty() {
        return Ok(Ended::DONE);
    }
    let prompt = Prompt { text: answer.comment.clone(), ..Prompt::default() };
    let sent = async { call.agent.run(&call.run().await?, prompt, Vec::new()).await }.await;
    if sent.is_err() {
        call.chat.link().emit(Event::Unsent { text: answer.comment });
    }
    sent.map(Ended::Ran)
}
