//! Which files have been committed as they stand.

use super::repository::{Repository, top_of};
use crate::protocol::Content;
use crate::text::document::strays;
use crate::tools::Context;
use crate::workspace::on_disk;
use anyhow::Result;
use std::collections::HashSet;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

/// Enough of the reflog's end to hold its last line.
const REFLOG_TAIL: u64 = 16 << 10;
const COMPARED_AT_ONCE: usize = 200;

/// The commit that HEAD last moved to, by its reflog. This starts no program, so it can be asked often.
pub fn last_head(root: &Path) -> Option<String> {
    let top = top_of(root)?;
    let mut folder = top.join(".git");
    if folder.is_file() {
        folder = top.join(std::fs::read_to_string(&folder).ok()?.strip_prefix("gitdir: ")?.trim_end());
    }
    let path = Some(folder.join("logs/HEAD")).filter(|path| path.is_file())?;
    let mut reflog = std::fs::File::open(path).ok()?;
    reflog.seek(SeekFrom::Start(reflog.metadata().ok()?.len().saturating_sub(REFLOG_TAIL))).ok()?;
    let mut tail = Vec::new();
    reflog.read_to_end(&mut tail).ok()?;
    let commit = String::from_utf8_lossy(&tail).lines().last()?.split(' ').nth(1)?.to_owned();
    is_commit(&commit).then_some(commit)
}

fn is_commit(name: &str) -> bool {
    name.len() >= 40 && name.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Those of `paths` that HEAD has as the disk does, and that the commit `since` had otherwise. Without the second
/// test, work that `git checkout` has dropped would pass for committed.
pub async fn committed(cx: &Context<'_>, since: Option<&str>, paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let repository = Repository::open(cx).await?;
    let listing = match since.filter(|since| is_commit(since)) {
        Some(since) => vec!["diff-tree", "-r", "-z", "--name-only", "--no-renames", since, "HEAD", "--"],
        None => vec!["ls-tree", "-r", "-z", "--name-only", "HEAD"],
    };
    let names = repository.data(&listing, None).await?;
    let path_of = |name| repository.top.join(strays::path_of(&strays::decode(name)));
    let changed: HashSet<PathBuf> = names.split(|byte| *byte == 0).map(path_of).collect();
    let candidates: Vec<&Path> =
        paths.iter().filter(|path| changed.contains(*path)).map(PathBuf::as_path).collect();
    let mut found = Vec::new();
    for some in candidates.chunks(COMPARED_AT_ONCE) {
        for (path, stored) in some.iter().zip(repository.contents("HEAD", some).await?) {
            let is_alike = match (on_disk(path), stored) {
                (Ok(Some(now)), Some(bytes)) => {
                    Content::alike(Some(&Content::new(bytes, now.kind)), Some(&now))
                }
                (Ok(None), None) => true,
                _ => false,
            };
            if is_alike {
                found.push(path.to_path_buf());
            }
        }
    }
    Ok(found)
}
