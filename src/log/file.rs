//! One chat's folder: `log.jsonl` (a header line, then an entry a line) and file versions by digest.

use super::{Durability, Frontend, Versions};
use crate::platform::{files, private_file, private_folder, replace_privately};
use crate::protocol::Entry;
use crate::text::document::strays;
use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::fs::{File, TryLockError};
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

/// Raise it, and add a migration, when a stored `Entry` would be read differently.
///
/// Format 2 adds to steps and to the kinds of entries, and has versions in a store that chats share.
/// Each entry of format 1 is also one of format 2.
pub const FORMAT: u32 = 2;
pub const FILE: &str = "log.jsonl";
/// Repeats the last `Named` entry, so that listing chats reads no log to its end.
pub const NAME_FILE: &str = ".name";

#[derive(Debug, Serialize, Deserialize)]
pub struct Header {
    pub format: u32,
    #[serde(with = "strays::path")]
    pub root: PathBuf,
    pub frontend: Frontend,
}

pub struct Log {
    folder: PathBuf,
    /// Locked for as long as it is open, so that no other host writes to it.
    file: Option<File>,
    length: u64,
    /// Lines that are not on disk yet. A chat is first written with its first message.
    backlog: Vec<u8>,
    has_message: bool,
    /// The header to put over that of an older format, before any entry of this one follows it.
    newer_header: Option<Vec<u8>>,
    /// A name that is not in its file yet.
    new_name: Option<String>,
    failing: bool,
    versions: Arc<Versions>,
    unstored_versions: HashMap<String, Vec<u8>>,
    pub stored: bool,
}

impl Log {
    pub fn create(folder: PathBuf, header: &Header, versions: Arc<Versions>) -> Self {
        let mut backlog = serde_json::to_vec(header).expect("a header is JSON");
        backlog.push(b'\n');
        Self { backlog, ..Self::at(folder, versions) }
    }

    fn at(folder: PathBuf, versions: Arc<Versions>) -> Self {
        Self {
            folder,
            file: None,
            length: 0,
            backlog: Vec::new(),
            has_message: false,
            newer_header: None,
            failing: false,
            new_name: None,
            versions,
            unstored_versions: HashMap::new(),
            stored: true,
        }
    }

