//! One folder tree, with all that its chats share.

use crate::changes::ledger::Ledger;
use crate::config::{Config, Sources};
use crate::log::{Frontend, Store};
use crate::mcp::Hub;
use crate::policy::Folders;
use crate::protocol::{Audience, Capabilities, Editor, ModelChoice};
use crate::symbols::Index;
use crate::vault::Vault;
use crate::workspace::{Workspace, paths};
use anyhow::Result;
use serde_json::Value;
use std::path::Path;
use std::sync::{Arc, Mutex};

/// What a frontend brings to every project.
#[derive(Clone)]
pub struct Ports {
    /// What its chats are stored as.
    pub frontend: Frontend,
    pub capabilities: Capabilities,
    pub editor: Option<Arc<dyn Editor>>,
}

/// Making one reads nothing and starts nothing.
pub struct Project {
    sources: Mutex<Sources>,
    capabilities: Capabilities,
    workspace: Arc<Workspace>,
    symbols: Arc<Index>,
    mcp: Hub,
    store: Arc<Store>,
    ledger: Arc<Ledger>,
    vault: Arc<Vault>,
    audience: Arc<Audience>,
}

impl Project {
    pub fn new(sources: Sources, ports: &Ports) -> Self {
        let folders = &sources.folders;
        let workspace = Arc::new(Workspace::new(folders.clone(), ports.editor.clone()));
        let audience = Arc::new(Audience::default());
        let store = Arc::new(Store::new(&sources.state, &folders.root, ports.frontend));
        Self {
            capabilities: ports.capabilities,
            symbols: Arc::new(Index::new(workspace.clone())),
            mcp: Hub::new(folders.home.clone(), audience.clone()),
            ledger: Arc::new(Ledger::new(
                folders.root.clone(),
                paths::resolved(&sources.state),
                store.clone(),
            )),
            store,
            vault: Arc::new(Vault::new(folders.clone())),
            sources: Mutex::new(sources),
            workspace,
            audience,
        }
    }

    pub fn folders(&self) -> &Folders {
        &self.workspace.folders
    }

    pub fn root(&self) -> &Path {
        &self.folders().root
    }

    /// Its folder's name.
    pub fn name(&self) -> String {
        self.root().file_name().unwrap_or(self.root().as_os_str()).to_string_lossy().into_owned()
    }

    pub fn sources(&self) -> Sources {
        self.sources.lock().unwrap().clone()
    }

    pub fn set_editor_options(&self, options: Vec<Value>) {
        self.sources.lock().unwrap().editor = options;
    }

    /// The settings as they are now, for a chat that has switched to this model.
    pub async fn config(&self, switch: Option<ModelChoice>) -> Result<Arc<Config>> {
        let mut sources = self.sources();
        sources.switch = switch;
        tokio::task::spawn_blocking(move || Config::load(&sources).map(Arc::new)).await?
    }

    pub fn capabilities(&self) -> Capabilities {
        self.capabilities
    }

    pub fn workspace(&self) -> &Arc<Workspace> {
        &self.workspace
    }

    pub fn symbols(&self) -> &Arc<Index> {
        &self.symbols
    }

    pub fn mcp(&self) -> &Hub {
        &self.mcp
    }

    pub fn store(&self) -> &Arc<Store> {
        &self.store
    }

    pub fn ledger(&self) -> &Arc<Ledger> {
        &self.ledger
    }

    pub fn vault(&self) -> &Arc<Vault> {
        &self.vault
    }

    pub fn audience(&self) -> &Audience {
        &self.audience
    }
}
