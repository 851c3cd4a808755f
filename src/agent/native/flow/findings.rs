//! `/review-pr`: the findings in the model's replies.

use super::{Flow, Next};
use crate::protocol::{Event, Location, Outcome};
use crate::text::count;
use regex::Regex;
use std::sync::LazyLock;

const SEVERITIES: [&str; 4] = ["critical", "high", "medium", "low"];

/// A file, a line, and what is said about them.
static PLACE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"([^ \t`*\[(:]+):([0-9]+)[-0-9]*[`*\])]*[: —-]*(.*)").expect("a valid pattern")
});
static SEVERITY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)(?-u:\b)(critical|high|medium|low)(?-u:\b)").expect("a valid pattern"));

struct Finding {
    /// An index into `SEVERITIES`, or past them for a mere note.
    rank: usize,
    location: Location,
}

fn rank_of(text: &str) -> Option<usize> {
    let word = SEVERITY.find(text)?.as_str();
    SEVERITIES.iter().position(|known| word.eq_ignore_ascii_case(known))
}

impl Flow<'_> {
    pub(super) fn list_findings(&self) -> Next {
        let mut findings: Vec<Finding> =
            self.replies().iter().flat_map(|reply| self.findings_in(reply)).collect();
        findings.sort_by_key(|finding| finding.rank);
        let mut text = format!("{} with a place. Nothing was posted.", count(findings.len(), "finding"));
        if !findings.is_empty() && self.run.capabilities().navigation {
            text.push_str(" `:copen` lists them.");
            let title = format!("Misar: review of {}", self.stage.argument);
            let items = findings.into_iter().map(|finding| finding.location).collect();
            self.run.link().emit(Event::Locations { title, items, opens: false });
        }
        self.finish(Outcome::Finished, &text)
    }

    /// Models keep to the format only roughly, so a severity may also stand in a heading above.
    fn findings_in(&self, reply: &str) -> Vec<Finding> {
        let mut findings = Vec::new();
        let mut heading_rank = None;
        for line in reply.lines() {
            if let Some(finding) = self.finding(line, heading_rank) {
                findings.push(finding);
            } else if line.starts_with(['#', '*']) {
                heading_rank = rank_of(line);
            }
        }
        findings
    }

    fn finding(&self, line: &str, heading_rank: Option<usize>) -> Option<Finding> {
        let found = PLACE.captures(line)?;
        let (_, [name, number, said]) = found.extract();
        let place = self.run.workspace().place(name);
        let is_reviewed = self.parts.iter().flat_map(|part| &part.files).any(|file| file == name);
        if !is_reviewed && !place.real.is_file() {
            return None;
        }
        let before = &line[..found.get_match().start()];
        let rank = rank_of(before).or(heading_rank).unwrap_or(SEVERITIES.len());
        let severity = SEVERITIES.get(rank).unwrap_or(&"note");
        let said = if said.is_empty() { line } else { said };
        let text = format!("{severity}: {}", said.trim());
        let location = Location { file: place.named, line: number.parse().unwrap_or(1), text };
        Some(Finding { rank, location })
    }
}
