//! The one row that describes the log. A writer numbers its events from it.

use super::{
    read_only::ReadOnly,
    sql::{self, Columns},
};
use crate::{
    domain::{
        Detail, Effect, Event, StringEnum, Timestamp,
        audit::Checkpoint,
        error::{Error, Result},
        format,
    },
    engine::db::projection_tables,
};

#[derive(Debug, Clone)]
pub struct Head {
    pub log_id: String,
    pub format: u64,
    /// The version of the projection tables as they are stored.
    pub(super) projection_version: u64,
    /// Every effect that the log holds, so that a writer can tell at once if it knows them all.
    pub(super) effects: String,
    pub last: Checkpoint,
    pub(super) written_at: Timestamp,
    /// After this event, `created_at` never decreases. Up to it, imported events may have times in
    /// any order.
    pub(super) ordered_after: u64,
}

impl Head {
    pub(super) fn load(db: ReadOnly) -> Result<Self> {
        let query = "SELECT id, format, effects, seq, hash, written_at, ordered_after FROM log";
        let head = sql::one(db, query, &[], |row| {
            Ok(Self {
                log_id: row.string(0)?,
                format: row.number(1)?,
                projection_version: projection_tables::FIRST_VERSION,
                effects: row.string(2)?,
                last: Checkpoint { seq: row.number(3)?, hash: row.string(4)? },
                written_at: row.time(5)?,
                ordered_after: row.number(6)?,
            })
        });
        let mut head = head?.ok_or_else(|| Error::damaged("its head row is missing"))?;
        // A format-1 log always has the first version of the tables, so the query is skipped.
        if head.format > format::FIRST {
            head.projection_version = head.projection_version.max(db.projection_version()?);
        }
        Ok(head)
    }

    /// Refuses a log that a newer batonlog has written to. Its projections may hold more than this
    /// version would keep up to date.
    pub fn check_understood(&self) -> Result<()> {
        let unknown_effect =
            self.effects.split_whitespace().find(|word| Effect::exact(word).is_none());
        format::check_known("the store", self.format)?;
        if let Some(effect) = unknown_effect {
            return Err(format::newer(format!(
                "the store holds the effect '{effect}', which this batonlog does not know"
            )));
        }
        self.check_layout_understood()
    }

    /// As `check_understood`, for a caller that will read every event's effect itself.
    pub fn check_layout_understood(&self) -> Result<()> {
        let (version, newest) = (self.projection_version, projection_tables::NEWEST_VERSION);
        format::check_known("the store", self.format)?;
        if version > newest {
            return Err(format::newer(format!(
                "the store's projections have version {version}, \
                 and this batonlog knows up to version {newest}"
            )));
        }
        Ok(())
    }

    /// As `advance`, for an event that was written earlier.
    pub(super) fn advance_over_copy(&mut self, event: &Event, detail: &Detail) {
        self.advance(event, detail);
        if !detail.imported {
            self.written_at = self.written_at.max(event.created_at);
        }
    }

    /// Moves the head to `event`.
    pub(super) fn advance(&mut self, event: &Event, detail: &Detail) {
        if detail.imported || event.created_at < self.written_at {
            self.ordered_after = event.seq;
        }
        self.format = self.format.max(detail.format.unwrap_or_default());
        self.last.seq = event.seq;
        self.last.hash.clone_from(&event.hash);
        if let Some(effect) = &event.effect
            && !self.effects.split(' ').any(|known| known == effect)
        {
            self.effects.extend([" ", effect]);
        }
    }
}
