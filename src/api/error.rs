//! The library's error type.

use std::fmt;

use crate::domain::phrase::Wording;

/// A refused request or a failure. Match on its [`code`](Error::code), since the wording may
/// change.
#[derive(Debug, Clone)]
pub struct Error {
    code: String,
    message: String,
    hint: String,
    perhaps_written: bool,
}

impl Error {
    /// The stable name of this kind of failure, which is the `code` that `--json` prints:
    /// `already_claimed`, `wrong_state`, `not_found`, `unreachable` and so on. More may be added.
    pub fn code(&self) -> &str {
        &self.code
    }

    /// What a person could do next, in terms of the command line.
    pub fn hint(&self) -> &str {
        &self.hint
    }

    /// Whether a write was sent and its answer never came. If so, check whether the write was made
    /// before you repeat it. A write with a [key](crate::NewTask::key) is safe to repeat without
    /// checking.
    pub fn perhaps_written(&self) -> bool {
        self.perhaps_written
    }

    pub(super) fn new(error: &crate::domain::error::Error, wording: &dyn Wording) -> Self {
        Self {
            code: serde_json::json!(error.code).as_str().expect("a code is a word").to_owned(),
            perhaps_written: error.is_perhaps_written(),
            message: error.message.worded(wording),
            hint: error.hint.worded(wording),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
