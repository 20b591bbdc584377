//! Messages for the user that are not part of an operation's reply.

/// Something to tell the user, whether the operation succeeds or fails.
pub enum Notice {
    /// A store was created at this location.
    Created(String),
    Warning(String),
}
