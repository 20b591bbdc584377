//! Sends an operation to the store that the user named.

mod bulk;
mod copies;
mod cursor;
mod health;
mod local;
mod location;
mod news;
mod waiter;
mod watch;

use std::rc::Rc;

pub use bulk::Source;
pub use health::{Finding, Health};
pub use location::Location;
pub use news::Briefing;
pub use waiter::Waiter;
pub use watch::{Start, Watch};

use self::local::Local;
use crate::{
    domain::Timestamp,
    error::Result,
    ops::{Answer, Caller, ReadOp, WriteOp},
    service::Progress,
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

impl Client {
    /// `progress` hears how far a pass over the whole log has come.
    pub fn new(location: Location, progress: Option<Rc<Progress>>) -> Self {
        let mut local = Local::new(location);
        local.progress = progress;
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

    /// Reads, and keeps the reply's warnings among the notices.
    pub fn get<O: ReadOp>(&self, op: &O) -> Result<O::Reply> {
        let Answer { reply, warnings, .. } = self.read(op)?;
        warnings.into_iter().for_each(|warning| self.warn(warning));
        Ok(reply)
    }

    pub fn write<O: WriteOp>(&self, caller: &Caller, op: &O) -> Result<Answer<O::Reply>> {
        let Self::Local(local) = self;
        local.write(caller, op)
    }

    pub fn take_notices(&self) -> Vec<Notice> {
        let Self::Local(local) = self;
        local.notices.take()
    }

    /// The time to measure the age of events against.
    pub fn now(&self) -> Timestamp {
        crate::db::machine_time()
    }

    pub fn warn(&self, warning: impl Into<String>) {
        let Self::Local(local) = self;
        local.notices.borrow_mut().push(Notice::Warning(warning.into()));
    }
}
