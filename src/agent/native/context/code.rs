//! Definitions and tests that go with a message.

use super::Gatherer;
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

impl Gatherer<'_> {
    /// As many of these rows as fit in `room`. Gives whether any did.
    fn rows(
        &mut self,
        label: &str,
        tag: &str,
        (path, text): (&Path, &str),
        mut rows: Range<usize>,
        room: &mut usize,
    ) -> bool {
        let (all, wanted) = (lines(text), rows.len());
        rows.end = rows.start
            + all[rows.clone()]
                .iter()
                .take_while(|line| room.checked_sub(line.len()).map(|left| *room = left).is_some())
                .count();
        let attributes = format!(
            "path={:?} lines=\"{}-{} of {}\"",
            self.run.workspace().name(path),
            rows.start + 1,
            rows.end,
            all.len()
        );
        let is_of_use = rows.len() >= wanted.clamp(1, 5);
        if is_of_use {
            self.attach(
                label,
                tag,
                &attributes,
                &all[rows.clone()].concat(),
                Some(Seen::new(path, text, rows)),
            );
        }
        is_of_use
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
        let (mut room, mut sources) = (self.within_window(TYPES_BUDGET, 16), Vec::new());
        for found in run.symbols().imported_types(file, text, readable).await.unwrap_or_default() {
            for rows in found.rows {
                // The budget is spent on the same types each time, so that no message brings the next lot.
                if self.is_known(&found.path, &found.text, rows.start..rows.start + 1) {
                    room = room.saturating_sub(
                        found
                            .text
                            .lines()
                            .skip(rows.start)
                            .take(rows.len().min(MOST_TYPE_LINES))
                            .map(|line| line.len() + 1)
                            .sum(),
                    );
                } else {
                    let rows = rows.start..rows.end.min(rows.start + MOST_TYPE_LINES);
                    let is_attached =
                        self.rows("", "imported_type", (&found.path, &found.text), rows, &mut room);
                    sources.extend(
                        found
                            .path
                            .file_name()
                            .filter(|_| is_attached)
                            .map(|name| name.to_string_lossy().into_owned()),
                    );
                }
            }
        }
        let types = count(sources.len(), "type");
        sources.dedup();
        if let Some(last) = self.attachments.last_mut().filter(|_| !sources.is_empty()) {
            last.label = crate::text::clip::headline(&format!("{types} from {}", sources.join(", ")), 200);
        }
        let mut room = self.within_window(TESTS_BUDGET, 16);
        for path in related::tests(file, &run.workspace().folders.root)
            .iter()
            .filter(|path| readable(path))
            .take(MOST_TEST_FILES)
        {
            if let Ok(Some(tests)) = run.workspace().read(path).await
                && !self.is_known(path, &tests.text, 0..1)
            {
                self.rows(
                    &run.workspace().name(path),
                    "related_tests",
                    (path, &tests.text),
                    0..tests.text.lines().count(),
                    &mut room,
                );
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
                let path = place.real;
                (
                    vec![run.symbols().outline(&path, &run.workspace().read_existing(&path).await?.text)]
                        .into(),
                    name,
                )
            }
            None if typed.contains('/') || !run.workspace().folders.is_project() => return Ok(false),
            None => (definitions::outlines(run).await?, typed),
        };
        let (mut attached, policy) = (false, self.policy.clone());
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
            attached |= self.attachments.iter().any(|attachment| attachment.label == label)
                || self.rows(
                    &label,
                    "definition",
                    (&outline.path, &text),
                    symbol.whole(&lines(&text)),
                    &mut room,
                );
        }
        anyhow::ensure!(attached || !typed.contains('#'), "no `{name}` there may be attached");
        Ok(attached)
    }
}
