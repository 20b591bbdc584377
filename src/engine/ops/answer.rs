//! A reply, and what every reply may carry.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de::DeserializeOwned};
use serde_json::value::RawValue;

use crate::domain::error::Result;

/// An operation's reply, with the fields that every reply may carry.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Answer<T> {
    #[serde(flatten)]
    pub reply: T,
    /// Present if this request had already been made with the same key, so nothing was appended.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub replayed: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

impl<T> Answer<T> {
    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Answer<U> {
        Answer { reply: change(self.reply), replayed: self.replayed, warnings: self.warnings }
    }
}

impl<T> From<T> for Answer<T> {
    fn from(reply: T) -> Self {
        Self { reply, replayed: false, warnings: Vec::new() }
    }
}

/// Deserialises one JSON object into two types. serde's `flatten` buffers parsed values, so it
/// cannot keep an event's JSON as raw text.
pub(super) fn both<'de, D: Deserializer<'de>, A: DeserializeOwned, B: DeserializeOwned>(
    from: D,
) -> Result<(A, B), D::Error> {
    let whole = Box::<RawValue>::deserialize(from)?;
    let first = serde_json::from_str(whole.get());
    first
        .and_then(|first| Ok((first, serde_json::from_str(whole.get())?)))
        .map_err(serde::de::Error::custom)
}
