//! Leads the user through a review: which hunk is meant, what has been decided, what comes next.

use super::afterwards::Guide;
use super::messages::{Map, Op, Press};
use super::revising;
use super::shim::Shim;
use crate::chat::Chat;
use crate::protocol::{Answer, Level, Question, ReviewKind};
use crate::text::hunks;
use crate::view::keys::{self, Binding, Key};
use crate::view::review::{Canvas, Sheet, places};
use crate::workspace::Workspace;
use anyhow::Result;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;
use tokio::sync::mpsc;

/// Edited files beyond these are loaded when the user gets to them.
const LOADED_AT_ONCE: usize = 20;
/// As many parts as an editor draws without a stall.
const DRAWN_AT_ONCE: usize = 25;

pub enum ReviewInput {
    /// With the prefix of the keys.
    Open(Arc<Question>, String),
    /// A review of a chat's unreviewed changes.
    Walk {
        chat: Arc<Chat>,
        question: u64,
        prefix: String,
    },
    Press(Press),
    /// The user has written their copy of a proposed file.
    Revised {
        question: u64,
        file: usize,
        text: String,
    },
    Refresh(u64),
    /// The review leaves the screen. It may come back, with what was decided.
    Close,
    /// This question is over.
    Forget(u64),
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Part {
    file: usize,
    /// Among that file's parts.
    index: usize,
}

struct Review<'a> {
    shim: &'a Shim,
    workspace: &'a Workspace,
    question: Arc<Question>,
    prefix: String,
    bindings: Vec<Binding>,
    decisions: Vec<Vec<Option<bool>>>,
    canvases: Vec<Option<Canvas>>,
    shown: Part,
    /// How often the cursor has been sent to a part.
    moves: u64,
    /// By file. These go on whenever no order waits.
    drawings: BTreeMap<usize, Drawing>,
}

struct Drawing {
    canvas: Canvas,
    text: String,
    /// The first part of each slice that is not drawn yet, the next one last.
    slices: Vec<usize>,
}

pub fn start(
    shim: Shim,
    workspace: Arc<Workspace>,
    answers: mpsc::UnboundedSender<(u64, Answer)>,
) -> mpsc::UnboundedSender<ReviewInput> {
    let (orders, mut waiting) = mpsc::unbounded_channel();
    tokio::spawn(async move {
        let mut open: Option<Review> = None;
        let mut set_aside = BTreeMap::new();
        let mut guide = Guide::new(shim.clone(), answers.clone());
        loop {
            while let Some(review) = open.as_mut().filter(|_| waiting.is_empty())
                && let Some(&file) = review.drawings.keys().next()
            {
                // A buffer that has gone is loaded again when the user gets to it.
                let _ = review.draw_slice(file, false, None).await;
            }
            let Some(order) = waiting.recv().await else { break };
            let Some(order) = guide.take(order).await else { continue };
            let done = match (order, &mut open) {
                (ReviewInput::Open(question, prefix), _) => {
                    let review = open.insert(Review::new(&shim, &workspace, question, &prefix));
                    if let Some(decisions) = set_aside.remove(&review.question.id) {
                        review.decisions = decisions;
                    } else if !review.question.decided.is_empty() {
                        review.decisions = review.question.decided.clone();
                    }
                    review.begin().await
                }
                (ReviewInput::Press(press), Some(review)) if press.question == review.question.id => {
                    match review.press(&press).await {
                        Ok(Some(answer)) => answers.send((press.question, answer)).map_err(Into::into),
                        other => other.map(drop),
                    }
                }
                (ReviewInput::Revised { question, file, text }, Some(review))
                    if question == review.question.id =>
                {
                    let answer = revising::answer(&review.question, &review.decisions, file, &text);
                    answer.map_or(Ok(()), |answer| answers.send((question, answer)).map_err(Into::into))
                }
                (ReviewInput::Forget(question), _) => {
                    set_aside.remove(&question);
                    Ok(())
                }
                (ReviewInput::Refresh(buffer), Some(review)) => match review.file_in(buffer) {
                    Some(file) => review.refresh(file).await,
                    None => Ok(()),
                },
                (ReviewInput::Close, Some(review)) => {
                    set_aside.insert(review.question.id, std::mem::take(&mut review.decisions));
                    open = None;
                    shim.run([Op::ReviewClose]).await.map(drop)
                }
                _ => Ok(()),
            };
            if let Err(error) = done {
                tracing::error!("review: {error:#}");
                let text = format!("Misar cannot show the change: {error:#}");
                let _ = shim.run([Op::Notify { text, level: Level::Warning, always: true }]).await;
            }
        }
    });
    orders
}

pub(super) fn split(text: &str) -> Vec<String> {
    text.lines().map(String::from).collect()
}

impl<'a> Review<'a> {
    fn new(shim: &'a Shim, workspace: &'a Workspace, question: Arc<Question>, prefix: &str) -> Self {
        let bindings = keys::whole(&question, prefix).into_iter().chain(keys::in_file(prefix)).collect();
        let decisions = question.files.iter().map(|file| vec![None; file.parts()]).collect();
        Self {
            shim,
            workspace,
            prefix: prefix.to_owned(),
            bindings,
            decisions,
            canvases: vec![None; question.files.len()],
            question,
            shown: Part::default(),
            moves: 0,
            drawings: BTreeMap::new(),
        }
    }

