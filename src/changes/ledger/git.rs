//! What git already holds of the tree. It is only read, and runs nothing that a repository configures.

use crate::platform::{NANOSECONDS, Stamp, files};
use crate::text::document::strays;
pub use crate::tools::git::top_of;
use anyhow::{Context, Result, ensure};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, OnceLock};

/// Files with any of these attributes may differ from their blobs in any way.
const FILTERED: &str = ":(exclude,attr:!filter !ident !working-tree-encoding)";

/// The tracked files at and below one folder. It is read while the tree is being walked.
pub struct Index {
    top: PathBuf,
    /// By folder and name.
    tracked: OnceLock<BTreeMap<PathBuf, HashMap<String, Tracked>>>,
}

struct Tracked {
    /// `None` if it may not be the file's bytes.
    blob: Option<Box<str>>,
    modified: i64,
    changed: i64,
    size: u64,
}

impl Index {
    pub fn read(top: &Path, folder: &Path) -> Arc<Self> {
        let index = Arc::new(Self { top: top.to_owned(), tracked: OnceLock::new() });
        let reading = index.clone();
        let folder = folder.to_owned();
        std::thread::spawn(move || {
            // Without it, every file is copied.
            let tracked =
                tracked(&reading.top, &folder).inspect_err(|error| tracing::info!("no index: {error:#}"));
            let _ = reading.tracked.set(tracked.unwrap_or_default());
        });
        index
    }

    pub fn is_of(&self, top: &Path) -> bool {
        self.top == top
    }

    pub fn has_files_below(&self, folder: &Path) -> bool {
        let first = self.tracked.wait().range(folder.to_owned()..).next();
        first.is_some_and(|(path, _)| path.starts_with(folder))
    }

    /// The blob that has this file's bytes, if it has not been touched since git saw it.
    pub fn clean_blob(&self, folder: &Path, name: &str, stamp: Stamp) -> Option<&str> {
        let file = self.tracked.wait().get(folder)?.get(name)?;
        let is_clean =
            file.modified == stamp.modified && file.changed == stamp.changed && file.size == stamp.size;
        file.blob.as_deref().filter(|_| is_clean)
    }
}

fn tracked(top: &Path, folder: &Path) -> Result<BTreeMap<PathBuf, HashMap<String, Tracked>>> {
    let places = Places::of(top).context("git's folder cannot be found")?;
    let written = Stamp::of(&places.own.join("index")).context("there is no index")?.modified;
    let (listing, settings) = both(
        || git(folder, &["ls-files", "-z", "--stage", "--debug"], ""),
        || git(folder, &["config", "--get-regexp", r"^core\.(autocrlf|attributesfile)$"], ""),
    );
    let listing = listing?;
    let mut entries = entries(&listing).context("git lists its index in an unknown way")?;
    let has_attributes = entries.iter().any(|(path, _)| path.ends_with(b".gitattributes"))
        || folder
            .ancestors()
            .take_while(|above| above.starts_with(top))
            .any(|above| above.join(".gitattributes").exists())
        || places.common.join("info/attributes").exists()
        || std::env::home_dir().is_some_and(|home| home.join(".config/git/attributes").exists());
    if has_attributes || settings.is_ok() {
        drop_converted(folder, &mut entries)?;
    }
    let mut folders: BTreeMap<&[u8], HashMap<String, Tracked>> = BTreeMap::new();
    for (path, mut file) in entries {
        // It may have changed again within the tick in which git looked at it.
        if file.modified >= written {
            file.blob = None;
        }
        let name_starts = path.iter().rposition(|byte| *byte == b'/').map_or(0, |slash| slash + 1);
        let (parent, name) = path.split_at(name_starts);
        folders.entry(parent).or_default().insert(strays::decode(name).into_owned(), file);
    }
    Ok(folders
        .into_iter()
        .map(|(parent, files)| (folder.join(files::path_from_bytes(parent)), files))
        .collect())
}

/// Each is `MODE BLOB STAGE<tab>PATH<nul>`, and then five lines of what git saw of the file.
fn entries(mut listing: &[u8]) -> Option<Vec<(&[u8], Tracked)>> {
    let mut entries = Vec::new();
    while !listing.is_empty() {
        let mut words = str::from_utf8(take_until(&mut listing, b'\t')?).ok()?.split(' ');
        let blob = words.nth(1)?;
        let is_merged = words.next()? == "0";
        let path = take_until(&mut listing, 0)?;
        let mut line = || str::from_utf8(take_until(&mut listing, b'\n')?).ok();
        let changed = time(line()?.strip_prefix("  ctime: ")?)?;
        let modified = time(line()?.strip_prefix("  mtime: ")?)?;
        let _device = line()?;
        let _owner = line()?;
        let size = line()?.strip_prefix("  size: ")?.split('\t').next()?.parse().ok()?;
        entries.push((path, Tracked { blob: is_merged.then(|| blob.into()), modified, changed, size }));
    }
    Some(entries)
}

