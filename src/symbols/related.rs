//! The code that belongs with a file: the types that it imports, and its tests.

use super::outline::{hash, words};
use super::{Index, Kind, LARGEST_SOURCE, Language, imports};
use crate::workspace::paths;
use anyhow::Result;
use rayon::prelude::*;
use std::ops::Range;
use std::path::{Path, PathBuf};

/// These bound the wait before a message goes out.
const MOST_FILES: usize = 60;
const MOST_BYTES: usize = 600_000;
const TEST_FOLDERS: [&str; 4] = ["tests", "test", "spec", "__tests__"];

pub struct Types {
    pub path: PathBuf,
    pub text: String,
    /// Of each definition.
    pub rows: Vec<Range<usize>>,
}

impl Index {
    /// The types that `text` mentions and that files which it imports define. It needs no built index.
    pub async fn imported_types(
        &self,
        file: &Path,
        text: &str,
        readable: impl Fn(&Path) -> bool,
    ) -> Result<Vec<Types>> {
        let root = &self.workspace.folders.root;
        let mut queue = if text.len() <= LARGEST_SOURCE { imports::of(file, text, root) } else { Vec::new() };
        if queue.is_empty() {
            return Ok(Vec::new());
        }
        let unsaved = self.workspace.buffers(true).await?;
        let mut texts = Vec::new();
        let mut room = MOST_BYTES;
        for at in 0..MOST_FILES {
            let Some(path) = queue.get(at).cloned() else { break };
            if readable(&path)
                && path.metadata().is_ok_and(|file| file.len() <= room as u64)
                && let Ok(Some(read)) = self.workspace.read_among(&unsaved, &path).await
            {
                room = room.saturating_sub(read.text.len());
                let further =
                    if imports::is_facade(&path) { imports::of(&path, &read.text, root) } else { Vec::new() };
                for next in further {
                    if next != file && !queue.contains(&next) {
                        queue.push(next);
                    }
                }
                texts.push((path, read.text));
            }
        }
        let mentioned = words(text.lines());
        let types = |(path, text): (PathBuf, String)| {
            let outline = self.outline(&path, &text);
            let lines = crate::text::lines(&text);
            let used = outline.symbols.iter().filter(|symbol| {
                symbol.kind == Kind::Type && mentioned.binary_search(&hash(symbol.own_name())).is_ok()
            });
            let mut rows: Vec<Range<usize>> = used.map(|symbol| symbol.whole(&lines)).collect();
            rows.dedup_by(|inner, outer| inner.end <= outer.end);
            (!rows.is_empty()).then_some(Types { path, text, rows })
        };
        Ok(tokio::task::block_in_place(|| texts.into_par_iter().filter_map(types).collect()))
    }
}

/// The files that hold a file's tests: beside it, or in a test folder that mirrors the sources.
pub fn tests(file: &Path, root: &Path) -> Vec<PathBuf> {
    let Some(language) = Language::of(file) else { return Vec::new() };
    let Some(folder) = file.parent() else { return Vec::new() };
    let own = if imports::is_facade(file) { folder.file_name() } else { file.file_stem() };
    let stem = own.unwrap_or_default().to_string_lossy();
    let ending = file.extension().unwrap_or_default().to_string_lossy();
    let mut folders = vec![folder.to_owned()];
    for above in folder.ancestors().take_while(|above| above.starts_with(root)) {
        let below: Vec<_> = folder.strip_prefix(above).unwrap_or(folder).iter().collect();
        for tests in TEST_FOLDERS.map(|name| above.join(name)).into_iter().filter(|tests| tests.is_dir()) {
            for skipped in 0..=below.len() {
                let mirrored: PathBuf = below[skipped..].iter().collect();
                folders.push(tests.join(mirrored));
            }
        }
    }
    let names = language.tests.iter().map(|name| name.replace("{.}", &ending).replace("{}", &stem));
    let candidates = names.flat_map(|name| folders.iter().map(move |folder| folder.join(&name)));
    let mut found: Vec<PathBuf> = Vec::new();
    for path in candidates.filter(|path| path.is_file()).map(|path| paths::resolved(&path)) {
        if path != file && !found.contains(&path) {
            found.push(path);
        }
    }
    found
}
