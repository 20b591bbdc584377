//! `Client`, which sends each operation to a local database or to a hub.

use std::{cell::RefCell, rc::Rc};

use super::{local::Local, location::Location, notice::Notice, remote::Remote};
use crate::{
    domain::{
        Grant, Timestamp,
        error::{Error, Result},
    },
    engine::{
        ops::{AdminOp, Answer, Caller, ReadOp, WriteOp},
        service::Progress,
        service::Service,
    },
};

/// A handle on a log. A front end sends it complete operations, and need not know whether the log
/// is local or behind a hub.
pub struct Client {
    pub(super) backend: Backend,
    pub(super) location: Location,
    notices: Rc<RefCell<Vec<Notice>>>,
}

pub(super) enum Backend {
    /// This process opens the database.
    Local(Local),
    /// A hub opens it, and this process sends requests to the hub.
    Remote(Remote),
}

impl Client {
    /// `progress` is told how far a pass over the whole log has come.
    pub fn new(location: Location, progress: Option<Rc<Progress>>) -> Self {
        let notices = Rc::<RefCell<_>>::default();
        let backend = match location.hub_endpoint() {
            Some(endpoint) => Backend::Remote(Remote::new(endpoint)),
            None => Backend::Local(Local::new(location.clone(), progress, notices.clone())),
        };
        Self { backend, location, notices }
    }

    pub fn location(&self) -> &Location {
        &self.location
    }

    /// The agent and role of this client's hub token. `None` for a local store, which takes the
    /// agent's name on trust.
    pub fn grant(&self) -> Result<Option<&Grant>> {
        match &self.backend {
            Backend::Local(_) => Ok(None),
            Backend::Remote(remote) => remote.grant().map(Some),
        }
    }

    /// A ticket that signs a browser in to a hub's board, under this client's token.
    pub fn board_ticket(&self) -> Result<String> {
        match &self.backend {
            Backend::Local(_) => unreachable!("only a hub is asked for a ticket"),
            Backend::Remote(remote) => remote.board_ticket(),
        }
    }

    pub fn read<O: ReadOp>(&self, op: &O) -> Result<Answer<O::Reply>> {
        match &self.backend {
            Backend::Local(local) => local.read(op),
            Backend::Remote(remote) => remote.read(op),
        }
    }

    /// Like `read`, but moves the reply's warnings to the notices.
    pub fn get<O: ReadOp>(&self, op: &O) -> Result<O::Reply> {
        self.read(op).map(|answer| self.keep_warnings(answer))
    }

    /// Returns the answer's reply, and moves its warnings to the notices.
    pub fn keep_warnings<T>(&self, answer: Answer<T>) -> T {
        self.warn_all(answer.warnings);
        answer.reply
    }

    pub fn write<O: WriteOp>(&self, caller: &Caller, op: &O) -> Result<Answer<O::Reply>> {
        match &self.backend {
            Backend::Local(local) => local.write(caller, op),
            Backend::Remote(remote) => remote.write(caller, op),
        }
    }

    pub fn administer<O: AdminOp>(&self, op: &O) -> Result<Answer<O::Reply>> {
        match &self.backend {
            Backend::Local(local) => local.changing(true, |service| service.administer(op)),
            Backend::Remote(remote) => remote.administer(op),
        }
    }

    /// Direct access to the log, for a hub to serve. If `creates` is set, a missing store is
    /// created.
    pub fn service(&self, creates: bool) -> Result<&Service> {
        match &self.backend {
            Backend::Local(local) if creates => local.open_or_create(),
            Backend::Local(local) => local.open_existing(),
            Backend::Remote(_) => Err(Error::invalid(
                "a hub cannot serve another hub",
                "Give --store a directory or a postgres:// URL.",
            )),
        }
    }

    pub fn take_notices(&self) -> Vec<Notice> {
        // The warning is given once, so it is made only for a caller that will show it.
        let mount_warning = match &self.backend {
            Backend::Local(local) => local.mount_warning(),
            Backend::Remote(_) => None,
        };
        mount_warning.map(Notice::Warning).into_iter().chain(self.notices.take()).collect()
    }

    /// The time to measure the age of events against.
    pub fn now(&self) -> Timestamp {
        crate::engine::db::machine_time()
    }

    pub fn warn(&self, warning: impl Into<String>) {
        self.notices.borrow_mut().push(Notice::Warning(warning.into()));
    }

    pub fn warn_all(&self, warnings: Vec<String>) {
        self.notices.borrow_mut().extend(warnings.into_iter().map(Notice::Warning));
    }
}
