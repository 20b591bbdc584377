//! Making a command's timeout hold, even if the store is locked or does not answer.

use std::time::{Duration, Instant};

use super::dispatch::{Backend, Client};

/// How long past a timeout the store may take. The last attempt begins as the time runs out.
const GRACE: Duration = Duration::from_secs(2);

/// Until this is dropped, whatever its client still waits for after the timeout fails.
#[must_use]
pub struct TimeLimit<'a>(&'a Client);

impl Client {
    /// Call it before the store is opened, and keep the result for longer than any waiter.
    pub fn time_limit(&self, timeout: Option<Duration>) -> TimeLimit<'_> {
        self.restart_time_limit(timeout);
        TimeLimit(self)
    }

    pub(super) fn restart_time_limit(&self, timeout: Option<Duration>) {
        let deadline = timeout.and_then(|it| Instant::now().checked_add(it.saturating_add(GRACE)));
        match &self.backend {
            Backend::Local(local) => local.set_deadline(deadline),
            Backend::Remote(remote) => remote.deadline.set(deadline),
        }
    }
}

impl Drop for TimeLimit<'_> {
    fn drop(&mut self) {
        self.0.restart_time_limit(None);
    }
}
