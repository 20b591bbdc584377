//! Export, import, backup and rebuild.

use std::{
    io::{BufRead, BufReader, Seek, Write},
    path::Path,
};

use super::{
    dispatch::{Backend, Client},
    location::Location,
};
use crate::{
    domain::error::{Code, Error, Result},
    engine::{
        db::Sqlite,
        ops::{
            Answer,
            transfer::{Covered, ExportReader, ForeignHistory, Imported, Sink},
        },
        service::Service,
    },
};

/// What an import reads.
pub enum ImportSource {
    Export(Box<dyn BufRead>),
    Foreign(Box<dyn ForeignHistory>),
}

impl Client {
    pub fn export(&self, write: &mut Sink) -> Result<Covered> {
        match &self.backend {
            Backend::Local(local) => local.reading(|service| service.export(write)),
            Backend::Remote(remote) => remote.export("log_export", write),
        }
    }

    pub fn import(&self, source: ImportSource) -> Result<Answer<Imported>> {
        let mut imported = match (source, &self.backend) {
            (ImportSource::Export(input), Backend::Local(local)) => {
                let reader = ExportReader::open(input, &[])?;
                local.open_or_create_for_import()?.import(reader)?
            }
            (ImportSource::Export(mut input), Backend::Remote(remote)) => {
                remote.import(&mut input)?
            }
            (ImportSource::Foreign(history), Backend::Local(local)) => {
                local.open_or_create_for_import()?.import_foreign(&*history)?
            }
            (ImportSource::Foreign(_), Backend::Remote(_)) => {
                let hint = "Run the import with the --store that the hub serves. The hub can go on running.";
                return Err(Error::invalid("a hub takes only batonlog's own exports", hint));
            }
        };
        match &self.backend {
            _ if !imported.reply.erased => {}
            // The import is already committed, so a failure to clear the files is only a warning.
            Backend::Local(_) => {
                imported.warnings.extend(self.finish_redaction().err().map(|it| it.as_warning()))
            }
            Backend::Remote(_) => self.refresh_all_result_files()?,
        }
        Ok(imported)
    }

    pub fn rebuild(&self) -> Result<Covered> {
        match &self.backend {
            Backend::Local(local) if local.exists()? => {
                let rebuilt = local.open_or_create()?.rebuild()?;
                if local.unscrubbed().is_some() {
                    self.finish_redaction()?;
                }
                Ok(rebuilt)
            }
            Backend::Local(local) => local.reading(Service::rebuild),
            Backend::Remote(remote) => remote.rebuild(),
        }
    }

    /// Copies the store to `dir`. The copy is always a SQLite store. The reply describes the copy
    /// and not the original, which may have grown since.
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
