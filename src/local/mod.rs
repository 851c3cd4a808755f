//! Models on the user's own machine, with no account: a shelf of GGUF files, and `llama-server` as a child.

pub mod download;
pub mod server;

use crate::model::catalogue::{Facts, Price};
use crate::model::providers::LOCAL;
use std::path::{Path, PathBuf};

/// An open model that the store offers.
pub struct Offer {
    pub name: &'static str,
    /// `owner/repository/file` on Hugging Face.
    source: &'static str,
    pub gigabytes: f64,
    /// The least memory, in GB, on which it leaves room for an editor.
    memory: u64,
}

/// The strongest first.
const OFFERS: &[Offer] = &[
    Offer {
        name: "qwen3-coder-30b",
        source: "unsloth/Qwen3-Coder-30B-A3B-Instruct-GGUF/Qwen3-Coder-30B-A3B-Instruct-Q4_K_M.gguf",
        gigabytes: 18.6,
        memory: 30,
    },
    Offer {
        name: "gpt-oss-20b",
        source: "ggml-org/gpt-oss-20b-GGUF/gpt-oss-20b-mxfp4.gguf",
        gigabytes: 12.1,
        memory: 20,
    },
    Offer {
        name: "qwen3-4b",
        source: "unsloth/Qwen3-4B-Instruct-2507-GGUF/Qwen3-4B-Instruct-2507-Q4_K_M.gguf",
        gigabytes: 2.5,
        memory: 0,
    },
];

/// A model's file, and where on Hugging Face it can be had.
pub struct Weights {
    pub file: PathBuf,
    pub source: Option<String>,
}

impl Weights {
    /// `model` is an offer's name, `hf:OWNER/REPOSITORY/FILE.gguf`, or a path that `absolute` completes.
    pub fn of(model: &str, state: &Path, absolute: impl Fn(&str) -> PathBuf) -> Self {
        let offered = OFFERS.iter().find(|offer| offer.name == model).map(|offer| offer.source);
        match offered.or(model.strip_prefix("hf:")) {
            Some(source) => Self {
                file: state.join("weights").join(source.replace('/', "--")),
                source: Some(source.to_owned()),
            },
            None => Self { file: absolute(model), source: None },
        }
    }
}

pub fn is_weights(model: &str) -> bool {
    model.to_lowercase().ends_with(".gguf") || OFFERS.iter().any(|offer| offer.name == model)
}

/// The offers that fit this machine's memory.
pub fn offers() -> impl Iterator<Item = &'static Offer> {
    let memory = memory_in_bytes() / 1_000_000_000;
    OFFERS.iter().filter(move |offer| offer.memory <= memory)
}

fn memory_in_bytes() -> u64 {
    let Ok(mut system) = sysinfo::System::new() else { return 0 };
    system.refresh_memory();
    system.total_memory()
}

impl Offer {
    pub fn facts(&self, context: Option<u64>) -> Facts {
        Facts {
            provider: LOCAL.to_owned(),
            model: self.name.to_owned(),
            context,
            max_output: None,
            price: Some(Price::default()),
        }
    }
}
