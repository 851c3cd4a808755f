//! `/review-pr`: the request in parts that fit the model, and the findings in its replies.

use super::{Flow, Next};
use crate::chat::Run;
use crate::model::conversation::bytes_for;
use crate::policy::Verdict;
use crate::protocol::{Event, Level, Location, Mode, Outcome, Question, Remedy, refuse};
use crate::text::count;
use crate::tools::git::pull_request::PullRequest;
use anyhow::Result;
use regex::Regex;

const LARGEST_PART: usize = 30_000;
const MOST_PARTS: usize = 100;
const SEVERITIES: [&str; 4] = ["critical", "high", "medium", "low"];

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
        let (title, reason) = (
            "Fetch with this repository's own git config?".to_owned(),
            format!("it names a program in {}", keys.join(", ")),
        );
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
    let mut parts: Vec<Part> = Vec::new();
    for (name, diff) in request.files {
        let mut needed = diff.len().min(room);
        for line in diff.split_inclusive('\n') {
            if parts.last().is_none_or(|part| part.text.len() + needed.max(line.len()) > room) {
                parts.push(Part {
                    files: Vec::new(),
                    text: if needed == 0 { format!("{name}, continued\n") } else { String::new() },
                });
            }
            let part = parts.last_mut().expect("one was just made");
            part.files.extend((part.files.last() != Some(&name)).then(|| name.clone()));
            part.text.push_str(line);
            needed = 0;
        }
    }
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

impl Flow<'_> {
    pub(super) fn list_findings(&self) -> Next {
        let run = self.run;
        let [place, grade] = [
            r"([^ \t`*\[(:]+):([0-9]+)[-0-9]*[`*\])]*[: —-]*(.*)",
            r"(?i)(?-u:\b)(critical|high|medium|low)(?-u:\b)",
        ]
        .map(|pattern| Regex::new(pattern).expect("a valid pattern"));
        let rank = |text: &str| {
            SEVERITIES.iter().position(|known| {
                grade.find(text).is_some_and(|word| word.as_str().eq_ignore_ascii_case(known))
            })
        };
        let mut findings: Vec<(usize, Location)> = Vec::new();
        // Models keep to the format only roughly, so a severity may also stand in a heading above.
        for reply in self.replies() {
            let mut heading = None;
            for line in reply.lines() {
                let Some(found) = place.captures(line).filter(|found| {
                    self.parts.iter().any(|part| part.files.iter().any(|own| *own == found[1]))
                        || run.workspace().place(&found[1]).real.is_file()
                }) else {
                    heading = if line.starts_with(['#', '*']) { rank(line) } else { heading };
                    continue;
                };
                let (before, (_, [name, number, text])) =
                    (&line[..found.get_match().start()], found.extract());
                let rank = rank(before).or(heading).unwrap_or(SEVERITIES.len());
                let text = format!(
                    "{}: {}",
                    SEVERITIES.get(rank).unwrap_or(&"note"),
                    if text.is_empty() { line } else { text }.trim()
                );
                findings.push((
                    rank,
                    Location {
                        file: run.workspace().place(name).named,
                        line: number.parse().unwrap_or(1),
                        text,
                    },
                ));
            }
        }
        findings.sort_by_key(|(rank, _)| *rank);
        let mut text = format!("{} with a place. Nothing was posted.", count(findings.len(), "finding"));
        if !findings.is_empty() && run.capabilities().navigation {
            text.push_str(" `:copen` lists them.");
            let items = findings.into_iter().map(|(_, finding)| finding).collect();
            run.link().emit(Event::Locations {
                title: format!("Misar: review of {}", self.stage.argument),
                items,
                opens: false,
            });
        }
        self.finish(Outcome::Finished, &text)
    }
}