    async fn begin(&mut self) -> Result<()> {
        let undecided = self.parts().into_iter().find(|part| self.decision(*part).is_none());
        self.visit(undecided.unwrap_or_default(), false).await?;
        for file in 0..self.question.files.len().min(LOADED_AT_ONCE) {
            if file != self.shown.file && self.question.files[file].kind == ReviewKind::Edit {
                self.refresh(file).await?;
            }
        }
        Ok(())
    }

    fn file_in(&self, buffer: u64) -> Option<usize> {
        self.canvases.iter().position(|canvas| canvas.is_some_and(|canvas| canvas.buffer == buffer))
    }

    fn parts(&self) -> Vec<Part> {
        let mut parts = Vec::new();
        for (file, decisions) in self.decisions.iter().enumerate() {
            parts.extend((0..decisions.len()).map(|index| Part { file, index }));
        }
        parts
    }

    fn decision(&self, part: Part) -> Option<bool> {
        self.decisions[part.file][part.index]
    }

    /// Files that are not being edited in place are shown in scratch buffers.
    fn scratch_text(&self, file: usize) -> Option<&str> {
        let file = &self.question.files[file];
        match file.kind {
            ReviewKind::Edit => None,
            ReviewKind::Remove => Some(&file.before),
            ReviewKind::Create | ReviewKind::Move => Some(&file.after),
        }
    }

    async fn load(&mut self, file: usize) -> Result<Canvas> {
        let path = self.question.files[file].path.clone();
        let keys = Map::all(self.question.id, &self.bindings, &self.prefix);
        let lines = self.scratch_text(file).map(split);
        let buffer = self.canvases[file].map(|canvas| canvas.buffer);
        let canvas = serde_json::from_value(
            self.shim.run([Op::ReviewLoad { path, label: "proposed", lines, keys, buffer }]).await?,
        )?;
        Ok(*self.canvases[file].insert(canvas))
    }

    async fn text(&self, file: usize, canvas: Canvas) -> Result<String> {
        match self.scratch_text(file) {
            Some(text) => Ok(text.to_owned()),
            None => Ok(self.workspace.snapshot(canvas.buffer).await?.text()),
        }
    }

    async fn refresh(&mut self, file: usize) -> Result<()> {
        let canvas = self.load(file).await?;
        self.draw(file, canvas, self.text(file, canvas).await?, None).await
    }

    /// Starts a file's marks afresh, from the part that is shown outward.
    async fn draw(&mut self, file: usize, canvas: Canvas, text: String, then: Option<Op>) -> Result<()> {
        let centre = if self.shown.file == file { self.shown.index } else { 0 };
        let mut slices: Vec<usize> = (0..self.decisions[file].len().max(1)).step_by(DRAWN_AT_ONCE).collect();
        slices.sort_by_key(|start| Reverse((start + DRAWN_AT_ONCE / 2).abs_diff(centre)));
        self.drawings.insert(file, Drawing { canvas, text, slices });
        self.draw_slice(file, true, then).await
    }

    async fn draw_slice(&mut self, file: usize, afresh: bool, then: Option<Op>) -> Result<()> {
        let Some(mut drawing) = self.drawings.remove(&file) else { return Ok(()) };
        let Some(start) = drawing.slices.pop() else { return Ok(()) };
        let parts = |files: &[Vec<_>]| files.iter().map(Vec::len).sum();
        let sheet = Sheet {
            file: &self.question.files[file],
            current: &drawing.text,
            decisions: &self.decisions[file],
            earlier_parts: parts(&self.decisions[..file]),
            all_parts: parts(&self.decisions),
            bindings: &self.bindings,
            canvas: drawing.canvas,
        };
        let decorations = sheet.decorations(start..start + DRAWN_AT_ONCE);
        let marks = Op::ReviewMarks { buffer: drawing.canvas.buffer, afresh, decorations };
        self.shim.run([marks].into_iter().chain(then)).await?;
        self.drawings.insert(file, drawing);
        Ok(())
    }

    /// Puts a part on screen; with `enter`, the cursor goes there too.
    async fn visit(&mut self, part: Part, enter: bool) -> Result<()> {
        self.shown = part;
        let Part { file, index } = part;
        let moves = self.moves + u64::from(enter);
        let buffer = self.load(file).await?.buffer;
        let canvas = serde_json::from_value(self.shim.run([Op::ReviewShow { buffer, enter }]).await?)?;
        let current = self.text(file, canvas).await?;
        let rows = places(&self.question.files[file], &current)[index].clone().unwrap_or_else(|row| row..row);
        let added = self.question.files[file].hunks.get(index).map_or(0, |hunk| hunk.new.len());
        let hint = format!(
            "Misar proposes a change at line {0}: {1}h goes to it, {1}y accepts",
            rows.start + 1,
            self.prefix
        );
        let scroll =
            Op::ReviewScroll { buffer, row: rows.start, height: rows.len() + added + 1, enter, hint, moves };
        self.draw(file, canvas, current, Some(scroll)).await?;
        self.moves = moves;
        Ok(())
    }

