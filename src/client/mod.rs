//! Sends an operation to the store that the user named, and holds the one loop that waits.

mod bulk;
mod copies;
mod cursor;
mod health;
mod local;
mod location;
mod watch;

use std::{
    ops::ControlFlow,
    rc::Rc,
    time::{Duration, Instant},
};

pub use bulk::Source;
pub use health::{Finding, Health};
pub use location::Location;
pub use watch::{Start, Watch};

use self::local::Local;
use crate::{
    domain::{Agent, Timestamp},
    error::Result,
    ops::{Answer, Caller, ReadOp, WriteOp},
    service::{Changes, Progress},
};

/// A way to reach a log. Front ends send whole operations, and cannot tell which way it is.
pub enum Client {
    Local(Local),
}

/// What the client has to tell its user, whichever way an operation ends.
pub enum Notice {
    Created(String),
    Warning(String),
}

/// Makes attempts as the log changes. It is subscribed before the first, so it misses nothing.
pub struct Waiter<'a> {
    changes: Changes<'a>,
    /// Asked between attempts. An error ends the wait.
    pub still_wanted: fn() -> Result<()>,
}

impl Client {
    /// `progress` hears how far a pass over the whole log has come.
    pub fn new(location: Location, progress: Rc<Progress>) -> Self {
        let mut local = Local::new(location);
        local.progress = Some(progress);
        Self::Local(local)
    }

    pub fn location(&self) -> &Location {
        let Self::Local(local) = self;
        &local.location
    }

    pub fn read<O: ReadOp>(&self, op: &O) -> Result<Answer<O::Reply>> {
        let Self::Local(local) = self;
        local.read(op)
    }

    pub fn write<O: WriteOp>(&self, caller: &Caller, op: &O) -> Result<Answer<O::Reply>> {
        let Self::Local(local) = self;
        local.write(caller, op)
    }

    /// Creates the store if need be, since workers often start first. `listener` counts as present.
    pub fn waiter(&self, listener: Option<&Agent>) -> Result<Waiter<'_>> {
        let Self::Local(local) = self;
        Ok(Waiter {
            changes: Changes::subscribe(local.created()?, listener)?,
            still_wanted: || Ok(()),
        })
    }

    pub fn take_notices(&self) -> Vec<Notice> {
        let Self::Local(local) = self;
        local.notices.take()
    }

    /// The time to measure the age of events against.
    pub fn now(&self) -> Timestamp {
        crate::db::machine_time()
    }

    fn warn(&self, warning: String) {
        let Self::Local(local) = self;
        local.notices.borrow_mut().push(Notice::Warning(warning));
    }
}

impl Waiter<'_> {
    /// Runs `attempt` now and after every change, until it breaks or the time is up, and returns
    /// the last thing that it gave.
    pub fn until<B, C>(
        &mut self,
        timeout: Option<Duration>,
        mut attempt: impl FnMut() -> Result<ControlFlow<B, C>>,
    ) -> Result<ControlFlow<B, C>> {
        let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        loop {
            let outcome = attempt()?;
            if outcome.is_break() {
                return Ok(outcome);
            }
            loop {
                if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                    return Ok(outcome);
                }
                let changed = self.changes.wait(deadline)?;
                (self.still_wanted)()?;
                if changed {
                    break;
                }
            }
        }
    }
}
