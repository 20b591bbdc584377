//! A hub's tokens. They are stored beside the log, and only as digests.
//!
//! A token that expires has its expiry after its digest, in the same column. A batonlog that knows of no
//! expiry then does not find the token, where with a column of its own it would accept it for ever.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    append::random_hex,
    reader::Reader,
    sql::{self, Columns},
    writer::Writer,
};
use crate::{
    domain::{Agent, Grant, Name, Role, StringEnum, Timestamp, error::Result, hash},
    engine::db::{Row, Value},
};

const SELECT: &str = "SELECT id, agent, role, created_at, revoked_at, sha256 FROM tokens";
const BEFORE_EXPIRY: char = '-';

/// A token, without its secret.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Token {
    #[serde(flatten)]
    pub grant: Grant,
    pub created_at: Timestamp,
    pub revoked_at: Option<Timestamp>,
}

impl Reader<'_> {
    pub fn tokens(&self) -> Result<Vec<Token>> {
        sql::all(self.db, &format!("{SELECT} ORDER BY created_at, id"), &[], read_token)
    }

    pub fn token_with_digest(&self, sha256: &str) -> Result<Option<Token>> {
        let (query, end) =
            (format!("{SELECT} WHERE sha256 >= ?1 AND sha256 < ?2"), format!("{sha256}~"));
        sql::one(self.db, &query, &[sha256.into(), Value::Text(&end)], read_token)
    }

    pub fn revoked_tokens(&self) -> Result<Vec<Name>> {
        let query = "SELECT id FROM tokens WHERE revoked_at > 0 ORDER BY id";
        sql::all(self.db, query, &[], |row| row.text(0).map(Name::trusted))
    }
}

fn read_token(row: &dyn Row) -> Result<Token> {
    let role = Role::exact(row.text(2)?).ok_or_else(|| sql::wrong_type("a role"))?;
    let expiry = |(_, ms): (&str, &str)| {
        ms.parse().ok().and_then(Timestamp::from_ms).ok_or_else(|| sql::wrong_type("a time"))
    };
    let expires_at = row.text(5)?.split_once(BEFORE_EXPIRY).map(expiry).transpose()?;
    Ok(Token {
        grant: Grant {
            id: Name::trusted(row.text(0)?),
            agent: Agent::trusted(row.text(1)?),
            role,
            expires_at,
        },
        created_at: row.time(3)?,
        revoked_at: (row.value(4)? != Value::Null).then(|| row.time(4)).transpose()?,
    })
}

impl Writer<'_> {
    /// Creates a token, and returns it with its secret, which cannot be recovered later. The secret
    /// is random, so an unsalted digest is enough to hide it.
    pub fn add_token(
        &mut self,
        agent: &Agent,
        role: Role,
        expires_at: Option<Timestamp>,
    ) -> Result<(Token, String)> {
        let (id, secret) =
            (Name::trusted(self.new_id("tok")?), format!("btl_{}", random_hex::<32>()?));
        let (mut digest, created_at) = (hash::sha256(secret.as_bytes()), self.clock.now);
        digest.extend(expires_at.map(|at| format!("{BEFORE_EXPIRY}{}", at.ms())));
        let row = [
            Value::Text(&id),
            Value::Text(&digest),
            Value::Text(agent),
            role.as_str().into(),
            created_at.into(),
        ];
        self.db.execute(
            "INSERT INTO tokens (id, sha256, agent, role, created_at) VALUES (?1, ?2, ?3, ?4, ?5)",
            &row,
        )?;
        self.is_changed = true;
        Ok((
            Token {
                grant: Grant { id, agent: agent.clone(), role, expires_at },
                created_at,
                revoked_at: None,
            },
            secret,
        ))
    }

    pub fn revoke_token(&mut self, id: &Name) -> Result<Option<Token>> {
        let revoke = "UPDATE tokens SET revoked_at = ?2 WHERE id = ?1 AND revoked_at IS NULL";
        self.db.execute(revoke, &[Value::Text(id), self.clock.now.into()])?;
        self.is_changed = true;
        sql::one(self.reader.db, &format!("{SELECT} WHERE id = ?1"), &[Value::Text(id)], read_token)
    }
}
