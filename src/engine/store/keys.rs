//! Idempotency keys: finding the event that an earlier use of one appended.

use super::{
    sql::{self, Columns},
    writer::Writer,
};
use crate::{
    domain::{
        Agent, Event, Name,
        error::{Code, Error, Result},
        phrase::{option, phrase},
    },
    engine::db::Value,
};

/// An idempotency key, and the request that carries it.
pub struct KeyUse<'a> {
    pub key: Name,
    /// The digest of the request's explicit arguments, with this salt.
    pub digest: &'a dyn Fn(&str) -> String,
}

impl Writer<'_> {
    /// Saves `replay_of` a query for each of these keys that is new.
    pub fn look_up_keys(&mut self, keys: Vec<(Agent, Name)>) -> Result<()> {
        let unused = if keys.len() > 1 { self.db.unused_keys(&keys)? } else { Vec::new() };
        self.unused_keys = unused.into_iter().map(|index| keys[index].clone()).collect();
        Ok(())
    }

    /// The event that an earlier request with this key appended, if any. Fails if that request had
    /// other arguments.
    pub fn replay_of(
        &mut self,
        agent: &Agent,
        KeyUse { key, digest }: &KeyUse,
    ) -> Result<Option<Event>> {
        // This request is about to use the key, so a second one in the same batch must look it up.
        if self.unused_keys.extract_if(.., |unused| (&unused.0, &unused.1) == (agent, key)).count()
            > 0
        {
            return Ok(None);
        }
        let query = "SELECT seq FROM keys WHERE agent = ?1 AND key = ?2";
        let params = [Value::Text(agent), Value::Text(key)];
        let Some(seq) = sql::one(self.reader.db, query, &params, |row| row.number(0))? else {
            return Ok(None);
        };
        let event = self.event_at(seq)?;
        let digest = event.seal.salt.as_deref().map(digest);
        let how = if event.redacted {
            "already, with arguments that were redacted"
        } else {
            "with other arguments"
        };
        if digest != event.parse_detail()?.arguments_sha256 {
            return Err(Error::new(
                Code::KeyReused,
                format!(
                    "the key '{key}' was used {how}, for the {} event {}",
                    event.kind, event.id
                ),
                phrase!["Repeat that command exactly, or give this one a new ", option("key"), "."],
            ));
        }
        Ok(Some(event))
    }
}
