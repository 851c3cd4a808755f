//! Walking and searching a tree as ripgrep does: in parallel, and honouring ignore files.

use crate::text::clip;
use crate::text::document::strays;
use anyhow::Result;
use grep_matcher::Matcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, sinks};
use ignore::{WalkBuilder, WalkState};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use tokio_util::sync::CancellationToken;

const LONGEST_MATCH: usize = 300;

pub fn walker(folder: &Path) -> WalkBuilder {
    let mut builder = WalkBuilder::new(folder);
    // With no repository above, a .gitignore still says what is not the project's own.
    let in_repository = folder.ancestors().any(|folder| folder.join(".git").exists());
    builder.hidden(false).require_git(in_repository).filter_entry(|entry| {
        // Vim keeps its swap files beside the files that are open.
        let name = entry.file_name().as_encoded_bytes();
        name != b".git" && !(name.starts_with(b".") && (name.ends_with(b".swp") || name.ends_with(b".swo")))
    });
    builder
}

/// Calls a visitor from `make`, one a thread, for each file and link below `folder`.
/// Gives the folders that could not be read.
fn each_file<V: FnMut(&ignore::DirEntry) + Send>(
    folder: &Path,
    cancel: &CancellationToken,
    make: impl Fn() -> V,
) -> Vec<PathBuf> {
    let unread = Mutex::new(Vec::new());
    walker(folder).build_parallel().run(|| {
        let mut visit = make();
        let unread = &unread;
        Box::new(move |entry| {
            match entry {
                Ok(entry) if entry.file_type().is_some_and(|kind| !kind.is_dir()) => visit(&entry),
                Err(ignore::Error::WithPath { path, err }) if err.is_io() => {
                    unread.lock().unwrap().push(path)
                }
                _ => {}
            }
            if cancel.is_cancelled() { WalkState::Quit } else { WalkState::Continue }
        })
    });
    unread.into_inner().unwrap()
}

/// The wanted files below `folder`, in no order.
pub fn files(
    folder: &Path,
    cancel: &CancellationToken,
    wanted: impl Fn(&Path) -> bool + Sync,
) -> Vec<PathBuf> {
    let found = Mutex::new(Vec::new());
    each_file(folder, cancel, || {
        |entry: &ignore::DirEntry| {
            if wanted(entry.path()) {
                found.lock().unwrap().push(entry.path().to_owned());
            }
        }
    });
    found.into_inner().unwrap()
}

/// The wanted files below `folder`, and all folders, in no order.
pub fn tree(folder: &Path, wanted: impl Fn(&Path) -> bool + Sync) -> (Vec<PathBuf>, Vec<PathBuf>) {
    let files = Mutex::new(Vec::new());
    let folders = Mutex::new(Vec::new());
    walker(folder).build_parallel().run(|| {
        Box::new(|entry| {
            match entry {
                Ok(entry) if entry.file_type().is_some_and(|kind| kind.is_dir()) => {
                    folders.lock().unwrap().push(entry.into_path())
                }
                Ok(entry) if wanted(entry.path()) => files.lock().unwrap().push(entry.into_path()),
                _ => {}
            }
            WalkState::Continue
        })
    });
    (files.into_inner().unwrap(), folders.into_inner().unwrap())
}

/// The first matches in path order, and how many there are in all.
#[derive(Default)]
pub struct Matches {
    pub lines: BTreeMap<(PathBuf, u64), String>,
    pub total: usize,
    /// The files and folders that could not be searched, in no order.
    pub unread: Vec<PathBuf>,
}

pub struct Grep {
    matcher: RegexMatcher,
    limit: usize,
    found: Mutex<Matches>,
}

impl Grep {
    pub fn new(pattern: &str, limit: usize) -> Result<Self> {
        let matcher = RegexMatcherBuilder::new().multi_line(true).crlf(true).build(pattern)?;
        Ok(Self { matcher, limit, found: Mutex::default() })
    }

    /// Searches the wanted files below `folder`; the texts in `unsaved` stand in for theirs.
    pub fn run(
        self,
        folder: &Path,
        unsaved: &BTreeMap<PathBuf, String>,
        cancel: &CancellationToken,
        wanted: impl Fn(&Path) -> bool + Sync,
    ) -> Matches {
        let grep = &self;
        let wanted = &wanted;
        let unread = each_file(folder, cancel, || {
            let mut searcher = searcher();
            move |entry: &ignore::DirEntry| {
                let path = entry.path();
                if entry.file_type().is_some_and(|kind| kind.is_file())
                    && !unsaved.contains_key(path)
                    && wanted(path)
                {
                    grep.search(&mut searcher, path, None);
                }
            }
        });
        for (path, text) in unsaved.iter().filter(|(path, _)| wanted(path)) {
            self.search(&mut searcher(), path, Some(text));
        }
        let mut found = self.found.into_inner().unwrap();
        found.unread.extend(unread.into_iter().filter(|folder| wanted(folder)));
        found
    }

    fn search(&self, searcher: &mut Searcher, path: &Path, text: Option<&str>) {
        let mut lines = Vec::new();
        let mut total = 0;
        let sink = sinks::Bytes(|number, line| {
            total += 1;
            if lines.len() < self.limit {
                lines.push((number, self.excerpt(strays::decode(line).trim_end())));
            }
            Ok(true)
        });
        let searched = match text {
            Some(text) => searcher.search_slice(&self.matcher, text.as_bytes(), sink),
            None => searcher.search_path(&self.matcher, path, sink),
        };
        if searched.is_err() {
            self.found.lock().unwrap().unread.push(path.to_owned());
        }
        if total > 0 {
            let mut found = self.found.lock().unwrap();
            found.total += total;
            found.lines.extend(lines.into_iter().map(|(number, line)| ((path.to_owned(), number), line)));
            while found.lines.len() > self.limit {
                found.lines.pop_last();
            }
        }
    }

    /// Of a very long line, the part around the match.
    fn excerpt(&self, line: &str) -> String {
        let from = match self.matcher.find(line.as_bytes()) {
            Ok(Some(found)) if found.end() > LONGEST_MATCH => {
                line.floor_char_boundary(found.start().saturating_sub(LONGEST_MATCH / 3))
            }
            _ => 0,
        };
        let ellipsis = if from > 0 { "…" } else { "" };
        format!("{ellipsis}{}", clip::start(&line[from..], LONGEST_MATCH))
    }
}

fn searcher() -> Searcher {
    let line_limit = Some(super::LARGEST_FILE as usize);
    let mut builder = SearcherBuilder::new();
    builder.binary_detection(BinaryDetection::quit(0)).heap_limit(line_limit);
    builder.line_terminator(grep_matcher::LineTerminator::crlf()).build()
}
