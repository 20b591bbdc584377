//! The log's time, the machine's time, and how old an event is when the two disagree.
//!
//! The log's time never decreases. After one write under a clock that was ahead, every event gets
//! that write's time until the machine's clock has caught up. Ages are therefore measured on the
//! machine's clock, and each of those events records how far behind the log that clock was.

use super::time::{Timestamp, short_duration};

/// Clocks that differ by no more than this count as agreeing.
pub(super) const SKEW_TOLERANCE_MS: i64 = 60_000;

/// The time, as the machine and the log see it.
#[derive(Debug, Clone, Copy)]
pub struct Clock {
    /// The log's time. It never decreases, so it stands still while the machine's clock is behind.
    pub now: Timestamp,
    /// How far the machine's clock is behind `now`. Normally zero.
    pub behind_ms: i64,
}

impl Clock {
    pub fn new(machine: Timestamp, last_written: Timestamp) -> Self {
        let now = machine.max(last_written);
        Self { now, behind_ms: now.ms_since(machine) }
    }

    pub fn machine(self) -> Timestamp {
        self.now.plus_ms(-self.behind_ms)
    }

    /// `behind_ms`, if it is large enough to be recorded on an event.
    pub fn notable_lag_ms(self) -> Option<i64> {
        (self.behind_ms > SKEW_TOLERANCE_MS).then_some(self.behind_ms)
    }

    /// Whether the machine's clock says that `time` has not come yet.
    pub fn is_in_future(self, time: Timestamp) -> bool {
        time.ms_since(self.machine()) > SKEW_TOLERANCE_MS
    }

    /// When an event was written, by the machine's clock. `lag_ms` is the event's
    /// `clock_behind_ms`. `None` if the event's own writer had a clock that was ahead.
    ///
    /// Once the machine's clock has passed `created_at`, that time is trusted. Nothing then shows
    /// whether the log was ahead or the event's writer was behind.
    pub fn written_at(self, created_at: Timestamp, lag_ms: Option<i64>) -> Option<Timestamp> {
        let by_writer = created_at.plus_ms(lag_ms.unwrap_or(0).saturating_neg());
        [created_at, by_writer].into_iter().find(|time| !self.is_in_future(*time))
    }

    /// A warning for a reader who selects events by time, if the log's time is standing still.
    /// `last_lag_ms` is the `clock_behind_ms` of the log's last event.
    pub fn warning_about_times(self, last_lag_ms: Option<i64>) -> Option<String> {
        last_lag_ms.and(self.notable_lag_ms()).map(|ms| {
            format!(
                "the log's time is {} ahead of the clock, so its latest events all have the time \
                 {}; select them by event and not by time",
                short_duration(ms),
                self.now
            )
        })
    }
}

/// The warning for a clock that `BATONLOG_CLOCK_OFFSET_MS` shifts. `whose` is a word such as "the hub's".
pub fn offset_warning(whose: &str, offset_ms: i64) -> Option<String> {
    let direction = if offset_ms > 0 { "forward" } else { "back" };
    let by = short_duration(offset_ms.saturating_abs());
    (offset_ms != 0)
        .then(|| format!("BATONLOG_CLOCK_OFFSET_MS sets {whose} clock {direction} by {by}"))
}

/// The warning for a log whose time stands still.
pub fn lag_warning(behind_ms: i64) -> String {
    format!(
        "the log's time is {} ahead of the clock, because it was written under a clock that was ahead",
        short_duration(behind_ms)
    )
}
