//! Definitions and tests that go with a message.

use super::{Gatherer, Piece};
use crate::agent::native::definitions;
use crate::policy::Place;
use crate::protocol::Seen;
use crate::symbols::{self, related};
use crate::text::{count, lines};
use crate::volunteering::Volunteering;
use anyhow::Result;
use std::ops::Range;
use std::path::Path;

const TYPES_BUDGET: usize = 12_000;
const TESTS_BUDGET: usize = 8_000;
const MOST_TEST_FILES: usize = 2;
/// Of a longer definition, its start says enough.
const MOST_TYPE_LINES: usize = 60;
const MOST_NAMESAKES: usize = 5;

/// Some rows of a file.
struct Passage<'a> {
    path: &'a Path,
    text: &'a str,
    rows: Range<usize>,
}

impl Gatherer<'_> {
    /// Attaches as many of its rows as fit in `room`. Gives whether enough did to be of use.
    fn passage(&mut self, label: &str, tag: &str, passage: Passage, room: &mut usize) -> bool {
        let Passage { path, text, rows: wanted } = passage;
        let all = lines(text);
        let mut rows = wanted.start..wanted.start;
        for line in &all[wanted.clone()] {
            let Some(left) = room.checked_sub(line.len()) else { break };
            *room = left;
            rows.end += 1;
        }
        if rows.len() < wanted.len().clamp(1, 5) {
            return false;
        }
        let name = self.run.workspace().name(path);
        let attributes = format!("path={name:?} lines=\"{}-{} of {}\"", rows.start + 1, rows.end, all.len());
        let body = all[rows.clone()].concat();
        self.attach(Piece {
            label,
            tag,
            attributes: &attributes,
            body: &body,
            seen: Some(Seen::new(path, text, rows)),
        });
        true
    }

    fn is_known(&self, path: &Path, text: &str, rows: Range<usize>) -> bool {
        let is_attached = self
            .attachments
            .iter()
            .filter_map(|attachment| attachment.seen.as_ref())
            .any(|seen| seen.path == path && seen.lines.contains(&rows.start));
        is_attached || self.run.log().state().has_been_shown(&Seen::new(path, text, rows))
    }

    /// The types that the active file imports and its tests, unless the model has seen them.
    pub(super) async fn related(&mut self, file: &Path, text: &str, volunteering: Volunteering<'_>) {
        let run = self.run;
        let volunteering = std::sync::Mutex::new(volunteering);
        // A module called `secrets` is often where a project keeps its own.
        let readable = |path: &Path| {
            path.file_stem().is_some_and(|stem| stem != "secrets")
                && volunteering.lock().unwrap().sends(&run.workspace().place(path))
        };
        self.imported_types(file, text, &readable).await;
        self.tests(file, &readable).await;
    }

    async fn imported_types(
        &mut self,
        file: &Path,
        text: &str,
        readable: impl Fn(&Path) -> bool + Send + Sync + Copy,
    ) {
        let mut room = self.within_window(TYPES_BUDGET, 16);
        let mut sources = Vec::new();
        for found in self.run.symbols().imported_types(file, text, readable).await.unwrap_or_default() {
            for rows in found.rows {
                let rows = rows.start..rows.end.min(rows.start + MOST_TYPE_LINES);
                // The budget is spent on the same types each time, so that no message brings the next lot.
                if self.is_known(&found.path, &found.text, rows.start..rows.start + 1) {
                    let known = found.text.lines().skip(rows.start).take(rows.len());
                    room = room.saturating_sub(known.map(|line| line.len() + 1).sum());
                    continue;
                }
                let passage = Passage { path: &found.path, text: &found.text, rows };
                let is_attached = self.passage("", "imported_type", passage, &mut room);
                if is_attached && let Some(name) = found.path.file_name() {
                    sources.push(name.to_string_lossy().into_owned());
                }
            }
        }
        let types = count(sources.len(), "type");
        sources.dedup();
        if !sources.is_empty()
            && let Some(last) = self.attachments.last_mut()
        {
            last.label = crate::text::clip::headline(&format!("{types} from {}", sources.join(", ")), 200);
        }
    }

    async fn tests(&mut self, file: &Path, readable: impl Fn(&Path) -> bool) {
        let workspace = self.run.workspace();
        let mut room = self.within_window(TESTS_BUDGET, 16);
        let paths = related::tests(file, &workspace.folders.root);
        for path in paths.iter().filter(|path| readable(path)).take(MOST_TEST_FILES) {
            if let Ok(Some(tests)) = workspace.read(path).await
                && !self.is_known(path, &tests.text, 0..1)
            {
                let passage = Passage { path, text: &tests.text, rows: 0..tests.text.lines().count() };
                self.passage(&workspace.name(path), "related_tests", passage, &mut room);
            }
        }
    }

    /// `@name` or `@path#name`. Gives whether there is such a symbol.
    pub(super) async fn symbol(&mut self, typed: &str, is_picked: bool, mut room: usize) -> Result<bool> {
        let run = self.run;
        let (outlines, name) = match typed.rsplit_once('#') {
            Some((file, name)) => {
                let place = run.workspace().place(file);
                self.obtain_leave(&place, is_picked).await?;
                let text = run.workspace().read_existing(&place.real).await?.text;
                let outline = run.symbols().outline(&place.real, &text);
                (vec![outline].into(), name)
            }
            None if typed.contains('/') || !run.workspace().folders.is_project() => return Ok(false),
            None => (definitions::outlines(run).await?, typed),
        };
        let mut attached = false;
        let policy = self.policy.clone();
        let found =
            symbols::named(&outlines, name).filter(|(outline, _)| policy.sweeps(&Place::at(&outline.path)));
        for (outline, symbol) in found.take(MOST_NAMESAKES).collect::<Vec<_>>() {
            let text = run.workspace().read_existing(&outline.path).await?.text;
            let label = format!(
                "{} ({}:{})",
                symbol.name,
                run.workspace().name(&outline.path),
                symbol.rows().start + 1
            );
            if self.attachments.iter().any(|attachment| attachment.label == label) {
                attached = true;
                continue;
            }
            let passage = Passage { path: &outline.path, text: &text, rows: symbol.whole(&lines(&text)) };
            attached |= self.passage(&label, "definition", passage, &mut room);
        }
        anyhow::ensure!(attached || !typed.contains('#'), "no `{name}` there may be attached");
        Ok(attached)
    }
}
