//! A store that this process opens itself, on first use. A missing store is created only by a
//! successful write or by a wait.

use std::{
    cell::{Cell, OnceCell, RefCell},
    rc::Rc,
    time::Instant,
};

use super::{
    location::{Address, Location},
    notice::Notice,
};
use crate::{
    domain::{
        NextStep,
        error::{Code, Error, Result},
        phrase::phrase,
    },
    engine::{
        db::{Postgres, Sqlite},
        ops::{Answer, Caller, Mode, ReadOp, WriteOp},
        service::Progress,
        service::{Service, Unscrubbed},
    },
};

pub struct Local {
    location: Location,
    service: OnceCell<Service>,
    progress: Option<Rc<Progress>>,
    notices: Rc<RefCell<Vec<Notice>>>,
    /// Whether the store has been opened for anything but a read.
    may_have_written: Cell<bool>,
    deadline: Cell<Option<Instant>>,
}

impl Local {
    pub fn new(
        location: Location,
        progress: Option<Rc<Progress>>,
        notices: Rc<RefCell<Vec<Notice>>>,
    ) -> Self {
        Self {
            location,
            service: OnceCell::new(),
            progress,
            notices,
            may_have_written: Cell::new(false),
            deadline: Cell::new(None),
        }
    }

    pub fn set_deadline(&self, deadline: Option<Instant>) {
        self.deadline.set(deadline);
        self.service.get().into_iter().for_each(|service| service.set_deadline(deadline));
    }

    /// Whether a redaction is unfinished, if the store has been opened. A command that has a deadline has
    /// no time to finish one.
    pub fn unscrubbed(&self) -> Option<Unscrubbed> {
        let found = self.service.get()?.unscrubbed();
        found.map(|found| self.deadline.get().map_or(found, |_| Unscrubbed::Pending))
    }

    /// A warning if the store is written over an unsafe mount. A process that only reads does not
    /// pay for the check.
    pub fn mount_warning(&self) -> Option<String> {
        self.may_have_written.get().then(|| self.location.mount_warning()).flatten()
    }

    pub fn read<O: ReadOp>(&self, op: &O) -> Result<Answer<O::Reply>> {
        self.reading(|service| service.read(op))
    }

    /// Runs `read` without creating the store. If there is no store yet, `read` sees an empty log.
    pub fn reading<T>(&self, read: impl FnOnce(&Service) -> Result<T>) -> Result<T> {
        match self.try_open()? {
            Some(service) => read(service),
            None if self.is_likely_typo() => Err(self.not_found()),
            None => read(&Service::new(Sqlite::in_memory()?)),
        }
    }

    pub fn write<O: WriteOp>(&self, caller: &Caller, op: &O) -> Result<Answer<O::Reply>> {
        self.changing(caller.mode == Mode::Write, |service| service.write(caller, op))
    }

    /// Runs `change`. A missing store is created only if `creates_store` is set and the change
    /// succeeds.
    pub fn changing<T>(
        &self,
        creates_store: bool,
        change: impl Fn(&Service) -> Result<T>,
    ) -> Result<T> {
        if let Some(service) = self.try_open()? {
            self.may_have_written.set(true);
            return change(service);
        }
        // Try the change on an empty log in memory first, so that a refused write leaves no store
        // behind.
        match change(&Service::new(Sqlite::in_memory()?)) {
            // A statement names its log, so it must be made for the real one.
            Ok(_) | Err(Error { code: Code::SignatureNeeded, .. }) if creates_store => {
                change(self.open_or_create()?)
            }
            Err(error)
                if matches!(error.code, Code::NotFound | Code::NothingToClaim)
                    && self.is_likely_typo() =>
            {
                Err(self.not_found())
            }
            dry_run => dry_run,
        }
    }

    pub fn open_or_create(&self) -> Result<&Service> {
        self.may_have_written.set(true);
        self.try_open()?.map_or_else(|| self.create(), Ok)
    }

    pub fn open_existing(&self) -> Result<&Service> {
        self.try_open()?.ok_or_else(|| self.not_found())
    }

    /// Like `open_or_create`, but also in a directory that holds another tool's log. Only an import may
    /// create a store there.
    pub fn open_or_create_for_import(&self) -> Result<&Service> {
        match self.open_or_create() {
            Err(error)
                if error.code == Code::ForeignStore && self.location.directory().is_some() =>
            {
                self.create()
            }
            created => created,
        }
    }

    fn create(&self) -> Result<&Service> {
        let (dir, mut notices) = (&self.location.dir, self.notices.borrow_mut());
        let is_new = match &self.location.address {
            Address::Postgres(url) => Postgres::create(url, self.deadline.get())?,
            _ => Sqlite::create(dir)?,
        };
        if is_new {
            notices.push(Notice::Created(self.location.name()));
        }
        self.open_existing()
    }

    pub fn exists(&self) -> Result<bool> {
        Ok(self.try_open()?.is_some())
    }

    fn try_open(&self) -> Result<Option<&Service>> {
        if let Some(service) = self.service.get() {
            return Ok(Some(service));
        }
        let opened = match &self.location.address {
            Address::Postgres(url) => Postgres::open(url, self.deadline.get())?.map(Service::new),
            _ => self.open_directory()?.map(Service::new),
        };
        Ok(opened.map(|mut service| {
            service.progress = self.progress.clone();
            self.deadline.get().inspect(|deadline| service.set_deadline(Some(*deadline)));
            self.service.get_or_init(|| service)
        }))
    }

    fn open_directory(&self) -> Result<Option<Sqlite>> {
        let dir = &self.location.dir;
        if dir.is_file() {
            let message = format!("the store {} is a file", dir.display());
            return Err(Error::invalid(message, "Give --store a directory."));
        }
        let opened = Sqlite::open(dir)?;
        let mut foreign_logs = self.location.foreign_logs.iter();
        if opened.is_none()
            && let Some(foreign) = foreign_logs.find(|log| dir.join(log.file).exists())
        {
            let import = NextStep::Import { path: dir.join(foreign.file).to_string_lossy().into() };
            return Err(Error::new(
                Code::ForeignStore,
                format!("{} holds {}, and no batonlog log", dir.display(), foreign.name),
                phrase!["Bring its history over with ", import, ", or name another directory."],
            ));
        }
        Ok(opened)
    }

    /// Whether a missing store should be an error and not an empty log. It should if the user named
    /// it and it is not an existing directory, since the name is then probably a typo.
    pub fn is_likely_typo(&self) -> bool {
        !self.location.is_default && !self.location.directory().is_some_and(|dir| dir.is_dir())
    }

    fn not_found(&self) -> Error {
        Error::new(
            Code::StoreNotFound,
            format!("there is no store at {}", self.location.name()),
            "Check --store and BATONLOG_STORE. Creating a task there creates the store.",
        )
    }
}
