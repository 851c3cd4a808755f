//! The host's handle on the shim, whatever the transport.

use crate::protocol::{Editor, Request};
use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::time::Duration;
use tokio::sync::{mpsc, oneshot};

/// The pause before asking an editor again that was in no state to change text or windows.
const BUSY_PAUSE: Duration = Duration::from_millis(30);

/// A list of operations, and where the shim's answer goes.
pub type Batch = (Vec<Value>, oneshot::Sender<Result<Value>>);

#[derive(Clone)]
pub struct Shim(mpsc::UnboundedSender<Batch>);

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
    pub fn new() -> (Self, mpsc::UnboundedReceiver<Batch>) {
        let (batches, receiver) = mpsc::unbounded_channel();
        (Self(batches), receiver)
    }

    /// Carries out the operations in one go, and gives the last one's result.
    pub async fn run(&self, operations: impl IntoIterator<Item = impl Serialize>) -> Result<Value> {
        let mut pending = operations.into_iter().map(serde_json::to_value).collect::<Result<Vec<_>, _>>()?;
        loop {
            let (reply, answer) = oneshot::channel();
            self.0.send((pending.clone(), reply)).ok().context("the editor is gone")?;
            let outcome: Outcome = serde_json::from_value(answer.await.context("the editor is gone")??)?;
            match outcome.error {
                None => return Ok(outcome.result),
                // Text is locked during an expression map, and windows are in the command-line window.
                Some(error) if error.contains("E565:") || error.contains("E11:") => {
                    drop(pending.drain(..outcome.done))
                }
                Some(error) => bail!(error),
            }
            tokio::time::sleep(BUSY_PAUSE).await;
        }
    }
}

#[async_trait::async_trait]
impl Editor for Shim {
    async fn call(&self, request: Request) -> Result<Value> {
        self.run([request]).await
    }
}

/// Leaves null fields out, so that shims see them as absent.
pub fn without_nulls(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(without_nulls).collect(),
        Value::Object(fields) => fields
            .into_iter()
            .filter(|(_, value)| !value.is_null())
            .map(|(name, value)| (name, without_nulls(value)))
            .collect(),
        other => other,
    }
}
