//! JSON that is kept as text, so that numbers, key order and escapes stay as they were written.

use std::borrow::Cow;

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

use super::{
    error::{Code, Error, Result},
    limits::{METADATA_BYTES, METADATA_DEPTH, check_size},
};

/// The text of a JSON object, on one line.
#[derive(Debug, Clone, Serialize)]
#[serde(transparent)]
pub struct JsonObject(Box<RawValue>);

impl JsonObject {
    /// Checks a writer's metadata. Only the white space between tokens is dropped.
    pub fn parse(text: &str) -> Result<Self> {
        let text = text.trim_start_matches('\u{feff}');
        let (compact, depth) = compact(text);
        check_size("the metadata", compact.len(), METADATA_BYTES)?;
        if depth > METADATA_DEPTH {
            let message = format!("the metadata is nested deeper than {METADATA_DEPTH} levels");
            return Err(Error::new(Code::TooLarge, message, "Flatten it."));
        }
        let hint = r#"Give a JSON object, such as {"ticket": 42}."#;
        // A full parse also refuses lone surrogates and infinite numbers, which would make every
        // list that holds this event unreadable to strict parsers.
        let value: serde_json::Value = serde_json::from_str(text).map_err(|cause| {
            Error::invalid(format!("the metadata is not valid JSON: {cause}"), hint)
        })?;
        match Self::stored(compact) {
            Some(object) if value.is_object() => Ok(object),
            _ => Err(Error::invalid("the metadata is not a JSON object", hint)),
        }
    }

    /// Checks a request's metadata. Deserialising a `JsonObject` skips the checks of `parse`, so
    /// they run here.
    pub fn checked(metadata: Option<&Self>) -> Result<Self> {
        metadata.map_or_else(|| Ok(Self::default()), |metadata| Self::parse(metadata.text()))
    }

    /// Wraps stored text. `None` if it is not a JSON object, or has white space around it that
    /// would be lost.
    pub fn stored(text: String) -> Option<Self> {
        if !(text.starts_with('{') && text.ends_with('}')) {
            return None;
        }
        RawValue::from_string(text).ok().map(Self)
    }

    /// Serialises one of this program's own structs or maps.
    pub fn of(value: &impl Serialize) -> Self {
        Self(serde_json::value::to_raw_value(value).expect("our own types serialise"))
    }

    pub fn text(&self) -> &str {
        self.0.get()
    }

    pub fn is_empty(&self) -> bool {
        self.text() == "{}"
    }
}

impl Default for JsonObject {
    fn default() -> Self {
        Self::of(&serde_json::Map::new())
    }
}

impl<'de> Deserialize<'de> for JsonObject {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Box::<RawValue>::deserialize(from).map(Self)
    }
}

impl schemars::JsonSchema for JsonObject {
    fn schema_name() -> Cow<'static, str> {
        "JsonObject".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({"type": "object"})
    }
}

/// The text without white space outside strings, and its deepest nesting.
fn compact(text: &str) -> (String, usize) {
    let mut out = String::with_capacity(text.len());
    let (mut depth, mut deepest) = (0_usize, 0);
    let (mut in_string, mut escaped) = (false, false);
    for c in text.chars() {
        match c {
            _ if escaped => escaped = false,
            '\\' if in_string => escaped = true,
            '"' => in_string = !in_string,
            _ if in_string => {}
            ' ' | '\t' | '\r' | '\n' => continue,
            '{' | '[' => {
                depth += 1;
                deepest = deepest.max(depth);
            }
            '}' | ']' => depth = depth.saturating_sub(1),
            _ => {}
        }
        out.push(c);
    }
    (out, deepest)
}

/// Deserialises an optional field. A value that this version cannot read, such as a newer
/// version's, becomes `None`.
pub fn if_understood<'de, D: Deserializer<'de>, T: serde::de::DeserializeOwned>(
    from: D,
) -> Result<Option<T>, D::Error> {
    serde_json::Value::deserialize(from).map(|value| serde_json::from_value(value).ok())
}
