//! The queries that a hub makes for itself, and not for a client.

use super::transactions::Service;
use crate::{
    domain::{ArtifactId, Event, EventId, Filter, Grant, Name, error::Result},
    engine::{
        db::{EachChunk, PresenceGuard},
        store::EventQuery,
    },
};

impl Service {
    /// The grant of the token with this digest, unless the token is unknown or revoked.
    pub fn grant_of(&self, sha256: &str) -> Result<Option<Grant>> {
        let token = self.snapshot(|store| store.token_with_digest(sha256))?;
        Ok(token.filter(|token| token.revoked_at.is_none()).map(|token| token.grant))
    }

    /// The ids of the revoked tokens, and the event of the latest redaction or 0.
    pub fn revoked_tokens_and_last_redaction(&self) -> Result<(Vec<Name>, u64)> {
        self.snapshot(|store| Ok((store.revoked_tokens()?, store.last_redaction()?)))
    }

    /// The `seq` of the event with this id, or of the newest event if `id` is `None`.
    pub fn seq_of_or_tip(&self, id: Option<&EventId>) -> Result<u64> {
        self.snapshot(|store| id.map_or(Ok(store.head().last.seq), |id| store.seq_of(id)))
    }

    /// The next matching events after the event `after`, and the `seq` to continue from.
    pub fn events_after(
        &self,
        filter: &Filter,
        after: u64,
        limit: usize,
    ) -> Result<(Vec<Event>, u64)> {
        self.snapshot(|store| {
            let page = store.events(&EventQuery { after, ..EventQuery::new(filter, limit) })?;
            let reached = match page.items.last() {
                Some(last) if page.has_more => last.seq,
                _ => store.head().last.seq,
            };
            Ok((page.items, reached))
        })
    }

    /// Passes an artifact's bytes to `each`, and returns their digest. They are known to be sound only
    /// once this has returned.
    pub fn read_artifact(&self, id: &ArtifactId, each: &mut EachChunk) -> Result<String> {
        self.snapshot(|store| {
            store.check_no_events_lost()?;
            let (artifact, event) = store.artifact(id)?;
            let sha256 = artifact.attached.sha256;
            store.read_artifact(&sha256, event.seq, each).map(|()| sha256)
        })
    }

    /// A guard with which a hub marks its waiting clients as listening.
    pub fn presence_guard(&self) -> Box<dyn PresenceGuard + '_> {
        self.db.presence_guard()
    }
}