    /// `None` while another host has it open.
    pub fn open(folder: &Path, versions: Arc<Versions>) -> Result<Option<(Self, Vec<Entry>)>> {
        let path = folder.join(FILE);
        let mut file = File::options().read(true).write(true).open(&path)?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => return Ok(None),
            locked => locked?,
        }
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        // A crash can leave half a line at the end.
        let length = bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |at| at + 1);
        let entries = entries(&bytes[..length]).with_context(|| path.display().to_string())?;
        if length < bytes.len() {
            file.set_len(length as u64)?;
        }
        let log = Self {
            file: Some(file),
            length: length as u64,
            has_message: true,
            newer_header: migrated_header(&bytes)?,
            ..Self::at(folder.to_owned(), versions)
        };
        Ok(Some((log, entries)))
    }

    /// The header and the first message's text, without reading further.
    pub fn peek(folder: &Path) -> Result<(Header, String)> {
        let mut lines = BufReader::new(File::open(folder.join(FILE))?).split(b'\n');
        let header = header(&lines.next().context("it is empty")??)?;
        let first = lines.map_while(Result::ok).find_map(|line| match serde_json::from_slice(&line) {
            Ok(Entry::User(message)) => Some(message.text),
            _ => None,
        });
        Ok((header, first.unwrap_or_default()))
    }

    pub fn id(&self) -> String {
        self.folder.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub fn is_current(&self) -> bool {
        !self.failing
    }

    pub fn append(&mut self, entry: &Entry) -> Result<()> {
        self.backlog.extend(serde_json::to_vec(entry).context("an entry cannot be stored")?);
        self.backlog.push(b'\n');
        self.has_message |= matches!(entry, Entry::User(_));
        if let Entry::Named { name } = entry {
            self.new_name = Some(name.clone());
        }
        if !self.stored || !self.has_message {
            return Ok(());
        }
        let written = self.flush(matches!(entry, Entry::Checkpoint { .. }));
        self.failing = written.is_err();
        written.with_context(|| format!("cannot write {}", self.folder.display()))
    }

    fn flush(&mut self, durably: bool) -> Result<()> {
        for (digest, bytes) in self.unstored_versions.clone() {
            self.keep(&digest, &bytes)?;
            self.unstored_versions.remove(&digest);
        }
        let file = match &self.file {
            Some(file) => file,
            None => {
                private_folder(&self.folder)?;
                let file = private_file().write(true).create_new(true).open(self.folder.join(FILE))?;
                file.lock()?;
                self.file.insert(file)
            }
        };
        if let Some(header) = &self.newer_header {
            files::write_at(file, header, 0)?;
            self.newer_header = None;
        }
        // Writing at the known end makes a retry overwrite what a failed write left.
        files::write_at(file, &self.backlog, self.length)?;
        self.length += std::mem::take(&mut self.backlog).len() as u64;
        if durably {
            file.sync_data()?;
        }
        if let Some(name) = self.new_name.take() {
            replace_privately(&self.folder.join(NAME_FILE), name.as_bytes())?;
        }
        Ok(())
    }

    pub fn stores_in(&self, versions: &Arc<Versions>) -> bool {
        self.stored && Arc::ptr_eq(&self.versions, versions)
    }

    pub fn keep(&mut self, digest: &str, bytes: &[u8]) -> Result<()> {
        if self.stored {
            self.versions.put(bytes, Durability::Synced)?;
        } else {
            self.unstored_versions.insert(digest.to_owned(), bytes.to_vec());
        }
        Ok(())
    }

    pub fn kept(&self, digest: &str) -> Result<Vec<u8>> {
        if let Some(bytes) = self.unstored_versions.get(digest) {
            return Ok(bytes.clone());
        }
        self.versions.get(digest).or_else(|missing| {
            // Format 1 has each version beside the log, as it is.
            let Ok(bytes) = std::fs::read(self.folder.join(digest)) else { return Err(missing) };
            ensure!(crate::text::digest(&bytes) == digest, "its stored copy is damaged");
            Ok(bytes)
        })
    }
}

/// The entries of a log's whole lines.
pub fn entries(log: &[u8]) -> Result<Vec<Entry>> {
    let mut lines = log.split_inclusive(|byte| *byte == b'\n');
    header(lines.next().unwrap_or_default())?;
    lines
        .zip(2..)
        .map(|(line, number)| entry(line).with_context(|| format!("line {number} is damaged")))
        .collect()
}

fn entry(line: &[u8]) -> Result<Entry> {
    let entry = serde_json::from_slice(line)?;
    if let Entry::Phase(stage) = &entry {
        let is_sound = stage.at < stage.phases.len()
            && stage.round < 1 << 20
            && Duration::try_from_secs_f64(stage.worked).is_ok();
        ensure!(is_sound, "its numbers are out of range");
    }
    Ok(entry)
}

/// The start of a log of format 1 as that of format 2, at the same length; `None` for a current one.
fn migrated_header(log: &[u8]) -> Result<Option<Vec<u8>>> {
    let line = log.split(|byte| *byte == b'\n').next().unwrap_or_default();
    let old = header(line)?;
    if old.format == FORMAT {
        return Ok(None);
    }
    let mut new = serde_json::to_vec(&Header { format: FORMAT, ..old })?;
    ensure!(new.len() <= line.len(), "its header is damaged");
    new.resize(line.len(), b' ');
    Ok(Some(new))
}

fn header(line: &[u8]) -> Result<Header> {
    #[derive(Deserialize)]
    struct Version {
        format: u32,
    }
    let Version { format } = serde_json::from_slice(line).context("it is not a chat log")?;
    ensure!(format <= FORMAT, "it was written by a newer Misar (format {format}); update Misar to open it");
    Ok(serde_json::from_slice(line)?)
}
