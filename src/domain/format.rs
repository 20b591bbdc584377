//! Versions of the log's format.
//!
//! A log keeps its format until it first uses something that an older batonlog would get wrong.
//! That write begins with an `upgraded` event. The older batonlog does not know that effect, so
//! from then on it can read the log but refuses to write to it.

use super::{
    error::{Code, Error, Result},
    names::excerpt,
};

/// The format of a new log.
pub const FIRST: u64 = 1;
/// The newest format that this program reads and writes.
pub const NEWEST: u64 = 2;

/// Refuses a format that only a newer batonlog knows. `subject` is for the message, as in "the
/// store".
pub fn check_known(subject: &str, format: u64) -> Result<()> {
    if format <= NEWEST {
        return Ok(());
    }
    Err(newer(format!(
        "{subject} has format {format}, and this batonlog knows up to format {NEWEST}"
    )))
}

/// The error for anything that only a newer batonlog would have written.
pub fn newer(message: String) -> Error {
    let hint = "Upgrade batonlog. This version reads what it can, and writes nothing.";
    Error::new(Code::NewerFormat, message, hint)
}

/// The error for a word that this version does not know. `what` says what kind of word it is, such
/// as "a status".
pub fn unknown_word(subject: &str, word: &str, what: &str) -> Error {
    newer(format!("{subject} has {} as {what}, which this batonlog does not know", excerpt(word)))
}
