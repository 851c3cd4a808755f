//! What is stored about a project's trust, outside the project.

use crate::config::Sources;
use crate::platform;
use crate::protocol::Refusal;
use crate::text::digest;
use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::path::PathBuf;

pub const FORMAT: u32 = 2;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Record {
    pub format: u32,
    root: String,
    /// Fingerprints of the wishes that the user has agreed to. Each holds by itself.
    pub reviewed: BTreeSet<String>,
    /// Fingerprints of the rules that Misar wrote at the user's word.
    pub own: BTreeSet<String>,
    /// Where the project sent code when it was trusted, if it said.
    pub route: Option<String>,
    /// Where it wanted to send code when the user chose their own settings instead.
    pub declined_route: Option<String>,
    /// It had a pre-hook when it was trusted.
    #[serde(default)]
    pub is_guarded: bool,
    #[serde(skip)]
    file: PathBuf,
}

impl Record {
    pub fn file(sources: &Sources) -> PathBuf {
        let key = digest(sources.folders.root.as_os_str().as_encoded_bytes());
        sources.state.join(format!("trust/{key}.json"))
    }

    pub fn load(sources: &Sources) -> Result<Self> {
        let file = Self::file(sources);
        let Ok(bytes) = std::fs::read(&file) else {
            let root = sources.folders.root.to_string_lossy().into();
            return Ok(Self { format: FORMAT, root, file, ..Self::default() });
        };
        match serde_json::from_slice::<Self>(&bytes) {
            Ok(record) if record.format <= FORMAT => Ok(Self { file, ..record }),
            _ => {
                let file = file.display();
                let text =
                    format!("{file} is damaged or from a newer Misar. `misar trust --revoke` removes it.");
                Err(Refusal(text).into())
            }
        }
    }

    pub fn save(&self) -> Result<()> {
        platform::replace_privately(&self.file, &serde_json::to_vec_pretty(self)?)
    }
}
