//! Leases, and how they keep running when the machine's clock steps backwards.

use super::error::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    clock::{Clock, SKEW_TOLERANCE_MS},
    error::Error,
    limits,
    phrase::{option, phrase},
    time::Timestamp,
};

/// If the clock steps back by less than this, the lease just lasts that much longer. That is not
/// worth an event.
const STEP_TOLERANCE_MS: i64 = 1000;

/// How long a claim lasts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Lease {
    pub lease_ms: i64,
    pub expires_at: Timestamp,
    /// How far the machine's clock was behind the log when this was written.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub clock_behind_ms: i64,
}

impl Lease {
    pub const DEFAULT_MS: i64 = 3_600_000;

    pub fn starting(lease_ms: i64, clock: Clock) -> Self {
        Self { lease_ms, expires_at: clock.now.plus_ms(lease_ms), clock_behind_ms: clock.behind_ms }
    }

    /// Zero or less once the lease has run out.
    pub fn remaining_ms(self, clock: Clock) -> i64 {
        self.expires_at.ms_since(clock.now.max(self.corrected(clock)))
    }

    /// What is left of a lease that nothing corrects when the clock steps back. It is zero if the
    /// lease is frozen, so use it only where ending early is safe.
    pub fn running_ms(self, clock: Clock) -> i64 {
        if self.is_frozen(clock) { 0 } else { self.remaining_ms(clock).max(0) }
    }

    /// When the lease runs out, by the machine's clock.
    pub fn ends_at(self, clock: Clock) -> Timestamp {
        match clock.notable_lag_ms() {
            Some(_) => clock.machine().plus_ms(self.remaining_ms(clock)),
            None => self.expires_at,
        }
    }

    /// Whether the lease was written under a clock that was ahead. It then does not run until a
    /// write or a waiter corrects it.
    pub fn is_frozen(self, clock: Clock) -> bool {
        self.started_at().ms_since(self.corrected(clock)) > SKEW_TOLERANCE_MS
    }

    /// The lease adjusted to the machine's clock, if that has stepped back since the lease was
    /// written. Without the adjustment, the lease would last longer by the size of the step.
    pub fn after_clock_step(self, clock: Clock) -> Option<Self> {
        let stepped = self.started_at().ms_since(self.corrected(clock)) > STEP_TOLERANCE_MS;
        stepped.then_some(Self { clock_behind_ms: clock.behind_ms, ..self })
    }

    /// The machine's time, plus the lag that the lease recorded, unless the clock has since caught
    /// up.
    fn corrected(self, clock: Clock) -> Timestamp {
        let machine = clock.machine();
        if machine < self.started_at() { machine.plus_ms(self.clock_behind_ms) } else { machine }
    }

    fn started_at(self) -> Timestamp {
        self.expires_at.plus_ms(-self.lease_ms)
    }
}

fn is_zero(ms: &i64) -> bool {
    *ms == 0
}

pub fn checked_lease(lease_ms: Option<i64>) -> Result<Option<i64>> {
    if lease_ms.is_some_and(|ms| !(1..=limits::LEASE_MS).contains(&ms)) {
        return Err(Error::invalid(
            phrase![option("lease"), " must be longer than zero, and at most a hundred years"],
            "Give a duration such as 15m or 2h.",
        ));
    }
    Ok(lease_ms)
}
