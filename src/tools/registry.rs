//! The built-in tools by name: what is declared to a model, and how its calls are read.

use super::{Call, Kind, Needs, Spec, Tool, call_of};
use super::{command, debug, diagnostics, edit, files, git, lsp, map, notes, read, search};
use crate::text::suggestion;
use anyhow::{Context, Result, anyhow};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use std::sync::OnceLock;

const REGISTRY: &[Registered] = &[
    register::<read::ReadFile>(),
    register::<search::ListDir>(),
    register::<search::Glob>(),
    register::<search::Grep>(),
    register::<map::RepoMap>(),
    register::<edit::WriteFile>(),
    register::<edit::ReplaceInFile>(),
    register::<edit::ApplyPatch>(),
    register::<files::Move>(),
    register::<files::Remove>(),
    register::<command::RunCommand>(),
    register::<git::Status>(),
    register::<git::Diff>(),
    register::<git::Log>(),
    register::<git::Commit>(),
    register::<git::CreateBranch>(),
    register::<git::Push>(),
    register::<notes::UpdatePlan>(),
    register::<notes::SaveMemory>(),
    register::<diagnostics::Diagnostics>(),
    register::<lsp::Definition>(),
    register::<lsp::References>(),
    register::<lsp::Hover>(),
    register::<lsp::Rename>(),
    register::<debug::Launch>(),
    register::<debug::Breakpoints>(),
    register::<debug::Step>(),
    register::<debug::Inspect>(),
    register::<debug::Evaluate>(),
    register::<debug::End>(),
];

struct Registered {
    spec: Spec,
    schema: fn() -> Value,
    parse: fn(Value) -> Result<Box<dyn Call>>,
}

const fn register<T: Tool + DeserializeOwned + JsonSchema>() -> Registered {
    Registered {
        spec: T::SPEC,
        schema: crate::schema::of::<T>,
        parse: |arguments| Ok(call_of(serde_path_to_error::deserialize::<_, T>(arguments)?)),
    }
}

pub fn names() -> Vec<&'static str> {
    REGISTRY.iter().map(|tool| tool.spec.name).collect()
}

/// Unknown tools count as read-only: calling one changes nothing.
pub fn is_read_only(name: &str) -> bool {
    !name.starts_with(crate::mcp::PREFIX)
        && REGISTRY.iter().all(|tool| tool.spec.name != name || tool.spec.read_only)
}

pub fn is_edit(name: &str) -> bool {
    REGISTRY.iter().any(|tool| tool.spec.name == name && tool.spec.kind == Kind::Edit)
}

pub fn object(arguments: &str) -> Result<serde_json::Map<String, Value>> {
    serde_json::from_str(if arguments.trim().is_empty() { "{}" } else { arguments })
        .context("the arguments are not a JSON object")
}

pub fn parse(name: &str, arguments: &str) -> Result<Box<dyn Call>> {
    let unknown = || {
        anyhow!(
            "there is no tool `{name}`.{} The tools are: {}",
            suggestion(name, names()),
            names().join(", ")
        )
    };
    let tool = REGISTRY.iter().find(|tool| tool.spec.name == name).ok_or_else(unknown)?;
    let mut fields = object(arguments)?;
    fields.retain(|_, value| !value.is_null());
    (tool.parse)(fields.into()).with_context(|| format!("wrong arguments for {name}"))
}

/// Each tool's name, description and parameters. They are the same in every mode, so that caches hold.
pub fn declarations(needs: Needs) -> &'static [Value] {
    static ALL: [OnceLock<Vec<Value>>; 3] = [const { OnceLock::new() }; _];
    ALL[needs as usize].get_or_init(|| {
        let declare = |tool: &Registered| {
            let schema = (tool.schema)();
            let mut parameters =
                json!({"type": "object", "properties": schema.get("properties").unwrap_or(&json!({}))});
            if let Some(required) = schema.get("required") {
                parameters["required"] = required.clone();
            }
            json!({"name": tool.spec.name, "description": schema["description"], "parameters": parameters})
        };
        REGISTRY.iter().filter(|tool| tool.spec.needs == needs).map(declare).collect()
    })
}
