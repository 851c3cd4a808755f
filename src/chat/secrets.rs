//! Starring secrets out of what a run passes on.

use super::Run;
use crate::text::secrets::{self, Secrets};
use std::sync::{Arc, Mutex};

/// What one run knows of the secrets.
#[derive(Default)]
pub struct KnownSecrets {
    gathered: Mutex<Option<Gathered>>,
    whole_search: tokio::sync::OnceCell<()>,
}

struct Gathered {
    /// How many values there were, which tells when to gather again.
    count: usize,
    secrets: Arc<Secrets>,
}

impl Run {
    pub fn secrets(&self) -> Arc<Secrets> {
        let vault = self.project().vault();
        let mut gathered = self.known_secrets.gathered.lock().unwrap();
        if gathered.is_none() {
            vault.look_nearby();
        }
        let count = vault.count() + usize::from(self.config().fetched_key().is_some());
        if let Some(current) = gathered.as_ref().filter(|earlier| earlier.count == count) {
            return current.secrets.clone();
        }
        let secrets = Arc::new(Secrets::new([self.config().secret_values(), vault.values()].concat()));
        *gathered = Some(Gathered { count, secrets: secrets.clone() });
        secrets
    }

    pub fn masked(&self, text: &str) -> String {
        if text.is_empty() { String::new() } else { self.secrets().masked(text) }
    }

    /// For the text of a likely secret that the user has let the model have. Keys and tokens still stay behind.
    pub fn masked_lightly(&self, text: &str) -> String {
        secrets::masked(text, self.config().keys().iter().map(String::as_str))
    }

    /// Does work in which a program may print any file, and learns the project's secrets meanwhile.
    pub async fn watching_for_secrets<T>(&self, work: impl Future<Output = T>) -> T {
        let vault = self.project().vault();
        let is_large = vault.look_nearby();
        let search = async {
            if is_large {
                let vault = vault.clone();
                let search = || async { _ = tokio::task::spawn_blocking(move || vault.search()).await };
                self.known_secrets.whole_search.get_or_init(search).await;
            }
        };
        let (done, ()) = tokio::join!(work, search);
        vault.look_nearby();
        done
    }
}
