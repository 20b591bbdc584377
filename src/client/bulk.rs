//! Export, import, backup and rebuild.

use std::{
    fs,
    io::{BufRead, BufReader, Read, Seek, Write},
    path::{Path, PathBuf},
};

use super::{Backend, Client, local::MEMPALACE_FILE, location::Location};
use crate::{
    domain::error::{Code, Error, Result},
    engine::{
        db::{MemPalace, Sqlite},
        ops::{
            Answer,
            transfer::{Covered, ExportReader, Imported, Sink},
        },
        service::Service,
    },
};

/// What an import reads.
pub enum ImportSource {
    Export(Box<dyn BufRead>),
    MemPalace(PathBuf),
}

impl ImportSource {
    /// The database that `path` is, or holds if it is a palace's directory.
    pub fn database_at(path: &Path) -> Option<Self> {
        let path = if path.is_dir() { path.join(MEMPALACE_FILE) } else { path.to_owned() };
        let mut start = [0; 16];
        // A pipe's first bytes must be left for the reader of exports.
        fs::File::open(Some(&path).filter(|path| path.is_file())?)
            .and_then(|mut file| file.read_exact(&mut start))
            .ok()?;
        (start == *b"SQLite format 3\0").then_some(Self::MemPalace(path))
    }
}

impl Client {
    pub fn export(&self, write: &mut Sink) -> Result<Covered> {
        match &self.backend {
            Backend::Local(local) => local.reading(|service| service.export(write)),
            Backend::Remote(remote) => remote.export("log_export", write),
        }
    }

    pub fn import(&self, source: ImportSource) -> Result<Answer<Imported>> {
        let imported = match (source, &self.backend) {
            (ImportSource::Export(input), Backend::Local(local)) => {
                let reader = ExportReader::open(input, &[])?;
                local.created_even_beside_mempalace()?.import(reader)?
            }
            (ImportSource::Export(mut input), Backend::Remote(remote)) => {
                remote.import(&mut input)?
            }
            (ImportSource::MemPalace(path), Backend::Local(local)) => {
                let history = MemPalace::open(&path)?;
                local.created_even_beside_mempalace()?.import_foreign(&history)?
            }
            (ImportSource::MemPalace(_), Backend::Remote(_)) => {
                let hint = "Run the import with the --store that the hub serves. The hub can go on running.";
                return Err(Error::invalid("a hub takes only batonlog's own exports", hint));
            }
        };
        if imported.reply.erased {
            self.renew_all_copies()?;
        }
        Ok(imported)
    }

    pub fn rebuild(&self) -> Result<Covered> {
        match &self.backend {
            Backend::Local(local) => local.reading(Service::rebuild),
            Backend::Remote(remote) => remote.rebuild(),
        }
    }

    /// The copy is a SQLite store, whatever this one is. Says what the copy itself holds.
    pub fn backup(&self, dir: &Path) -> Result<Covered> {
        if dir.exists() && dir.read_dir().map_or(true, |mut entries| entries.next().is_some()) {
            return Err(Error::new(
                Code::AlreadyExists,
                format!("{} already exists", dir.display()),
                "Name a new or empty directory.",
            ));
        }
        match (self.location.directory(), &self.backend) {
            (Some(own), Backend::Local(local)) => {
                local.reading(Service::extent)?;
                Sqlite::open(own)?.map_or_else(Sqlite::in_memory, Ok)?.backup(dir)?;
            }
            _ => self.copy_through_export(dir)?,
        }
        Service::new(Sqlite::open(dir)?.ok_or_else(|| Error::damaged("the backup has vanished"))?)
            .extent()
    }

    fn copy_through_export(&self, dir: &Path) -> Result<()> {
        let failed = |cause| Error::io("keep the export in a temporary file", &cause);
        let mut file = tempfile::tempfile().map_err(failed)?;
        let mut write = |chunk: &[u8]| file.write_all(chunk).map_err(failed);
        match &self.backend {
            Backend::Local(_) => self.export(&mut write)?,
            Backend::Remote(remote) => remote.export("log_backup", &mut write)?,
        };
        file.rewind().map_err(failed)?;
        let copy = Self::new(Location::new(Some(dir.as_os_str()))?, None);
        copy.import(ImportSource::Export(Box::new(BufReader::new(file)))).map(drop)
    }
}
