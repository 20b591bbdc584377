//! The log as one transaction reads it.

use std::cell::RefCell;

use super::{head::Head, read_only::ReadOnly};
use crate::{
    domain::{
        Clock, Task,
        error::{Code, Error, Result},
    },
    engine::db::Db,
};

/// Answers queries, and cannot change the log. The other files of this folder add its methods.
#[derive(Clone)]
pub struct Reader<'db> {
    pub(super) db: ReadOnly<'db>,
    pub(super) head: Head,
    /// Whether this reader shows an earlier moment than the stored projections do. See
    /// `Reader::at`.
    pub(super) is_past: bool,
    pub clock: Clock,
    /// Called with the progress of a pass over the whole log.
    pub progress: Option<&'db Progress>,
    /// If set, reading a larger artifact fails.
    pub most_read_bytes: Option<u64>,
    /// In a write, the stored task that was last read or saved. A write needs its task four times over.
    pub(super) last_task: Option<RefCell<Option<Task>>>,
}

/// A progress callback. Its arguments are the number done and the total.
pub type Progress = dyn Fn(u64, u64);

impl<'db> Reader<'db> {
    /// Reads the head and the clock. The caller has begun a transaction.
    pub fn open(db: &'db dyn Db, progress: Option<&'db Progress>) -> Result<Self> {
        let head = Head::load(ReadOnly::new(db))?;
        let clock = Clock::new(db.now(), head.written_at);
        Ok(Self {
            db: ReadOnly::new(db),
            head,
            is_past: false,
            clock,
            progress,
            most_read_bytes: None,
            last_task: None,
        })
    }

    pub fn head(&self) -> &Head {
        &self.head
    }

    pub(super) fn remember_task(&self, task: Option<&Task>) {
        if let Some(last) = &self.last_task {
            last.replace(task.cloned());
        }
    }

    /// Refuses a log that has fewer events than it is known to have had.
    pub fn check_no_events_lost(&self) -> Result<()> {
        let Head { log_id, last, .. } = &self.head;
        match self.db.acknowledged() {
            Some(mark) if mark.log_id == *log_id && mark.seq > last.seq => Err(Error::new(
                Code::Damaged,
                format!("the store had {} events, and now has only {}", mark.seq, last.seq),
                "Its -wal file was removed or damaged, or its database replaced by an older copy. \
                 Restore the whole directory. To go on with what is left, \
                 delete the store's file 'bell'.",
            )),
            _ => Ok(()),
        }
    }
}
