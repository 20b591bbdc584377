//! Which log a server uses, and as whom.

use crate::{
    checkout::project::Project,
    client::Location,
    domain::{Agent, EventId},
};

pub struct Settings {
    pub location: Location,
    pub agent: Agent,
    pub naming: Naming,
    pub read_only: bool,
    /// A task's number and the claim on it, if the process that started the server holds one.
    pub held: Option<(u64, EventId)>,
    /// Whether the server works for an agent that batonlog launched.
    pub is_launched: bool,
    /// The project, if the user named its file. Otherwise each call reads its checkout's.
    pub project: Option<Project>,
}

/// Where the server's agent name came from, which decides whether a call may use another name.
#[derive(Clone, Copy, PartialEq)]
pub enum Naming {
    /// The name was given explicitly, and the server acts under no other.
    Fixed,
    /// The name is a default. A tool that takes an agent's name may override it.
    Default,
    /// Like `Default`, but no agent was named at all, so the name is the user's login name.
    Login,
}
