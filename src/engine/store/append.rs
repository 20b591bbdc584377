//! Appending a draft to the log, which gives it a number, an id, a time, digests and a hash.

use crate::domain::upgrade;
use ulid::Ulid;

use super::{
    projections::Projector,
    reader::Reader,
    sql::{self, Columns},
    writer::Writer,
};
use crate::{
    domain::{
        Agent, Detail, Draft, Event, EventId, Name, Seal, State,
        error::{Code, Error, Result},
        hash, limits,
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
    /// Appends the event and updates the projections, in the caller's transaction. If the event
    /// needs a newer format than the log has, the upgrade is appended first.
    pub fn append(&mut self, draft: Draft, key: Option<KeyUse>) -> Result<Event> {
        self.append_move(draft, key).map(|(event, _)| event)
    }

    /// As `append`. It also returns the state that the event's task was in before, if there was one.
    pub fn append_move(
        &mut self,
        mut draft: Draft,
        key: Option<KeyUse>,
    ) -> Result<(Event, Option<State>)> {
        if let Some(upgrade) = upgrade::before(&draft, self.head.format) {
            self.append(upgrade, None)?;
            self.update_projections()?;
        }
        let (id, created_at) = match draft.origin.take() {
            Some(origin) => origin,
            None => {
                draft.detail.clock_behind_ms = self.clock.notable_lag_ms();
                (EventId::trusted(self.new_id("evt")?), self.clock.now)
            }
        };
        limits::check_size("the event's body", draft.body.len(), limits::BODY_BYTES)?;
        limits::check_count("artifacts", draft.detail.artifacts.len(), limits::LIST_ITEMS)?;
        let salt = draft.salt.take().map_or_else(random_hex::<16>, Ok)?;
        if let Some(KeyUse { key, digest }) = key {
            draft.detail.key = Some(key);
            draft.detail.arguments_sha256 = Some(digest(&salt));
        }
        let content_sha256 = hash::content(&salt, &draft.body, draft.metadata.text());
        let detail = draft.detail.clone();
        let mut event = draft.placed(id, self.head.last.seq + 1, created_at);
        event.seal = Seal { salt: Some(salt), content_sha256 };
        event.hash = event.chained_hash(&self.head.last.hash);

        self.insert_event(&event)?;
        let mut projector = Projector::default();
        let state_before = projector.fold(&self.projections(), &event, &detail)?;
        projector.flush(&self.projections())?;
        self.erase(&detail)?;
        self.reader.head.advance(&event, &detail);
        self.reader.head.written_at = self.clock.now;
        Ok((event, state_before))
    }

    /// Gives an empty log this id, so that it can import that log's events.
    pub fn adopt_id(&mut self, log_id: &str) -> Result<()> {
        (self.reader.head.log_id, self.reader.head.last.hash) =
            (log_id.to_owned(), hash::genesis(log_id));
        self.is_changed = true;
        self.db.execute(
            "UPDATE log SET id = ?1, hash = ?2",
            &[log_id.into(), Value::Text(&self.head.last.hash)],
        )
    }

    /// Appends an event from an export of this log, unchanged. The caller must flush the projector
    /// after the last one.
    pub fn copy_in(
        &mut self,
        event: &Event,
        detail: &Detail,
        projector: &mut Projector,
    ) -> Result<()> {
        self.insert_event(event)?;
        projector.fold(&self.projections(), event, detail)?;
        self.erase(detail)?;
        self.reader.head.advance_over_copy(event, detail);
        if detail.format.is_some() {
            projector.flush(&self.projections())?;
            self.update_projections()?;
        }
        Ok(())
    }
}

pub fn random_hex<const BYTES: usize>() -> Result<String> {
    random::<BYTES>().map(|bytes| hash::hex(&bytes))
}

fn random<const BYTES: usize>() -> Result<[u8; BYTES]> {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes).map_err(|cause| {
        Error::new(
            Code::Io,
            format!("the system gave no random numbers: {cause}"),
            "Check the sandbox's rules.",
        )
    })?;
    Ok(bytes)
}

impl Reader<'_> {
    /// The event that an earlier request with this key appended, if any. Fails if that request had
    /// other arguments.
    pub fn replay_of(
        &self,
        agent: &Agent,
        KeyUse { key, digest }: &KeyUse,
    ) -> Result<Option<Event>> {
        let query = "SELECT seq FROM keys WHERE agent = ?1 AND key = ?2";
        let params = [Value::Text(agent), Value::Text(key)];
        let Some(seq) = sql::one(self.db, query, &params, |row| row.number(0))? else {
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

    pub fn new_id(&self, prefix: &str) -> Result<String> {
        let time_ms = u64::try_from(self.clock.now.ms()).unwrap_or_default();
        Ok(format!("{prefix}_{}", Ulid::from_parts(time_ms, u128::from_le_bytes(random()?))))
    }
}
