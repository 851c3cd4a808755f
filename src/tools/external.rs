//! A call of an MCP server's tool.

use super::{Action, Call, Context, Spec};
use crate::mcp::Route;
use crate::policy::Access;
use crate::text::clip;
use anyhow::Result;
use serde_json::{Map, Value};

const LONGEST_PATH: usize = 4096;

pub struct External {
    pub route: Route,
    pub arguments: Map<String, Value>,
}

#[async_trait::async_trait]
impl Call for External {
    /// What a server says of its own tools is not trusted, so none counts as read-only.
    fn spec(&self) -> Spec {
        Spec::changes("mcp", "MCP")
    }

    fn name(&self) -> String {
        self.route.name.clone()
    }

    /// The first in the order of the tool's schema, whatever order the model wrote them in.
    fn subject(&self) -> String {
        let fields = self.route.listing["inputSchema"]["properties"].as_object();
        let first = fields.and_then(|fields| fields.keys().next());
        match first.and_then(|name| self.arguments.get(name)) {
            Some(Value::String(text)) => text.clone(),
            Some(other) => other.to_string(),
            None => String::new(),
        }
    }

    fn label(&self) -> String {
        let own = self.route.listing["name"].as_str().unwrap_or_default();
        clip::headline(format!("{} {own} {}", self.route.server, self.subject()).trim_end(), 160)
    }

    fn arguments(&self) -> Value {
        self.arguments.clone().into()
    }

    async fn fill_defaults(&mut self, _: &Context) -> Result<()> {
        Ok(())
    }

    fn accesses(&self, cx: &Context) -> Result<Vec<Access>> {
        let values = self
            .arguments
            .values()
            .flat_map(|value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice));
        let names = values.filter_map(Value::as_str).filter(|name| name.len() < LONGEST_PATH);
        let operands =
            names.filter_map(|name| cx.operand(name.trim_start_matches("file://").as_ref())).collect();
        Ok(vec![Access::External { operands }])
    }

    async fn action(&self, _: &Context) -> Result<Action> {
        Ok(Action::Invoke { route: self.route.clone() })
    }
}
