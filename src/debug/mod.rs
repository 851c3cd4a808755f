//! A client of the Debug Adapter Protocol, for one program at a time.

mod adapter;
pub mod inspect;
pub mod launch;

use crate::exec::Environment;
use crate::policy::Policy;
use crate::protocol::{Event, Link};
use crate::text::clip;
use adapter::{Adapter, PATIENCE};
use anyhow::{Context, Result, ensure};
use launch::Launch;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

const PAUSE_PATIENCE: Duration = Duration::from_secs(5);

/// Whoever answers the protocol's requests: an adapter, or the user's nvim-dap.
#[async_trait::async_trait]
pub trait Requests: Send {
    async fn request(&mut self, command: &str, arguments: Value) -> Result<Value>;
}

pub enum DebugCommand {
    /// A program that has not stopped after `wait` is paused.
    Launch {
        launch: Launch,
        breakpoints: BTreeMap<PathBuf, Vec<Value>>,
        wait: Duration,
    },
    Breakpoints(PathBuf, Vec<Value>),
    Resume {
        request: &'static str,
        wait: Duration,
    },
    Inspect {
        frame: Option<usize>,
    },
    Evaluate {
        expression: String,
        frame: Option<usize>,
    },
    End,
}

pub struct Debugger {
    adapter: tokio::sync::Mutex<Option<Adapter>>,
    link: Arc<Link>,
}

impl Debugger {
    pub fn new(link: Arc<Link>) -> Self {
        Self { adapter: Default::default(), link }
    }

    pub fn is_running(&self) -> bool {
        self.adapter.try_lock().map_or(true, |adapter| adapter.is_some())
    }

    /// Kills the program and its adapter.
    pub fn end(&self) {
        if self.adapter.try_lock().is_ok_and(|mut adapter| adapter.take().is_some()) {
            self.link.emit(Event::Paused { at: None });
        }
    }

    /// Gives what came of it, with a summary as its first line. If this is dropped halfway, the program is killed.
    pub async fn obey(
        &self,
        order: DebugCommand,
        environment: &Environment,
        policy: &Policy,
    ) -> Result<String> {
        let mut slot = self.adapter.lock().await;
        if matches!(order, DebugCommand::Launch { .. } | DebugCommand::Resume { .. } | DebugCommand::End) {
            self.link.emit(Event::Paused { at: None });
        }
        let mut adapter = match (&order, slot.take()) {
            (DebugCommand::Launch { launch, breakpoints, .. }, _) => {
                start(launch, breakpoints, environment).await?
            }
            (DebugCommand::End, _) => return Ok("ended".to_owned()),
            (_, adapter) => adapter.context("no program is being debugged. Launch one")?,
        };
        let done = self.carry_out(&mut adapter, order, policy).await;
        *slot = (!adapter.heard.ended).then_some(adapter);
        done
    }

    async fn carry_out(&self, adapter: &mut Adapter, order: DebugCommand, policy: &Policy) -> Result<String> {
        let thread = adapter.heard.stop.as_ref().map(|stop| stop["threadId"].clone()).unwrap_or_default();
        match order {
            DebugCommand::Launch { wait, .. } => self.settle(adapter, wait, policy).await,
            DebugCommand::Breakpoints(path, points) => set_breakpoints(adapter, &path, &points).await,
            DebugCommand::Resume { request, wait } => {
                adapter.heard.stop = None;
                adapter.request(request, json!({"threadId": thread})).await?;
                self.settle(adapter, wait, policy).await
            }
            DebugCommand::Inspect { frame } => {
                let frames = inspect::frames(adapter, &thread).await?;
                let at = frame.unwrap_or_else(|| inspect::own_frame(&frames, policy));
                inspect::readable(&frames, at, policy)?;
                Ok(format!("frame {at}\n{}", inspect::describe(adapter, &frames, at, policy).await?))
            }
            DebugCommand::Evaluate { expression, frame } => {
                let frames = inspect::frames(adapter, &thread).await?;
                let frame = inspect::readable(
                    &frames,
                    frame.unwrap_or_else(|| inspect::own_frame(&frames, policy)),
                    policy,
                )?;
                let value = adapter
                    .request(
                        "evaluate",
                        json!({"expression": expression, "frameId": frame["id"], "context": "watch"}),
                    )
                    .await?;
                Ok(format!(
                    "{}\n{}",
                    clip::start(value["result"].as_str().unwrap_or_default(), 4000),
                    inspect::members(adapter, &value).await?
                ))
            }
            DebugCommand::End => unreachable!("it needs no adapter"),
        }
    }

