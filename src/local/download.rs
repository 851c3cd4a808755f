//! Fetching weights: from Hugging Face with resume and checksum, or by having Ollama pull them.

use crate::model::{Endpoint, http};
use crate::platform::private_folder;
use crate::text::lenient::{self, shapes};
use anyhow::{Context, Result, bail, ensure};
use futures_util::StreamExt;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use std::io::{Read, Write};
use std::path::Path;
use std::time::Duration;

/// A file as Hugging Face lists it.
pub struct Remote {
    url: String,
    pub size: u64,
    sha256: String,
}

shapes! {
    struct ListedFile {
        path: Option<String>,
        lfs: Option<LargeFile>,
    }

    struct LargeFile {
        size: Option<u64>,
        /// Its SHA-256.
        oid: Option<String>,
    }

    /// A line of Ollama's answer to a pull.
    struct PullEvent {
        error: Option<String>,
        status: String,
        total: Option<u64>,
        completed: u64,
    }
}

fn client() -> Result<reqwest::Client> {
    Ok(http::builder().read_timeout(Duration::from_secs(60)).build()?)
}

impl Remote {
    /// `source` is `owner/repository/file`. `HF_ENDPOINT` names a mirror.
    pub async fn find(source: &str) -> Result<Self> {
        let hub = std::env::var("HF_ENDPOINT").unwrap_or_else(|_| "https://huggingface.co".to_owned());
        let [owner, name, file] = source.splitn(3, '/').collect::<Vec<_>>()[..] else {
            bail!("write it as hf:OWNER/REPOSITORY/FILE.gguf")
        };
        let hub = hub.trim_end_matches('/');
        let tree = format!("{hub}/api/models/{owner}/{name}/tree/main?recursive=true");
        let listing = client()?.get(tree).send().await?.error_for_status()?;
        let files: Vec<Value> = serde_json::from_slice(&listing.bytes().await?)
            .context("the list of its files cannot be read")?;
        for listed in files.iter().map(lenient::read::<ListedFile>) {
            let Some(path) = listed.path.filter(|path| path.eq_ignore_ascii_case(file)) else { continue };
            let Some(LargeFile { size: Some(size), oid: Some(sha256) }) = listed.lfs else {
                bail!("it has no checksum")
            };
            let url = format!("{hub}/{owner}/{name}/resolve/main/{path}");
            return Ok(Self { url, size, sha256 });
        }
        bail!("{owner}/{name} has no file {file}")
    }

    /// Goes on from what an earlier attempt left. `file` appears only once its checksum is right.
    pub async fn save(&self, file: &Path, progress: impl Fn(u64)) -> Result<()> {
        private_folder(file.parent().context("it has no folder")?)?;
        let part = file.with_added_extension("part");
        let mut out = std::fs::File::options().create(true).read(true).append(true).open(&part)?;
        ensure!(out.try_lock().is_ok(), "another Misar is downloading it");
        let mut hash = Sha256::new();
        let mut have = 0;
        let mut block = vec![0; 1 << 20];
        while let length @ 1.. = out.read(&mut block)? {
            hash.update(&block[..length]);
            have += length as u64;
            tokio::task::yield_now().await;
        }
        if have < self.size {
            let request = client()?.get(&self.url).header("range", format!("bytes={have}-"));
            let mut response = request.send().await?.error_for_status()?;
            if response.status() != reqwest::StatusCode::PARTIAL_CONTENT {
                out.set_len(0)?;
                hash = Sha256::new();
                have = 0;
            }
            while have <= self.size
                && let Some(chunk) = response.chunk().await.context("it broke off; try again to resume")?
            {
                out.write_all(&chunk)?;
                hash.update(&chunk);
                have += chunk.len() as u64;
                progress(have);
            }
        }
        ensure!(have >= self.size, "it broke off; try again to resume");
        if hex::encode(hash.finalize()) != self.sha256 {
            std::fs::remove_file(&part)?;
            bail!("its checksum is wrong, so it was deleted; try again");
        }
        out.sync_data()?;
        Ok(std::fs::rename(part, file)?)
    }
}

/// `progress` gets the bytes done and in all, of the layer that is being fetched.
pub async fn pull(ollama: &Endpoint, progress: impl Fn(u64, u64)) -> Result<()> {
    let mut events =
        ollama.events("pull", json!({"model": ollama.model, "stream": true}).to_string().into()).await?;
    while let Some(event) = events.next().await {
        let event: PullEvent = lenient::read(&serde_json::from_str(&event?)?);
        if let Some(error) = event.error {
            bail!("{error}");
        }
        if event.status == "success" {
            return Ok(());
        }
        if let Some(total) = event.total {
            progress(event.completed, total);
        }
    }
    bail!("it broke off; try again to resume")
}
