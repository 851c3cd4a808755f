//! The model's tools. A tool declares what it touches and describes what it wants done; it never writes.

mod command;
mod debug;
mod diagnostics;
mod edit;
mod external;
mod files;
pub mod git;
mod lsp;
mod map;
mod notes;
pub mod read;
mod registry;
mod search;

pub use edit::{ChangeSet, RangeEdit};
pub use external::External;
pub use notes::{MEMORY_FILE, SaveMemory};
pub use registry::{declarations, is_edit, is_read_only, names, object, parse};

use crate::exec::{Environment, Program};
use crate::log::ChatLog;
use crate::policy::{Access, Place, Policy, Use};
use crate::protocol::{Change, Location, Seen, Signals, ToolResult};
use crate::text::clip;
use crate::workspace::Workspace;
use anyhow::Result;
use async_trait::async_trait;
use serde::Serialize;
use serde_json::Value;
use std::path::Path;
use std::sync::Arc;

pub struct Context<'a> {
    pub workspace: &'a Workspace,
    pub symbols: &'a Arc<crate::symbols::Index>,
    pub policy: Arc<Policy>,
    pub chat: &'a ChatLog,
    pub environment: &'a Environment,
    pub shell: &'a str,
    /// The text of `.vscode/launch.json`, if it is trusted.
    pub launch_file: Option<&'a str>,
    pub signals: &'a Signals,
    /// What the earlier calls of this reply will show the model, while their results are not logged yet.
    pub foreseen: &'a [Seen],
}

pub enum Action {
    Done(ToolResult),
    Change(Vec<Change>),
    /// Programs to run in turn while they succeed. `shown` is what an approval displays.
    Run {
        programs: Vec<Program>,
        shown: String,
    },
    /// An order for the debugger. `shown` is what an approval displays.
    Debug {
        order: crate::debug::DebugCommand,
        shown: String,
    },
    Invoke {
        route: crate::mcp::Route,
    },
}

#[derive(Clone, Copy)]
pub struct Spec {
    pub name: &'static str,
    /// The verb on its line in the chat.
    pub verb: &'static str,
    /// Its calls may run side by side, and always end in [`Action::Done`].
    pub read_only: bool,
    pub kind: Kind,
    pub needs: Needs,
}

/// What the gate must know of a tool before it has seen its action.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Other,
    /// It edits files, and can share a review with its neighbours.
    Edit,
    /// It works out from the disk what it will do, and so what it must ask.
    Commit,
    /// It runs the line in its `command`, which the user may rewrite.
    Command,
}

/// What must be there for a tool to be offered.
#[derive(Clone, Copy, PartialEq)]
pub enum Needs {
    Nothing,
    Lsp,
    Debugger,
}

/// A tool's arguments. Their doc comments are what the model reads.
pub trait Tool: Serialize + Send + Sync + 'static {
    const SPEC: Spec;

    /// The argument that says most about the call.
    fn subject(&self) -> String {
        String::new()
    }

    /// Fills in the defaults that hooks and rules should see.
    fn fill_defaults(&mut self, _: &Context) -> impl Future<Output = Result<()>> + Send {
        async { Ok(()) }
    }

    fn accesses(&self, _: &Context) -> Result<Vec<Access>> {
        Ok(Vec::new())
    }

    fn action(&self, cx: &Context) -> impl Future<Output = Result<Action>> + Send;
}

/// A call of any tool.
#[async_trait]
pub trait Call: Send + Sync {
    fn spec(&self) -> Spec;
    fn subject(&self) -> String;
    fn arguments(&self) -> Value;
    async fn fill_defaults(&mut self, cx: &Context) -> Result<()>;
    fn accesses(&self, cx: &Context) -> Result<Vec<Access>>;
    async fn action(&self, cx: &Context) -> Result<Action>;

    fn name(&self) -> String {
        self.spec().name.to_owned()
    }

    /// Its line in the chat.
    fn label(&self) -> String {
        format!("{} {}", self.spec().verb, clip::headline(&self.subject(), 160)).trim_end().to_owned()
    }
}

/// Lets calls of different tools be handled alike.
struct Erased<T>(T);

pub fn call_of(tool: impl Tool) -> Box<dyn Call> {
    Box::new(Erased(tool))
}

#[async_trait]
impl<T: Tool> Call for Erased<T> {
    fn spec(&self) -> Spec {
        T::SPEC
    }

    fn subject(&self) -> String {
        self.0.subject()
    }

    fn arguments(&self) -> Value {
        serde_json::to_value(&self.0).expect("arguments came from JSON")
    }

    async fn fill_defaults(&mut self, cx: &Context) -> Result<()> {
        self.0.fill_defaults(cx).await
    }

    fn accesses(&self, cx: &Context) -> Result<Vec<Access>> {
        self.0.accesses(cx)
    }

    async fn action(&self, cx: &Context) -> Result<Action> {
        self.0.action(cx).await
    }
}

impl Spec {
    const fn reads(name: &'static str, verb: &'static str) -> Self {
        Self { name, verb, read_only: true, kind: Kind::Other, needs: Needs::Nothing }
    }

    const fn changes(name: &'static str, verb: &'static str) -> Self {
        Self { name, verb, read_only: false, kind: Kind::Other, needs: Needs::Nothing }
    }

    const fn of(self, kind: Kind) -> Self {
        Self { kind, ..self }
    }

    const fn with(self, needs: Needs) -> Self {
        Self { needs, ..self }
    }
}

impl Context<'_> {
    /// Whether the model knows every line of this text of this file.
    pub fn has_seen(&self, path: &Path, text: &str) -> bool {
        let whole = Seen::whole(path, text);
        self.foreseen.contains(&whole) || self.chat.state().has_been_shown(&whole)
    }

    /// Where a word of a command or an argument leads, if it seems to be a path.
    fn operand(&self, word: &Path) -> Option<Place> {
        let is_nested = word.components().count() > 1;
        Some(self.workspace.place(word)).filter(|place| {
            place.real.is_file() || is_nested && place.real.parent().is_some_and(Path::is_dir)
        })
    }

    /// A diagnostic or quickfix item as the model reads it, unless its file is kept from the model.
    pub fn remark(&self, item: &Location) -> Option<String> {
        let text = clip::start(&item.text, 500);
        if item.file.as_os_str().is_empty() {
            return Some(text.into_owned());
        }
        let place = self.workspace.place(&item.file);
        self.policy
            .sweeps(&place)
            .then(|| format!("{}:{}: {text}", self.workspace.name(&place.real), item.line))
    }

    fn reading(&self, path: &str) -> Vec<Access> {
        vec![Access::File(Use::Read, self.workspace.place(path))]
    }
}
