//! Which tools the model is offered.

use crate::gate::Gate;
use crate::mcp::Route;
use crate::protocol::Entry;
use crate::text::digest;
use crate::tools::{Needs, declarations};
use crate::workflows::{Rights, phase_at};
use serde_json::Value;

impl Gate {
    pub fn offers(&self, needs: Needs) -> bool {
        match needs {
            Needs::Nothing => true,
            Needs::Lsp => self.workspace.has_lsp(),
            Needs::Debugger => self
                .chat
                .state()
                .stage()
                .and_then(phase_at)
                .is_some_and(|phase| phase.rights == Rights::Debug),
        }
    }

    /// The built-in tools and the servers', as one list.
    pub fn tools(&self) -> Vec<Value> {
        let built_in = [Needs::Nothing, Needs::Lsp, Needs::Debugger]
            .into_iter()
            .filter(|needs| self.offers(*needs))
            .flat_map(declarations);
        built_in.cloned().chain(self.hub.tools().iter().map(Route::declaration)).collect()
    }

    /// The same, for a request. A changed list is logged, since it resets the prefix that reasoning is signed to.
    pub fn offer_tools(&self) -> Vec<Value> {
        let tools = self.tools();
        let further = &tools[declarations(Needs::Nothing).len()..];
        let digest = if further.is_empty() {
            String::new()
        } else {
            digest(serde_json::to_vec(further).unwrap_or_default())
        };
        if self.chat.state().external_tools() != digest {
            self.chat.append(Entry::Tools { digest });
        }
        tools
    }
}
