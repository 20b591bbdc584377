//! Assertions, and waiting for a condition.

use std::{
    thread,
    time::{Duration, Instant},
};

/// Far longer than anything takes, so that only a hang reaches it.
pub const DEADLINE: Duration = Duration::from_secs(60);

#[track_caller]
pub fn assert_has(found: impl ToString, wanted: &str) {
    let found = found.to_string();
    assert!(found.contains(wanted), "no {wanted:?} in {found}");
}

#[track_caller]
pub fn eventually(what: &str, mut is_so: impl FnMut() -> bool) {
    let started = Instant::now();
    while !is_so() {
        assert!(started.elapsed() < DEADLINE, "never happened: {what}");
        thread::sleep(Duration::from_millis(2));
    }
}
