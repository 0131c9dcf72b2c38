//! A value in JSON: bits and text as a string, a real as a number, and not recorded as null.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Serialize, Serializer};

use super::Value;

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Value::Bits(text) | Value::Text(text) => serializer.serialize_str(text),
            Value::Real(number) if number.is_finite() => serializer.serialize_f64(*number),
            // JSON has no number for these, and null would say "not recorded".
            Value::Real(number) => serializer.collect_str(number),
            Value::NotRecorded => serializer.serialize_none(),
        }
    }
}

impl JsonSchema for Value {
    fn schema_name() -> Cow<'static, str> {
        "Value".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "Bits at full width, most significant first; a number for a real; null if not recorded.",
            "type": ["string", "number", "null"],
        })
    }
}
