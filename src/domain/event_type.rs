//! An event's type, and the types that batonlog itself writes.

use super::{
    error::{Error, Result},
    names::{checked_string, excerpt, trusted},
};

checked_string! {
    /// An event's type: `[a-z0-9][a-z0-9_.-]{0,63}`.
    EventType, check_type
}

trusted!(EventType);

impl EventType {
    pub const REQUEST: &str = "task.request";
    pub const ACK: &str = "event.ack";
    pub const REPLY: &str = "task.reply";
    pub const PATCH: &str = "patch.ready";
    pub const LEASE: &str = "task.lease";
    pub const ARCHIVED: &str = "task.archived";
    pub const VERDICT: &str = "task.verdict";
    pub const LANDING: &str = "task.landing";
    pub const REVIEW: &str = "task.review";
    pub const OBSTACLE: &str = "task.obstacle";
    pub const LET_THROUGH: &str = "task.let_through";
    pub const RUN: &str = "task.run";
    pub const COMMENT: &str = "task.comment";
    pub const CHECKING: &str = "land.checking";
    pub const PLANNED: &str = "plan.recorded";
    pub const UPGRADED: &str = "log.upgraded";
    pub const REDACTED: &str = "event.redacted";
    pub const ARTIFACT_PUT: &str = "artifact.put";
    pub const INBOX_READ: &str = "inbox.read";
    pub const CHAIN_CREATED: &str = "chain.created";
    pub const CHAIN_REMOVED: &str = "chain.removed";
    pub const RESULT_SAVED: &str = "result.saved";
    pub const RESULT_REMOVED: &str = "result.removed";
}

fn check_type(text: &str) -> Result<String> {
    let kind = text.trim();
    let plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    if kind.len() <= 64
        && kind.starts_with(plain)
        && kind.chars().all(|c| plain(c) || "_.-".contains(c))
    {
        return Ok(kind.to_owned());
    }
    Err(Error::invalid(
        format!("{} is not an event type", excerpt(text)),
        "Use up to 64 lower-case letters, digits, '.', '_' and '-', as in task.request.",
    ))
}
