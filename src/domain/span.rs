//! Pointers to free text. The text itself is only in event bodies, where it can be redacted.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A range of bytes in an event's body: start, and end (exclusive).
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Span(pub usize, pub usize);

impl Span {
    /// The text in this range, which is empty once the body has been erased.
    pub fn of(self, body: &str) -> &str {
        body.get(self.0..self.1).unwrap_or_default()
    }

    /// Adds `text` to `body`, and returns where it went.
    pub fn push(body: &mut String, text: &str) -> Self {
        let start = body.len();
        body.push_str(text);
        Self(start, body.len())
    }
}

/// Where one of a task's texts is: a span, and the event whose body it is in.
///
/// The event is left out if it is the task's request. The task's stored record is then the same as
/// in format 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct TextRef(
    usize,
    usize,
    #[serde(default, skip_serializing_if = "Option::is_none")] Option<u64>,
);

impl TextRef {
    /// `seq` is `None` for the task's request.
    pub fn new(seq: Option<u64>, Span(start, end): Span) -> Self {
        Self(start, end, seq)
    }

    pub fn seq(self) -> Option<u64> {
        self.2
    }

    pub fn span(self) -> Span {
        Span(self.0, self.1)
    }
}
