//! Reading the calls that models write as text.

use crate::model::text_tools;
use crate::protocol::ToolCall;
use anyhow::{Context, Result, bail, ensure};
use serde_json::{Map, Value};

const LONGEST_NAME: usize = 64;
const ARGUMENT_FIELDS: [&str; 4] = ["arguments", "parameters", "input", "args"];
const PARAMETER: &str = "<parameter=";
const PARAMETER_END: &str = "</parameter>";

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Form {
    /// `<tool_call>`, around JSON or around Qwen3-Coder's `<function=…>`.
    Hermes,
    /// `<function=NAME>`, around JSON or parameters.
    Function,
    Mistral,
    Harmony,
    Llama,
    /// Plainly a call, but in markup that is not read.
    Unknown,
}

pub struct Reader<'a> {
    /// What has not been read yet.
    pub rest: &'a str,
    pub tools: &'a [Value],
}

impl<'a> Reader<'a> {
    /// The calls that follow their opening `tag`.
    pub fn calls(&mut self, form: Form, tag: &str) -> Result<Vec<ToolCall>> {
        match form {
            Form::Hermes => self.hermes(),
            Form::Function => Ok(vec![self.function()?]),
            Form::Mistral if self.rest.trim_start().starts_with(['[', '{']) => self.json_calls(),
            Form::Mistral => Ok(vec![self.mistral()?]),
            Form::Harmony => {
                let (_, recipient) = tag.split_once("to=").unwrap_or_default();
                let name = recipient.split([' ', '<', '\n']).next().unwrap_or_default();
                Ok(vec![call(name, self.json()?)?])
            }
            Form::Llama if self.take("<function=") => Ok(vec![self.function()?]),
            Form::Llama => self.json_calls(),
            Form::Unknown => bail!("its markup is not understood here"),
        }
    }

    /// The calls of a reply that is nothing else. Without markup, only a tool's name tells them from data.
    pub fn bare_calls(&mut self) -> Option<Vec<ToolCall>> {
        let values = self.values().ok()?;
        self.take("</tool_call>");
        let mut calls = Vec::new();
        for fields in values.into_iter().flat_map(call_objects) {
            if ARGUMENT_FIELDS.iter().all(|field| fields.get(field).is_none()) {
                return None;
            }
            let call = json_call(fields).ok()?;
            self.tool(&call.name)?;
            calls.push(text_tools::kept_as_text(call));
        }
        (self.rest.trim().is_empty() && !calls.is_empty()).then_some(calls)
    }

    fn hermes(&mut self) -> Result<Vec<ToolCall>> {
        let mut calls = Vec::new();
        while self.take("<function=") {
            calls.push(self.function()?);
        }
        if calls.is_empty() {
            let is_fenced = self.take("```json") || self.take("```");
            calls.extend(self.json_calls()?.into_iter().map(text_tools::kept_as_text));
            if is_fenced {
                self.take("```");
            }
        }
        // Models often leave out the closing tag. Anything else here may be arguments that lost their place.
        let next = self.rest.trim_start();
        ensure!(next.is_empty() || next.starts_with('<'), "there is more after its last brace");
        self.take("</tool_call>");
        Ok(calls)
    }

    fn mistral(&mut self) -> Result<ToolCall> {
        let name = self.until(['[', '{'])?;
        if self.take("[CALL_ID]") {
            self.until(['[', '{'])?;
        }
        self.take("[ARGS]");
        call(name, self.json()?)
    }

    fn function(&mut self) -> Result<ToolCall> {
        let name = self.tag_name()?;
        if self.rest.trim_start().starts_with('{') {
            let arguments = self.json()?;
            self.take("</function>");
            return call(name, arguments);
        }
        let properties = self.tool(name).map_or(&Value::Null, |tool| &tool["parameters"]["properties"]);
        let mut arguments = Map::new();
        while self.take(PARAMETER) {
            let key = self.tag_name()?;
            let value =
                self.parameter_value().with_context(|| format!("`{key}` lacks its {PARAMETER_END}"))?;
            let mut keys = properties.as_object().into_iter().flat_map(Map::keys);
            let swallowed_another = keys.any(|other| value.contains(&format!("{PARAMETER}{other}>")))
                && !value.contains(PARAMETER_END);
            ensure!(!swallowed_another, "`{key}` lacks its {PARAMETER_END}");
            arguments.insert(key.to_owned(), typed(value, &properties[key]));
        }
        let is_closed = self.take("</function>") || self.rest.trim_start().starts_with("</tool_call>");
        ensure!(is_closed, "it lacks its </function>");
        call(name, arguments.into())
    }