    /// The part nearest to the cursor, and its nearest row if the cursor is in a file under review.
    async fn at_cursor(&self, press: &Press) -> Result<(Part, Option<usize>)> {
        let Some((file, Some(canvas))) = self.file_in(press.buffer).map(|file| (file, self.canvases[file]))
        else {
            return Ok((self.shown, None));
        };
        let current = self.text(file, canvas).await?;
        let last_row = current.lines().count().saturating_sub(1);
        let nearest_row = |place: Result<std::ops::Range<usize>, usize>| {
            let rows = place.unwrap_or_else(|row| row..row);
            press.row.clamp(rows.start, rows.end.saturating_sub(1).max(rows.start)).min(last_row)
        };
        let rows = places(&self.question.files[file], &current).into_iter().map(nearest_row).enumerate();
        let distance =
            |&(index, row): &(usize, usize)| (row.abs_diff(press.row), Part { file, index } != self.shown);
        let (index, row) = rows.min_by_key(distance).unwrap_or_default();
        Ok((Part { file, index }, Some(row)))
    }

    /// The answer, once there is one.
    async fn press(&mut self, press: &Press) -> Result<Option<Answer>> {
        let comment = press.comment.clone().unwrap_or_default();
        match press.key {
            Key::No => return Ok(Some(Answer::no(comment))),
            Key::Choose(choice) => return Ok(Some(self.answer(choice, true))),
            Key::NoBecause => return Ok(Some(Answer { comment, ..self.answer(0, false) })),
            _ => {}
        }
        // A key that was typed ahead means the part that the cursor is on its way to.
        let is_typed_ahead = press.moves < self.moves;
        let (part, row) =
            if is_typed_ahead { (self.shown, Some(press.row)) } else { self.at_cursor(press).await? };
        let side = press.row.cmp(&row.unwrap_or(press.row));
        let (top, bottom) = press.visible;
        let on_screen = row.is_some_and(|row| (top..=bottom).contains(&row));
        let parts = self.parts();
        let at = parts.iter().position(|each| *each == part).unwrap_or_default();
        match press.key {
            // Nobody should decide on what they have not seen, so the first press only goes there.
            Key::AcceptHunk | Key::RejectHunk | Key::AcceptFile | Key::RejectFile if !on_screen => {
                self.visit(part, true).await?
            }
            Key::AcceptHunk | Key::RejectHunk => {
                self.decisions[part.file][part.index] = Some(press.key == Key::AcceptHunk);
                return self.go_on(&parts, at).await;
            }
            Key::AcceptFile | Key::RejectFile => {
                self.decisions[part.file].fill(Some(press.key == Key::AcceptFile));
                return self.go_on(&parts, at).await;
            }
            Key::Edit => {
                self.shim
                    .run([revising::open(&self.question, &self.decisions, part.file, part.index)])
                    .await?;
            }
            Key::SideBySide => self.side_by_side(part.file).await?,
            Key::Next => {
                let next = at + usize::from(side.is_ge());
                self.visit(parts[next % parts.len()], true).await?;
            }
            Key::Previous => {
                let previous = at + parts.len() - usize::from(side.is_le());
                self.visit(parts[previous % parts.len()], true).await?;
            }
            _ => return self.go_on(&parts, at).await,
        }
        Ok(None)
    }

    /// Visits the first undecided part from `parts[at]` on. With none left, gives the answer.
    async fn go_on(&mut self, parts: &[Part], at: usize) -> Result<Option<Answer>> {
        let mut onward = parts[at..].iter().chain(&parts[..at]);
        let Some(&next) = onward.find(|part| self.decision(**part).is_none()) else {
            return Ok(Some(self.answer(0, true)));
        };
        let file = parts[at].file;
        if next.file != file {
            self.refresh(file).await?;
        }
        self.visit(next, true).await?;
        Ok(None)
    }

    /// `rest` is the decision for the parts that have none.
    fn answer(&self, choice: usize, rest: bool) -> Answer {
        let rejected = self.parts().into_iter().filter(|part| !self.decision(*part).unwrap_or(rest));
        Answer { rejected: rejected.map(|part| (part.file, part.index)).collect(), ..Answer::choose(choice) }
    }

    async fn side_by_side(&self, index: usize) -> Result<()> {
        let file = &self.question.files[index];
        let decisions = &self.decisions[index];
        let kept =
            file.hunks.iter().enumerate().filter(|(part, _)| decisions.get(*part) != Some(&Some(false)));
        let after = split(&hunks::apply(&file.before, &file.after, kept.map(|(_, hunk)| hunk)));
        self.shim
            .run([Op::SideBySide {
                path: file.path.clone(),
                labels: ["now", "proposed-diff"],
                before: split(&file.before),
                after,
            }])
            .await?;
        Ok(())
    }
}
