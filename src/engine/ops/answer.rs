//! A reply, and what every reply may carry.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de::DeserializeOwned};
use serde_json::value::RawValue;

use crate::domain::error::Result;

/// A reply, and what every reply may carry.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Answer<T> {
    #[serde(flatten)]
    pub reply: T,
    /// Present when the key had been used for this request before, and nothing was appended.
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

/// Reads one object as two. `flatten` would parse it ahead, and so could not keep an event's JSON as text.
pub(super) fn both<'de, D: Deserializer<'de>, A: DeserializeOwned, B: DeserializeOwned>(
    from: D,
) -> Result<(A, B), D::Error> {
    let whole = Box::<RawValue>::deserialize(from)?;
    let first = serde_json::from_str(whole.get());
    first
        .and_then(|first| Ok((first, serde_json::from_str(whole.get())?)))
        .map_err(serde::de::Error::custom)
}
