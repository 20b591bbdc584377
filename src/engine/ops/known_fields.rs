//! Refusing unknown fields in the parts of a request that are also stored.
//!
//! Such a type cannot deny unknown fields itself, because a newer batonlog may have stored some.

use schemars::{JsonSchema, generate::SchemaSettings};
use serde::{Deserialize, Deserializer, de};
use serde_json::Value;

/// For `#[serde(deserialize_with)]` on a field that is an object.
pub fn only<'de, D: Deserializer<'de>, T: de::DeserializeOwned + JsonSchema>(
    from: D,
) -> Result<T, D::Error> {
    let value = Value::deserialize(from)?;
    let settings = SchemaSettings::default().with(|settings| settings.inline_subschemas = true);
    let schema = settings.into_generator().subschema_for::<T>();
    match first_unknown(&value, schema.as_value()) {
        Some(name) => Err(de::Error::custom(format_args!("unknown field `{name}`"))),
        None => T::deserialize(value).map_err(de::Error::custom),
    }
}

fn first_unknown<'a>(value: &'a Value, schema: &Value) -> Option<&'a str> {
    value.as_object()?.iter().find_map(|(name, inner)| match schema["properties"].get(name) {
        Some(schema) => first_unknown(inner, schema),
        None => Some(name),
    })
}
