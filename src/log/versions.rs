//! Files' contents by their digests, compressed, and shared by all of a project's chats.
//!
//! A large content is a list of chunks, cut where its bytes say so. So two versions share all but what differs.

use crate::platform::{files, private_file, private_folder};
use crate::text::digest;
use anyhow::{Context, Result, bail, ensure};
use fastcdc::v2020::FastCDC;
use rayon::prelude::*;
use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, SystemTime};

/// The first byte of a stored object says what follows.
const COMPRESSED: u8 = b'z';
const CHUNK_LIST: u8 = b'l';
const SMALLEST_CHUNK: usize = 8 << 10;
const USUAL_CHUNK: usize = 32 << 10;
const LARGEST_CHUNK: usize = 128 << 10;
const LEVEL: i32 = 1;
/// Its time of modification is that of the last sweep.
const LOCK_FILE: &str = ".lock";
const SWEEP_EVERY: Duration = Duration::from_secs(24 * 3600);
const DAMAGED: &str = "its stored copy is damaged";

#[derive(Clone, Copy, PartialEq)]
pub enum Durability {
    /// It outlasts the process.
    Written,
    /// It outlasts a power cut.
    Synced,
}

pub enum Versions {
    Shared {
        folder: PathBuf,
        /// Held, shared, from the first write on. Nothing is swept while any host holds it.
        lock: OnceLock<File>,
    },
    /// For a user who wants nothing stored. It ends with the process.
    Passing(Mutex<Pack>),
}

pub struct Pack {
    file: File,
    places: HashMap<String, Range<u64>>,
}

impl Versions {
    pub fn shared(folder: PathBuf) -> Self {
        Self::Shared { folder, lock: OnceLock::new() }
    }

    pub fn passing() -> Result<Self> {
        Ok(Self::Passing(Mutex::new(Pack { file: tempfile::tempfile()?, places: HashMap::new() })))
    }

    /// `None` if it is not on disk.
    pub fn folder(&self) -> Option<&Path> {
        match self {
            Self::Shared { folder, .. } => Some(folder),
            Self::Passing(_) => None,
        }
    }

    /// Keeps all that is there from being swept, for as long as this lives.
    pub fn hold(&self) -> Result<()> {
        if let Self::Shared { folder, lock } = self
            && lock.get().is_none()
        {
            let file = lock_file(folder)?;
            file.lock_shared()?;
            let _ = lock.set(file);
        }
        Ok(())
    }

    /// Gives the digest. A damaged copy of the same bytes is replaced.
    pub fn put(&self, bytes: &[u8], durability: Durability) -> Result<String> {
        let name = digest(bytes);
        self.put_as(&name, bytes, durability).with_context(|| match self.folder() {
            Some(folder) => format!("cannot keep a copy in {}", folder.display()),
            None => "cannot keep a copy in the temporary folder".to_owned(),
        })?;
        Ok(name)
    }

    fn put_as(&self, name: &str, bytes: &[u8], durability: Durability) -> Result<()> {
        self.hold()?;
        if self.unchecked(name).is_ok_and(|kept| kept == bytes) {
            return Ok(());
        }
        if bytes.len() <= LARGEST_CHUNK {
            return self.write(name, COMPRESSED, &zstd::bulk::compress(bytes, LEVEL)?, durability);
        }
        let cuts: Vec<_> = FastCDC::new(bytes, SMALLEST_CHUNK, USUAL_CHUNK, LARGEST_CHUNK).collect();
        let chunks = cuts.par_iter().map(|cut| &bytes[cut.offset..][..cut.length]);
        let names: Vec<String> = chunks.map(|chunk| self.put(chunk, durability)).collect::<Result<_>>()?;
        self.write(name, CHUNK_LIST, names.join("\n").as_bytes(), durability)
    }

    /// Fails if the copy is missing, or is not what its digest says.
    pub fn get(&self, name: &str) -> Result<Vec<u8>> {
        let bytes = self.unchecked(name)?;
        ensure!(digest(&bytes) == name, DAMAGED);
        Ok(bytes)
    }

    fn unchecked(&self, name: &str) -> Result<Vec<u8>> {
        let object = self.read(name)?;
        let Some(chunks) = chunks_of(&object) else { return decompressed(&object) };
        let mut bytes = Vec::new();
        for chunk in chunks {
            bytes.extend(decompressed(&self.read(chunk)?)?);
        }
        Ok(bytes)
    }

    fn read(&self, name: &str) -> Result<Vec<u8>> {
        const MISSING: &str = "its stored copy cannot be read";
        ensure!(is_digest(name), DAMAGED);
        match self {
            Self::Shared { folder, .. } => std::fs::read(folder.join(name)).context(MISSING),
            Self::Passing(pack) => {
                let pack = pack.lock().unwrap();
                let place = pack.places.get(name).context(MISSING)?;
                let mut object = vec![0; (place.end - place.start) as usize];
                (&pack.file).seek(SeekFrom::Start(place.start))?;
                (&pack.file).read_exact(&mut object)?;
                Ok(object)
            }
        }
    }

    fn write(&self, name: &str, kind: u8, body: &[u8], durability: Durability) -> Result<()> {
        let object = [&[kind], body].concat();
        match self {
            Self::Shared { folder, .. } => {
                let mut draft = tempfile::NamedTempFile::new_in(folder)?;
                draft.write_all(&object)?;
                let file = draft.persist(folder.join(name))?;
                if durability == Durability::Synced {
                    file.sync_data()?;
                }
            }
            Self::Passing(pack) => {
                let mut pack = pack.lock().unwrap();
                let start = pack.file.metadata()?.len();
                files::write_at(&pack.file, &object, start)?;
                pack.places.insert(name.to_owned(), start..start + object.len() as u64);
            }
        }
        Ok(())
    }

