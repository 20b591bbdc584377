//! What one run of an agent is given.

use std::{ffi::OsString, path::Path, time::Duration};

use serde_json::Value;

use crate::domain::{Credentials, Usd, usage::Session};

const SESSION_ID_BYTES: usize = 100;

/// The input and the limits for one run of an agent.
pub struct Assignment<'a> {
    pub dir: &'a Path,
    pub brief: String,
    /// A JSON Schema for the last message. No runner guarantees it, so check the message.
    pub schema: Option<&'a Value>,
    /// An earlier session of the same program. It is resumed if the runner can do that safely.
    pub session: Option<Session>,
    /// The most that this run should spend.
    pub budget_usd: Option<Usd>,
    pub variables: Vec<(&'static str, OsString)>,
    /// Credentials to mask in the agent's output, because others will read that output.
    pub credentials: Credentials,
    pub hides_ssh_agent: bool,
    pub limit: Duration,
    pub show: Show,
    pub is_stopped: &'a dyn Fn() -> bool,
}

/// Displays whole lines of the agent's output as they arrive.
pub type Show = Box<dyn Fn(&str) + Send>;

/// What an agent may change.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    /// Whatever the agent's own settings allow.
    Default,
    /// The files in its directory.
    Edits,
    /// Nothing.
    ReadOnly,
}

/// Whether `id` is safe as a program's argument and in a file's name.
pub fn is_session_id(id: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
    (1..=SESSION_ID_BYTES).contains(&id.len()) && !id.starts_with('-') && id.bytes().all(is_plain)
}
