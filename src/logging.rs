//! The host's own log. Stdout may be the editor's wire, so nothing goes there.

use crate::platform::{private_file, private_folder};
use std::path::{Path, PathBuf};

const LARGEST: u64 = 4 << 20;

pub fn file(state: &Path) -> PathBuf {
    state.join("host.log")
}

/// Misar works without a log, so failing to open one is no error.
pub fn start(state: &Path, verbose: bool) {
    use tracing_subscriber::prelude::*;
    let path = file(state);
    let _ = private_folder(state);
    if path.metadata().is_ok_and(|log| log.len() > LARGEST) {
        let _ = std::fs::rename(&path, path.with_extension("old"));
    }
    let Ok(log) = private_file().create(true).append(true).open(path) else { return };
    // Libraries log whole messages, keys and all, so only Misar's own lines are let through.
    let own = tracing_subscriber::filter::Targets::new()
        .with_target("misar", if verbose { tracing::Level::DEBUG } else { tracing::Level::INFO });
    tracing_subscriber::registry().with(tracing_subscriber::fmt::layer().with_writer(log)).with(own).init();
    let usual = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        tracing::error!("{panic}");
        usual(panic);
    }));
    tracing::info!("misar {} started as process {}", env!("CARGO_PKG_VERSION"), std::process::id());
}