    /// Waits until the program stops or ends, and pauses one that does neither.
    async fn settle(&self, adapter: &mut Adapter, wait: Duration, policy: &Policy) -> Result<String> {
        let is_still = |heard: &adapter::Heard| heard.stop.is_some() || heard.ended;
        let hung = !adapter.wait_for(wait, is_still).await?;
        if hung {
            let threads = adapter.request("threads", json!({})).await?;
            adapter.send("pause", json!({"threadId": threads["threads"][0]["id"]})).await;
            adapter.heard.ended |= !adapter.wait_for(PAUSE_PATIENCE, is_still).await?;
            ensure!(
                !adapter.heard.ended || adapter.heard.exit_code.is_some(),
                "the program hung for {} s and could not be paused, so it was ended. Set a breakpoint before the place where it waits",
                wait.as_secs()
            );
        }
        let mut text = match adapter.heard.stop.clone().filter(|_| !adapter.heard.ended) {
            None => format!("the program ended with exit {}\n", adapter.heard.exit_code.unwrap_or_default()),
            Some(stop) => {
                let frames = inspect::frames(adapter, &stop["threadId"]).await?;
                let own = inspect::own_frame(&frames, policy);
                let at = frames.get(own).and_then(inspect::place).filter(|place| place.file.is_file());
                let place = at
                    .as_ref()
                    .map(|at| format!(" at {}:{}", policy.folders.display(&at.file), at.line))
                    .unwrap_or_default();
                self.link.emit(Event::Paused { at });
                let said =
                    ["reason", "text", "description"].map(|field| stop[field].as_str().unwrap_or_default());
                let why = if hung {
                    format!("paused, still running after {} s", wait.as_secs())
                } else {
                    said[0].to_owned()
                };
                format!(
                    "{why}{place}\n{}\n{}",
                    said[1..].join(" ").trim(),
                    inspect::describe(adapter, &frames, own, policy).await?
                )
                .replacen("\n\n", "\n", 1)
            }
        };
        text.extend(
            Some(adapter.take_output())
                .filter(|output| !output.is_empty())
                .map(|output| format!("It printed:\n{output}")),
        );
        Ok(text)
    }
}

async fn start(
    launch: &Launch,
    breakpoints: &BTreeMap<PathBuf, Vec<Value>>,
    environment: &Environment,
) -> Result<Adapter> {
    let mut adapter =
        Adapter::start(&launch.adapter.iter().map(String::as_str).collect::<Vec<_>>(), environment)?;
    let client = json!({"clientID": "misar", "adapterID": launch.arguments["type"], "pathFormat": "path", "linesStartAt1": true, "columnsStartAt1": true, "supportsVariableType": true});
    let abilities = adapter.request("initialize", client).await.map_err(|error| {
        match error.to_string().contains("debugpy") {
            true => {
                anyhow::anyhow!("debugpy is not installed. Run: {} -m pip install debugpy", launch.adapter[0])
            }
            false => error,
        }
    })?;
    // Adapters differ on whether they answer this before they are configured.
    let launching = adapter.send("launch", launch.arguments.clone()).await;
    adapter
        .wait_for(PATIENCE, |heard| {
            heard.initialized
                || heard.responses.get(&launching).is_some_and(|response| response["success"] != true)
        })
        .await?;
    if adapter.heard.initialized {
        for (path, points) in breakpoints {
            set_breakpoints(&mut adapter, path, points).await?;
        }
        let usual = abilities["exceptionBreakpointFilters"]
            .as_array()
            .into_iter()
            .flatten()
            .filter(|filter| filter["default"] == true);
        adapter
            .send(
                "setExceptionBreakpoints",
                json!({"filters": usual.map(|filter| &filter["filter"]).collect::<Vec<_>>()}),
            )
            .await;
        adapter.send("configurationDone", json!({})).await;
    }
    adapter.response(launching).await?;
    Ok(adapter)
}

async fn set_breakpoints(adapter: &mut Adapter, path: &std::path::Path, points: &[Value]) -> Result<String> {
    let answer = adapter
        .request("setBreakpoints", json!({"source": {"path": path.to_string_lossy()}, "breakpoints": points}))
        .await?;
    let set =
        answer["breakpoints"].as_array().into_iter().flatten().filter(|point| point["verified"] == true);
    let lines: Vec<String> = set.map(|point| point["line"].to_string()).collect();
    Ok(format!("{} of {} set\nLines: {}", lines.len(), points.len(), lines.join(", ")))
}
