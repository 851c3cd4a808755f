//! Showing a proposal to the user, until they have answered.

use super::approval::{Span, remedy, spans};
use super::preview::preview;
use super::proposal::{Item, Proposal};
use super::verdict;
use crate::chat::Run;
use crate::gate::Invocation;
use crate::policy::{Policy, Verdict};
use crate::protocol::{
    Answer, Change, Choice, Decision, FileReview, Mode, Question, QuestionKind, ReviewKind, Revision,
};
use crate::text::{clip, count, fenced};
use std::collections::BTreeMap;

/// Longer reasons would be cut short on their one line.
const LONGEST_REASON: usize = 400;

/// A proposal, with what the policy and the user have said to it.
pub struct Review {
    pub(super) sheets: Vec<Sheet>,
    /// By call.
    pub(super) verdicts: BTreeMap<usize, Verdict>,
    pub(super) answer: Answer,
    pub(super) span: Span,
    /// The mode `acceptEdits` would have spared the question.
    pub(super) is_plain_edit: bool,
}

pub(super) struct Sheet {
    pub item: Item,
    pub file: FileReview,
    pub parts: Vec<Part>,
    /// One of its calls needs the user's yes.
    pub is_asked: bool,
    /// The calls' text, if the user has edited it.
    pub original: Option<String>,
}

pub(super) struct Part {
    pub calls: Vec<usize>,
    pub is_kept: Option<bool>,
    pub is_made: bool,
}

/// A call that needs the user's yes.
struct Asker<'a> {
    invocation: &'a Invocation<'a>,
    reason: &'a str,
    rules: &'a [String],
    insists: bool,
}

impl Review {
    /// Asks about the files for which the policy wants that. `calls` are the proposal's, each with its place.
    pub async fn hold(run: &Run, proposal: Proposal, calls: &[(usize, &Invocation<'_>)]) -> Self {
        let verdicts: BTreeMap<usize, Verdict> =
            calls.iter().map(|(at, invocation)| (*at, verdict::of(invocation))).collect();
        let sheet = |item: Item| {
            let is_asked =
                item.shares.iter().any(|share| matches!(verdicts[&share.call], Verdict::Ask { .. }));
            let file = preview(run.workspace(), &item.change);
            Sheet { parts: parts(&item, &file), item, file, is_asked, original: None }
        };
        let sheets = proposal.items.into_iter().map(sheet).collect();
        let mut review =
            Self { sheets, verdicts, answer: Answer::default(), span: Span::Once, is_plain_edit: false };
        while review.sheets.iter().any(Sheet::is_shown) {
            let askers = review.askers(calls);
            let is_plain_edit = askers.iter().all(Asker::is_plain_edit);
            let question = review.question(&askers, is_plain_edit);
            let decision = run.choose(question, review.choices(&askers, is_plain_edit)).await;
            review.is_plain_edit = is_plain_edit;
            match decision {
                Decision::No(Answer { revision: Some(Revision::File { file, text, decided }), .. }) => {
                    review.revise(run, file, text, decided);
                    continue;
                }
                Decision::Yes(span, answer) => review.conclude(Some(span), answer),
                Decision::No(answer) => review.conclude(None, answer),
            }
            break;
        }
        review
    }

    fn shown(&mut self) -> impl Iterator<Item = &mut Sheet> {
        self.sheets.iter_mut().filter(|sheet| sheet.is_shown())
    }

    fn askers<'a>(&'a self, calls: &[(usize, &'a Invocation<'a>)]) -> Vec<Asker<'a>> {
        let mut askers = Vec::new();
        for (at, invocation) in calls {
            if let Verdict::Ask { reason, rules, insists } = &self.verdicts[at]
                && self.sheets.iter().any(|sheet| sheet.is_shown() && sheet.share(*at).is_some())
            {
                askers.push(Asker { invocation, reason, rules, insists: *insists });
            }
        }
        askers
    }

