//! Which tools the model is offered.

use crate::chat::Run;
use crate::mcp::Route;
use crate::protocol::Entry;
use crate::text::digest;
use crate::tools::{Needs, declarations};
use serde_json::Value;

/// The built-in tools and the servers', as one list.
pub fn all(run: &Run) -> Vec<Value> {
    let met = [Needs::Nothing, Needs::Lsp, Needs::Debugger].into_iter().filter(|needs| run.offers(*needs));
    met.flat_map(declarations).cloned().chain(run.mcp_tools().iter().map(Route::declaration)).collect()
}

/// The same, for a request. A changed list is logged, since it resets the prefix that reasoning is signed to.
pub fn offer(run: &Run) -> Vec<Value> {
    let tools = all(run);
    let further = &tools[declarations(Needs::Nothing).len()..];
    let digest = if further.is_empty() {
        String::new()
    } else {
        digest(serde_json::to_vec(further).unwrap_or_default())
    };
    if run.log().state().external_tools() != digest {
        run.log().append(Entry::Tools { digest });
    }
    tools
}