    /// Values are not escaped, so a closing tag counts only where the call's own markup follows it.
    fn parameter_value(&mut self) -> Option<&'a str> {
        let text = self.rest;
        let mut ends = text.match_indices(PARAMETER_END).map(|(at, _)| at);
        let end = ends.find(|end| {
            let next = text[end + PARAMETER_END.len()..].trim_start();
            next.is_empty()
                || [PARAMETER, "</function>", "</tool_call>"].iter().any(|tag| next.starts_with(tag))
        })?;
        self.rest = &text[end + PARAMETER_END.len()..];
        // The line breaks that part it from its tags are markup.
        let value = &text[..end];
        let value = value.strip_prefix('\n').unwrap_or(value);
        Some(value.strip_suffix('\n').unwrap_or(value))
    }

    fn json_calls(&mut self) -> Result<Vec<ToolCall>> {
        let objects = self.values()?.into_iter().flat_map(call_objects);
        let calls = objects.map(json_call).collect::<Result<Vec<_>>>()?;
        ensure!(!calls.is_empty(), "it names no tool");
        Ok(calls)
    }

    fn values(&mut self) -> Result<Vec<Value>> {
        let mut values = vec![self.json()?];
        loop {
            let next = self.rest.trim_start_matches([' ', '\r', '\n', ',', ';']);
            if !next.starts_with('{') {
                return Ok(values);
            }
            self.rest = next;
            values.push(self.json()?);
        }
    }

    fn json(&mut self) -> Result<Value> {
        let mut stream = serde_json::Deserializer::from_str(self.rest).into_iter();
        let value = stream.next().context("it ends too soon")?.context("it is not valid JSON")?;
        self.rest = &self.rest[stream.byte_offset()..];
        Ok(value)
    }

    fn tag_name(&mut self) -> Result<&'a str> {
        let name = self.until(['>'])?;
        self.take(">");
        Ok(name.trim_matches([' ', '"']))
    }

    fn until<const N: usize>(&mut self, ends: [char; N]) -> Result<&'a str> {
        let (word, rest) = self.rest.split_at(self.rest.find(ends).context("it ends too soon")?);
        self.rest = rest;
        Ok(word)
    }

    fn take(&mut self, markup: &str) -> bool {
        let Some(rest) = self.rest.trim_start().strip_prefix(markup) else { return false };
        self.rest = rest;
        true
    }

    fn tool(&self, name: &str) -> Option<&'a Value> {
        self.tools.iter().find(|tool| tool["name"] == name)
    }
}

/// Takes off the lists and envelopes that models copy from the APIs.
fn call_objects(mut value: Value) -> Vec<Value> {
    if let Value::Array(items) = value {
        return items.into_iter().flat_map(call_objects).collect();
    }
    for envelope in ["tool_calls", "tool_call", "function_call", "function"] {
        if let Some(inner) = value.get_mut(envelope).filter(|inner| inner.is_object() || inner.is_array()) {
            return call_objects(inner.take());
        }
    }
    vec![value]
}

fn json_call(value: Value) -> Result<ToolCall> {
    let Value::Object(mut fields) = value else { bail!("it is not a JSON object") };
    let name = fields.shift_remove("name").unwrap_or_default();
    let name = name.as_str().context("it has no \"name\"")?;
    let Some(arguments) = ARGUMENT_FIELDS.iter().find_map(|field| fields.shift_remove(*field)) else {
        return call(name, fields.into());
    };
    if let Some(stray) = fields.keys().find(|field| !matches!(field.as_str(), "type" | "id" | "index")) {
        bail!("\"{stray}\" stands outside its arguments");
    }
    call(name, arguments)
}

fn call(name: &str, arguments: Value) -> Result<ToolCall> {
    let name = name.trim().trim_start_matches("functions.");
    // Servers refuse a history that holds any other name.
    let is_name = (1..=LONGEST_NAME).contains(&name.len())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-'));
    ensure!(is_name, "it names no tool");
    let arguments = match arguments {
        Value::String(encoded) => encoded,
        Value::Null => String::new(),
        other => other.to_string(),
    };
    Ok(ToolCall { name: name.to_owned(), arguments, ..ToolCall::default() })
}

/// A parameter is bare text, so only its schema can tell the number 1 from the text "1".
fn typed(value: &str, schema: &Value) -> Value {
    if schema.is_null() || takes_text(schema) {
        return value.into();
    }
    // Chat templates print past values as Python does, and models follow them.
    match value.trim() {
        "True" => true.into(),
        "False" => false.into(),
        "None" => Value::Null,
        json => serde_json::from_str(json).unwrap_or_else(|_| value.into()),
    }
}

fn takes_text(schema: &Value) -> bool {
    let listed = |field: &str| schema[field].as_array().into_iter().flatten();
    schema["type"] == "string"
        || listed("type").any(|kind| kind == "string")
        || listed("enum").any(Value::is_string)
        || listed("anyOf").chain(listed("oneOf")).any(takes_text)
}
