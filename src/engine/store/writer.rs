//! The log as one transaction writes it, under the write lock.

use std::{cell::RefCell, ops::Deref};

use super::reader::{Progress, Reader};
use crate::{
    domain::{Agent, Name, error::Result},
    engine::db::{Db, KnownLength, Value},
};

/// The only way to change the log. It reads as a `Reader` does, and sees its own writes.
pub struct Writer<'db> {
    pub(super) reader: Reader<'db>,
    pub(super) db: &'db dyn Db,
    /// Whether this transaction has anything to commit.
    pub(super) is_changed: bool,
    /// How many events and artifacts this transaction has started to write.
    pub(super) writes: u64,
    /// Whether the commit must record that the store's files hold erased content.
    pub needs_scrub: bool,
    /// The size of the artifacts that the present command has stored. An import has no such sum.
    pub command_bytes: Option<usize>,
    /// Keys that are known not to have been used, each with its agent.
    pub(super) unused_keys: Vec<(Agent, Name)>,
    /// Whether the head row is known to name the last event.
    pub(super) is_head_checked: bool,
}

impl<'db> Writer<'db> {
    /// Refuses a log that this version must not write to. The caller holds the write lock.
    pub fn open(db: &'db dyn Db, progress: Option<&'db Progress>) -> Result<Self> {
        Self::of(Reader::open(db, progress)?, db)
    }

    /// As `open`, but takes the head's list of effects for empty. `rebuild_all` makes that list again, and
    /// refuses an unknown effect when it comes to its event.
    pub fn open_to_rebuild(db: &'db dyn Db, progress: Option<&'db Progress>) -> Result<Self> {
        let mut reader = Reader::open(db, progress)?;
        reader.head.effects.clear();
        Self::of(reader, db)
    }

    fn of(mut reader: Reader<'db>, db: &'db dyn Db) -> Result<Self> {
        reader.last_task = Some(RefCell::default());
        reader.head.check_understood()?;
        reader.check_no_events_lost()?;
        Ok(Self {
            reader,
            db,
            is_changed: false,
            writes: 0,
            needs_scrub: false,
            command_bytes: None,
            unused_keys: Vec::new(),
            is_head_checked: false,
        })
    }

    pub fn reader(&self) -> &Reader<'db> {
        &self.reader
    }

    pub fn is_changed(&self) -> bool {
        self.is_changed
    }

    pub fn writes(&self) -> u64 {
        self.writes
    }

    /// Makes sure that the commits which this transaction has read are durable, by committing
    /// itself if the database has no other way.
    pub fn make_durable(&mut self) -> Result<()> {
        self.is_changed |= !self.db.make_durable()?;
        Ok(())
    }

    /// Makes the commit record that the store's files must be cleared of erased content.
    pub fn require_scrub(&mut self) {
        (self.is_changed, self.needs_scrub) = (true, true);
    }

    /// Stores the head row, just before the commit, and returns the log's new position.
    pub fn finish(self) -> Result<KnownLength> {
        let head = self.reader.head;
        if self.needs_scrub {
            self.db.mark_unscrubbed(head.last.seq)?;
        }
        self.db.execute(
            "UPDATE log SET seq = ?1, hash = ?2, written_at = ?3, effects = ?4, \
             ordered_after = ?5, format = ?6",
            &[
                head.last.seq.into(),
                Value::Text(&head.last.hash),
                head.written_at.into(),
                Value::Text(&head.effects),
                head.ordered_after.into(),
                head.format.into(),
            ],
        )?;
        Ok(KnownLength { log_id: head.log_id, seq: head.last.seq })
    }
}

impl<'db> Deref for Writer<'db> {
    type Target = Reader<'db>;

    fn deref(&self) -> &Reader<'db> {
        &self.reader
    }
}