    fn question(&self, askers: &[Asker], is_plain_edit: bool) -> Question {
        let shown = || self.sheets.iter().filter(|sheet| sheet.is_shown());
        let files: Vec<FileReview> = shown().map(|sheet| sheet.file.clone()).collect();
        // That ordinary edits are reviewed needs no saying.
        let reasons =
            distinct(askers.iter().filter(|asker| !asker.is_plain_edit()).map(|asker| asker.reason));
        let reason = reasons.join("; ");
        let is_long = reasons.len() > 1 && reason.len() > LONGEST_REASON;
        Question {
            kind: QuestionKind::Review,
            title: title(&files),
            body: if is_long { fenced("", &clip::printable(&reasons.join("\n"))) } else { String::new() },
            reason,
            remedy: remedy(&rules(askers), askers.iter().any(|asker| asker.insists), is_plain_edit),
            files,
            decided: shown().map(|sheet| sheet.parts.iter().map(|part| part.is_kept).collect()).collect(),
            ..Question::default()
        }
    }

    /// Those that hold for every call.
    fn choices(&self, askers: &[Asker], is_plain_edit: bool) -> Vec<(Choice, Span)> {
        let for_chat = if is_plain_edit {
            "accept all edits in this chat"
        } else {
            "accept, and allow this in this chat"
        };
        let rules = rules(askers);
        let offers = askers.iter().map(|asker| spans(asker.invocation, &rules, "accept", for_chat));
        let mut choices = offers.min_by_key(Vec::len).unwrap_or_default();
        if !is_plain_edit && self.sheets.iter().any(|sheet| sheet.original.is_some()) {
            choices.retain(|(_, span)| *span == Span::Once);
        }
        choices
    }

    /// Puts the user's text in the place of one file's. The other files keep what was decided.
    fn revise(&mut self, run: &Run, file: usize, text: String, decided: Vec<Vec<Option<bool>>>) {
        for (sheet, decisions) in self.shown().zip(decided) {
            for (part, decision) in sheet.parts.iter_mut().zip(decisions) {
                part.is_kept = decision;
            }
        }
        if let Some(sheet) = self.shown().nth(file)
            && let Change::Write { after, .. } = &mut sheet.item.change
            && *after != text
        {
            sheet.original.get_or_insert(std::mem::replace(after, text));
            sheet.file = preview(run.workspace(), &sheet.item.change);
            sheet.parts = parts(&sheet.item, &sheet.file);
        }
    }

    /// `span` is `None` for a no.
    fn conclude(&mut self, span: Option<Span>, answer: Answer) {
        for (file, sheet) in self.shown().enumerate() {
            for (index, part) in sheet.parts.iter_mut().enumerate() {
                part.is_kept = Some(span.is_some() && !answer.rejected.contains(&(file, index)));
            }
        }
        self.span = span.unwrap_or(Span::Once);
        self.answer = answer;
    }
}

impl Asker<'_> {
    fn is_plain_edit(&self) -> bool {
        let relaxed = Policy { mode: Mode::AcceptEdits, allow: Vec::new(), ..self.invocation.run.policy() };
        relaxed.decide(&self.invocation.request) == Verdict::Allow
    }
}

fn parts(item: &Item, file: &FileReview) -> Vec<Part> {
    let hunk = |index: usize| file.hunks.get(index).filter(|_| file.kind == ReviewKind::Edit);
    (0..file.parts())
        .map(|index| Part { calls: item.authors(hunk(index)), is_kept: None, is_made: false })
        .collect()
}

/// The rules that would settle it for all of the calls; none if no rule can for one of them.
fn rules(askers: &[Asker]) -> Vec<String> {
    if askers.iter().any(|asker| asker.rules.is_empty()) {
        return Vec::new();
    }
    distinct(askers.iter().flat_map(|asker| asker.rules).map(String::as_str))
}

fn distinct<'a>(texts: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut met = std::collections::HashSet::new();
    texts.filter(|text| met.insert(*text)).map(String::from).collect()
}

fn title(files: &[FileReview]) -> String {
    match files {
        [file] if file.kind == ReviewKind::Remove => "Delete this file?".to_owned(),
        [_] => "Apply this change?".to_owned(),
        _ => format!("Apply these changes to {}?", count(files.len(), "file")),
    }
}
