//! `/review-pr`: the request in parts that fit the model.

use crate::chat::Run;
use crate::model::conversation::bytes_for;
use crate::policy::Verdict;
use crate::protocol::{Level, Mode, Question, Remedy, refuse};
use crate::text::count;
use crate::tools::git::pull_request::PullRequest;
use anyhow::Result;

const LARGEST_PART: usize = 30_000;
const MOST_PARTS: usize = 100;

pub struct Part {
    pub files: Vec<String>,
    pub text: String,
}

pub async fn parts(run: &Run, argument: &str) -> Result<Vec<Part>> {
    let first = argument.split_whitespace().next().unwrap_or_default().trim_start_matches(['#', '!']);
    let Ok(number) = first.parse() else {
        refuse!("`{first}` is no number. Write it as in `/review-pr 12`.")
    };
    if let Verdict::Deny(reason) =
        run.config().policy(Mode::Default, &[]).decide_on_command(&["git", "fetch"].map(String::from))
    {
        refuse!("The request cannot be fetched: {reason}.");
    }
    let consent = async |keys: &[String]| {
        let title = "Fetch with this repository's own git config?".to_owned();
        let reason = format!("it names a program in {}", keys.join(", "));
        let question = Question { title, reason, remedy: Remedy::Bypass, ..Question::default() };
        run.mode() == Mode::BypassPermissions || run.confirm(question).await
    };
    let request = run
        .showing(&format!("Fetching request {number}"), PullRequest::fetch(&run.context(), number, consent))
        .await?;
    if request.withheld > 0 {
        run.link().remark(
            Level::Warning,
            format!("Left out as secret or denied: {}.", count(request.withheld, "file")),
        );
    }
    let room =
        run.config().facts.context.map_or(LARGEST_PART, |window| LARGEST_PART.min(bytes_for(window / 4)));
    let mut parts = packed(request.files, room);
    match parts.len() {
        0 => {
            refuse!("Request {number} has no changes to review against its target. It may be merged already.")
        }
        1..=MOST_PARTS => parts[0].text.insert_str(0, &format!("{}\n\n", request.description.trim())),
        many => refuse!(
            "Request {number} would take {many} requests to the model, and the limit is {MOST_PARTS}. Check it out, and ask about its files."
        ),
    }
    Ok(parts)
}

/// Packs the files' diffs into parts of about `room` bytes. A file that would fit in one is not split.
fn packed(files: Vec<(String, String)>, room: usize) -> Vec<Part> {
    let mut parts: Vec<Part> = Vec::new();
    for (name, diff) in files {
        for (row, line) in diff.split_inclusive('\n').enumerate() {
            let is_first = row == 0;
            let needed = if is_first { diff.len().min(room).max(line.len()) } else { line.len() };
            if parts.last().is_none_or(|part| part.text.len() + needed > room) {
                let text = if is_first { String::new() } else { format!("{name}, continued\n") };
                parts.push(Part { files: Vec::new(), text });
            }
            let part = parts.last_mut().expect("one was just made");
            if part.files.last() != Some(&name) {
                part.files.push(name.clone());
            }
            part.text.push_str(line);
        }
    }
    parts
}
