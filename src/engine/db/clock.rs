//! This machine's clock.

use crate::domain::Timestamp;

pub fn machine_time() -> Timestamp {
    shifted(timestamp(std::time::SystemTime::now()))
}

/// `BATONLOG_CLOCK_OFFSET_MS` shifts the clock, so that tests can simulate expired leases and clock
/// changes.
pub(super) fn shifted(time: Timestamp) -> Timestamp {
    time.plus_ms(clock_offset_ms())
}

pub fn clock_offset_ms() -> i64 {
    std::env::var("BATONLOG_CLOCK_OFFSET_MS").ok().and_then(|ms| ms.parse().ok()).unwrap_or(0)
}

pub(super) fn timestamp(time: std::time::SystemTime) -> Timestamp {
    let since_epoch = time.duration_since(std::time::UNIX_EPOCH).unwrap_or_default();
    i64::try_from(since_epoch.as_millis()).ok().and_then(Timestamp::from_ms).unwrap_or_default()
}
