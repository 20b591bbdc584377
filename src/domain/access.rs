//! What the bearer of a hub's token may do.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    error::{Code, Error, Result},
    names::{Agent, Name, excerpt},
    phrase::{Phrase, option, phrase},
    string_enum::string_enum,
    time::Timestamp,
};

string_enum! {
    /// Each role includes the permissions of the roles before it.
    Role("a role") {
        /// Reads everything, and writes nothing.
        Reader = "reader",
        /// Also writes, under its own name.
        Agent = "agent",
        /// Also forces, imports, redacts, rebuilds, backs up and manages tokens.
        Admin = "admin",
    }
}

/// The agent and the role that a token was issued for.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Grant {
    /// The token's id, which is no secret.
    pub id: Name,
    pub agent: Agent,
    pub role: Role,
    /// When the token stops working. Absent if it works until it is revoked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<Timestamp>,
}

impl Role {
    pub fn covers(self, other: Self) -> bool {
        self as u8 >= other as u8
    }

    /// The error for a token that tries `what` without this role.
    pub fn needed_for(self, what: impl Into<Phrase>) -> Error {
        let message = phrase![what, format!(" needs a token with the role {self}")];
        Error::new(Code::Forbidden, message, "Ask the hub's admin to do it, or for such a token.")
    }
}

impl Grant {
    pub fn check_not_expired(&self, now: Timestamp) -> Result<()> {
        match self.expires_at.filter(|at| *at <= now) {
            Some(at) => Err(Error::new(
                Code::Unauthorized,
                format!("the token expired at {at}"),
                "Ask the hub's admin for a new one.",
            )),
            None => Ok(()),
        }
    }

    pub fn require(&self, role: Role, what: &str) -> Result<()> {
        if self.role.covers(role) { Ok(()) } else { Err(role.needed_for(what)) }
    }

    pub fn require_name(&self, name: &str) -> Result<()> {
        if name.trim() == &*self.agent {
            return Ok(());
        }
        Err(Error::new(
            Code::WrongAgent,
            format!("this token is {}'s, and cannot act as {}", self.agent, excerpt(name)),
            phrase![
                "Leave out ",
                option("agent"),
                " and BATONLOG_AGENT, or use that agent's token."
            ],
        ))
    }
}
