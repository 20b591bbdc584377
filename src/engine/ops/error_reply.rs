//! An error as JSON: what `--json` prints, and what a hub sends.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::domain::{
    error::{Code, Error, Facts},
    if_understood,
    phrase::Phrase,
};

/// A failure, as it is printed under `--json`.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Error")]
pub struct ErrorReply {
    /// What went wrong.
    #[serde(rename = "error")]
    pub message: String,
    pub code: Code,
    /// What to do next. Commands are between backticks.
    pub hint: String,
    /// Facts a program may act on, such as `holder`, `files` or `artifact_id`.
    #[serde(flatten)]
    pub facts: Map<String, Value>,
    /// The typed message and hint. Only a hub sends them, so that its client can word the error
    /// itself.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "if_understood")]
    #[schemars(skip)]
    pub phrases: Option<Phrases>,
}

/// An error's message and hint, before they were worded.
#[derive(Debug, Serialize, Deserialize)]
pub struct Phrases {
    pub message: Phrase,
    pub hint: Phrase,
}

impl From<ErrorReply> for Error {
    /// Falls back to the hub's text if the hub sent no phrases that this version can read.
    fn from(ErrorReply { message, code, hint, facts, phrases }: ErrorReply) -> Self {
        let Phrases { message, hint } =
            phrases.unwrap_or_else(|| Phrases { message: message.into(), hint: hint.into() });
        Self { message, code, hint, facts: Box::new(Facts { values: facts, steps: Vec::new() }) }
    }
}
