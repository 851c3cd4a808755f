//! A client of the Debug Adapter Protocol, for one program at a time.

mod adapter;
pub mod inspect;
pub mod launch;
mod messages;

use crate::exec::Environment;
use crate::policy::Policy;
use crate::protocol::{Event, Link};
use crate::text::lenient;
use adapter::{Adapter, Heard, PATIENCE, Waited};
use anyhow::{Context, Result, ensure};
use launch::Launch;
use messages::{Breakpoints, Capabilities, Frame, Response, Stop, Threads};
use serde::de::DeserializeOwned;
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

async fn ask<T: DeserializeOwned + Default>(
    debugger: &mut dyn Requests,
    command: &str,
    arguments: Value,
) -> Result<T> {
    Ok(lenient::read(&debugger.request(command, arguments).await?))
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
        let Ok(mut adapter) = self.adapter.try_lock() else { return };
        if adapter.is_some() {
            *adapter = None;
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
        if !adapter.heard.ended {
            *slot = Some(adapter);
        }
        done
    }

    async fn carry_out(&self, adapter: &mut Adapter, order: DebugCommand, policy: &Policy) -> Result<String> {
        let thread = adapter.heard.stop.as_ref().map(|stop| stop.thread_id.clone()).unwrap_or_default();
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
                let at = frame.unwrap_or_else(|| inspect::own_frame(&frames, policy));
                let frame = inspect::readable(&frames, at, policy)?;
                inspect::evaluate(adapter, &expression, frame).await
            }
            DebugCommand::End => unreachable!("it needs no adapter"),
        }
    }

    /// Waits until the program stops or ends, and pauses one that does neither.
    async fn settle(&self, adapter: &mut Adapter, wait: Duration, policy: &Policy) -> Result<String> {
        let waited = adapter.wait_for(wait, is_still).await?;
        if waited == Waited::TimedOut {
            pause(adapter).await?;
            ensure!(
                !adapter.heard.ended || adapter.heard.exit_code.is_some(),
                "the program hung for {} s and could not be paused, so it was ended. Set a breakpoint before the place where it waits",
                wait.as_secs()
            );
        }
        let mut text = match adapter.heard.stop.clone() {
            Some(mut stop) if !adapter.heard.ended => {
                if waited == Waited::TimedOut {
                    stop.reason = format!("paused, still running after {} s", wait.as_secs());
                }
                self.announce(adapter, stop, policy).await?
            }
            _ => format!("the program ended with exit {}\n", adapter.heard.exit_code.unwrap_or_default()),
        };
        let output = adapter.take_output();
        if !output.is_empty() {
            text.push_str(&format!("It printed:\n{output}"));
        }
        Ok(text)
    }

    /// Shows the user where the program stands, and gives that in words.
    async fn announce(&self, adapter: &mut Adapter, stop: Stop, policy: &Policy) -> Result<String> {
        let frames = inspect::frames(adapter, &stop.thread_id).await?;
        let own = inspect::own_frame(&frames, policy);
        let frame: Frame = frames.get(own).map(lenient::read).unwrap_or_default();
        let at = frame.place().filter(|place| place.file.is_file());
        let place = inspect::whereabouts(at.as_ref(), policy);
        self.link.emit(Event::Paused { at });
        let details = format!("{} {}", stop.text, stop.description);
        let stack = inspect::describe(adapter, &frames, own, policy).await?;
        let text = format!("{}{place}\n{}\n{stack}", stop.reason, details.trim());
        Ok(text.replacen("\n\n", "\n", 1))
    }
}

fn is_still(heard: &Heard) -> bool {
    heard.stop.is_some() || heard.ended
}

/// A program that cannot be paused counts as ended.
async fn pause(adapter: &mut Adapter) -> Result<()> {
    let listed: Threads = ask(adapter, "threads", json!({})).await?;
    let thread = listed.threads.into_first().unwrap_or_default();
    adapter.send("pause", json!({"threadId": thread.id})).await;
    if adapter.wait_for(PAUSE_PATIENCE, is_still).await? == Waited::TimedOut {
        adapter.heard.ended = true;
    }
    Ok(())
}

async fn start(
    launch: &Launch,
    breakpoints: &BTreeMap<PathBuf, Vec<Value>>,
    environment: &Environment,
) -> Result<Adapter> {
    let argv: Vec<&str> = launch.adapter.iter().map(String::as_str).collect();
    let mut adapter = Adapter::start(&argv, environment)?;
    let abilities = initialize(&mut adapter, launch).await?;
    // Adapters differ on whether they answer this before they are configured.
    let launching = adapter.send("launch", launch.arguments.clone()).await;
    let is_refused =
        |heard: &Heard| matches!(heard.responses.get(&launching), Some(Response::Refused { .. }));
    adapter.wait_for(PATIENCE, |heard| heard.initialized || is_refused(heard)).await?;
    if adapter.heard.initialized {
        for (path, points) in breakpoints {
            set_breakpoints(&mut adapter, path, points).await?;
        }
        let usual = abilities.exception_breakpoint_filters.into_iter().filter(|offered| offered.default);
        let filters: Vec<Value> = usual.map(|offered| offered.filter).collect();
        adapter.send("setExceptionBreakpoints", json!({"filters": filters})).await;
        adapter.send("configurationDone", json!({})).await;
    }
    adapter.response(launching).await?;
    Ok(adapter)
}

async fn initialize(adapter: &mut Adapter, launch: &Launch) -> Result<Capabilities> {
    let client = json!({
        "clientID": "misar",
        "adapterID": launch.arguments["type"],
        "pathFormat": "path",
        "linesStartAt1": true,
        "columnsStartAt1": true,
        "supportsVariableType": true,
    });
    match ask(adapter, "initialize", client).await {
        // Python names the module that it lacks.
        Err(error) if error.to_string().contains("debugpy") => {
            anyhow::bail!("debugpy is not installed. Run: {} -m pip install debugpy", launch.adapter[0])
        }
        answer => answer,
    }
}

async fn set_breakpoints(adapter: &mut Adapter, path: &std::path::Path, points: &[Value]) -> Result<String> {
    let arguments = json!({"source": {"path": path.to_string_lossy()}, "breakpoints": points});
    let answer: Breakpoints = ask(adapter, "setBreakpoints", arguments).await?;
    let set = answer.breakpoints.into_iter().filter(|point| point.verified);
    let lines: Vec<String> = set.map(|point| point.line.to_string()).collect();
    Ok(format!("{} of {} set\nLines: {}", lines.len(), points.len(), lines.join(", ")))
}
