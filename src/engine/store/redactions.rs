//! Erasing content: the one change that the log allows.

use super::{
    reader::Reader,
    sql::{self, Columns},
    writer::Writer,
};
use crate::{
    domain::{Detail, Event, error::Result},
    engine::db::Value,
};

impl Reader<'_> {
    /// The event of the latest redaction, or 0.
    pub fn last_redaction(&self) -> Result<u64> {
        let query = "SELECT seq FROM redactions ORDER BY seq DESC LIMIT 1";
        Ok(sql::one(self.db, query, &[], |row| row.number(0))?.unwrap_or(0))
    }

    /// Whether content that was erased from the log may still be in the store's files.
    pub fn has_unfinished_redaction(&self) -> bool {
        self.db.unscrubbed().is_some()
    }

    /// The latest redaction of an event's id or an artifact's digest.
    pub fn redaction_of(&self, target: &str) -> Result<Option<Event>> {
        let seq = sql::one(
            self.db,
            "SELECT seq FROM redactions WHERE target = ?1",
            &[target.into()],
            |row| row.number(0),
        )?;
        seq.map(|seq| self.event_at(seq)).transpose()
    }

    /// The events that first attached an artifact with these bytes.
    pub fn events_attaching(&self, sha256: &str) -> Result<Vec<Event>> {
        let query = "SELECT DISTINCT seq FROM artifacts WHERE sha256 = ?1";
        sql::all(self.db, query, &[sha256.into()], |row| self.event_at(row.number(0)?))
    }
}

impl Writer<'_> {
    /// Erases what a redaction names. The triggers permit this only once the redaction is in its
    /// projection.
    pub(super) fn erase(&mut self, detail: &Detail) -> Result<()> {
        let Some(erased) = &detail.erased else { return Ok(()) };
        self.require_scrub();
        if let Some(id) = &erased.event {
            self.db.execute(
                "UPDATE events SET body = '', metadata = '{}', salt = NULL WHERE id = ?1",
                &[Value::Text(id)],
            )?;
        }
        erased.sha256.iter().try_for_each(|digest| {
            self.db.execute("DELETE FROM blobs WHERE sha256 = ?1", &[Value::Text(digest)])
        })
    }
}
