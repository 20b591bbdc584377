//! When events were written by the machine's clock, for a log whose own time has run ahead of it.

use super::{
    reader::Reader,
    sql::{self, Columns},
};
use crate::domain::{Detail, Moment, Task, Timestamp, Timing, error::Result};

/// How many events, from the one in question on, are searched for a time that can be trusted.
const SEARCHED_EVENTS: u64 = 32;

impl Reader<'_> {
    pub fn timing_of(&self, task: &Task) -> Result<Timing> {
        Ok(Timing { clock: self.clock, moved_at: self.written_at(task.turn_seq, task.moved_at)? })
    }

    /// A warning if one of `moments` is a time, and times cannot tell the latest events apart.
    pub fn warning_about(&self, moments: &[Option<Moment>]) -> Result<Option<String>> {
        let has_time = moments.iter().any(|moment| matches!(moment, Some(Moment::Time(_))));
        if !has_time || self.clock.notable_lag_ms().is_none() {
            return Ok(None);
        }
        let last = self.event_at(self.head.last.seq)?.parse_detail().unwrap_or_default();
        Ok(self.clock.warning_about_times(last.clock_behind_ms))
    }

    /// When the event `seq` was written. This needs no query unless `created_at` is in the future.
    ///
    /// An event whose own writer's clock was ahead gets the time of the next event that has a
    /// believable one, or else of the last event before the log's time jumped. `None` if there is
    /// neither.
    pub(super) fn written_at(&self, seq: u64, created_at: Timestamp) -> Result<Option<Timestamp>> {
        if !self.clock.is_in_future(created_at) {
            return Ok(Some(created_at));
        }
        let last = self.head.last.seq.min(seq + SEARCHED_EVENTS - 1);
        if let Some(time) = self.first_believable_time(seq, last)? {
            return Ok(Some(time));
        }
        let before_jump = self.last_before(self.clock.machine().ms() + 1)?;
        self.first_believable_time(before_jump, before_jump)
    }

    fn first_believable_time(&self, first: u64, last: u64) -> Result<Option<Timestamp>> {
        let query =
            "SELECT created_at, detail FROM events WHERE seq >= ?1 AND seq <= ?2 ORDER BY seq";
        let times = sql::all(self.db, query, &[first.into(), last.into()], |row| {
            let detail: Detail = serde_json::from_str(row.text(1)?).unwrap_or_default();
            // An imported event has another tool's time, which says nothing about its neighbours.
            let time = self.clock.written_at(row.time(0)?, detail.clock_behind_ms);
            Ok(time.filter(|_| !detail.imported))
        })?;
        Ok(times.into_iter().flatten().next())
    }
}
