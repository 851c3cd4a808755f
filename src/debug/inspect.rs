//! A stopped program in words.

use super::Requests;
use crate::policy::{Place, Policy};
use crate::protocol::Location;
use crate::text::clip;
use crate::workspace::paths;
use anyhow::{Context, Result};
use serde_json::{Value, json};
use std::fmt::Write;

const MOST_FRAMES: usize = 20;
const MOST_VARIABLES: usize = 60;
const LONGEST_VALUE: usize = 300;

pub async fn frames(debugger: &mut dyn Requests, thread: &Value) -> Result<Vec<Value>> {
    let trace = debugger.request("stackTrace", json!({"threadId": thread, "levels": MOST_FRAMES})).await?;
    Ok(trace["stackFrames"].as_array().cloned().unwrap_or_default())
}

pub fn place(frame: &Value) -> Option<Location> {
    let file = paths::resolved(frame["source"]["path"].as_str()?.as_ref());
    Some(Location { file, line: frame["line"].as_u64()? as usize, text: String::new() })
}

/// The innermost frame that is the project's own.
pub fn own_frame(frames: &[Value], policy: &Policy) -> usize {
    frames
        .iter()
        .position(|frame| place(frame).is_some_and(|place| place.file.starts_with(&policy.folders.root)))
        .unwrap_or(0)
}

/// Fails for a frame in a file that is kept from the model.
pub fn readable<'a>(frames: &'a [Value], at: usize, policy: &Policy) -> Result<&'a Value> {
    let frame = frames.get(at).with_context(|| format!("there are only {} frames", frames.len()))?;
    anyhow::ensure!(
        place(frame).is_none_or(|place| policy.hides(&Place::at(&place.file)).is_none()),
        "a rule denies this frame's file"
    );
    Ok(frame)
}

/// The stack, and the local variables of one frame.
pub async fn describe(
    debugger: &mut dyn Requests,
    frames: &[Value],
    at: usize,
    policy: &Policy,
) -> Result<String> {
    let mut text = String::new();
    for (number, frame) in frames.iter().enumerate() {
        let place = place(frame)
            .map(|place| format!(" at {}:{}", policy.folders.display(&place.file), place.line))
            .unwrap_or_default();
        writeln!(
            text,
            "#{number} {}{place}",
            clip::start(frame["name"].as_str().unwrap_or_default(), LONGEST_VALUE)
        )?;
    }
    if let Ok(frame) = readable(frames, at, policy) {
        let scopes = debugger.request("scopes", json!({"frameId": frame["id"]})).await?;
        write!(text, "Variables in #{at}:\n{}", members(debugger, &scopes["scopes"][0]).await?)?;
    }
    Ok(text)
}

/// What a scope or a value holds, a line each.
pub async fn members(debugger: &mut dyn Requests, owner: &Value) -> Result<String> {
    let Some(reference @ 1..) = owner["variablesReference"].as_u64() else { return Ok(String::new()) };
    let listed = debugger.request("variables", json!({"variablesReference": reference})).await?;
    let all = listed["variables"].as_array().map_or(&[][..], Vec::as_slice);
    let line = |variable: &Value| {
        let field = |name: &str| clip::headline(variable[name].as_str().unwrap_or_default(), LONGEST_VALUE);
        format!("  {} = {} ({})\n", field("name"), field("value"), field("type"))
    };
    let more = (all.len() > MOST_VARIABLES).then(|| format!("  [{} more]\n", all.len() - MOST_VARIABLES));
    Ok(all.iter().take(MOST_VARIABLES).map(line).chain(more).collect())
}
