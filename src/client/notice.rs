//! Messages for the user that are not part of an operation's reply.

use crate::domain::phrase::Phrase;

/// Something to tell the user, whether the operation succeeds or fails.
pub enum Notice {
    /// A store was created at this location.
    Created(String),
    Warning(Phrase),
}
