//! The tasks that a pool skips, and for how long.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use super::budgets::DAY_FACT;
use crate::domain::error::Error;

/// How long a task that cannot start here is skipped. It is then tried again, in case its base
/// commit has been fetched or its budget has been raised.
const BRIEFLY: Duration = Duration::from_secs(10);
const AFTER_GIVING_BACK: Duration = Duration::from_secs(600);

#[derive(Default)]
pub struct PassedOver {
    /// Until when, and why. An entry outlives that time for a while, so that it is warned of only once.
    for_a_time: HashMap<u64, (Instant, Error)>,
    for_good: Vec<u64>,
}

impl PassedOver {
    pub fn numbers(&self) -> Vec<u64> {
        let now = Instant::now();
        let timed = self.for_a_time.iter().filter(|(_, (until, _))| now < *until);
        timed.map(|(number, _)| *number).chain(self.for_good.iter().copied()).collect()
    }

    pub fn has_timers(&self) -> bool {
        !self.for_a_time.is_empty()
    }

    pub fn forget_old(&mut self) {
        self.for_a_time.retain(|_, (until, _)| Instant::now() < *until + BRIEFLY);
    }

    /// Returns whether this is news. A day's budget stops all of its project's tasks alike, and a missing
    /// commit all that start from it, so one look at either serves for them all.
    pub fn add_briefly(&mut self, number: u64, why: Error) -> bool {
        let until = Instant::now() + BRIEFLY;
        let shared = [DAY_FACT, "missing_commit"]
            .into_iter()
            .find_map(|name| why.facts.values.get(name).map(|value| (name, value)));
        let mut is_known = false;
        if let Some((name, value)) = shared {
            for (end, _) in self
                .for_a_time
                .values_mut()
                .filter(|(_, it)| it.facts.values.get(name) == Some(value))
            {
                (*end, is_known) = (until, name == DAY_FACT);
            }
        }
        self.for_a_time.insert(number, (until, why)).is_none() && !is_known
    }

    pub fn add_given_back(&mut self, number: u64, why: Error) {
        self.for_a_time.insert(number, (Instant::now() + AFTER_GIVING_BACK, why));
    }

    pub fn add_for_good(&mut self, number: u64) {
        self.for_good.push(number);
    }

    pub fn end_brief_waits(&mut self) {
        let now = Instant::now();
        let brief = self.for_a_time.values_mut().filter(|(until, _)| *until <= now + BRIEFLY);
        brief.for_each(|(until, _)| *until = now.min(*until));
    }

    /// Why the first task that may yet be started was skipped.
    pub fn first_reason(&self) -> Option<Error> {
        let reasons = self
            .for_a_time
            .iter()
            .filter(|(_, (_, why))| !why.facts.values.contains_key("redacted"));
        reasons.min_by_key(|(number, _)| *number).map(|(_, (_, why))| why.clone())
    }
}
