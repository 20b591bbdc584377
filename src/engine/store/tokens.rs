//! A hub's tokens. They are stored beside the log, and only as digests.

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

const SELECT: &str = "SELECT id, agent, role, created_at, revoked_at FROM tokens";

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
        sql::one(self.db, &format!("{SELECT} WHERE sha256 = ?1"), &[sha256.into()], read_token)
    }

    pub fn revoked_tokens(&self) -> Result<Vec<Name>> {
        let query = "SELECT id FROM tokens WHERE revoked_at > 0 ORDER BY id";
        sql::all(self.db, query, &[], |row| row.text(0).map(Name::trusted))
    }
}

fn read_token(row: &dyn Row) -> Result<Token> {
    let role = Role::exact(row.text(2)?).ok_or_else(|| sql::wrong_type("a role"))?;
    Ok(Token {
        grant: Grant { id: Name::trusted(row.text(0)?), agent: Agent::trusted(row.text(1)?), role },
        created_at: row.time(3)?,
        revoked_at: (row.value(4)? != Value::Null).then(|| row.time(4)).transpose()?,
    })
}

impl Writer<'_> {
    /// Creates a token, and returns it with its secret, which cannot be recovered later. The secret
    /// is random, so an unsalted digest is enough to hide it.
    pub fn add_token(&mut self, agent: &Agent, role: Role) -> Result<(Token, String)> {
        let (id, secret) =
            (Name::trusted(self.new_id("tok")?), format!("btl_{}", random_hex::<32>()?));
        let (digest, created_at) = (hash::sha256(secret.as_bytes()), self.clock.now);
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
            Token { grant: Grant { id, agent: agent.clone(), role }, created_at, revoked_at: None },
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