fn take_until<'a>(bytes: &mut &'a [u8], end: u8) -> Option<&'a [u8]> {
    let length = bytes.iter().position(|byte| *byte == end)?;
    let taken = &bytes[..length];
    *bytes = &bytes[length + 1..];
    Some(taken)
}

fn time(text: &str) -> Option<i64> {
    let (seconds, rest) = text.split_once(':')?;
    Some(seconds.parse::<i64>().ok()? * NANOSECONDS + rest.parse::<i64>().ok()?)
}

/// Forgets the blobs that git has filtered, or whose line endings it has changed, which shows in their size.
fn drop_converted(folder: &Path, entries: &mut [(&[u8], Tracked)]) -> Result<()> {
    let blobs: String =
        entries.iter().map(|(_, file)| format!("{}\n", file.blob.as_deref().unwrap_or("none"))).collect();
    let (sizes, filtered) = both(
        || git(folder, &["cat-file", "--buffer", "--batch-check=%(objectsize)"], &blobs),
        || git(folder, &["ls-files", "-z", "--", ".", FILTERED], ""),
    );
    let sizes = String::from_utf8(sizes?)?;
    let filtered = filtered?;
    let filtered: HashSet<&[u8]> = filtered.split(|byte| *byte == 0).collect();
    let mut sizes = sizes.lines();
    for (path, file) in entries {
        let size = sizes.next().and_then(|size| size.parse().ok());
        if size != Some(file.size) || filtered.contains(path) {
            file.blob = None;
        }
    }
    Ok(())
}

/// The bytes of each blob that git still has.
pub fn blobs(top: &Path, names: &[&str]) -> Result<Vec<Option<Vec<u8>>>> {
    let answer = git(top, &["cat-file", "--buffer", "--batch=%(objectsize)"], &(names.join("\n") + "\n"))?;
    let mut rest = &answer[..];
    let mut blobs = Vec::new();
    for _ in names {
        let header = take_until(&mut rest, b'\n').context("git's answer is cut short")?;
        let Some(size) = str::from_utf8(header).ok().and_then(|size| size.parse::<usize>().ok()) else {
            blobs.push(None);
            continue;
        };
        let (bytes, later) = rest.split_at_checked(size + 1).context("git's answer is cut short")?;
        blobs.push(Some(bytes[..size].to_vec()));
        rest = later;
    }
    Ok(blobs)
}

/// On threads of its own, since the walkers' pool may be waiting for the outcome.
fn both<T: Send>(first: impl FnOnce() -> T, second: impl FnOnce() -> T + Send) -> (T, T) {
    std::thread::scope(|scope| {
        let second = scope.spawn(second);
        (first(), second.join().expect("asking git does not panic"))
    })
}

fn git(folder: &Path, arguments: &[&str], input: &str) -> Result<Vec<u8>> {
    let mut command = Command::new("git");
    command
        .args(["-c", "core.fsmonitor=false", "-c", "protocol.allow=never", "--no-replace-objects"])
        .args(arguments);
    for variable in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_LITERAL_PATHSPECS"] {
        command.env_remove(variable);
    }
    command.env("GIT_NO_LAZY_FETCH", "1").env("GIT_ALLOW_PROTOCOL", "").env("GIT_OPTIONAL_LOCKS", "0");
    let mut child = command
        .current_dir(folder)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()?;
    let mut stdin = child.stdin.take().context("git has no input")?;
    let output = std::thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input.as_bytes()));
        child.wait_with_output()
    })?;
    ensure!(output.status.success(), "git {} failed", arguments[0]);
    Ok(output.stdout)
}

struct Places {
    /// Where this work tree's HEAD and index are.
    own: PathBuf,
    /// Where the refs are.
    common: PathBuf,
}

impl Places {
    fn of(top: &Path) -> Option<Self> {
        let mut own = top.join(".git");
        if !own.is_dir() {
            own = top.join(text_of(&own)?.strip_prefix("gitdir: ")?);
        }
        let common = text_of(&own.join("commondir")).map_or(own.clone(), |common| own.join(common));
        Some(Self { own, common })
    }
}

fn text_of(file: &Path) -> Option<String> {
    Some(std::fs::read_to_string(file).ok()?.trim_end().to_owned())
}

/// The commit that is checked out. `None` outside git, or before the first commit.
pub fn head(root: &Path) -> Option<String> {
    let places = Places::of(top_of(root)?)?;
    if places.common.join("reftable").is_dir() {
        return Some(
            String::from_utf8(git(root, &["rev-parse", "HEAD"], "").ok()?).ok()?.trim_end().to_owned(),
        );
    }
    let head = text_of(&places.own.join("HEAD"))?;
    let Some(branch) = head.strip_prefix("ref: ") else { return Some(head) };
    text_of(&places.common.join(branch)).or_else(|| {
        let packed = text_of(&places.common.join("packed-refs"))?;
        packed.lines().find_map(|line| Some(line.strip_suffix(branch)?.strip_suffix(' ')?.to_owned()))
    })
}
