//! The transport to Vim: its JSON channel on stdin and stdout, a `[number, message]` pair a line.

use super::presenter::{self, Incoming};
use super::shim::{Shim, outgoing};
use crate::text::document::{Charset, strays};
use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};
use std::io::{BufRead, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use tokio::sync::{mpsc, oneshot};

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Message {
    Input(Value),
    /// Vim waits for an answer with this message's number.
    Request(Value),
    /// What came of the last batch.
    Outcome(Value),
    /// Sent first by a Vim that has no locale. It holds bytes, and its channel takes each for a Latin-1 character.
    Bytewise,
}

/// Vim's JSON stalls at a byte that is not UTF-8, so the shim turns stand-ins into bytes itself.
fn batch(operations: Vec<Value>) -> Value {
    let operations = outgoing(operations.into());
    let has_strays = strays::any_in(&operations.to_string());
    json!([0, {"operations": operations, "has_strays": has_strays}])
}

fn encoded(message: &Value, is_bytewise: bool) -> String {
    let line = format!("{message}\n");
    if is_bytewise { strays::encode(&line).iter().copied().map(char::from).collect() } else { line }
}

fn decoded(line: &[u8], is_bytewise: bool) -> String {
    let text = String::from_utf8_lossy(line);
    if is_bytewise && let Ok(bytes) = Charset::Latin1.encode(&text) {
        return strays::decode(&bytes).into_owned();
    }
    text.into_owned()
}

pub async fn serve() -> Result<()> {
    let (inputs, incoming) = mpsc::unbounded_channel();
    let (outcomes, mut finished) = mpsc::unbounded_channel();
    let (open, closed) = oneshot::channel::<()>();
    let (lines, unwritten) = std::sync::mpsc::channel::<Value>();
    let is_bytewise = Arc::new(AtomicBool::new(false));
    let writes_bytewise = is_bytewise.clone();
    // Vim drops a message that arrives with a pause in it, so each is written in one piece.
    std::thread::spawn(move || {
        for message in unwritten {
            let line = encoded(&message, writes_bytewise.load(Ordering::SeqCst));
            if std::io::stdout().write_all(line.as_bytes()).is_err() {
                break;
            }
        }
    });

    let runtime = tokio::runtime::Handle::current();
    let answers = lines.clone();
    std::thread::spawn(move || {
        let _open = open;
        for line in std::io::stdin().lock().split(b'\n').map_while(Result::ok) {
            let line = decoded(&line, is_bytewise.load(Ordering::SeqCst));
            match serde_json::from_str::<(i64, Message)>(&line) {
                Ok((_, Message::Bytewise)) => is_bytewise.store(true, Ordering::SeqCst),
                Ok((_, Message::Input(message))) => {
                    let _ = inputs.send(Incoming { message, reply: None });
                }
                Ok((_, Message::Outcome(outcome))) => {
                    let _ = outcomes.send(outcome);
                }
                Ok((number, Message::Request(message))) => {
                    let answer = Incoming::request(&inputs, message);
                    let answers = answers.clone();
                    runtime.spawn(async move {
                        let _ = answers.send(json!([number, answer.await]));
                    });
                }
                Err(error) => tracing::error!("Vim sent an unreadable message: {error}"),
            }
        }
    });

    let (shim, mut batches) = Shim::new(false);
    tokio::spawn(async move {
        while let Some((operations, reply)) = batches.recv().await {
            let _ = lines.send(batch(operations));
            let Some(outcome) = finished.recv().await else { break };
            let _ = reply.send(Ok(outcome));
        }
    });
    presenter::serve(shim, incoming, async { drop(closed.await) }).await
}
