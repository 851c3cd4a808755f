//! Calling an MCP server's tool.

use super::program::patiently;
use crate::chat::Run;
use crate::gate::Invocation;
use crate::mcp::Route;
use crate::mcp::content::Content;
use crate::protocol::{ToolResult, ToolState};
use crate::text::count;
use anyhow::Result;
use serde_json::{Value, json};

pub async fn invoke(invocation: &Invocation<'_>, route: &Route) -> Result<ToolResult> {
    let run = invocation.run;
    let params = json!({"name": route.listing["name"], "arguments": invocation.call.arguments()});
    let request =
        run.mcp().request(&route.server, "tools/call", params, run.mcp_timeout(), &run.signals().kill);
    let mut answer = patiently(run, request).await?;
    let Content { text, images } = Content::of(&answer);
    let state = if answer["isError"] == true { ToolState::Failed } else { ToolState::Done };
    mask_strings(run, &mut answer);
    let result = ToolResult::done(count(text.lines().count(), "line"), text);
    Ok(ToolResult { state, images, answer, irreversible: true, ..result })
}

fn mask_strings(run: &Run, value: &mut Value) {
    match value {
        Value::String(text) => *text = run.masked(text),
        Value::Array(items) => {
            for item in items {
                mask_strings(run, item);
            }
        }
        Value::Object(fields) => {
            for field in fields.values_mut() {
                mask_strings(run, field);
            }
        }
        _ => {}
    }
}
