//! A store that this process opens, on first use. It is created only by a write that succeeds or a wait.

use std::{
    cell::{OnceCell, RefCell},
    rc::Rc,
};

use super::{
    location::{Location, Place},
    notice::Notice,
};
use crate::{
    domain::{
        NextStep,
        error::{Code, Error, Result},
        phrase::phrase,
    },
    engine::{
        db::{Postgres, Sqlite, unsafe_file_system},
        ops::{Answer, Caller, Mode, ReadOp, WriteOp},
        service::Service,
        store::Progress,
    },
};

pub struct Local {
    location: Location,
    service: OnceCell<Service>,
    progress: Option<Rc<Progress>>,
    notices: Rc<RefCell<Vec<Notice>>>,
}

impl Local {
    pub fn new(
        location: Location,
        progress: Option<Rc<Progress>>,
        notices: Rc<RefCell<Vec<Notice>>>,
    ) -> Self {
        Self { location, service: OnceCell::new(), progress, notices }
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
        self.changing(caller.mode == Mode::Write, |service| service.write(caller, op))
    }

    /// Runs something that, if it `lasts` and succeeds, creates the store.
    pub fn changing<T>(&self, lasts: bool, change: impl Fn(&Service) -> Result<T>) -> Result<T> {
        if let Some(service) = self.existing()? {
            return change(service);
        }
        // A rehearsal on an empty log keeps a refused write from leaving a store behind.
        match change(&Service::new(Sqlite::in_memory()?)) {
            Ok(_) if lasts => change(self.created()?),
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

    pub fn required(&self) -> Result<&Service> {
        self.existing()?.ok_or_else(|| self.not_found())
    }

    /// An import may create the store beside another tool's log, which nothing else may.
    pub fn created_for_import(&self) -> Result<&Service> {
        match self.created() {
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
        let is_new = match &self.location.place {
            Place::Postgres(url) => Postgres::create(url)?,
            _ => {
                notices.extend(
                    unsafe_file_system(dir)
                        .map(|found| Notice::Warning(format!("{found}. {}", found.remedy()))),
                );
                Sqlite::create(dir)?
            }
        };
        notices.extend(is_new.then(|| Notice::Created(self.location.name())));
        self.required()
    }

    pub fn exists(&self) -> Result<bool> {
        Ok(self.existing()?.is_some())
    }

    fn existing(&self) -> Result<Option<&Service>> {
        if let Some(service) = self.service.get() {
            return Ok(Some(service));
        }
        let opened = match &self.location.place {
            Place::Postgres(url) => Postgres::open(url)?.map(Service::new),
            _ => self.open_directory()?.map(Service::new),
        };
        Ok(opened.map(|mut service| {
            service.progress = self.progress.clone();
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

    /// A named store that does not exist is more likely a slip than an empty log.
    pub fn is_unknown(&self) -> bool {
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
