//! Keeping secrets from the model, and the stars that stand for them out of the project.

use super::{Gate, Invocation};
use crate::policy::{Access, Place, Use, is_secret};
use crate::protocol::{Change, Mode};
use crate::text::secrets::{self, MASK, Secrets};
use anyhow::{Context, Result, ensure};
use serde_json::Value;
use std::sync::Arc;

/// What one job knows of the secrets.
#[derive(Default)]
pub struct Starring {
    /// With how many values the vault had when they were gathered.
    secrets: std::sync::Mutex<Option<(usize, Arc<Secrets>)>>,
    whole_search: tokio::sync::OnceCell<()>,
}

impl Gate {
    fn secrets(&self) -> Arc<Secrets> {
        let mut gathered = self.starring.secrets.lock().unwrap();
        if gathered.is_none() {
            self.vault.look_nearby();
        }
        let count = self.vault.count() + usize::from(self.config.fetched_key().is_some());
        if let Some((_, secrets)) = gathered.as_ref().filter(|(earlier, _)| *earlier == count) {
            return secrets.clone();
        }
        let secrets = Arc::new(Secrets::new([self.config.secret_values(), self.vault.values()].concat()));
        *gathered = Some((count, secrets.clone()));
        secrets
    }

    pub fn masked(&self, text: &str) -> String {
        if text.is_empty() { String::new() } else { self.secrets().masked(text) }
    }

    pub(super) fn mask_strings(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.masked(text),
            Value::Array(items) => {
                for item in items {
                    self.mask_strings(item);
                }
            }
            Value::Object(fields) => {
                for field in fields.values_mut() {
                    self.mask_strings(field);
                }
            }
            _ => {}
        }
    }

    /// For the text of a likely secret that the user has let the model have. Keys and tokens still stay behind.
    pub fn masked_lightly(&self, text: &str) -> String {
        secrets::masked(text, self.config.keys().iter().map(String::as_str))
    }

    /// Whether the user, not just a mode, lets this call read a likely secret.
    pub(super) fn reads_secret_with_leave(&self, invocation: &Invocation) -> bool {
        let policy = self.policy();
        let has_leave = |place: &Place| policy.mode != Mode::BypassPermissions || policy.sweeps(place);
        invocation.call.spec().read_only
            && matches!(&invocation.request.accesses[..], [Access::File(Use::Read, place)] if is_secret(place) && has_leave(place))
    }

    /// Does work in which a program may print any file, and learns the project's secrets meanwhile.
    pub async fn watching_for_secrets<T>(&self, work: impl Future<Output = T>) -> T {
        let is_large = self.vault.look_nearby();
        let search = async {
            if is_large {
                let vault = self.vault.clone();
                let search = || async { drop(tokio::task::spawn_blocking(move || vault.search()).await) };
                self.starring.whole_search.get_or_init(search).await;
            }
        };
        let (done, ()) = tokio::join!(work, search);
        self.vault.look_nearby();
        done
    }

    /// Gives each starred line that an edit keeps its real value back.
    pub(super) fn unstar(&self, changes: &mut [Change]) -> Result<()> {
        for change in changes {
            if let Change::Write { path, before, after } = change
                && after.contains(MASK)
            {
                let restored =
                    secrets::restored(before.as_deref().unwrap_or_default(), after, &self.secrets());
                *after = restored.with_context(|| format!("cannot change {}", self.workspace.name(path)))?;
            }
        }
        Ok(())
    }
}

/// A program would take the stars for the value, and might store them.
pub(super) fn ensure_starless(invocation: &Invocation) -> Result<()> {
    ensure!(
        !invocation.call.arguments().to_string().contains(MASK),
        "`{MASK}` stands for a secret that you were not shown, and cannot be passed on"
    );
    Ok(())
}

/// An edit that looked for the stars in a file cannot have found them.
pub(super) fn explain_miss(invocation: &Invocation, error: anyhow::Error) -> anyhow::Error {
    if !invocation.call.arguments().to_string().contains(MASK) {
        return error;
    }
    error.context(format!("`{MASK}` stands for a secret, and is not in the file. Edit around it"))
}