    pub fn is_sweep_due(&self) -> bool {
        let age = || self.folder()?.join(LOCK_FILE).metadata().ok()?.modified().ok()?.elapsed().ok();
        age().is_some_and(|age| age > SWEEP_EVERY)
    }

    /// Drops all but what `in_use` names. While any host holds the store, it gives `false` and stays due.
    pub fn sweep(&self, in_use: impl FnOnce() -> Result<HashSet<String>>) -> Result<bool> {
        let Some(folder) = self.folder().filter(|folder| folder.is_dir()) else { return Ok(false) };
        let lock = lock_file(folder)?;
        if lock.try_lock().is_err() {
            lock.set_modified(SystemTime::UNIX_EPOCH)?;
            return Ok(false);
        }
        let mut kept = in_use()?;
        for name in kept.clone() {
            let object = self.read(&name).unwrap_or_default();
            kept.extend(chunks_of(&object).into_iter().flatten().map(String::from));
        }
        for file in folder.read_dir()?.flatten() {
            let name = file.file_name().to_string_lossy().into_owned();
            let is_draft = name.starts_with(".tmp");
            if is_draft || is_digest(&name) && !kept.contains(&name) {
                std::fs::remove_file(file.path())?;
            }
        }
        lock.set_modified(SystemTime::now())?;
        Ok(true)
    }
}

fn lock_file(folder: &Path) -> Result<File> {
    private_folder(folder)?;
    Ok(private_file().create(true).append(true).open(folder.join(LOCK_FILE))?)
}

fn is_digest(name: &str) -> bool {
    name.len() == 32 && name.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn chunks_of(object: &[u8]) -> Option<std::str::Lines<'_>> {
    Some(str::from_utf8(object.strip_prefix(&[CHUNK_LIST])?).ok()?.lines())
}

fn decompressed(object: &[u8]) -> Result<Vec<u8>> {
    let Some(body) = object.strip_prefix(&[COMPRESSED]) else { bail!(DAMAGED) };
    zstd::bulk::decompress(body, LARGEST_CHUNK).ok().context(DAMAGED)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn noise(length: usize) -> Vec<u8> {
        let mut bytes = vec![0; length];
        fastrand::Rng::with_seed(1).fill(&mut bytes);
        bytes
    }

    fn size(folder: &Path) -> u64 {
        folder.read_dir().unwrap().map(|file| file.unwrap().metadata().unwrap().len()).sum()
    }

    #[test]
    fn any_size_comes_back_from_either_kind_of_store() {
        let folder = tempfile::tempdir().unwrap();
        for versions in [Versions::shared(folder.path().to_owned()), Versions::passing().unwrap()] {
            for length in [0, 1, LARGEST_CHUNK, LARGEST_CHUNK + 1, 1 << 20] {
                let name = versions.put(&noise(length), Durability::Written).unwrap();

                assert_eq!(versions.get(&name).unwrap(), noise(length));
            }
        }
    }

    #[test]
    fn versions_that_cannot_be_compressed_share_what_is_the_same() {
        let folder = tempfile::tempdir().unwrap();
        let versions = Versions::shared(folder.path().to_owned());
        let mut bytes = noise(2_000_000);

        for edit in 0..20 {
            bytes.insert(edit * 90_000, b'x');
            versions.put(&bytes, Durability::Written).unwrap();
        }

        assert!(size(folder.path()) < 4_000_000, "{}", size(folder.path()));
    }

    #[test]
    fn a_damaged_chunk_is_noticed_and_mended_by_the_next_copy() {
        let folder = tempfile::tempdir().unwrap();
        let versions = Versions::shared(folder.path().to_owned());
        let name = versions.put(&noise(500_000), Durability::Written).unwrap();
        let list = versions.read(&name).unwrap();
        let chunks: Vec<&str> = chunks_of(&list).unwrap().collect();
        std::fs::copy(folder.path().join(chunks[0]), folder.path().join(chunks[1])).unwrap();

        assert_eq!(versions.get(&name).unwrap_err().to_string(), DAMAGED);

        versions.put(&noise(500_000), Durability::Written).unwrap();
        assert_eq!(versions.get(&name).unwrap(), noise(500_000));
    }

    #[test]
    fn a_sweep_waits_for_all_holders_and_keeps_the_chunks_of_what_is_in_use() {
        let folder = tempfile::tempdir().unwrap();
        let writer = Versions::shared(folder.path().to_owned());
        let sweeper = Versions::shared(folder.path().to_owned());
        let used = writer.put(&noise(500_000), Durability::Written).unwrap();
        let unused = writer.put(b"unused", Durability::Written).unwrap();
        let in_use = || Ok(HashSet::from([used.clone()]));

        assert!(!sweeper.sweep(in_use).unwrap());
        assert!(sweeper.is_sweep_due());
        drop(writer);
        // A child that another test has forked holds the lock until it execs.
        while !sweeper.sweep(in_use).unwrap() {}

        assert_eq!(sweeper.get(&used).unwrap(), noise(500_000));
        assert!(sweeper.get(&unused).is_err());
        assert!(!sweeper.is_sweep_due());
    }
}
