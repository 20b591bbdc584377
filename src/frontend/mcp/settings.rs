//! Which log a server uses, and as whom.

use crate::{
    client::Location,
    domain::{Agent, EventId},
};

pub struct Settings {
    pub location: Location,
    pub agent: Agent,
    pub naming: Naming,
    pub read_only: bool,
    /// A task and the claim on it that whoever started the server holds.
    pub held: Option<(u64, EventId)>,
    /// Whether it serves an agent that a launcher runs.
    pub is_launched: bool,
}

/// How the server came by its agent's name.
#[derive(Clone, Copy, PartialEq)]
pub enum Naming {
    /// It was told the name, and acts under no other.
    Fixed,
    /// A tool that takes a name may give another.
    Default,
    /// The same, and the name is only the login's.
    Login,
}
