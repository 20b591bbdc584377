//! A store in a directory: opened on first use, and created only by a write that succeeds or a wait.

use std::{
    cell::{OnceCell, RefCell},
    rc::Rc,
};

use super::{Location, Notice};
use crate::{
    db::{Sqlite, unsafe_file_system},
    error::{Code, Error, Result},
    ops::{Answer, Caller, Mode, ReadOp, WriteOp},
    service::{Progress, Service},
};

pub const MEMPALACE_FILE: &str = "logstream.sqlite3";

pub struct Local {
    pub(super) location: Location,
    service: OnceCell<Service>,
    pub(super) progress: Option<Rc<Progress>>,
    pub(super) notices: RefCell<Vec<Notice>>,
}

impl Local {
    pub fn new(location: Location) -> Self {
        Self { location, service: OnceCell::new(), progress: None, notices: RefCell::default() }
    }

    pub fn read<O: ReadOp>(&self, op: &O) -> Result<Answer<O::Reply>> {
        self.reading(|service| service.read(op))
    }

    /// Runs something that creates no store. Where none exists yet, it sees an empty log.
    pub fn reading<T>(&self, read: impl FnOnce(&Service) -> Result<T>) -> Result<T> {
        match self.existing()? {
            Some(service) => read(service),
            None if self.is_unknown() => Err(self.not_found()),
            None => read(&Service::new(Sqlite::in_memory()?)),
        }
    }

    pub fn write<O: WriteOp>(&self, caller: &Caller, op: &O) -> Result<Answer<O::Reply>> {
        if let Some(service) = self.existing()? {
            return service.write(caller, op);
        }
        // A rehearsal on an empty log keeps a refused write from leaving a store behind.
        match Service::new(Sqlite::in_memory()?).write(caller, op) {
            Ok(_) if caller.mode == Mode::Write => self.created()?.write(caller, op),
            Err(error)
                if matches!(error.code, Code::NotFound | Code::NothingToClaim)
                    && self.is_unknown() =>
            {
                Err(self.not_found())
            }
            rehearsed => rehearsed,
        }
    }

    pub fn created(&self) -> Result<&Service> {
        self.existing()?.map_or_else(|| self.create(), Ok)
    }

    /// For an import, which is how a MemPalace directory becomes a store.
    pub fn created_even_beside_mempalace(&self) -> Result<&Service> {
        match self.created() {
            Err(error) if error.code == Code::ForeignStore => self.create(),
            created => created,
        }
    }

    fn create(&self) -> Result<&Service> {
        let dir = &self.location.dir;
        let mut notices = self.notices.borrow_mut();
        notices.extend(
            unsafe_file_system(dir)
                .map(|found| Notice::Warning(format!("{found}. {}", found.remedy()))),
        );
        if Sqlite::create(dir)? {
            notices.push(Notice::Created(dir.display().to_string()));
        }
        self.existing()?.ok_or_else(|| self.not_found())
    }

    pub fn exists(&self) -> Result<bool> {
        Ok(self.existing()?.is_some())
    }

    fn existing(&self) -> Result<Option<&Service>> {
        if let Some(service) = self.service.get() {
            return Ok(Some(service));
        }
        let dir = &self.location.dir;
        if dir.is_file() {
            let message = format!("the store {} is a file", dir.display());
            return Err(Error::invalid(message, "Give --store a directory."));
        }
        match Sqlite::open(dir)? {
            Some(db) => {
                let mut service = Service::new(db);
                service.progress = self.progress.clone();
                Ok(Some(self.service.get_or_init(|| service)))
            }
            None if dir.join(MEMPALACE_FILE).exists() => Err(Error::new(
                Code::ForeignStore,
                format!("{} holds a MemPalace logstream, and no batonlog log", dir.display()),
                format!(
                    "Bring its history over with `batonlog import {}`, or name another directory.",
                    crate::domain::shell_word(&dir.join(MEMPALACE_FILE).to_string_lossy())
                ),
            )),
            None => Ok(None),
        }
    }

    /// A named directory that does not exist is more likely a slip than an empty log.
    pub fn is_unknown(&self) -> bool {
        !self.location.is_default && !self.location.dir.is_dir()
    }

    fn not_found(&self) -> Error {
        Error::new(
            Code::StoreNotFound,
            format!("there is no store at {}", self.location.dir.display()),
            "Check --store and BATONLOG_STORE. Creating a task there creates the store.",
        )
    }
}
