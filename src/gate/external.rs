//! MCP tools on their way through the gate.

use super::{Gate, Invocation};
use crate::mcp::Route;
use crate::mcp::content::Content;
use crate::protocol::{ToolResult, ToolState};
use crate::text::{count, fenced};
use anyhow::Result;
use serde_json::{Value, json};
use std::time::Duration;

/// The longest that a first request waits for servers' tools.
const START_PATIENCE: Duration = Duration::from_secs(15);

impl Gate {
    pub fn mcp_timeout(&self) -> Duration {
        Duration::from_secs(self.config.settings.mcp_timeout_seconds)
    }

    /// Gives the servers that have not started in time.
    pub async fn await_servers(&self) -> Vec<String> {
        self.signals
            .stop
            .run_until_cancelled(self.hub.settled(START_PATIENCE.min(self.mcp_timeout())))
            .await
            .unwrap_or_default()
    }

    pub(super) async fn invoke(&self, invocation: &Invocation<'_>, route: &Route) -> Result<ToolResult> {
        let (arguments, own) = (invocation.call.arguments(), &route.listing["name"]);
        let title = format!("Let {} run {}?", route.server, own.as_str().unwrap_or_default());
        if let Some(refusal) =
            self.approve(invocation, Some((title, fenced("json", &format!("{arguments:#}"))))).await?
        {
            return Ok(refusal);
        }
        self.with_buffer_reload(self.call_server(route, json!({"name": own, "arguments": arguments}))).await
    }

    async fn call_server(&self, route: &Route, params: Value) -> Result<ToolResult> {
        let mut answer = self
            .patiently(self.hub.request(
                &route.server,
                "tools/call",
                params,
                self.mcp_timeout(),
                &self.signals.kill,
            ))
            .await?;
        let Content { text, images } = Content::of(&answer);
        let state = if answer["isError"] == true { ToolState::Failed } else { ToolState::Done };
        self.mask_strings(&mut answer);
        Ok(ToolResult {
            state,
            images,
            answer,
            irreversible: true,
            ..ToolResult::done(count(text.lines().count(), "line"), text)
        })
    }
}
