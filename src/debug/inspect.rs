//! A stopped program in words.

use super::messages::{Evaluation, Frame, Scopes, StackTrace, Variable, Variables};
use super::{Requests, ask};
use crate::policy::{Place, Policy};
use crate::protocol::Location;
use crate::text::{clip, lenient};
use crate::workspace::paths;
use anyhow::{Context, Result};
use serde_json::{Value, json};
use std::fmt::Write;

const MOST_FRAMES: usize = 20;
const MOST_VARIABLES: usize = 60;
const LONGEST_VALUE: usize = 300;

pub async fn frames(debugger: &mut dyn Requests, thread: &Value) -> Result<Vec<Value>> {
    let arguments = json!({"threadId": thread, "levels": MOST_FRAMES});
    let trace: StackTrace = ask(debugger, "stackTrace", arguments).await?;
    Ok(trace.stack_frames)
}

impl Frame {
    pub fn place(&self) -> Option<Location> {
        let file = paths::resolved(self.source.path.as_ref()?.as_ref());
        Some(Location { file, line: self.line?, text: String::new() })
    }
}

/// Words to append to what is there; none for no place.
pub(super) fn whereabouts(place: Option<&Location>, policy: &Policy) -> String {
    let Some(place) = place else { return String::new() };
    format!(" at {}:{}", policy.folders.display(&place.file), place.line)
}

/// The innermost frame that is the project's own.
pub fn own_frame(frames: &[Value], policy: &Policy) -> usize {
    let is_own =
        |frame: Frame| frame.place().is_some_and(|place| place.file.starts_with(&policy.folders.root));
    frames.iter().map(lenient::read).position(is_own).unwrap_or(0)
}

/// Fails for a frame in a file that is kept from the model.
pub(super) fn readable(frames: &[Value], at: usize, policy: &Policy) -> Result<Frame> {
    let frame = frames.get(at).with_context(|| format!("there are only {} frames", frames.len()))?;
    let frame: Frame = lenient::read(frame);
    let is_denied = frame.place().is_some_and(|place| policy.hides(&Place::at(&place.file)).is_some());
    anyhow::ensure!(!is_denied, "a rule denies this frame's file");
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
    for (number, frame) in frames.iter().map(lenient::read::<Frame>).enumerate() {
        let name = clip::start(&frame.name, LONGEST_VALUE);
        writeln!(text, "#{number} {name}{}", whereabouts(frame.place().as_ref(), policy))?;
    }
    if let Ok(frame) = readable(frames, at, policy) {
        let listed: Scopes = ask(debugger, "scopes", json!({"frameId": frame.id})).await?;
        let innermost = listed.scopes.into_first().unwrap_or_default();
        let variables = members(debugger, innermost.variables_reference).await?;
        write!(text, "Variables in #{at}:\n{variables}")?;
    }
    Ok(text)
}

/// An expression's value, and what that holds.
pub(super) async fn evaluate(debugger: &mut dyn Requests, expression: &str, frame: Frame) -> Result<String> {
    let arguments = json!({"expression": expression, "frameId": frame.id, "context": "watch"});
    let value: Evaluation = ask(debugger, "evaluate", arguments).await?;
    let members = members(debugger, value.variables_reference).await?;
    Ok(format!("{}\n{members}", clip::start(&value.result, 4000)))
}

/// What a scope or a value holds, a line each. The reference of one that holds nothing is 0.
async fn members(debugger: &mut dyn Requests, reference: u64) -> Result<String> {
    let mut text = String::new();
    if reference == 0 {
        return Ok(text);
    }
    let listed: Variables = ask(debugger, "variables", json!({"variablesReference": reference})).await?;
    let all: Vec<Variable> = listed.variables.into_iter().collect();
    let short = |field: &str| clip::headline(field, LONGEST_VALUE);
    for variable in all.iter().take(MOST_VARIABLES) {
        writeln!(
            text,
            "  {} = {} ({})",
            short(&variable.name),
            short(&variable.value),
            short(&variable.r#type)
        )?;
    }
    if all.len() > MOST_VARIABLES {
        writeln!(text, "  [{} more]", all.len() - MOST_VARIABLES)?;
    }
    Ok(text)
}
