//! Every query, written once for all databases.

mod agents;
mod append;
mod artifacts;
mod dependencies;
mod event_query;
mod events;
mod history;
mod named_items;
mod projections;
mod redactions;
mod sql;
mod task_scan;
mod tasks;
mod tokens;

use self::sql::Columns;
pub use self::{
    append::{KeyUse, random_hex},
    artifacts::Artifact,
    event_query::{EventQuery, Order},
    named_items::ItemQuery,
    projections::Projector,
    sql::Page,
    task_scan::{Survey, TaskRow},
    tasks::{OfferQuery, TaskQuery},
    tokens::Token,
};
use super::db::{Db, Mark};
pub use crate::domain::format::FORMAT;
use crate::domain::{
    Clock, Effect, StringEnum, Timestamp,
    audit::Checkpoint,
    error::{Code, Error, Result},
};

/// The log as one transaction sees it. Only a `&mut Store` can append.
#[derive(Clone)]
pub struct Store<'db> {
    db: &'db dyn Db,
    head: Head,
    pub clock: Clock,
    /// Hears how far a pass over the whole log has come.
    pub progress: Option<&'db Progress>,
}

/// Takes how much is done, and of how much.
pub type Progress = dyn Fn(u64, u64);

/// The one row that describes the log. A writer numbers its events from it.
#[derive(Debug, Clone)]
pub struct Head {
    pub log_id: String,
    pub format: u64,
    /// Every effect that the log holds, so that a writer can tell at once if it knows them all.
    effects: String,
    pub last: Checkpoint,
    written_at: Timestamp,
    /// The times of the events after this one never decrease. Imported ones may be in any order.
    ordered_after: u64,
    /// Whether this transaction has written anything.
    changed: bool,
    /// How many events and artifacts it has set out to write.
    writes: u64,
}

impl<'db> Store<'db> {
    /// Reads the head and the clock. The caller has begun a transaction.
    pub fn open(db: &'db dyn Db) -> Result<Self> {
        let head = sql::one(
            db,
            "SELECT id, format, effects, seq, hash, written_at, ordered_after FROM log",
            &[],
            |row| {
                Ok(Head {
                    log_id: row.string(0)?,
                    format: row.number(1)?,
                    effects: row.string(2)?,
                    last: Checkpoint { seq: row.number(3)?, hash: row.string(4)? },
                    written_at: row.time(5)?,
                    ordered_after: row.number(6)?,
                    changed: false,
                    writes: 0,
                })
            },
        );
        let head = head?.ok_or_else(|| Error::damaged("its head row is missing"))?;
        let clock = Clock::new(db.now(), head.written_at);
        Ok(Self { db, head, clock, progress: None })
    }

    pub fn head(&self) -> &Head {
        &self.head
    }

    pub fn is_changed(&self) -> bool {
        self.head.changed
    }

    /// Makes what this transaction has read as durable as a write of its own.
    pub fn reaffirm(&mut self) -> Result<()> {
        self.head.changed |= !self.db.reaffirm()?;
        Ok(())
    }

    pub fn writes(&self) -> u64 {
        self.head.writes
    }

    pub fn mark(&self) -> Mark {
        Mark { log_id: self.head.log_id.clone(), seq: self.head.last.seq }
    }

    /// Refuses a log that has fewer events than it is known to have had.
    pub fn check_whole(&self) -> Result<()> {
        let Head { log_id, last, .. } = &self.head;
        match self.db.acknowledged() {
            Some(mark) if mark.log_id == *log_id && mark.seq > last.seq => Err(Error::new(
                Code::Damaged,
                format!("the store had {} events, and now has only {}", mark.seq, last.seq),
                "Its -wal file was removed or damaged, or its database replaced by an older copy. \
                 Restore the whole directory. To go on with what is left, delete the store's file 'bell'.",
            )),
            _ => Ok(()),
        }
    }

    /// Runs `work`, and undoes whatever it wrote if it fails.
    pub fn all_or_nothing<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let head = self.head.clone();
        self.db.execute("SAVEPOINT work", &[])?;
        let result = work(self);
        if let Err(error) = &result {
            self.head = head;
            // A fault that ended the whole transaction is the one to report.
            self.db.execute("ROLLBACK TO work", &[]).map_err(|_| error.clone())?;
        }
        self.db.execute("RELEASE work", &[])?;
        result
    }
}

impl Head {
    /// Refuses a log that a later version has written to, since its projections may hold more
    /// than this version would keep up to date.
    pub fn check_understood(&self) -> Result<()> {
        let newer = if self.format > FORMAT {
            format!("has format {}, and this batonlog knows format {FORMAT}", self.format)
        } else if let Some(effect) =
            self.effects.split_whitespace().find(|word| Effect::exact(word).is_none())
        {
            format!("holds the effect '{effect}', which this batonlog does not know")
        } else {
            return Ok(());
        };
        let hint = "Upgrade batonlog. This version reads what it can, and writes nothing.";
        Err(Error::new(Code::NewerFormat, format!("the store {newer}"), hint))
    }
}
