//! JSON schemas in the plain dialect that both model APIs and editors understand.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::Value;

pub fn of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    settings
        .with_transform(RecursiveTransform(simplify))
        .into_generator()
        .into_root_schema_for::<T>()
        .to_value()
}

/// An optional field is one that may be left out, so null need not be spelled out.
fn simplify(schema: &mut Schema) {
    let Some(fields) = schema.as_object_mut() else { return };
    fields.retain(|name, value| name != "format" && !value.is_null());
    if let Some(Value::Array(kinds)) = fields.get("type") {
        fields["type"] = kinds[0].clone();
    }
    if let Some(Value::Array(values)) = fields.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    if let Some(Value::String(description)) = fields.get_mut("description") {
        *description = description.replace('\n', " ");
    }
}
