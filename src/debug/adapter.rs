//! The line to a debug adapter: requests out, and responses and events in.

use super::messages::{Event, Message, Response, Stop};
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
    messages: mpsc::Receiver<Message>,
    errors: Option<JoinHandle<String>>,
    sent: u64,
    pub heard: Heard,
}

/// What the adapter's messages so far add up to.
pub struct Heard {
    pub responses: HashMap<u64, Response>,
    pub initialized: bool,
    /// Set while the program stands still.
    pub stop: Option<Stop>,
    pub exit_code: Option<i64>,
    pub ended: bool,
    output: Ends,
}

#[derive(PartialEq)]
pub enum Waited {
    InTime,
    TimedOut,
}

impl Adapter {
    pub fn start(argv: &[&str], environment: &Environment) -> Result<Self> {
        let mut daemon =
            Daemon::start(argv, &[], environment, [Stdio::piped(), Stdio::piped(), Stdio::piped()])?;
        let stdin = daemon.child.stdin.take().context("the adapter has no pipes")?;
        let stdout = daemon.child.stdout.take().context("the adapter has no pipes")?;
        let stderr = daemon.child.stderr.take().context("the adapter has no pipes")?;
        let (sender, messages) = mpsc::channel(64);
        tokio::spawn(async move {
            let mut stdout = BufReader::new(stdout);
            while let Ok(message) = read(&mut stdout).await {
                if sender.send(message).await.is_err() {
                    break;
                }
            }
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
        self.wait_for(PATIENCE, |heard| heard.responses.contains_key(&request)).await?;
        match self.heard.responses.remove(&request) {
            Some(Response::Body(body)) => Ok(body),
            Some(Response::Refused { cause }) => bail!("{}", clip::middle(cause.trim(), 1500)),
            None => bail!("the debugger did not answer"),
        }
    }

    /// Takes in messages until the condition holds.
    pub async fn wait_for(
        &mut self,
        patience: Duration,
        condition: impl Fn(&Heard) -> bool,
    ) -> Result<Waited> {
        let deadline = tokio::time::Instant::now() + patience;
        while !condition(&self.heard) {
            let Ok(next) = tokio::time::timeout_at(deadline, self.messages.recv()).await else { break };
            let Some(message) = next else {
                self.heard.ended = true;
                bail!("the debug adapter ended. {}", self.last_words().await.unwrap_or_default().trim());
            };
            self.take_in(message).await?;
            // A flood of output always has a message ready.
            if tokio::time::Instant::now() >= deadline {
                break;
            }
        }
        Ok(if condition(&self.heard) { Waited::InTime } else { Waited::TimedOut })
    }

    async fn last_words(&mut self) -> Option<String> {
        let errors = self.errors.take()?;
        tokio::time::timeout(Duration::from_secs(1), errors).await.ok()?.ok()
    }

    async fn take_in(&mut self, message: Message) -> Result<()> {
        match message {
            Message::Response { request, response } => {
                self.heard.responses.insert(request, response);
            }
            Message::Request { seq, command } => {
                let refusal =
                    json!({"type": "response", "request_seq": seq, "command": command, "success": false});
                self.write(refusal).await;
            }
            Message::Event(event) => self.note(event)?,
        }
        Ok(())
    }

    fn note(&mut self, event: Event) -> Result<()> {
        match event {
            Event::Initialized => self.heard.initialized = true,
            Event::Stopped { body } => self.heard.stop = Some(body),
            Event::Exited { body } => self.heard.exit_code = body.exit_code,
            Event::Terminated => self.heard.ended = true,
            Event::Output { body } => {
                if matches!(body.category.as_str(), "stdout" | "stderr") {
                    self.heard.output.push(body.output.as_bytes());
                }
            }
            // The program is put in a process group of its own, where the adapter's end would not reach it.
            Event::Process { body } => {
                if let Some(id @ 2..) = body.system_process_id {
                    self.daemon.answer_for(id, &self.environment)?;
                }
            }
            Event::Unknown => {}
        }
        Ok(())
    }

    /// What the program has printed since this was last asked.
    pub fn take_output(&mut self) -> String {
        let output = std::mem::replace(&mut self.heard.output, Ends::new(KEPT_OUTPUT));
        clip::as_displayed(&output.text())
    }
}

#[async_trait::async_trait]
impl super::Requests for Adapter {
    async fn request(&mut self, command: &str, arguments: Value) -> Result<Value> {
        let request = self.send(command, arguments).await;
        self.response(request).await
    }
}

async fn read(stream: &mut (impl AsyncBufRead + Unpin)) -> Result<Message> {
    let mut length = None;
    loop {
        let mut line = String::new();
        ensure!(stream.take(1000).read_line(&mut line).await? > 0, "it has ended");
        match (line.trim().strip_prefix("Content-Length:"), length) {
            (Some(number), _) => length = Some(number.trim().parse::<usize>()?),
            (None, Some(length @ ..=LARGEST_MESSAGE)) if line.trim().is_empty() => {
                let mut body = vec![0; length];
                stream.read_exact(&mut body).await?;
                let message = serde_json::from_str(&String::from_utf8_lossy(&body))?;
                return Ok(Message::of(&message));
            }
            (None, length) => ensure!(length <= Some(LARGEST_MESSAGE), "its message is too large"),
        }
    }
}
