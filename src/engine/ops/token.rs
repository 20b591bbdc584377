//! A hub's tokens.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::operation::{AdminOp, ReadOp};
pub use crate::engine::store::{Token, random_hex};
use crate::{
    domain::{
        Agent, Name, NextStep, Role,
        error::{Code, Error, Result},
        limits,
        phrase::phrase,
    },
    engine::store::{Reader, Writer},
};

/// Make a token for one agent. Its secret is in the reply, and is never stored.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Create {
    pub agent: Agent,
    /// The default is `agent`.
    pub role: Option<Role>,
    /// How long it works. By default it works until it is revoked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires_in_ms: Option<i64>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Issued {
    #[serde(flatten)]
    pub about: Token,
    /// The secret.
    pub token: String,
}

/// Every token, revoked ones too, oldest first.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct List {}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Tokens {
    pub tokens: Vec<Token>,
    pub count: usize,
}

/// Revoke a token, and close its open streams. It is safe to repeat.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Revoke {
    pub id: Name,
}

impl AdminOp for Create {
    const IS_REPEATABLE: bool = false;

    fn run(&self, store: &mut Writer) -> Result<Issued> {
        self.agent.check_can_act()?;
        if self.expires_in_ms.is_some_and(|ms| !(1..=limits::LEASE_MS).contains(&ms)) {
            let hint = "Give a length of time above zero and below a hundred years.";
            return Err(Error::invalid("the token's lifetime is out of range", hint));
        }
        let expires_at = self.expires_in_ms.map(|ms| store.clock.machine().plus_ms(ms));
        let (about, token) =
            store.add_token(&self.agent, self.role.unwrap_or(Role::Agent), expires_at)?;
        Ok(Issued { about, token })
    }
}

impl ReadOp for List {
    const ROLE: Role = Role::Admin;

    fn read(&self, store: &Reader, _: &mut Vec<String>) -> Result<Tokens> {
        store.tokens().map(|tokens| Tokens { count: tokens.len(), tokens })
    }
}

impl AdminOp for Revoke {
    const IS_REPEATABLE: bool = true;

    fn run(&self, store: &mut Writer) -> Result<Token> {
        // The message does not quote the id, because the caller may have passed the secret by
        // mistake.
        store.revoke_token(&self.id)?.ok_or_else(|| {
            Error::new(
                Code::NotFound,
                "no token has that id",
                phrase!["See the ids with ", NextStep::ListTokens, "."],
            )
        })
    }
}
