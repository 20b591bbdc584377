//! How long a worker pauses when its vendor cannot serve it, and when it gives up.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{names::TaskId, setback::Trouble, time::Timestamp};

/// A worker stops after this many deferrals in a row for which the vendor stated no end.
pub const MOST_UNSTATED: u32 = 5;
const BACK_OFF_FACTOR: i64 = 4;
/// A vendor that keeps stating a time that is wrong is tried less and less often, down to this.
const LONGEST_FLOOR_MS: i64 = 15 * 60_000;
/// No vendor's allowance lasts longer than a month.
const LONGEST_PAUSE_MS: i64 = 31 * 24 * 3_600_000;

/// Why an agent takes no work.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Pause {
    pub trouble: Trouble,
    /// Null if it has stopped, and must be started again.
    pub until: Option<Timestamp>,
    /// The task that it gave back.
    pub task: TaskId,
}

/// A worker's deferrals since its vendor last served a whole run.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Deferrals {
    pub in_a_row: u32,
    /// How many of the latest had no stated end.
    pub unstated: u32,
}

impl Deferrals {
    /// The counts after one more deferral. `resets_at` is from `stated_end`.
    pub fn and_one_more(self, resets_at: Option<Timestamp>) -> Self {
        Self {
            in_a_row: self.in_a_row.saturating_add(1),
            unstated: if resets_at.is_some() { 0 } else { self.unstated + 1 },
        }
    }

    /// When a worker with these earlier deferrals goes on after one more, or `None` if it stops.
    pub fn pause_until(
        self,
        now: Timestamp,
        resets_at: Option<Timestamp>,
        first_back_off_ms: i64,
    ) -> Option<Timestamp> {
        let pause_ms = match resets_at {
            Some(at) => {
                let floor_ms = 2_i64.saturating_pow(self.in_a_row).saturating_mul(1000);
                at.ms_since(now).max(floor_ms.min(LONGEST_FLOOR_MS))
            }
            None if self.unstated + 1 >= MOST_UNSTATED => return None,
            None => first_back_off_ms.saturating_mul(BACK_OFF_FACTOR.pow(self.unstated)),
        };
        Some(now.plus_ms(pause_ms.min(LONGEST_PAUSE_MS)))
    }
}

/// The end that a vendor has stated for its trouble. A time that has passed states nothing.
pub fn stated_end(now: Timestamp, stated: Option<Timestamp>) -> Option<Timestamp> {
    stated.filter(|at| *at > now)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The pause in seconds after each of a row of deferrals, given the seconds that each states.
    fn pauses(stated: &[Option<i64>]) -> Vec<Option<i64>> {
        let (now, mut deferrals) = (Timestamp::default(), Deferrals::default());
        let pause = |seconds: &Option<i64>| {
            let resets_at = stated_end(now, seconds.map(|seconds| now.plus_ms(seconds * 1000)));
            let until = deferrals.pause_until(now, resets_at, 15_000);
            deferrals = deferrals.and_one_more(resets_at);
            until.map(|until| until.ms_since(now) / 1000)
        };
        stated.iter().map(pause).collect()
    }

    #[test]
    fn a_worker_backs_off_and_stops_after_five_with_no_stated_end() {
        let expected = [Some(15), Some(60), Some(240), Some(960), None];
        assert_eq!(pauses(&[None, None, Some(-5), None, None]), expected);
        let with_stated = pauses(&[None, None, None, None, Some(7200), None]);
        assert_eq!(with_stated[4..], [Some(7200), Some(15)]);
    }

    #[test]
    fn a_stated_end_is_neither_too_soon_for_ever_nor_years_away() {
        let wrong = pauses(&[Some(1); 100]);
        assert_eq!((&wrong[..4], wrong[99]), (&[1, 2, 4, 8].map(Some)[..], Some(900)));
        assert_eq!(pauses(&[Some(1_000_000_000)]), [Some(31 * 24 * 3600)]);
    }
}
