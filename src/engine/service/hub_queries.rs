//! What a hub asks of the log on its own account.

use super::transactions::Service;
use crate::{
    domain::{Event, EventId, Filter, Grant, Name, error::Result},
    engine::{db::PresenceGuard, store::EventQuery},
};

impl Service {
    /// Whom the token with this digest stands for, unless it is unknown or revoked.
    pub fn grant_of(&self, sha256: &str) -> Result<Option<Grant>> {
        let token = self.snapshot(|store| store.token_with_digest(sha256))?;
        Ok(token.filter(|token| token.revoked_at.is_none()).map(|token| token.grant))
    }

    pub fn revoked_tokens(&self) -> Result<Vec<Name>> {
        self.snapshot(|store| store.revoked_tokens())
    }

    /// The `seq` of an event, or of the newest.
    pub fn place_of(&self, id: Option<&EventId>) -> Result<u64> {
        self.snapshot(|store| id.map_or(Ok(store.head().last.seq), |id| store.seq_of(id)))
    }

    /// The next events that match after the event `after`, and the `seq` to go on from.
    pub fn events_after(
        &self,
        filter: &Filter,
        after: u64,
        limit: usize,
    ) -> Result<(Vec<Event>, u64)> {
        self.snapshot(|store| {
            let page = store.events(&EventQuery { after, ..EventQuery::new(filter, limit) })?;
            let last = page.items.last().filter(|_| page.has_more);
            let reached = last.map_or(store.head().last.seq, |event| event.seq);
            Ok((page.items, reached))
        })
    }

    /// For marking agents as listening, who wait elsewhere.
    pub fn presence_guard(&self) -> Box<dyn PresenceGuard + '_> {
        self.db.presence_guard()
    }
}
