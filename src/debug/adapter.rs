//! The line to a debug adapter: requests out, and responses and events in.

use crate::exec::{Daemon, Environment};
use crate::text::clip::{self, Ends};
use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};
use std::collections::HashMap;
use std::process::Stdio;
use std::time::Duration;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::ChildStdin;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

const LARGEST_MESSAGE: usize = 16 << 20;
const KEPT_OUTPUT: usize = 6000;
pub const PATIENCE: Duration = Duration::from_secs(60);

pub struct Adapter {
    daemon: Daemon,
    environment: Environment,
    stdin: ChildStdin,
    messages: mpsc::Receiver<Value>,
    errors: Option<JoinHandle<String>>,
    sent: u64,
    pub heard: Heard,
}

/// What the adapter's messages so far add up to.
pub struct Heard {
    pub responses: HashMap<u64, Value>,
    pub initialized: bool,
    /// The body of the `stopped` event, while the program stands still.
    pub stop: Option<Value>,
    pub exit_code: Option<i64>,
    pub ended: bool,
    output: Ends,
}

impl Adapter {
    pub fn start(argv: &[&str], environment: &Environment) -> Result<Self> {
        let mut daemon =
            Daemon::start(argv, &[], environment, [Stdio::piped(), Stdio::piped(), Stdio::piped()])?;
        let child = &mut daemon.child;
        let ((stdin, stdout), stderr) = child
            .stdin
            .take()
            .zip(child.stdout.take())
            .zip(child.stderr.take())
            .context("the adapter has no pipes")?;
        let (sender, messages) = mpsc::channel(64);
        tokio::spawn(async move {
            let mut stdout = BufReader::new(stdout);
            while let Ok(message) = read(&mut stdout).await
                && sender.send(message).await.is_ok()
            {}
        });
        let heard = Heard {
            responses: HashMap::new(),
            initialized: false,
            stop: None,
            exit_code: None,
            ended: false,
            output: Ends::new(KEPT_OUTPUT),
        };
        let errors = Some(tokio::spawn(crate::exec::start_of(stderr)));
        Ok(Self { daemon, environment: environment.clone(), stdin, messages, errors, sent: 0, heard })
    }

    async fn write(&mut self, mut message: Value) -> u64 {
        self.sent += 1;
        message["seq"] = self.sent.into();
        let body = message.to_string();
        // An adapter that has gone is noticed by the end of its output, which comes with its reason.
        let _ =
            self.stdin.write_all(format!("Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes()).await;
        self.sent
    }

    pub async fn send(&mut self, command: &str, arguments: Value) -> u64 {
        self.write(json!({"type": "request", "command": command, "arguments": arguments})).await
    }

    pub async fn response(&mut self, request: u64) -> Result<Value> {
        ensure!(
            self.wait_for(PATIENCE, |heard| heard.responses.contains_key(&request)).await?,
            "the debugger did not answer"
        );
        let mut response = self.heard.responses.remove(&request).unwrap_or_default();
        let cause = response["body"]["error"]["format"]
            .as_str()
            .or(response["message"].as_str())
            .unwrap_or("the debugger refused");
        ensure!(response["success"] == true, "{}", clip::middle(cause.trim(), 1500));
        Ok(response["body"].take())
    }

    /// Takes in messages until the condition holds. Gives whether that was in time.
    pub async fn wait_for(&mut self, patience: Duration, condition: impl Fn(&Heard) -> bool) -> Result<bool> {
        let deadline = tokio::time::Instant::now() + patience;
        while !condition(&self.heard) {
            match tokio::time::timeout_at(deadline, self.messages.recv()).await {
                // A flood of output always has a message ready.
                Ok(Some(message)) if tokio::time::Instant::now() < deadline => self.take_in(message).await?,
                Ok(Some(message)) => return self.take_in(message).await.map(|()| condition(&self.heard)),
                Ok(None) => {
                    self.heard.ended = true;
                    let said = async {
                        tokio::time::timeout(Duration::from_secs(1), self.errors.take()?).await.ok()?.ok()
                    };
                    bail!("the debug adapter ended. {}", said.await.unwrap_or_default().trim());
                }
                Err(_) => return Ok(false),
            }
        }
        Ok(true)
    }

    async fn take_in(&mut self, mut message: Value) -> Result<()> {
        let (heard, body) = (&mut self.heard, &message["body"]);
        match message["event"].as_str().or(message["type"].as_str()).unwrap_or_default() {
            "response" => drop(heard.responses.insert(message["request_seq"].as_u64().unwrap_or(0), message)),
            "request" => _ = self.write(json!({"type": "response", "request_seq": message["seq"], "command": message["command"], "success": false})).await,
            "initialized" => heard.initialized = true,
            "stopped" => heard.stop = Some(message["body"].take()),
            "exited" => heard.exit_code = body["exitCode"].as_i64(),
            "terminated" => heard.ended = true,
            "output" if matches!(body["category"].as_str(), Some("stdout" | "stderr")) => heard.output.push(body["output"].as_str().unwrap_or_default().as_bytes()),
            // The program is put in a process group of its own, where the adapter's end would not reach it.
            "process" => body["systemProcessId"].as_u64().filter(|id| *id > 1).map_or(Ok(()), |id| self.daemon.answer_for(id, &self.environment))?,
            _ => {}
        }
        Ok(())
    }

    /// What the program has printed since this was last asked.
    pub fn take_output(&mut self) -> String {
        clip::as_displayed(&std::mem::replace(&mut self.heard.output, Ends::new(KEPT_OUTPUT)).text())
    }
}

#[async_trait::async_trait]
impl super::Requests for Adapter {
    async fn request(&mut self, command: &str, arguments: Value) -> Result<Value> {
        let request = self.send(command, arguments).await;
        self.response(request).await
    }
}

async fn read(stream: &mut (impl AsyncBufRead + Unpin)) -> Result<Value> {
    let mut length = None;
    loop {
        let mut line = String::new();
        ensure!(stream.take(1000).read_line(&mut line).await? > 0, "it has ended");
        match (line.trim().strip_prefix("Content-Length:"), length) {
            (Some(number), _) => length = Some(number.trim().parse::<usize>()?),
            (None, Some(length @ ..=LARGEST_MESSAGE)) if line.trim().is_empty() => {
                let mut body = vec![0; length];
                stream.read_exact(&mut body).await?;
                return Ok(serde_json::from_str(&String::from_utf8_lossy(&body))?);
            }
            (None, length) => ensure!(length <= Some(LARGEST_MESSAGE), "its message is too large"),
        }
    }
}
