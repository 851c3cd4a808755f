//! Dropping the copies that neither a chat nor an interrupted bracket needs.

use super::journal;
use crate::log::Store;

pub fn sweep(store: &Store) {
    let versions = store.versions();
    let Some(folder) = versions.folder() else { return };
    let in_use = || {
        let mut digests = store.digests_in_use()?;
        digests.extend(journal::digests_in_use(folder, |chat| store.has(chat))?);
        Ok(digests)
    };
    if let Err(error) = versions.sweep(in_use) {
        tracing::warn!("unused copies were not dropped: {error:#}");
    }
}
