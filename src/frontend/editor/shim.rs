//! The host's handle on the shim, whatever the transport.

use crate::protocol::{Editor, EditorRequest};
use crate::text::document::strays;
use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tokio::sync::{mpsc, oneshot};

/// The pause before asking an editor again that was in no state to change text or windows.
const BUSY_PAUSE: Duration = Duration::from_millis(30);

const LATE_ANSWER: Duration = Duration::from_secs(2);

/// A list of operations, and where the shim's answer goes.
pub type Batch = (Vec<Value>, oneshot::Sender<Result<Value>>);

#[derive(Clone)]
pub struct Shim {
    batches: mpsc::UnboundedSender<Batch>,
    has_lsp: bool,
    tickets: Arc<Mutex<Tickets>>,
}

/// The requests whose answers the shim will report later.
#[derive(Default)]
struct Tickets {
    last: u64,
    waiting: HashMap<u64, oneshot::Sender<Value>>,
}

impl Tickets {
    fn issue(&mut self, reply: oneshot::Sender<Value>) -> u64 {
        self.last += 1;
        self.waiting.insert(self.last, reply);
        self.last
    }
}

#[derive(Deserialize)]
struct Outcome {
    /// How many operations were carried out.
    done: usize,
    /// The last one's result.
    #[serde(default)]
    result: Value,
    /// Why the next one failed.
    error: Option<String>,
}

impl Shim {
    /// The transport takes batches from the receiver, in order.
    pub fn new(has_lsp: bool) -> (Self, mpsc::UnboundedReceiver<Batch>) {
        let (batches, receiver) = mpsc::unbounded_channel();
        (Self { batches, has_lsp, tickets: Arc::default() }, receiver)
    }

    pub fn redeem(&self, ticket: u64, answer: Value) {
        if let Some(reply) = self.tickets.lock().unwrap().waiting.remove(&ticket) {
            let _ = reply.send(answer);
        }
    }

    /// Carries out the operations in one go, up to the first failure, and gives the last one's result.
    pub async fn run(&self, operations: impl IntoIterator<Item = impl Serialize>) -> Result<Value> {
        self.work_off(&mut operations.into_iter().map(serde_json::to_value).collect::<Result<_, _>>()?).await
    }

    /// Carries out all that can be: a line that fails to draw must not cost the status after it.
    pub async fn draw(&self, operations: Vec<impl Serialize>) {
        let mut pending: Vec<Value> = operations.iter().flat_map(serde_json::to_value).collect();
        while let Err(error) = self.work_off(&mut pending).await
            && !pending.is_empty()
        {
            // Ctrl-C aborts whatever the editor is running, and each frame builds on the one before.
            if ["Keyboard interrupt", "Vim:Interrupt"].iter().any(|sign| error.to_string().contains(sign)) {
                continue;
            }
            let failed = pending.remove(0);
            tracing::error!("{} failed: {error:#}", failed["op"]);
        }
    }

    /// On failure, `pending` is left starting with the operation that failed.
    async fn work_off(&self, pending: &mut Vec<Value>) -> Result<Value> {
        loop {
            let (reply, answer) = oneshot::channel();
            self.batches.send((pending.clone(), reply)).ok().context("the editor is gone")?;
            let outcome: Outcome = serde_json::from_value(answer.await.context("the editor is gone")??)?;
            pending.drain(..outcome.done);
            let Some(error) = outcome.error else { return Ok(outcome.result) };
            // Text is locked during an expression map. The shim raises E11 too, while windows must stay as they are.
            ensure!(error.contains("E565:") || error.contains("E11:"), error);
            tokio::time::sleep(BUSY_PAUSE).await;
        }
    }
}

#[async_trait::async_trait]
impl Editor for Shim {
    async fn call(&self, request: EditorRequest) -> Result<Value> {
        let (EditorRequest::Lsp { wait, .. }
        | EditorRequest::Open { wait, .. }
        | EditorRequest::AwaitDiagnostics { wait, .. }
        | EditorRequest::Dap { wait, .. }) = request
        else {
            return self.run([request]).await;
        };
        // Waiting inside a batch would hold up the editor.
        let (reply, answer) = oneshot::channel();
        let mut operation = serde_json::to_value(request)?;
        operation["ticket"] = self.tickets.lock().unwrap().issue(reply).into();
        self.run([operation]).await?;
        let patience = Duration::from_millis(wait) + LATE_ANSWER;
        Ok(tokio::time::timeout(patience, answer).await.context("the editor did not answer")??)
    }

    fn has_lsp(&self) -> bool {
        self.has_lsp
    }
}

/// The fields whose stand-ins reach the editor as the bytes that they stand for.
const EXACT_FIELDS: [&str; 5] = ["path", "paths", "file", "to", "splices"];
/// Shown for a stand-in anywhere else. It is as long as one, so that columns hold.
const UNSHOWABLE: &str = "\u{10fffd}";

/// Leaves null fields out, so that shims see them as absent, and stand-ins only where bytes are meant.
pub fn outgoing(value: Value) -> Value {
    prepared(value, false)
}

fn prepared(value: Value, is_exact: bool) -> Value {
    match value {
        Value::String(text) if !is_exact && strays::any_in(&text) => {
            text.replace(strays::is_stand_in, UNSHOWABLE).into()
        }
        Value::Array(items) => items.into_iter().map(|item| prepared(item, is_exact)).collect(),
        Value::Object(fields) => {
            let field = |(name, value): (String, Value)| {
                let value = prepared(value, is_exact || EXACT_FIELDS.contains(&name.as_str()));
                (name, value)
            };
            fields.into_iter().filter(|(_, value)| !value.is_null()).map(field).collect()
        }
        other => other,
    }
}
