//! Versions of the log's format.

use super::error::{Code, Error, Result};

/// The format of a new log.
pub const FIRST: u64 = 1;
/// The newest format that this program reads and writes.
pub const NEWEST: u64 = 1;

/// Refuses a format that only a newer batonlog knows. `subject` is what has that format.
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
