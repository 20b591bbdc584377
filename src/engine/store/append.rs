//! Appending a draft to the log, which gives it a number, an id, a time, digests and a hash.

use crate::domain::upgrade;
use ulid::Ulid;

use super::{keys::KeyUse, projections::Projector, reader::Reader, writer::Writer};
use crate::{
    domain::{
        Detail, Draft, Event, EventId, Seal, State,
        error::{Code, Error, Result},
        hash, limits,
    },
    engine::db::Value,
};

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

    /// Runs `fill`, which copies events in and looks none up by its correlation id. For an empty log, that
    /// index is made at the end.
    pub fn copying_in<T>(&mut self, fill: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.head.last.seq > 0 {
            return fill(self);
        }
        self.db.set_correlation_index(false)?;
        let filled = fill(self)?;
        self.db.set_correlation_index(true).map(|()| filled)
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
    pub fn new_id(&self, prefix: &str) -> Result<String> {
        let time_ms = u64::try_from(self.clock.now.ms()).unwrap_or_default();
        Ok(format!("{prefix}_{}", Ulid::from_parts(time_ms, u128::from_le_bytes(random()?))))
    }
}
